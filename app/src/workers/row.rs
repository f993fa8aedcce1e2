//! One worker. Its cells change in place, so that a heartbeat never takes the focus from its button.

use api::path;
use api::worker::{State, Worker, WorkerProperties};
use icondata_lu as icons;
use leptos::prelude::*;

use super::is_active;
use crate::client::Request;
use crate::format;
use crate::widgets::{Clipped, Icon, SwitchButton, Time};

type Figure = fn(&WorkerProperties) -> String;

const FIGURES: [(&str, Figure); 5] = [
    ("CPU", |worker| format!("{:.0}%", worker.cpu_percent)),
    ("Memory", |worker| format::bytes(worker.memory_bytes)),
    ("Budget", |worker| format::share(worker.memory_budget_used_bytes, worker.memory_budget_bytes)),
    ("Jobs in flight", |worker| format::number(worker.jobs_in_flight)),
    ("Runs held", |worker| format::number(worker.runs_held)),
];

pub(super) fn head() -> AnyView {
    view! {
        <thead>
            <tr>
                <th>"Name"</th>
                <th class="state">"State"</th>
                <th class="version">"Version"</th>
                <th class="heartbeat">"Last heartbeat"</th>
                {FIGURES.map(|(label, _)| view! { <th class="number">{label}</th> })}
                <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
            </tr>
        </thead>
    }
    .into_any()
}

pub(super) fn row(worker: Memo<Worker>, draining: RwSignal<Option<Worker>>) -> AnyView {
    let Worker { name, properties, .. } = worker.get_untracked();
    let leader = move || {
        let help = "Does the chores that only one worker should do";
        worker.read().properties.leads.then(|| view! { <span class="pill" title=help>"Leader"</span> })
    };
    let figure = |(label, figure): (&'static str, Figure)| {
        let text =
            move || Some(&worker.read().properties).filter(|it| it.is_alive()).map_or_else(|| "–".into(), figure);
        view! { <td class="number" data-label=label>{text}</td> }
    };
    let heartbeat = move || view! { <Time at=worker.get().properties.heartbeat_time /> };
    view! {
        <tr>
            <td class="name"><div class="row"><Clipped text=name />{leader}</div></td>
            <td class="state">{move || standing(&worker.get().properties)}</td>
            <td class="version dim" data-label="Version">{properties.version}</td>
            <td class="dim" data-label="Last heartbeat">{heartbeat}</td>
            {FIGURES.map(figure)}
            <td class="buttons"><div class="row for-operator">{switch(worker, draining)}</div></td>
        </tr>
    }
    .into_any()
}

fn standing(worker: &WorkerProperties) -> AnyView {
    let (tone, icon, word) = match worker.state {
        State::Active => ("succeeded", icons::LuCheck, "Active"),
        State::Draining => ("waiting", icons::LuHourglass, "Draining"),
        State::Drained => ("neutral", icons::LuPause, "Drained"),
        State::Lost => ("failed", icons::LuUnplug, "Lost"),
    };
    let deadline = worker.drain_deadline.map(|at| view! { <span class="dim clip">"by "<Time at /></span> });
    let exited = worker.has_exited.then(|| view! { <span class="dim">"and exited"</span> });
    view! { <div class="row"><span class=format!("pill {tone}")><Icon icon />{word}</span>{deadline}{exited}</div> }
        .into_any()
}

fn switch(worker: Memo<Worker>, draining: RwSignal<Option<Worker>>) -> AnyView {
    let verb = Signal::derive(move || if is_active(&worker.read()) { "Drain" } else { "Activate" });
    let on_press = Callback::new(move |()| {
        let worker = worker.get_untracked();
        if is_active(&worker) {
            draining.set(Some(worker));
            return None;
        }
        Some(Request::post(path::activate(&worker.name)).expecting(Some(&worker.properties.etag)))
    });
    let is_alive = Memo::new(move |_| worker.read().properties.is_alive());
    view! { <Show when=move || is_alive.get()><SwitchButton verb subject=worker.get_untracked().name on_press /></Show> }
        .into_any()
}
