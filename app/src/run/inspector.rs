//! Everything that was recorded about the selected action.

use api::action::{ActionProperties, Retry};
use api::{ContentLink, Fault};
use jiff::Timestamp;
use leptos::prelude::*;
use wdl::Status;

use super::commands::Command;
use super::content::{Content, TriggerMessage};
use super::graph::step_pill;
use super::iterations::IterationList;
use super::viewer::Viewer;
use crate::canvas::label;
use crate::format;
use crate::resubmit::Start;
use crate::widgets::{Clipped, JsonTree, RunAnchor, Time};

#[component]
pub fn Inspector(viewer: Viewer, name: String) -> impl IntoView {
    let (title, is_trigger) = (label(&name), untrack(|| viewer.is_trigger(&name)));
    let name = StoredValue::new(name);
    let step = Memo::new(move |_| viewer.step(&name.read_value()));
    let item = move || {
        let items: Vec<_> =
            viewer.indexes_around(&name.read_value()).iter().map(|index| (index + 1).to_string()).collect();
        (!items.is_empty()).then(|| format!(" item {}", items.join(" › ")))
    };
    let body = match is_trigger {
        true => view! { <TriggerMessage viewer /> }.into_any(),
        false => view! { <ActionDetails viewer name /> }.into_any(),
    };
    view! {
        <section class="inspector" aria-label="Selected action">
            <header class="row">
                <h2>{title}<span class="dim">{item}</span></h2>
                {move || step.get().map(step_pill)}
            </header>
            {body}
        </section>
    }
}

#[component]
fn ActionDetails(viewer: Viewer, name: StoredValue<String>) -> impl IntoView {
    let record = Memo::new(move |_| viewer.records.read().actions.get(&*name.read_value()).cloned());
    let origin = move || viewer.file_stem(Some(&name.read_value()));
    let content = move |title, link: fn(ActionProperties) -> Option<ContentLink>| {
        let link = Memo::new(move |_| record.get().and_then(link));
        move || link.get().map(|link| view! { <Content title link origin=origin() /> })
    };
    let is_loop = Memo::new(move |_| viewer.position(&name.read_value()).is_some());
    let tracked = Memo::new(move |_| Some(record.get()?.tracked_properties?.to_string()));
    let can_resume = move || record.read().as_ref().is_some_and(|record| record.can_resubmit);
    let resume = move |_| viewer.command.set(Some(Command::Resubmit(Some(Start::Action(name.get_value())))));
    view! {
        {move || record.get().map_or_else(|| view! { <p class="dim">"The run has not reached this action."</p> }.into_any(), outcome)}
        {move || record.get().filter(|record| !record.retry_history.is_empty()).map(|record| attempts(record, &origin()))}
        <Show when=move || is_loop.get()><IterationList viewer name /></Show>
        {content("Inputs", |record| record.inputs_link)}
        {content("Outputs", |record| record.outputs_link)}
        {move || tracked.get().map(|json| view! { <JsonTree title="Tracked properties" json origin=origin() /> })}
        <p class="dim for-viewer">"Inputs and outputs are hidden from viewers."</p>
        <div class="for-operator" hidden=move || !can_resume()>
            <button type="button" class="button" on:click=resume>"Resume from here…"</button>
        </div>
    }
}

fn outcome(record: ActionProperties) -> AnyView {
    let class = if record.status.is_failure() { "notice failed" } else { "notice" };
    let error = fault(&record).map(|fault| view! { <p class=class><strong>{fault.code}</strong>{fault.message}</p> });
    let started = record.start_time.filter(|_| record.status != Status::Skipped);
    let code = record.code.filter(|code| error.is_none() && !matches!(code.as_str(), "OK" | "NotSpecified"));
    let child = record.child_run.map(|child| {
        let text = child.workflow.clone();
        view! { <dt>"Child run"</dt><dd class="row"><Clipped text /><RunAnchor workflow=child.workflow run=child.run /></dd> }
    });
    view! {
        {error}
        <dl class="facts">
            {started.map(|at| view! { <dt>"Started"</dt><dd><Time at /></dd> })}
            {code.map(|code| view! { <dt>"Code"</dt><dd>{code}</dd> })}
            {child}
        </dl>
    }
    .into_any()
}

/// As on Azure, an action that failed by the reply it got has a code but no error.
fn fault(record: &ActionProperties) -> Option<Fault> {
    record.error.clone().or_else(|| {
        let code = record.code.clone().filter(|_| record.status.is_failure())?;
        let message = match record.retry_history.len() {
            0 => "Not retried.".to_owned(),
            retries => format!("Gave up after {} attempts.", retries + 1),
        };
        Some(Fault { code, message })
    })
}

fn attempts(record: ActionProperties, origin: &str) -> AnyView {
    let last_number = record.retry_history.len() + 1;
    let last = record.end_time.map(|end| {
        let tone = if record.status.is_failure() { "failed" } else { "succeeded" };
        view! { <div class="attempt">{attempt_line(last_number, end, record.code.unwrap_or_default(), tone)}</div> }
    });
    let earlier =
        record.retry_history.into_iter().zip(1..).map(|(retry, number)| earlier_attempt(number, retry, origin));
    view! { <section aria-label="Attempts"><h3>"Attempts"</h3>{earlier.collect_view()}{last}</section> }.into_any()
}

fn earlier_attempt(number: usize, retry: Retry, origin: &str) -> AnyView {
    let Retry { start_time, end_time, code, error, outputs_link, .. } = retry;
    let origin = format!("{origin}-attempt-{number}");
    let opened = RwSignal::new(false);
    let reply = move || {
        outputs_link
            .clone()
            .filter(|_| opened.get())
            .map(|link| view! { <Content title="Reply" link origin=origin.clone() /> })
    };
    let took =
        format!("Took {}. {}", format::elapsed(start_time, end_time), error.map(|it| it.message).unwrap_or_default());
    view! {
        <details on:toggle=move |_| opened.set(true)>
            <summary class="attempt">{attempt_line(number, end_time, code, "failed")}</summary>
            <p class="dim">{took}</p>
            {reply}
        </details>
    }
    .into_any()
}

fn attempt_line(number: usize, ended: Timestamp, code: String, tone: &str) -> AnyView {
    view! { <span>{number}</span><Time at=ended /><span class=format!("pill {tone}")>{code}</span> }.into_any()
}
