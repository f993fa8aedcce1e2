//! The runs that the user has picked, and what can be done with them.

use std::collections::BTreeSet;

use api::bulk::Kind;
use api::filter::Filter;
use api::monitor::ListedRun;
use leptos::prelude::*;

use super::refine;
use crate::bulk::{BulkDialog, Target};
use crate::format;
use crate::url::use_params;

#[derive(Clone, PartialEq)]
pub enum Selection {
    None,
    Runs(BTreeSet<String>),
    /// Every run that the filter matches, on any page.
    Matching,
}

impl Selection {
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::Runs(names) => names.contains(name),
            Self::Matching => true,
        }
    }

    pub fn toggle(&mut self, name: String, rows: &[ListedRun]) {
        let mut names = match std::mem::replace(self, Self::None) {
            Self::None => BTreeSet::new(),
            Self::Runs(names) => names,
            Self::Matching => rows.iter().map(|run| run.name.clone()).collect(),
        };
        if !names.remove(&name) {
            names.insert(name);
        }
        if !names.is_empty() {
            *self = Self::Runs(names);
        }
    }
}

#[component]
pub fn SelectionBar(
    selection: RwSignal<Selection>,
    rows: Memo<Vec<ListedRun>>,
    filter: Memo<Filter>,
    /// Called once the server has taken on a bulk operation.
    #[prop(into)]
    on_started: Callback<()>,
    children: Children,
) -> impl IntoView {
    let picked =
        move || rows.read().iter().filter(|run| selection.read().contains(&run.name)).cloned().collect::<Vec<_>>();
    let is_active = Memo::new(move |_| *selection.read() != Selection::None);
    let summary = move || match &*selection.read() {
        Selection::None => None,
        Selection::Runs(names) => Some(format!("{} selected", format::number(names.len() as u64))),
        Selection::Matching => Some("All runs that match are selected".to_owned()),
    };

    let asked = RwSignal::new(None);
    let ask = move |kind| {
        let target = match selection.get_untracked() {
            Selection::Runs(names) => Target::Runs(names.into_iter().collect()),
            _ => Target::Matching(filter.get_untracked()),
        };
        let are_failures = untrack(picked).iter().any(|run| run.properties.run.status.is_failure());
        asked.set(Some((kind, target, are_failures)));
    };
    let dialog = move || {
        let (kind, target, are_failures) = asked.get()?;
        Some(view! { <BulkDialog kind target are_failures on_started on_close=move |()| asked.set(None) /> })
    };
    view! {
        <header class="selection-bar" class:active=is_active>
            {children()}
            <strong role="status">{summary}</strong>
            <button
                type="button"
                class="link for-operator"
                hidden=move || rows.read().is_empty() || *selection.read() == Selection::Matching
                on:click=move |_| selection.set(Selection::Matching)
            >
                "Select all that match"
            </button>
            {move || matches!(*selection.read(), Selection::Runs(_)).then(|| same_error_link(picked()))}
            <button type="button" class="link" hidden=move || !is_active.get() on:click=move |_| selection.set(Selection::None)>
                "Clear"
            </button>
            <div class="actions" hidden=move || !is_active.get()>
                <button type="button" class="button" on:click=move |_| ask(Kind::Cancel)>"Cancel…"</button>
                <button type="button" class="button" on:click=move |_| ask(Kind::Dismiss)>"Dismiss…"</button>
                <button type="button" class="button primary" on:click=move |_| ask(Kind::Resubmit)>"Resubmit…"</button>
            </div>
        </header>
        {dialog}
    }
}

/// Offered when all of `runs` failed in the same way.
fn same_error_link(runs: Vec<ListedRun>) -> Option<AnyView> {
    let params = use_params();
    let mut causes = runs.into_iter().map(|listed| {
        let run = listed.properties.run;
        run.failure.map(|failure| (run.workflow_name, failure.action, failure.code))
    });
    let cause = causes.next()??;
    let is_shared = causes.all(|other| other.as_ref() == Some(&cause));
    let show = move |_| refine(params, &[("workflow", &cause.0), ("action", &cause.1), ("code", &cause.2)]);
    is_shared.then(|| {
        view! { <button type="button" class="link" on:click=show>"Show all with this error"</button> }.into_any()
    })
}
