//! Failures grouped by their cause.

use std::sync::Arc;

use api::bulk::Kind;
use api::filter::Filter;
use api::monitor::{FailureGroup, Overview};
use icondata_lu as icons;
use leptos::prelude::*;

use crate::bulk::{BulkDialog, Target};
use crate::canvas::label;
use crate::widgets::{Clipped, Empty, Icon, Time};
use crate::{format, runs};

type Cause = (String, Option<String>, Option<String>);

fn cause(group: &FailureGroup) -> Cause {
    (group.workflow.clone(), group.action.clone(), group.code.clone())
}

#[component]
pub fn Failures(overview: Signal<Arc<Overview>>) -> impl IntoView {
    let asked = RwSignal::new(None);
    let dialog = move || {
        let (kind, filter) = asked.get()?;
        let target = Target::Matching { filter: Box::new(filter), except: Vec::new() };
        Some(view! { <BulkDialog kind target on_close=move |()| asked.set(None) /> })
    };
    // A group keeps its place once shown, so that a button doesn't move from under the pointer.
    let groups = Memo::new(move |previous: Option<&Vec<FailureGroup>>| {
        let shown: Vec<_> = previous.into_iter().flatten().map(cause).collect();
        let mut groups = overview.read().failures.clone();
        groups.sort_by_cached_key(|group| shown.iter().position(|it| *it == cause(group)).unwrap_or(usize::MAX));
        groups
    });
    let rows = move || groups.get().into_iter().map(|group| row(group, asked)).collect_view();
    let is_empty = Memo::new(move |_| groups.read().is_empty());
    view! {
        <section class="panel" aria-label="Failures">
            <header><h2>"Failures"</h2><span class="dim">"by workflow, action and error"</span></header>
            <table class="table fixed failures" hidden=is_empty>
                <thead>
                    <tr>
                        <th class="where">"Where"</th>
                        <th class="error">"Error"</th>
                        <th class="latest">"Latest"</th>
                        <th class="total number">"Failed"</th>
                        <th class="open">"Still to handle"</th>
                        <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
            <Show when=move || is_empty.get()><Empty icon=icons::LuCircleCheck title="No failures in this period" /></Show>
        </section>
        {dialog}
    }
}

fn row(group: FailureGroup, asked: RwSignal<Option<(Kind, Filter)>>) -> AnyView {
    // Stateless runs are in no list.
    let is_listed = group.count > group.unrecorded || group.attention + group.with_caller > 0;
    let href = if is_listed { runs::href(&group.filter) } else { api::path::workflow(&group.workflow) };
    let state = still_to_handle(&group);
    let FailureGroup { workflow, action, code, message, count, attention, latest_start_time, filter, .. } = group;
    let place = action.map_or(workflow.clone(), |action| format!("{workflow} › {}", label(&action)));
    let error = match (code, message) {
        (Some(code), Some(message)) => Some(format::error(&code, &message)),
        (code, message) => code.or(message),
    };
    let title = place.clone();
    let button = |kind, class, text| {
        let filter = filter.clone();
        view! { <button type="button" class=class on:click=move |_| asked.set(Some((kind, filter.clone())))>{text}</button> }
    };
    let buttons = (attention > 0).then(|| {
        (
            button(Kind::Dismiss, "button small for-operator", "Dismiss…"),
            button(Kind::Resubmit, "button small primary for-operator", "Resubmit…"),
        )
    });
    view! {
        <tr>
            <td class="where"><a href=href title=title>{place}</a></td>
            <td class="error">{error.map(|text| view! { <Clipped text /> })}</td>
            <td class="latest dim"><Time at=latest_start_time relative=true /></td>
            <td class="total number">{format::number(count)}</td>
            <td class="open">{state}</td>
            <td class="buttons">{buttons}</td>
        </tr>
    }
    .into_any()
}

/// Says "None" only when every failure of the group has been dealt with.
fn still_to_handle(group: &FailureGroup) -> AnyView {
    let own = (group.attention > 0).then(|| {
        view! { <a class="pill failed" href=runs::href(&group.filter)>{format::count(group.attention, "run")}</a> }
    });
    let with_caller = (group.with_caller > 0).then(|| {
        let href = runs::href(&Filter { attention: true, ..Filter::default() });
        let title = "Each failed the run that called it. Resubmit or dismiss that run.";
        view! { <a class="pill failed" href=href title=title>{format!("{} via parent", format::number(group.with_caller))}</a> }
    });
    let unrecorded = (group.unrecorded > 0).then(|| {
        let title = "Stateless runs keep no history, so these can't be resubmitted or dismissed.";
        view! { <span class="pill waiting" title=title>{format!("{} not kept", format::number(group.unrecorded))}</span> }
    });
    if own.is_none() && with_caller.is_none() && unrecorded.is_none() {
        return view! { <span class="pill neutral"><Icon icon=icons::LuCheck />"None"</span> }.into_any();
    }
    view! { <div class="pills">{own}{with_caller}{unrecorded}</div> }.into_any()
}
