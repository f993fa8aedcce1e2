//! The calls that hold a gate's slots, and those that wait for one.

use std::sync::Arc;

use api::gate::{Activity, Call, Gate};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::canvas::label;
use crate::format;
use crate::widgets::{Clock, Empty, RunAnchor};

const SET_ASIDE: &str = "It can't be made now: its run needs an active worker, or it waits at another gate. It keeps its \
                         place, and calls behind it pass.";

pub(super) fn tables(gate: Memo<Gate>, activity: Signal<Arc<Activity>>) -> AnyView {
    let holders = Memo::new(move |_| activity.read().holders.clone());
    let queue = Memo::new(move |_| activity.read().queue.clone());
    view! {
        <div class="columns halves">
            {table(false, holders, Memo::new(move |_| gate.read().properties.held), activity)}
            {table(true, queue, Memo::new(move |_| gate.read().properties.waiting), activity)}
        </div>
    }
    .into_any()
}

/// `calls` are the first of `total`.
fn table(is_queue: bool, calls: Memo<Vec<Call>>, total: Memo<u64>, activity: Signal<Arc<Activity>>) -> AnyView {
    let (title, time, icon, nothing) = match is_queue {
        true => ("Queue", "Waited", icons::LuHourglass, "Nothing is waiting"),
        false => ("Holders", "Held for", icons::LuFence, "No slot is in use"),
    };
    let is_empty = Memo::new(move |_| calls.read().is_empty());
    let count = move || match calls.read().len() as u64 {
        0 => None,
        shown if shown < total.get() => Some(format!("The first {shown} of {}", format::count(total.get(), "call"))),
        shown => Some(format::count(shown, "call")),
    };
    let key = |call: &Call| (call.run.clone(), call.action.clone(), call.indexes.clone(), call.request_time);
    let children = move |call: Call| {
        let own = key(&call);
        let current = Memo::new(move |_| calls.read().iter().find(|call| key(call) == own).cloned());
        let place = move || current.get()?.place.map(format::number);
        let is_set_aside = Memo::new(move |_| current.get().is_some_and(|call| call.set_aside));
        view! { <tr>{is_queue.then(|| view! { <td class="place dim">{place}</td> })}{cells(call, is_set_aside, activity)}</tr> }
    };
    view! {
        <section class="panel" aria-label=title>
            <header><h2>{title}</h2><span class="dim">{count}</span></header>
            <table class="table fixed calls" hidden=is_empty>
                <thead>
                    <tr>
                        {is_queue.then(|| view! { <th class="place">"Place"</th> })}
                        <th>"Workflow"</th>
                        <th class="action">"Action"</th>
                        <th class="run-name">"Run"</th>
                        <th class="number">{time}</th>
                    </tr>
                </thead>
                <tbody><For each=move || calls.get() key children /></tbody>
            </table>
            <Show when=move || is_empty.get()><Empty icon title=nothing /></Show>
        </section>
    }
    .into_any()
}

fn cells(
    Call { workflow, run, recorded, action, indexes, request_time, grant_time, .. }: Call,
    is_set_aside: Memo<bool>,
    activity: Signal<Arc<Activity>>,
) -> AnyView {
    let (clock, since) = (Clock::expect(), grant_time.unwrap_or(request_time));
    let items: Vec<_> = indexes.iter().map(|index| (index + 1).to_string()).collect();
    let action =
        if items.is_empty() { label(&action) } else { format!("{}, item {}", label(&action), items.join(".")) };
    let link = match recorded {
        true => view! { <RunAnchor workflow=workflow.clone() run /> }.into_any(),
        false => view! { <span class="pill neutral" title="This run is not kept">"Stateless"</span> }.into_any(),
    };
    let titles = (workflow.clone(), action.clone());
    view! {
        <td title=titles.0>
            <Show when=move || is_set_aside.get()><span class="pill neutral" title=SET_ASIDE>"Set aside"</span>" "</Show>
            {workflow}
        </td>
        <td class="action" title=titles.1>{action}</td>
        <td>{link}</td>
        <td class="number" title=move || format!("Since {}\n{since}", clock.moment(since))>
            {move || format::elapsed(since, activity.read().time)}
        </td>
    }
    .into_any()
}
