//! A row per queue. Rows are changed in place, so that a busy queue never takes the focus from its buttons.

use api::queue::{Queue, QueueProperties};
use icondata_lu as icons;
use leptos::prelude::*;

use super::messages::STATES;
use super::{Page, QUEUE, dialogs, follow};
use crate::format;
use crate::widgets::{Icon, Time, opener};

pub(super) fn table(page: Page, queues: Memo<Vec<Queue>>) -> AnyView {
    view! {
        <div class="panel">
            <table class="table fixed cards queues" aria-label="Queues">
                <thead>
                    <tr>
                        <th>"Name"</th>
                        {STATES.iter().map(|(_, label)| view! { <th class="number">{*label}</th> }).collect_view()}
                        <th class="since">"Waiting since"</th>
                        <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>
                    <For each=move || queues.get() key=|queue| queue.name.clone() let(queue)>
                        {row(page, follow(queues, queue))}
                    </For>
                </tbody>
            </table>
        </div>
    }
    .into_any()
}

/// In the order of [`STATES`].
pub(super) fn counts(queue: &QueueProperties) -> [u64; 5] {
    [queue.active, queue.locked, queue.scheduled, queue.deferred, queue.dead_lettered]
}

fn row(page: Page, queue: Memo<Queue>) -> AnyView {
    let name = queue.get_untracked().name;
    let is_selected =
        move || page.params.get(QUEUE).is_some_and(|asked| asked.eq_ignore_ascii_case(&queue.read().name));
    let href = move |state: &str| super::href(&queue.read().name, state);
    let cell = move |(position, &(state, label)): (usize, &(&'static str, &'static str))| {
        let count = move || match counts(&queue.read().properties)[position] {
            0 => view! { <span class="dim">"0"</span> }.into_any(),
            count => view! { <a class=state href=href(state)>{format::number(count)}</a> }.into_any(),
        };
        view! { <td class="number" data-label=label>{count}</td> }
    };
    let button = |verb: &str, icon, dialog: fn(Queue, Callback<()>) -> AnyView| {
        let (label, open) =
            (format!("{verb} {name}"), move |_| page.dialogs.open(opener(queue.get_untracked(), dialog)));
        view! { <button class="button quiet small" aria-label=label title=verb.to_owned() on:click=open><Icon icon /></button> }
    };
    let edit = button("Edit", icons::LuPencil, dialogs::edit);
    let delete = button("Delete", icons::LuTrash2, dialogs::delete);
    let title = name.clone();
    view! {
        <tr class:selected=is_selected>
            <td class="name">
                <a href=move || href("") title=title aria-current=move || is_selected().then_some("true")>{name}</a>
            </td>
            {STATES.iter().enumerate().map(cell).collect_view()}
            <td class="since dim">{move || queue.read().properties.waiting_since.map(|at| view! { <Time at /> })}</td>
            <td class="buttons"><div class="row for-operator">{edit}{delete}</div></td>
        </tr>
    }
    .into_any()
}
