//! What each workflow has been doing, and what is waiting.

use std::sync::Arc;

use api::monitor::{Overview, WaitingGroup, WorkflowActivity};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::url::with_query;
use crate::widgets::{Clipped, Empty, Time};
use crate::{format, period, runs};

#[component]
pub fn Activity(overview: Signal<Arc<Overview>>, last: Memo<String>) -> impl IntoView {
    let rows = move || overview.get().workflows.iter().map(|it| activity_row(it.clone(), &last.read())).collect_view();
    let is_empty = Memo::new(move |_| overview.read().workflows.is_empty());
    view! {
        <section class="panel" aria-label="Workflows">
            <header><h2>"Workflows"</h2></header>
            <table class="table fixed activity" hidden=is_empty>
                <thead>
                    <tr>
                        <th>"Workflow"</th>
                        <th class="number">"Runs"</th>
                        <th class="number">"Failure rate"</th>
                        <th class="number">"Mean time"</th>
                        <th class="number longest">"Longest"</th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
            <Show when=move || is_empty.get()>
                <Empty icon=icons::LuInbox title="No runs in this period">
                    <a href="/workflows">"Open a workflow and run it"</a>
                </Empty>
            </Show>
        </section>
    }
}

fn activity_row(activity: WorkflowActivity, last: &str) -> AnyView {
    let WorkflowActivity { workflow, counts, unrecorded, mean_duration_micros, longest_duration_micros } = activity;
    let href = match unrecorded == counts.total() {
        true => api::path::workflow(&workflow),
        false => with_query("/runs", &[("workflow", &workflow), (period::PARAMETER, last)]),
    };
    let stateless =
        (unrecorded > 0).then(|| view! { <span class="pill neutral" title="Counted, but not kept">"Stateless"</span> });
    let duration = |micros: Option<u64>| micros.map(|micros| format::milliseconds(micros / 1000));
    let title = workflow.clone();
    view! {
        <tr>
            <td><div class="row"><a class="clip" href=href title=title>{workflow}</a>{stateless}</div></td>
            <td class="number">{format::number(counts.total())}</td>
            <td class="number toned" class:failed={counts.failed > 0}>{format::rate(counts.failure_rate())}</td>
            <td class="number dim">{duration(mean_duration_micros)}</td>
            <td class="number dim longest">{duration(longest_duration_micros)}</td>
        </tr>
    }
    .into_any()
}

#[component]
pub fn Waiting(overview: Signal<Arc<Overview>>) -> impl IntoView {
    let rows = move || overview.get().waiting.iter().cloned().map(waiting_row).collect_view();
    let is_empty = Memo::new(move |_| overview.read().waiting.is_empty());
    view! {
        <section class="panel" aria-label="Waiting">
            <header><h2>"Waiting"</h2></header>
            <table class="table fixed waits" hidden=is_empty>
                <thead><tr><th>"Workflow"</th><th>"For"</th><th class="oldest">"Oldest"</th><th class="number">"Runs"</th></tr></thead>
                <tbody>{rows}</tbody>
            </table>
            <Show when=move || is_empty.get()><Empty icon=icons::LuClock title="Nothing is waiting" /></Show>
        </section>
    }
}

fn waiting_row(WaitingGroup { workflow, reason, count, oldest_start_time, filter }: WaitingGroup) -> AnyView {
    view! {
        <tr>
            <td><a href=runs::href(&filter)><Clipped text=workflow /></a></td>
            <td><Clipped text=reason /></td>
            <td class="oldest dim"><Time at=oldest_start_time relative=true /></td>
            <td class="number">{format::number(count)}</td>
        </tr>
    }
    .into_any()
}
