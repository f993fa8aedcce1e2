//! A bulk operation while it runs and afterwards.

use std::sync::Arc;

use api::bulk::{Kind, Operation, OperationProperties, Outcome, Progress, RunOutcome, State};
use api::{List, path};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::OPERATION;
use crate::client::{Query, Request};
use crate::format;
use crate::url::use_params;
use crate::widgets::{Clipped, Clock, Dialog, RunAnchor, Toasts};

const PAGE_SIZE: usize = 50;

pub fn done_label(kind: Kind) -> &'static str {
    match kind {
        Kind::Resubmit => "Resubmitted",
        Kind::Cancel => "Cancelled",
        Kind::Dismiss => "Dismissed",
    }
}

/// Keeps operations that are still running within reach from every page.
#[component]
pub fn RunningOperations() -> impl IntoView {
    let params = use_params();
    let operations = Query::<List<Operation>>::deferred(|| path::OPERATIONS.into()).live_while(|| true);
    let link = move |operation: &Operation| {
        let OperationProperties { kind, progress, .. } = operation.properties;
        let text = format!("{} {}", done_label(kind), fraction(progress.done, progress));
        view! { <a class="operation" href=params.href(&[(OPERATION, &operation.name)])><span>{text}</span>{bar(progress)}</a> }
    };
    move || {
        let operations = operations.get()?;
        Some(operations.value.iter().filter(|it| it.properties.status == State::Running).map(link).collect_view())
    }
}

/// Open while the address names an operation.
#[component]
pub fn OperationDialog() -> impl IntoView {
    let (params, clock) = (use_params(), Clock::expect());
    let name = Memo::new(move |_| clock.now().and(params.get(OPERATION)));
    let on_close = Callback::new(move |()| params.replace(&[(OPERATION, "")]));
    move || name.get().map(|name| view! { <OperationView name on_close /> })
}

#[derive(Clone, Default, PartialEq)]
struct Page {
    outcome: Option<Outcome>,
    after: Option<String>,
}

#[component]
fn OperationView(name: String, on_close: Callback<()>) -> impl IntoView {
    let toasts = Toasts::expect();
    let page = RwSignal::new(Page::default());
    let stop_request = Request::post(path::stop(&name));
    let query = Query::<Operation>::deferred(move || {
        page.with(|page| path::outcomes(&name, page.outcome, page.after.as_deref(), PAGE_SIZE))
    });
    let is_running = move || query.get().is_some_and(|operation| operation.properties.status == State::Running);
    query.live_while(is_running);
    let stop = move |_| {
        let request = stop_request.clone();
        spawn_local(async move {
            match request.reply().await {
                Ok(_) => query.refetch(),
                Err(error) => toasts.error(error),
            }
        });
    };
    view! {
        <Dialog title="Bulk operation" on_close>
            {query.view(move |operation| view! { <Details operation page /> }.into_any())}
            <footer>
                <button type="button" class="button danger for-operator" hidden=move || !is_running() on:click=stop>"Stop"</button>
                <button type="button" class="button primary" on:click=move |_| on_close.run(())>
                    {move || if is_running() { "Continue in the background" } else { "Done" }}
                </button>
            </footer>
        </Dialog>
    }
}

#[component]
fn Details(operation: Signal<Arc<Operation>>, page: RwSignal<Page>) -> impl IntoView {
    let kind = operation.read_untracked().properties.kind;
    let progress = Memo::new(move |_| operation.read().properties.progress);
    let headline = move || {
        let state = match operation.read().properties.status {
            State::Running => "In progress",
            State::Completed => "Finished",
            State::Stopped => "Stopped",
        };
        format!("{state}: {} {}", fraction(progress.get().done, progress.get()), done_label(kind).to_lowercase())
    };
    let filter = move |outcome: Option<Outcome>| {
        let text = outcome.map_or("All", |outcome| outcome_label(kind, outcome).0);
        view! {
            <button
                type="button"
                class="button small"
                aria-pressed=move || (page.read().outcome == outcome).to_string()
                on:click=move |_| page.set(Page { outcome, after: None })
            >
                {move || format!("{text} {}", format::number(tally(progress.get(), outcome)))}
            </button>
        }
    };
    let filters = [None, Some(Outcome::Done), Some(Outcome::Skipped), Some(Outcome::Refused), Some(Outcome::Pending)];
    let rows = move || operation.get().properties.outcomes.iter().map(|it| row(kind, it.clone())).collect_view();
    let next =
        move |_| page.write().after = operation.get_untracked().properties.outcomes.last().map(|it| it.run.clone());
    view! {
        <div class="stack">
            <strong role="status">{headline}</strong>
            {move || bar(progress.get())}
            <div class="row wrap">{filters.map(filter)}</div>
            <div class="outcomes" role="group" aria-label="Outcomes" tabindex="0">
                <table class="table fixed">
                    <thead><tr><th>"Run"</th><th>"Outcome"</th><th>"Detail"</th></tr></thead>
                    <tbody>{rows}</tbody>
                </table>
            </div>
            <button type="button" class="link" hidden=move || operation.read().properties.next_link.is_none() on:click=next>
                "Next page"
            </button>
        </div>
    }
}

fn row(kind: Kind, RunOutcome { run, workflow, outcome, reason, new_run }: RunOutcome) -> AnyView {
    let anchor = |run: String| match workflow.clone() {
        Some(workflow) => view! { <RunAnchor workflow run /> }.into_any(),
        None => view! { <Clipped text=run /> }.into_any(),
    };
    let (text, tone) = outcome_label(kind, outcome);
    let (run, new_run) = (anchor(run), new_run.map(|run| ("New run ", anchor(run))));
    view! {
        <tr>
            <td>{run}</td>
            <td><span class=format!("pill {tone}")>{text}</span></td>
            <td>{new_run}{reason.map(|reason| view! { <Clipped text=reason.message /> })}</td>
        </tr>
    }
    .into_any()
}

/// An outcome's text and tone.
fn outcome_label(kind: Kind, outcome: Outcome) -> (&'static str, &'static str) {
    match outcome {
        Outcome::Pending => ("Not reached", "waiting"),
        Outcome::Done => (done_label(kind), "succeeded"),
        Outcome::Skipped => ("Skipped", "neutral"),
        Outcome::Refused => ("Refused", "failed"),
    }
}

fn tally(progress: Progress, outcome: Option<Outcome>) -> u64 {
    match outcome {
        None => progress.total,
        Some(Outcome::Pending) => progress.pending,
        Some(Outcome::Done) => progress.done,
        Some(Outcome::Skipped) => progress.skipped,
        Some(Outcome::Refused) => progress.refused,
    }
}

fn fraction(part: u64, progress: Progress) -> String {
    format!("{} of {}", format::number(part), format::number(progress.total))
}

fn bar(progress: Progress) -> AnyView {
    let reached = progress.total.saturating_sub(progress.pending);
    view! { <progress aria-label="Runs reached" max=progress.total.max(1) value=reached></progress> }.into_any()
}
