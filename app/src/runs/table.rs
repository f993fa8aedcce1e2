//! One page of runs. It follows the server, but keeps its rows in place while the user is busy with them.

use std::sync::Arc;

use api::List;
use api::filter::Filter;
use api::monitor::ListedRun;
use icondata_lu as icons;
use leptos::prelude::*;

use super::selection::{Selection, SelectionBar};
use super::{AFTER, cells};
use crate::client::{Live, Query};
use crate::period;
use crate::url::use_params;
use crate::widgets::Empty;

#[component]
pub fn RunTable(
    runs: Query<List<ListedRun>>,
    page: Signal<Arc<List<ListedRun>>>,
    filter: Memo<Filter>,
    is_one_workflow: bool,
    is_scrolled: RwSignal<bool>,
) -> impl IntoView {
    let selection = RwSignal::new(Selection::None);
    let (is_hovered, is_focused) = (RwSignal::new(false), RwSignal::new(false));
    let is_held = Memo::new(move |_| {
        is_hovered.get() || is_focused.get() || is_scrolled.get() || *selection.read() != Selection::None
    });
    // The rows that stay put, which are those of the moment when the hold began or the user last asked for more.
    let catch_up = Trigger::new();
    let is_stale = Memo::new(move |_| runs.is_stale());
    let held = Memo::new(move |_| {
        catch_up.track();
        (is_held.get() && !is_stale.get()).then(|| page.get_untracked()).filter(|page| !page.value.is_empty())
    });
    let rows = Memo::new(move |previous: Option<&Vec<ListedRun>>| {
        let (page, previous) = (page.get(), previous.map_or(&[][..], Vec::as_slice));
        let newest = |row: &ListedRun| page.value.iter().chain(previous).find(|it| it.name == row.name).cloned();
        held.get().map_or_else(|| page.value.clone(), |held| held.value.iter().filter_map(newest).collect())
    });
    let is_behind =
        Memo::new(move |_| !rows.read().iter().map(|row| &row.name).eq(page.read().value.iter().map(|row| &row.name)));
    let reset = move |()| {
        selection.set(Selection::None);
        is_hovered.set(false);
        is_focused.set(false);
        catch_up.notify();
    };
    Effect::watch(move || filter.track(), move |_, _, _| reset(()), false);

    let row = move |run: ListedRun| view! { <RunRow run rows selection /> };
    let is_empty = Memo::new(move |_| rows.read().is_empty());
    view! {
        <SelectionBar selection rows filter on_started=reset>
            <Liveness is_behind on_catch_up=move |()| catch_up.notify() />
        </SelectionBar>
        <table
            class="table fixed runs"
            class:one-workflow=is_one_workflow
            hidden=is_empty
            aria-busy=move || is_stale.get().to_string()
            on:pointerenter=move |_| is_hovered.set(true)
            on:pointerleave=move |_| is_hovered.set(false)
            on:focusin=move |_| is_focused.set(true)
            on:focusout=move |_| _ = is_focused.try_set(false)
        >
            <Head rows selection is_one_workflow />
            <tbody><For each=move || rows.get() key=|run| run.name.clone() children=row /></tbody>
        </table>
        <Show when=move || is_empty.get()>{move || nothing_found(&filter.read(), is_one_workflow)}</Show>
        <Pages page rows />
    }
}

#[component]
fn Liveness(is_behind: Memo<bool>, #[prop(into)] on_catch_up: Callback<()>) -> impl IntoView {
    let live = Live::expect();
    move || match (live.is_lost(), is_behind.get()) {
        (true, _) => view! { <span class="pill waiting">"Offline"</span> }.into_any(),
        (_, true) => {
            let catch_up = move |_| on_catch_up.run(());
            view! { <button type="button" class="pill running" on:click=catch_up>"Show changes"</button> }.into_any()
        }
        _ => view! { <span class="pill succeeded live">"Live"</span> }.into_any(),
    }
}

#[component]
fn Head(rows: Memo<Vec<ListedRun>>, selection: RwSignal<Selection>, is_one_workflow: bool) -> impl IntoView {
    let all_checked = move || rows.read().iter().all(|run| selection.read().contains(&run.name));
    let check_all = move |event| {
        let names = rows.get_untracked().into_iter().map(|run| run.name);
        selection.write().tick(names, event_target_checked(&event));
    };
    view! {
        <thead>
            <tr>
                <th class="check">
                    <input type="checkbox" class="for-operator" aria-label="Select this page" prop:checked=all_checked on:change=check_all />
                </th>
                <th class="status">"Status"</th>
                <th class="workflow">{if is_one_workflow { "Version" } else { "Workflow" }}</th>
                <th class="name">"Run"</th>
                <th class="tracking">"Tracking id"</th>
                <th class="reason">"Reason"</th>
                <th class="lineage">"Lineage"</th>
                <th class="started">"Started"</th>
                <th class="took number">"Took"</th>
            </tr>
        </thead>
    }
}

#[component]
fn RunRow(run: ListedRun, rows: Memo<Vec<ListedRun>>, selection: RwSignal<Selection>) -> impl IntoView {
    let label = format!("Select run {}", run.name);
    let name = StoredValue::new(run.name.clone());
    let run = Memo::new(move |_| rows.read().iter().find(|row| row.name == run.name).unwrap_or(&run).clone());
    let checked = Memo::new(move |_| selection.read().contains(&name.read_value()));
    let toggle = move |event| selection.write().tick([name.get_value()], event_target_checked(&event));
    view! {
        <tr class:selected=checked>
            <td class="check"><input type="checkbox" class="for-operator" aria-label=label prop:checked=checked on:change=toggle /></td>
            {move || cells::cells(run.get())}
        </tr>
    }
}

#[component]
fn Pages(page: Signal<Arc<List<ListedRun>>>, rows: Memo<Vec<ListedRun>>) -> impl IntoView {
    let params = use_params();
    let link = move |text, after: &str| {
        view! { <a class="button small" href=params.href(&[(AFTER, after)])>{text}</a> }
    };
    let newest = move || params.get(AFTER).map(|_| link("Newest", ""));
    let older =
        move || rows.read().last().filter(|_| page.read().next_link.is_some()).map(|last| link("Older", &last.name));
    view! { <footer class="pages">{newest}{older}</footer> }
}

fn nothing_found(filter: &Filter, is_one_workflow: bool) -> AnyView {
    let unfiltered = Filter { workflow: filter.workflow.clone().filter(|_| is_one_workflow), ..Filter::default() };
    if *filter == unfiltered {
        let hint = "A run shows here as soon as a trigger fires. Stateless workflows keep no runs.";
        return view! { <Empty icon=icons::LuInbox title="No runs yet">{hint}</Empty> }.into_any();
    }
    if *filter == (Filter { attention: true, ..unfiltered }) {
        let hint = "Every failed run that is kept has been resubmitted or dismissed.";
        return view! { <Empty icon=icons::LuCircleCheck title="Nothing needs attention">{hint}</Empty> }.into_any();
    }
    let cleared: Vec<_> = Filter::FIELDS.into_iter().chain([period::PARAMETER, AFTER]).map(|name| (name, "")).collect();
    let href = use_params().href(&cleared);
    view! { <Empty icon=icons::LuSearchX title="No runs match"><a href=href>"Clear the filters"</a></Empty> }.into_any()
}
