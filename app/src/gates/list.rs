//! A row per gate. Rows are changed in place, so that a busy gate never takes the focus from its buttons.

use api::gate::{Gate, GateProperties};
use api::path;
use icondata_lu as icons;
use leptos::prelude::*;

use super::dialogs::{self, resuming};
use super::{GATE, Page, follow};
use crate::client::Request;
use crate::format;
use crate::widgets::{Icon, SwitchButton, Time, opener};

pub(super) fn table(page: Page, gates: Memo<Vec<Gate>>, selected: Memo<Option<Gate>>) -> AnyView {
    view! {
        <div class="panel">
            <table class="table fixed cards gates" aria-label="Gates">
                <thead>
                    <tr>
                        <th>"Name"</th>
                        <th class="state">"State"</th>
                        <th class="slots">"Slots in use"</th>
                        <th class="number">"Waiting"</th>
                        <th class="since">"Waiting since"</th>
                        <th class="rate">"Rate"</th>
                        <th class="hosts">"Hosts"</th>
                        <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>
                    <For each=move || gates.get() key=|gate| gate.name.clone() let(gate)>
                        {row(page, follow(gates, gate), selected)}
                    </For>
                </tbody>
            </table>
        </div>
    }
    .into_any()
}

fn standing(gate: &GateProperties) -> AnyView {
    let (tone, icon, word) = match (gate.paused, gate.waiting) {
        (true, _) => ("neutral", icons::LuPause, "Paused"),
        (_, 0) => ("succeeded", icons::LuCheck, "Open"),
        _ => ("waiting", icons::LuHourglass, "Queueing"),
    };
    view! { <span class=format!("pill {tone}")><Icon icon />{word}</span> }.into_any()
}

fn slots(gate: &GateProperties) -> AnyView {
    let (held, limit) = (gate.held, gate.resume_limit.unwrap_or(gate.settings.limit));
    view! {
        <div class="row">
            <progress aria-hidden="true" max=limit.max(1).to_string() value=held.to_string()></progress>
            <span>{format!("{} of {}", format::number(held), format::number(limit.into()))}</span>
        </div>
    }
    .into_any()
}

fn row(page: Page, gate: Memo<Gate>, selected: Memo<Option<Gate>>) -> AnyView {
    let name = gate.get_untracked().name;
    let is_selected = move || selected.read().as_ref().is_some_and(|selected| selected.name == gate.read().name);
    let href = move || page.params.href(&[(GATE, &gate.read().name)]);
    let since = move || gate.read().properties.waiting_since.map(|at| view! { <Time at /> });
    let rate = move || {
        let rate = gate.get().properties.settings.rate?;
        Some(format!("{} per {}", format::number(rate.count.into()), rate.per))
    };
    let hosts = move || gate.read().properties.settings.hosts.join(", ");
    let button = |verb: &str, icon, dialog: fn(Page, Gate, Callback<()>) -> AnyView| {
        let label = format!("{verb} {name}");
        let open = move |_| page.dialogs.open(opener(gate.get_untracked(), move |it, close| dialog(page, it, close)));
        view! { <button class="button quiet small" aria-label=label title=verb.to_owned() on:click=open><Icon icon /></button> }
    };
    let edit = button("Edit", icons::LuPencil, dialogs::edit);
    let delete = button("Delete", icons::LuTrash2, dialogs::delete);
    let title = name.clone();
    view! {
        <tr class:selected=is_selected>
            <td class="name">
                <a href=href title=title aria-current=move || is_selected().then_some("true")>{name}</a>
            </td>
            <td class="state">{move || standing(&gate.read().properties)}</td>
            <td data-label="Slots in use">{move || slots(&gate.read().properties)}</td>
            <td class="number" data-label="Waiting">{move || format::number(gate.read().properties.waiting)}</td>
            <td class="since dim">{since}</td>
            <td class="rate" data-label="Rate" title=rate>{move || rate().unwrap_or_else(|| "–".into())}</td>
            <td class="hosts dim" title=hosts>{hosts}</td>
            <td class="buttons"><div class="row for-operator">{pause_switch(page, gate)}{edit}{delete}</div></td>
        </tr>
    }
    .into_any()
}

fn pause_switch(page: Page, gate: Memo<Gate>) -> AnyView {
    let verb = Signal::derive(move || if gate.read().properties.paused { "Resume" } else { "Pause" });
    let on_press = move |()| {
        let gate = gate.get_untracked();
        if !gate.properties.paused {
            Some(Request::post(path::pause_gate(&gate.name)))
        } else if gate.properties.settings.limit > 0 || gate.properties.resume_limit.is_some() {
            Some(resuming(&gate, None))
        } else {
            page.dialogs.open(opener(gate, dialogs::resume));
            None
        }
    };
    view! { <SwitchButton verb subject=gate.get_untracked().name on_press=Callback::new(on_press) /> }.into_any()
}
