//! The messages of the selected queue, by their state.

use std::sync::Arc;
use std::time::Duration;

use api::List;
use api::queue::{self, Message, Queue, Requeue};
use icondata_lu as icons;
use leptos::prelude::*;

use super::list::counts;
use super::position::Position;
use super::{Page, STATE, dialogs};
use crate::client::{Query, Request};
use crate::format;
use crate::widgets::{Empty, Icon, RequestButton, RunAnchor, Tabs, Time, opener, use_tab};

/// How long the rows stay put after a press, so that a hasty second one finds the same row.
const HOLD: Duration = Duration::from_millis(500);
const DEAD: &str = "deadLettered";
const DEFERRED: &str = "deferred";
const LOCKED: &str = "locked";
pub(super) const STATES: &[(&str, &str)] = &[
    ("active", "Active"),
    (LOCKED, "Locked"),
    ("scheduled", "Scheduled"),
    (DEFERRED, "Deferred"),
    (DEAD, "Dead letters"),
];

pub(super) fn section(page: Page, queue: Memo<Queue>) -> AnyView {
    let (name, state) = (StoredValue::new(queue.get_untracked().name), use_tab(STATE, STATES));
    let position = Position { params: page.params, state };
    let request = move || Request::get(position.path(&name.read_value())).may_be_refused();
    let query = Query::<List<Message>>::of(request).live_while(|| true).on_heartbeats();
    let total = Memo::new(move |_| {
        STATES.iter().zip(counts(&queue.read().properties)).find(|(own, _)| own.0 == state.get()).map_or(0, |(_, n)| n)
    });
    let content = query.view(move |answer| table(page, name, position, answer, total));
    view! {
        <section class="stack queue" aria-label="The selected queue">
            <header class="row">
                <h2 class="clip">{name.get_value()}</h2>
                <div class="actions">
                    {position.controls()}
                    <Show when=move || state.get() == DEAD && total.get() != 0>
                        <button class="button" on:click=move |_| page.dialogs.open(opener(queue.get_untracked(), dialogs::requeue_all))>
                            <Icon icon=icons::LuRotateCcw />"Requeue all"
                        </button>
                    </Show>
                </div>
            </header>
            <Tabs label="Messages by state" param=STATE tabs=STATES />
            {content}
        </section>
    }
    .into_any()
}

fn table(
    page: Page,
    name: StoredValue<String>,
    position: Position,
    answer: Signal<Arc<List<Message>>>,
    total: Memo<u64>,
) -> AnyView {
    let (state, holds) = (position.state, RwSignal::new(0));
    let hold = Callback::new(move |()| {
        *holds.write() += 1;
        set_timeout(move || _ = holds.try_update(|holds| *holds -= 1), HOLD);
    });
    let messages = Memo::new(move |held: Option<&Vec<Message>>| {
        let is_held = holds.get() > 0;
        held.filter(|_| is_held).cloned().unwrap_or_else(|| answer.read().value.clone())
    });
    let is_empty = Memo::new(move |_| messages.read().is_empty());
    let rest = move || {
        let (shown, total) = (messages.read().len() as u64, total.get());
        (0 < shown && shown < total)
            .then(|| view! { <span class="dim">{format!("{shown} of {}", format::count(total, "message"))}</span> })
    };
    let note = move || match state.get() {
        DEAD => "Reason",
        LOCKED => "Held by",
        _ => "Size",
    };
    let key =
        move |message: &Message| (state.get(), message.sequence_number, message.etag.clone(), message.locked_until);
    view! {
        <div class="panel">
            <table class="table fixed messages" aria-label="Messages" hidden=is_empty>
                <thead>
                    <tr>
                        <th class="sequence">"Number"</th>
                        <th>"Body"</th>
                        <th class="note">{note}</th>
                        <th class="number">"Deliveries"</th>
                        <th class="since">"Enqueued"</th>
                        <th class="buttons"><span class="visually-hidden">"Actions"</span></th>
                    </tr>
                </thead>
                <tbody>
                    <For each=move || messages.get() key let(message)>{row(page, name, state.get_untracked(), message, hold)}</For>
                </tbody>
            </table>
            <Show when=move || is_empty.get()><Empty icon=icons::LuInbox title="No such messages" /></Show>
            <div class="row foot">{rest}{position.pager(Signal::derive(move || answer.read().next_link.clone()))}</div>
        </div>
    }
    .into_any()
}

fn row(
    page: Page,
    name: StoredValue<String>,
    state: &'static str,
    message: Message,
    on_press: Callback<()>,
) -> AnyView {
    let (number, shown) = (message.sequence_number, message.clone());
    let body = match message.content {
        Some(content) => {
            let text = if content.preview.trim().is_empty() { "(empty)".into() } else { content.preview };
            let show = move |_| page.dialogs.open(opener((name.get_value(), number), dialogs::show));
            view! { <button class="preview mono" on:click=show>{text}</button> }.into_any()
        }
        None => view! { <span class="pill neutral"><Icon icon=icons::LuLock />"Secured"</span> }.into_any(),
    };
    let note = match (state, message.holder, message.dead_letter_reason) {
        (LOCKED, Some(holder), _) => view! { <RunAnchor workflow=holder.workflow run=holder.run /> }.into_any(),
        (DEAD, _, Some(reason)) => reason.into_any(),
        (LOCKED | DEAD, ..) => "–".into_any(),
        _ => format::bytes(message.size).into_any(),
    };
    let requeue = matches!(state, DEAD | DEFERRED).then(|| {
        let request =
            Request::post(queue::requeue_path(&name.read_value())).json(&Requeue { sequence_number: Some(number) });
        let (request, label) = (request.expecting(Some(&message.etag)), format!("Requeue message {number}"));
        view! { <RequestButton request label on_press>"Requeue"</RequestButton> }
    });
    let discard = (state != LOCKED).then(|| {
        let label = format!("Delete message {number}");
        let open = move |_| page.dialogs.open(opener((name.get_value(), shown.clone()), dialogs::discard));
        view! { <button class="button quiet small" aria-label=label title="Delete" on:click=open><Icon icon=icons::LuTrash2 /></button> }
    });
    view! {
        <tr>
            <td class="sequence dim">{number}</td>
            <td>{body}</td>
            <td class="note">{note}</td>
            <td class="number">{message.delivery_count}</td>
            <td class="since dim"><Time at=message.enqueued_time /></td>
            <td class="buttons"><div class="row">{requeue}{discard}</div></td>
        </tr>
    }
    .into_any()
}
