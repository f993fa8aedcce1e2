//! The workers: how busy each is, and taking one out of service.

mod drain;
mod row;

use api::worker::{State, Worker};
use api::{List, path};
use icondata_lu as icons;
use jiff::Timestamp;
use leptos::prelude::*;

use self::drain::DrainDialog;
use crate::client::Query;
use crate::widgets::{Empty, PageHeader};

#[component]
pub fn WorkersPage() -> impl IntoView {
    let query = Query::<List<Worker>>::live(|| path::WORKERS.to_owned()).on_heartbeats();
    let draining = RwSignal::new(None::<Worker>);
    let content = query.view(move |answer| loaded(Memo::new(move |_| answer.read().value.clone()), draining));
    let on_close = Callback::new(move |()| draining.set(None));
    let dialog = move || draining.get().map(|worker| view! { <DrainDialog worker workers=query on_close /> });
    view! {
        <PageHeader title="Workers"><span class="dim">"Least busy first"</span></PageHeader>
        <div class="page-body">{content}</div>
        {dialog}
    }
}

pub fn is_active(worker: &Worker) -> bool {
    worker.properties.state == State::Active
}

/// A restarted worker has the name of the one before it.
fn identity(worker: &Worker) -> (String, Timestamp) {
    (worker.name.clone(), worker.properties.start_time)
}

fn loaded(workers: Memo<Vec<Worker>>, draining: RwSignal<Option<Worker>>) -> AnyView {
    let (is_hovered, is_focused) = (RwSignal::new(false), RwSignal::new(false));
    // The order changes with the load, but not while the user is at a row or in its dialog.
    let rows = Memo::new(move |before: Option<&Vec<Worker>>| {
        let mut rows = workers.get();
        let is_in_use = is_hovered.get() || is_focused.get() || draining.read().is_some();
        if let Some(before) = before.filter(|_| is_in_use) {
            rows.sort_by_key(|row| before.iter().position(|old| identity(old) == identity(row)).unwrap_or(usize::MAX));
        }
        rows
    });
    let children = move |first: Worker| {
        let worker = Memo::new(move |last: Option<&Worker>| {
            let workers = workers.read();
            workers.iter().find(|worker| identity(worker) == identity(&first)).or(last).unwrap_or(&first).clone()
        });
        row::row(worker, draining)
    };
    let is_empty = Memo::new(move |_| workers.read().is_empty());
    view! {
        <Show when=move || !is_empty.get() && !workers.read().iter().any(is_active)>
            <p class="notice waiting" role="status">"No worker is active, so nothing runs until one is started or activated."</p>
        </Show>
        <div class="panel">
            <table
                class="table fixed cards workers"
                aria-label="Workers"
                hidden=is_empty
                on:pointerenter=move |_| is_hovered.set(true)
                on:pointerleave=move |_| _ = is_hovered.try_set(false)
                on:focusin=move |_| is_focused.set(true)
                on:focusout=move |_| _ = is_focused.try_set(false)
            >
                {row::head()}
                <tbody><For each=move || rows.get() key=identity children /></tbody>
            </table>
            <Show when=move || is_empty.get()>
                <Empty icon=icons::LuServer title="No workers">
                    "Each "<code>"millrace serve"</code>" on this database is listed here from its first heartbeat."
                </Empty>
            </Show>
        </div>
    }
    .into_any()
}
