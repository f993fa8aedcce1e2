//! What a person must know before a definition goes live: which calls are mocked, and which schedules fire at once.

use leptos::prelude::*;
use wdl::Json;
use wdl::edit::{Node, Outline, listed};

use super::schedule;
use super::session::Session;
use crate::canvas::look;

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

    /// `remedy` is offered beside the mocks.
    pub fn view(self, remedy: AnyView) -> AnyView {
        let accept = move |on: bool| self.accepted.set(if on { self.mocked.get_untracked() } else { Vec::new() });
        let is_accepted = Signal::derive(move || self.is_accepted());
        let triggers = move || {
            let json = self.json.get();
            let state = json.child("state").and_then(Json::as_str);
            let is_enabled = state.is_none_or(|state| !state.eq_ignore_ascii_case("Disabled"));
            let is_scheduled = |node: &Node| node.is_trigger && look::entry(node).is_some_and(schedule::is_scheduled);
            let scheduled = Outline::of(&json).nodes.into_iter().filter(|node| is_enabled && is_scheduled(node));
            scheduled.map(|trigger| schedule::at_once_notice(self.session, trigger)).collect_view()
        };
        view! {
            <div class="notice waiting" hidden=move || self.mocked.read().is_empty()>
                <strong>"Real runs would get mock data"</strong>
                <p>"No call is made by " {move || listed(&self.mocked.read())} ". A static result stands in for it."</p>
                <div class="row">{remedy} {super::form::flag("Go live with mocks", is_accepted, Callback::new(accept))}</div>
            </div>
            {triggers}
        }
        .into_any()
    }
}
