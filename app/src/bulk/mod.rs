//! Resubmitting, cancelling or dismissing many runs: first the count and the options, then the progress.

mod progress;

use api::bulk::{self, Count, Kind, Operation, Reason};
use api::filter::Filter;
use api::path;
use api::resubmit::Resubmit;
use leptos::prelude::*;

pub use self::progress::{OperationDialog, RunningOperations};
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::resubmit::{Choices, NoteField, Start, StartField, VersionField, effects_notice};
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
    #[prop(optional)] on_started: Option<Callback<()>>,
    #[prop(into)] on_close: Callback<()>,
) -> impl IntoView {
    let params = use_params();
    let choices = Choices::new(Start::Safe);
    let (note, pace, include_handled) = (RwSignal::default(), RwSignal::new(String::new()), RwSignal::new(false));
    let selection = Memo::new(move |_| {
        let request = match target.clone() {
            Target::Runs(names) => bulk::Request { runs: Some(names), ..Default::default() },
            Target::Matching { filter, except } => {
                bulk::Request { filter: Some(*filter), except, ..Default::default() }
            }
        };
        let Resubmit { from, version, .. } =
            if kind == Kind::Resubmit { choices.request() } else { Resubmit::default() };
        bulk::Request { from, version, include_handled: include_handled.get(), ..request }
    });
    let count = Query::<Count>::of(move || {
        Request::post(path::bulk(kind)).json(&bulk::Request { dry_run: true, ..selection.get() })
    });
    let counted = move || count.current().map(|count| count.count);

    let submission = Submission::begin().previewed_by(count);
    let on_confirm = move |()| {
        let Some(revision) = count.current().map(|count| Some(count.revision.clone())) else { return };
        let request = bulk::Request { note: note.get(), pace: pace.read().parse().ok(), revision, ..selection.get() };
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
        <Dialog title=format!("{} runs", verb(kind)) wide=kind == Kind::Resubmit on_close>
            // The preview grows and shrinks, so it is beside the choices, which must not move from under the pointer.
            <div class=if kind == Kind::Resubmit { "columns" } else { "stack" }>
                <div class="stack plan" aria-busy=move || count.is_stale().to_string()>
                    {count.view(move |count| (move || summary(kind, &count.get())).into_any())}
                </div>
                <div class="stack choices">
                    {(kind == Kind::Resubmit).then(|| view! { <ResubmitOptions choices pace include_handled /> })}
                    <NoteField note />
                </div>
            </div>
            <DialogButtons submission label ready on_confirm=move |()| untrack(|| on_confirm(())) on_close />
        </Dialog>
    }
}

#[component]
fn ResubmitOptions(choices: Choices, pace: RwSignal<String>, include_handled: RwSignal<bool>) -> impl IntoView {
    let versions = options([
        ("", "Latest from the trigger, else original"),
        ("original", "The one that each run began with"),
        ("latest", "The latest"),
    ]);
    view! {
        <StartField choices starts=vec![Start::Safe, Start::Failure, Start::Checkpoint, Start::Trigger] />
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
    let reasons = |outcome: &str, reasons: &[Reason]| {
        let line = |reason: &Reason| view! { <div>{format!("{} {outcome}: {}", format::number(reason.count), reason.message)}</div> };
        reasons.iter().map(line).collect_view()
    };
    let resubmits = kind == Kind::Resubmit && count.count > 0;
    let starts = resubmits.then(|| {
        let [anew, resumed] = [count.from_trigger, count.count - count.from_trigger].map(format::number);
        view! { <div>{format!("{anew} from the trigger, {resumed} resumed")}</div> }
    });
    let refused = (!count.refused.is_empty())
        .then(|| view! { <div class="notice failed">{reasons("will be refused", &count.refused)}</div> });
    view! {
        <div class="notice" role="status"><strong>{headline}</strong>{starts}{reasons("skipped", &count.skipped)}</div>
        {refused}
        {resubmits.then(|| effects_notice(&count.effects))}
    }
    .into_any()
}
