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
    let FailureGroup { workflow, action, code, message, count, attention, latest_start_time, filter } = group;
    let place = action.map_or(workflow.clone(), |action| format!("{workflow} › {}", label(&action)));
    let error = match (code, message) {
        (Some(code), Some(message)) => Some(format::error(&code, &message)),
        (code, message) => code.or(message),
    };
    let (href, title) = (runs::href(&filter), place.clone());
    let state = match attention {
        0 => view! { <span class="pill neutral"><Icon icon=icons::LuCheck />"None"</span> }.into_any(),
        _ => view! { <a class="pill failed" href=href.clone()>{format::count(attention, "run")}</a> }.into_any(),
    };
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
