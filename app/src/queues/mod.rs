//! The queues: their depth, their messages, and putting dead letters back.

mod dialogs;
mod list;
mod messages;
mod position;
mod unreceived;

use api::List;
use api::queue::{QUEUES, Queue};
use icondata_lu as icons;
use leptos::prelude::*;

pub(crate) use self::unreceived::UnreceivedMessages;
use crate::client::Query;
use crate::url::{Params, use_params, with_query};
use crate::widgets::{Dialogs, Empty, Icon, PageHeader, opener};

const QUEUE: &str = "queue";
const STATE: &str = "state";

#[derive(Clone, Copy)]
struct Page {
    params: Params,
    dialogs: Dialogs,
}

/// The page that shows a queue's messages of one state, from their start.
fn href(queue: &str, state: &str) -> String {
    with_query(QUEUES, &[(QUEUE, queue), (STATE, state)])
}

#[component]
pub fn QueuesPage() -> impl IntoView {
    // Heartbeats show a scheduled message becoming active, which nothing announces.
    let query = Query::<List<Queue>>::live(|| QUEUES.to_owned()).on_heartbeats();
    let page = Page { params: use_params(), dialogs: Dialogs::default() };
    let content = query.view(move |answer| {
        let queues = Memo::new(move |_| answer.read().value.clone());
        let is_empty = Memo::new(move |_| queues.read().is_empty());
        (move || if is_empty.get() { nothing() } else { untrack(|| loaded(page, queues)) }).into_any()
    });
    let send = move |_| page.dialogs.open(opener(page, dialogs::send));
    view! {
        <PageHeader title="Queues">
            <div class="actions">
                <button class="button primary for-operator" on:click=send><Icon icon=icons::LuSend />"Send a message"</button>
            </div>
        </PageHeader>
        <div class="page-body">{content}</div>
        {page.dialogs.view()}
    }
}

fn nothing() -> AnyView {
    view! {
        <div class="panel">
            <Empty icon=icons::LuInbox title="No queues yet">
                <p>"A queue is made when a message is sent to it, or when a Service Bus trigger listens to it."</p>
            </Empty>
        </div>
    }
    .into_any()
}

fn loaded(page: Page, queues: Memo<Vec<Queue>>) -> AnyView {
    let asked = page.params.memo(QUEUE);
    let selected = Memo::new(move |_| {
        let asked = asked.get()?;
        queues.read().iter().find(|queue| queue.name.eq_ignore_ascii_case(&asked)).cloned()
    });
    let hint = move || {
        let title = asked
            .get()
            .map_or("Choose a queue to see its messages".into(), |name| format!("There is no queue named {name}"));
        let hint = || view! { <div class="panel for-operator"><Empty icon=icons::LuInbox title /></div> };
        selected.read().is_none().then(hint)
    };
    let unreceived =
        Memo::new(move |_| queues.read().iter().filter_map(|queue| queue.properties.problem.clone()).collect());
    view! {
        <UnreceivedMessages queues=unreceived />
        {list::table(page, queues)}
        <For each=move || selected.get() key=|queue| queue.name.clone() let(queue)>
            {messages::section(page, follow(queues, queue))}
        </For>
        {hint}
    }
    .into_any()
}

/// Follows one queue. It holds on to the last that it saw, since a view outlives its queue by a moment.
fn follow(queues: Memo<Vec<Queue>>, first: Queue) -> Memo<Queue> {
    Memo::new(move |last: Option<&Queue>| {
        queues.read().iter().find(|queue| queue.name == first.name).or(last).unwrap_or(&first).clone()
    })
}
