//! Resubmitting, cancelling or dismissing many runs: first the count and the options, then the progress.

mod progress;

use api::bulk::{self, Count, Kind, Operation};
use api::filter::Filter;
use api::path;
use leptos::prelude::*;

pub use self::progress::{OperationDialog, RunningOperations};
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::resubmit::{Choices, NoteField, Start, StartField, VersionField};
use crate::url::use_params;
use crate::widgets::{Dialog, DialogButtons, Select, options};

/// The parameter that opens an operation's progress, over any page.
const OPERATION: &str = "operation";

const PACES: [(&str, &str); 5] = [
    ("", "As fast as possible"),
    ("50", "50 runs a second"),
    ("10", "10 runs a second"),
    ("1", "1 run a second"),
    ("0.1", "1 run every 10 seconds"),
];

#[derive(Clone, PartialEq)]
pub enum Target {
    Runs(Vec<String>),
    Matching { filter: Box<Filter>, except: Vec<String> },
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Resubmit => "Resubmit",
        Kind::Cancel => "Cancel",
        Kind::Dismiss => "Dismiss",
    }
}

#[component]
pub fn BulkDialog(
    kind: Kind,
    target: Target,
    /// Then a resubmit starts at the failure unless the user says otherwise, so that nothing is sent twice.
    are_failures: bool,
    #[prop(optional)] on_started: Option<Callback<()>>,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let params = use_params();
    let choices = Choices::new(if are_failures { Start::Failure } else { Start::Trigger });
    let (note, pace, include_handled) = (RwSignal::default(), RwSignal::new(String::new()), RwSignal::new(false));
    let selection = Memo::new(move |_| {
        let request = match target.clone() {
            Target::Runs(names) => bulk::Request { runs: Some(names), ..Default::default() },
            Target::Matching { filter, except } => {
                bulk::Request { filter: Some(*filter), except, ..Default::default() }
            }
        };
        bulk::Request { include_handled: include_handled.get(), ..request }
    });
    let count = Query::<Count>::of(move || {
        Request::post(path::bulk(kind)).json(&bulk::Request { dry_run: true, ..selection.get() })
    });
    let counted = move || count.current().map(|count| count.count);

    let submission = Submission::begin();
    let on_confirm = move |()| {
        let mut request = bulk::Request { note: note.get(), pace: pace.read().parse().ok(), ..selection.get() };
        if kind == Kind::Resubmit {
            let resubmit = choices.request();
            (request.from, request.version) = (resubmit.from, resubmit.version);
        }
        submission.send(Request::post(path::bulk(kind)).json(&request), move |reply| {
            if let Ok(operation) = serde_json::from_str::<Operation>(&reply.body) {
                params.set(&[(OPERATION, &operation.name)]);
            }
            on_started.inspect(|on_started| on_started.run(()));
            on_close.run(());
        });
    };
    let label = Signal::derive(move || match counted() {
        Some(count) => format!("{} {}", verb(kind), format::count(count, "run")),
        None => verb(kind).to_owned(),
    });
    let ready = Signal::derive(move || counted().is_some_and(|count| count > 0));
    view! {
        <Dialog title=format!("{} runs", verb(kind)) on_close>
            <div class="stack">
                {count.view(move |count| (move || summary(kind, &count.get())).into_any())}
                {(kind == Kind::Resubmit).then(|| view! { <ResubmitOptions choices pace include_handled /> })}
                <NoteField note />
            </div>
            <DialogButtons submission label ready on_confirm=move |()| untrack(|| on_confirm(())) on_close />
        </Dialog>
    }
}

#[component]
fn ResubmitOptions(choices: Choices, pace: RwSignal<String>, include_handled: RwSignal<bool>) -> impl IntoView {
    let versions = options([("original", "The one that each run began with"), ("latest", "The latest")]);
    view! {
        <StartField choices starts=vec![Start::Failure, Start::Checkpoint, Start::Trigger] />
        <div class="columns">
            <VersionField choices versions />
            <label class="field">
                <span>"Pace"</span>
                <Select label="Pace" options=options(PACES) value=pace on_change=move |value| pace.set(value) />
            </label>
        </div>
        <label class="row">
            <input type="checkbox" bind:checked=include_handled />
            "Include runs that were resubmitted or dismissed before"
        </label>
    }
}

fn summary(kind: Kind, count: &Count) -> AnyView {
    let headline =
        format!("{} will be {}", format::count(count.count, "run"), progress::done_label(kind).to_lowercase());
    let skipped = count.skipped.iter().map(|skipped| {
        view! { <div>{format!("{} skipped: {}", format::number(skipped.count), skipped.message)}</div> }
    });
    view! { <div class="notice" role="status"><strong>{headline}</strong>{skipped.collect_view()}</div> }.into_any()
}
