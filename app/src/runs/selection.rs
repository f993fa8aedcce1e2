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
    /// Every run that the filter matches, on any page, but for those that were unticked.
    Matching {
        except: BTreeSet<String>,
    },
}

impl Selection {
    const ALL: Self = Self::Matching { except: BTreeSet::new() };

    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::Runs(names) => names.contains(name),
            Self::Matching { except } => !except.contains(name),
        }
    }

    /// Ticks or unticks some runs, and leaves the others as they are.
    pub fn tick(&mut self, runs: impl IntoIterator<Item = String>, ticked: bool) {
        let runs = BTreeSet::from_iter(runs);
        *self = match (&*self, ticked) {
            (Self::None, true) => Self::Runs(runs),
            (Self::None, false) => Self::None,
            (Self::Runs(names), true) => Self::Runs(names | &runs),
            (Self::Runs(names), false) if names.is_subset(&runs) => Self::None,
            (Self::Runs(names), false) => Self::Runs(names - &runs),
            (Self::Matching { except }, true) => Self::Matching { except: except - &runs },
            (Self::Matching { except }, false) => Self::Matching { except: except | &runs },
        };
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
        Selection::Matching { except } if except.is_empty() => Some("All runs that match are selected".to_owned()),
        Selection::Matching { except } => {
            Some(format!("All runs that match are selected, except {}", format::number(except.len() as u64)))
        }
    };

    let asked = RwSignal::new(None);
    let ask = move |kind| {
        let target = match selection.get_untracked() {
            Selection::None => return,
            Selection::Runs(names) => Target::Runs(names.into_iter().collect()),
            Selection::Matching { except } => {
                Target::Matching { filter: filter.get_untracked().into(), except: except.into_iter().collect() }
            }
        };
        asked.set(Some((kind, target)));
    };
    let dialog = move || {
        let (kind, target) = asked.get()?;
        Some(view! { <BulkDialog kind target on_started on_close=move |()| asked.set(None) /> })
    };
    view! {
        <header class="selection-bar" class:active=is_active>
            {children()}
            <strong role="status">{summary}</strong>
            <button
                type="button"
                class="link for-operator"
                hidden=move || rows.read().is_empty() || *selection.read() == Selection::ALL
                on:click=move |_| selection.set(Selection::ALL)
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
