//! What is said about the run as a whole.

use api::monitor::Dismissal;
use api::run::{Cancellation, Lineage, QueuePlace, RunProperties, WaitingFor};
use leptos::prelude::*;

use super::viewer::Viewer;
use crate::canvas::label;
use crate::resubmit::corrections_view;
use crate::runs::{disposition_pill, took};
use crate::widgets::{Clipped, CopyButton, RunAnchor, StatusPill, Time};
use crate::{format, gates};

/// Follows the page's title.
#[component]
pub fn Headline(viewer: Viewer) -> impl IntoView {
    move || {
        let run = &viewer.run.get().properties;
        let (status, at, version) = (run.status, run.start_time, format::version(&run.workflow.name));
        let (disposition, took) = (run.disposition.map(disposition_pill), took(run).map(|took| format!(" · {took}")));
        let test = run.is_test.then(|| view! { <span class="pill neutral">"Test"</span> });
        view! {
            <span class="row run-status" role="status"><StatusPill status />{disposition}{test}</span>
            <span class="dim">{version}" · "<Time at />{took}</span>
        }
    }
}

/// What the run waits for, an error that belongs to no action, and who cancelled, corrected or dismissed it.
#[component]
pub fn Notices(viewer: Viewer) -> impl IntoView {
    let waiting = viewer.watch(|run| run.waiting_for.clone());
    let error = viewer.watch(|run| run.error.clone().filter(|_| run.failure.is_none() && run.status.is_failure()));
    let (cancellation, lineage) =
        (viewer.watch(|run| run.cancellation.clone()), viewer.watch(|run| run.lineage.clone()));
    let dismissal = Memo::new(move |_| viewer.relative(&viewer.link.read_value().run)?.properties.dismissal);
    view! {
        <div class="run-notices">
            {move || waiting.get().map(waiting_notice)}
            {move || error.get().map(|error| view! { <p class="notice failed">{format::error(&error.code, &error.message)}</p> })}
            {move || cancellation.get().map(cancellation_notice)}
            {move || corrections_notice(lineage.get())}
            {move || dismissal.get().map(dismissal_notice)}
        </div>
    }
}

fn waiting_notice(WaitingFor { message, until, queue, .. }: WaitingFor) -> AnyView {
    let until = until.map(|at| view! { ", until "<Time at /> });
    let queue = queue.map(|QueuePlace { gate, place }| {
        let href = gates::href(&gate);
        view! { {format!(". It is number {} in ", format::number(place))}<a href=href>{format!("the queue of {gate}")}</a>"." }
    });
    view! { <p class="notice waiting">{format!("Waiting for {message}")}{until}{queue}</p> }.into_any()
}

fn cancellation_notice(Cancellation { by, note, run }: Cancellation) -> AnyView {
    let above = run.map(|run| format!(", with the run {} above it", format::short_id(&run))).unwrap_or_default();
    let note = note.map(|note| format!(": {note}")).unwrap_or_default();
    view! { <p class="notice">{format!("Cancelled by {by}{above}{note}")}</p> }.into_any()
}

fn corrections_notice(Lineage { by, corrections, .. }: Lineage) -> Option<AnyView> {
    let summary = format!("{} corrected the data for this resubmit", by.filter(|_| !corrections.is_empty())?);
    Some(
        view! { <details class="notice"><summary>{summary}</summary>{corrections_view(&corrections)}</details> }
            .into_any(),
    )
}

fn dismissal_notice(Dismissal { by, time, note }: Dismissal) -> AnyView {
    let note = note.map(|note| format!(": {note}"));
    view! { <p class="notice">{format!("Dismissed by {by} at ")}<Time at=time />{note}</p> }.into_any()
}

#[component]
pub fn Facts(viewer: Viewer) -> impl IntoView {
    let name = viewer.link.get_value().run;
    let (id, copied) = (name.clone(), name.clone());
    view! {
        <section class="run-facts" aria-label="This run">
            <h2>"This run"</h2>
            <dl class="facts">
                <dt>"Id"</dt>
                <dd class="row mono"><Clipped text=id /><CopyButton what="the run id" text=copied /></dd>
                {move || facts(&name, viewer.run.get().properties.clone())}
            </dl>
        </section>
    }
}

fn facts(name: &str, run: RunProperties) -> AnyView {
    let time = |at| view! { <Time at /> }.into_any();
    let kept_until = run.kept_until();
    let caller = run.caller.map(|caller| {
        let text = format!("{} › {} ", caller.workflow, label(&caller.action));
        view! { {text}<RunAnchor workflow=caller.workflow run=caller.run /> }.into_any()
    });
    let facts = [
        (
            "Tracking id",
            Some(run.correlation.client_tracking_id).filter(|id| id != name && !id.is_empty()).map(IntoAny::into_any),
        ),
        ("Called by", caller),
        ("Started", Some(time(run.start_time))),
        ("Ended", run.end_time.map(time)),
        ("Worker", run.worker.map(IntoAny::into_any)),
        ("Resubmitted by", run.lineage.by.map(IntoAny::into_any)),
        ("Note", run.lineage.note.map(IntoAny::into_any)),
        (if run.is_test { "Kept until" } else { "Resubmit until" }, run.expiry_time.map(time)),
        ("Kept until", kept_until.map(IntoAny::into_any)),
    ];
    facts.map(|(term, value)| value.map(|value| view! { <dt>{term}</dt><dd>{value}</dd> })).into_any()
}
