//! What a person must know before a definition goes live: which calls are mocked, which schedules fire at once, and
//! what the validator warns of.

use leptos::prelude::*;
use wdl::edit::{Node, Outline, listed};
use wdl::{Json, Problem, Severity};

use super::session::Session;
use super::{form, problems, schedule};
use crate::format;

/// The notices about one definition.
#[derive(Clone, Copy)]
pub struct GoingLive {
    session: Session,
    json: Memo<Json>,
    mocked: Memo<Vec<String>>,
    /// The mocks that the person has agreed to.
    accepted: RwSignal<Vec<String>>,
}

impl GoingLive {
    pub fn new(session: Session, json: Memo<Json>) -> Self {
        let mocked = Memo::new(move |_| {
            Outline::of(&json.read()).nodes.into_iter().filter(Node::is_mocked).map(|node| node.name).collect()
        });
        Self { session, json, mocked, accepted: RwSignal::default() }
    }

    pub fn is_accepted(self) -> bool {
        self.mocked.read().iter().all(|name| self.accepted.read().contains(name))
    }

    /// Draws the notices, with `remedy` offered beside the mocks.
    pub fn view(self, remedy: AnyView) -> AnyView {
        let accept = move |on: bool| self.accepted.set(if on { self.mocked.get_untracked() } else { Vec::new() });
        let is_accepted = Signal::derive(move || self.is_accepted());
        let triggers = move || {
            let json = self.json.get();
            let state = json.child("state").and_then(Json::as_str);
            let is_enabled = state.is_none_or(|state| !state.eq_ignore_ascii_case("Disabled"));
            let can_run = self.session.check(&json).iter().all(|problem| problem.severity != Severity::Unsupported);
            let is_scheduled = |node: &Node| node.is_trigger && node.entry.is_some_and(schedule::is_scheduled);
            let scheduled =
                Outline::of(&json).nodes.into_iter().filter(|node| is_enabled && can_run && is_scheduled(node));
            scheduled.map(|trigger| schedule::at_once_notice(self.session, trigger)).collect_view()
        };
        view! {
            <div class="notice waiting" hidden=move || self.mocked.read().is_empty()>
                <strong>"Real runs would get mock data"</strong>
                <p>"No call is made by " {move || listed(&self.mocked.read())} ". A static result stands in for it."</p>
                <div class="row">{remedy} {form::flag("Go live with mocks", is_accepted, Callback::new(accept))}</div>
            </div>
            {triggers}
            {move || self.warnings()}
        }
        .into_any()
    }

    /// Lists the warnings that the latest version lacks, and folds away the others. One about a value that has changed,
    /// such as another password, counts as new.
    fn warnings(self) -> AnyView {
        let (session, json) = (self.session, self.json.get());
        let environment = session.remote.environment.get();
        let value = |json: &Json, problem: &Problem| json.get(&problem.pointer).map(Json::to_value);
        let live = session.latest.get().map(|it| (wdl::compile_json(&it.json, &environment).problems, it.json));
        let is_live = |new: &Problem| {
            live.as_ref().is_some_and(|(problems, live)| {
                let alike = |old: &&Problem| (&old.action, &old.message) == (&new.action, &new.message);
                problems.iter().filter(alike).any(|old| value(live, old) == value(&json, new))
            })
        };
        let mut warnings = session.check(&json).to_vec();
        // Mocks have a notice of their own.
        warnings.retain(|problem| !problem.is_error() && problem.code != "Mocked");
        let (old, new): (Vec<_>, Vec<_>) = warnings.into_iter().partition(is_live);
        let count = |warnings: &[Problem], noun| format::count(warnings.len() as u64, noun);
        let new = (!new.is_empty()).then(|| {
            let title = format!("This brings {}", count(&new, "new warning"));
            view! { <section class="stack" aria-label="New warnings"><h3>{title}</h3>{problems::list(session, new)}</section> }
        });
        let old = (!old.is_empty()).then(|| {
            let title = format!("{} that the latest version has too", count(&old, "warning"));
            view! { <details class="old-warnings"><summary>{title}</summary>{problems::list(session, old)}</details> }
        });
        (new, old).into_any()
    }
}
