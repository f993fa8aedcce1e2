//! Moving between the iterations of a loop.

use api::action::{Action, LoopPosition};
use api::{List, path};
use icondata_lu as icons;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::Status;

use super::viewer::Viewer;
use crate::client::{self, Error, Query};
use crate::format;
use crate::widgets::{Icon, Select, StatusPill, Toasts, options};

const PAGE_SIZE: usize = 20;

/// Goes under a loop's card.
#[component]
pub fn Pager(viewer: Viewer, name: String) -> impl IntoView {
    let toasts = Toasts::expect();
    let name = StoredValue::new(name);
    let position = Memo::new(move |_| {
        viewer.position(&name.read_value()).unwrap_or(LoopPosition { index: 0, count: 0, failed: 0 })
    });
    let show = move |index: u32| _ = name.try_with_value(|name| viewer.show_iteration(name, index));
    // Going round at either end leaves no button disabled while it has the focus.
    let turn = move |forward: bool| {
        let LoopPosition { index, count, .. } = position.get_untracked();
        show((index + if forward { 1 } else { count - 1 }) % count);
    };
    let typed = move |event| {
        if let Ok(item) = event_target_value(&event).parse::<u32>() {
            show(item.clamp(1, position.get_untracked().count) - 1);
        }
    };
    let to_next_failed = move |_| {
        let (list, index) = untrack(|| (viewer.iterations_path(&name.read_value()), position.get().index));
        let next = [untrack(|| viewer.indexes_around(&name.read_value())), vec![index + 1]].concat();
        spawn_local(async move {
            match next_failed(list, &next).await {
                Ok(found) => show(found.unwrap_or(index)),
                Err(error) => toasts.error(error),
            }
        });
    };
    let item = move || (position.get().index + 1).to_string();
    view! {
        <div class="pager" hidden=move || position.get().count == 0>
            <button type="button" aria-label="Previous item" on:click=move |_| turn(false)><Icon icon=icons::LuChevronLeft /></button>
            <input inputmode="numeric" aria-label="Item" value=item prop:value=item on:change=typed on:keydown=|event| event.stop_propagation() />
            <span>{move || format!("of {}", format::number(position.get().count.into()))}</span>
            <button type="button" aria-label="Next item" on:click=move |_| turn(true)><Icon icon=icons::LuChevronRight /></button>
        </div>
        <button type="button" class="button small danger" hidden=move || position.get().failed == 0 on:click=to_next_failed>
            "Next failed"
        </button>
    }
}

fn index_of(iteration: &Action) -> u32 {
    iteration.properties.repetition_indexes.last().map_or(0, |at| at.item_index)
}

/// The first failed iteration from `from` on, going round to the start.
async fn next_failed(list: String, from: &[u32]) -> Result<Option<u32>, Error> {
    for list in [path::iterations_from(list.clone(), from), list] {
        let page: List<Action> = client::get(&path::page(list, Some(Status::Failed), 0, 1)).await?;
        if let Some(failed) = page.value.first() {
            return Ok(Some(index_of(failed)));
        }
    }
    Ok(None)
}

#[component]
pub fn IterationList(viewer: Viewer, name: StoredValue<String>) -> impl IntoView {
    let status = RwSignal::new(String::new());
    let skip = RwSignal::new(0);
    let list = Memo::new(move |_| viewer.iterations_path(&name.read_value()));
    Effect::watch(move || (list.track(), status.track()), move |_, _, _| skip.set(0), false);
    let query = Query::<List<Action>>::deferred(move || {
        path::page(list.get(), Status::parse(&status.read()), skip.get(), PAGE_SIZE)
    });
    Effect::watch(move || viewer.records.track(), move |_, _, _| query.refetch(), false);

    let row = move |iteration: &Action| {
        let (index, record) = (index_of(iteration), &iteration.properties);
        let is_shown = move || viewer.position(&name.read_value()).is_some_and(|position| position.index == index);
        let (status, took) =
            (record.status, record.start_time.zip(record.end_time).map(|(start, end)| format::elapsed(start, end)));
        view! {
            <button type="button" aria-pressed=move || is_shown().to_string() on:click=move |_| viewer.show_iteration(&name.read_value(), index)>
                <span>{format!("Item {}", index + 1)}</span>
                <span class="dim">{took}</span>
                <StatusPill status />
            </button>
        }
    };
    let rows = query.view(move |page| {
        view! {
            <div class="iterations">{move || page.get().value.iter().map(row).collect_view()}</div>
            <p class="dim" hidden=move || !page.read().value.is_empty()>"No items match."</p>
            <footer class="pages">
                <button type="button" class="button small" hidden=move || skip.get() == 0 on:click=move |_| skip.update(|skip| *skip = skip.saturating_sub(PAGE_SIZE))>
                    "Earlier"
                </button>
                <button type="button" class="button small" hidden=move || page.read().next_link.is_none() on:click=move |_| *skip.write() += PAGE_SIZE>
                    "Later"
                </button>
            </footer>
        }
        .into_any()
    });
    let statuses = options([("", "All"), ("Failed", "Failed"), ("Succeeded", "Succeeded"), ("Running", "Running")]);
    view! {
        <section aria-label="Items">
            <header class="row">
                <h3>"Items"</h3>
                <Select label="Status of the items" options=statuses value=status on_change=move |value| status.set(value) />
            </header>
            {rows}
        </section>
    }
}
