//! Sending, reading and deleting messages, and changing a queue.

use api::queue::{self, Message, Queue, Requeue};
use leptos::prelude::*;
use serde_json::json;
use serde_json::value::RawValue;

use super::list::counts;
use super::{Page, QUEUE, href};
use crate::client::{Query, Request, Submission, field_of};
use crate::format;
use crate::widgets::{BodyField, CONTENT_TYPES, Dialog, FormDialog, JsonTree, TextField, Toasts, confirmation};

pub(super) fn delete(queue: Queue, on_close: Callback<()>) -> AnyView {
    let (title, (submission, shown)) = (format!("Delete {}?", queue.name), Submission::about(queue));
    let request = move || {
        let Queue { name, properties, .. } = shown.get();
        Request::delete(queue::delete_path(&name, properties.last_sequence_number)).expecting(Some(&properties.etag))
    };
    let loss = move || match counts(&shown.read().properties).iter().sum() {
        0 => "It is empty. ".to_owned(),
        held => format!("Its {} will be lost. ", format::count(held, "message")),
    };
    let content = view! { <p>{loss}"A trigger that listens to it, or the next message sent to it, makes it anew."</p> };
    confirmation(submission, title, "Delete", request, content.into_any(), on_close)
}

pub(super) fn requeue_all(queue: Queue, on_close: Callback<()>) -> AnyView {
    let text = format!("Each goes to the end of {}, with its delivery count back at 0.", queue.name);
    let (submission, shown) = Submission::about(queue);
    let title = move || format!("Requeue {}?", format::count(shown.read().properties.dead_lettered, "dead letter"));
    let request = move || {
        let Queue { name, properties, .. } = shown.get();
        Request::post(queue::requeue_path(&name))
            .json(&Requeue::default())
            .expecting(Some(&properties.dead_letters_etag))
    };
    confirmation(submission, Signal::derive(title), "Requeue", request, view! { <p>{text}</p> }.into_any(), on_close)
}

pub(super) fn discard((name, message): (String, Message), on_close: Callback<()>) -> AnyView {
    let (submission, number) = (Submission::begin(), message.sequence_number);
    let request = Request::delete(queue::message_path(&name, number)).expecting(Some(&message.etag));
    let text = move || match submission.error().and_then(|error| error.status()) {
        Some(412) => "It was delivered, requeued or deleted meanwhile. Close this to see the queue as it is now.",
        _ => "It can't be brought back.",
    };
    let (title, content) = (format!("Delete message {number}?"), view! { <p>{text}</p> }.into_any());
    confirmation(submission, title, "Delete", move || request.clone(), content, on_close)
}

/// Sends a message, by default to the selected queue or its topic.
pub(super) fn send(page: Page, on_close: Callback<()>) -> AnyView {
    let (submission, toasts) = (Submission::begin(), Toasts::expect());
    let selected = page.params.get(QUEUE).unwrap_or_default();
    let to = RwSignal::new(wdl::queue::topic_of(&selected).unwrap_or(&selected).to_owned());
    let (body, content_type) = (RwSignal::new("{}".to_owned()), RwSignal::new(CONTENT_TYPES[0].to_owned()));
    let on_submit = move |()| {
        let to = to.get_untracked().trim().to_owned();
        let request =
            Request::post(queue::messages_path(&to)).text(&content_type.get_untracked(), body.get_untracked());
        submission.send(request, move |_| {
            toasts.show(format!("Sent to {to}"));
            if untrack(|| page.params.get(QUEUE)).is_none_or(|shown| wdl::queue::topic_of(&shown) != Some(&to)) {
                page.params.go(&href(&to, ""));
            }
            on_close.run(());
        });
    };
    let ready = Signal::derive(move || !to.read().trim().is_empty() && !submission.is_pending());
    view! {
        <FormDialog title="Send a message" label="Send" ready submission on_submit on_close>
            <TextField label="Queue or topic" value=to help="A queue is made if there is neither of this name." />
            <BodyField body content_type />
        </FormDialog>
    }
    .into_any()
}

pub(super) fn edit(queue: Queue, on_close: Callback<()>) -> AnyView {
    let (title, first) = (format!("Edit {}", queue.name), queue.properties.etag.clone());
    let (submission, shown) = Submission::about(queue);
    let lock = field_of(shown, |queue| queue.properties.lock_duration.clone());
    let deliveries = field_of(shown, |queue| queue.properties.max_delivery_count.to_string());
    let request = move || {
        let settings = json!({ "lockDuration": lock.get(), "maxDeliveryCount": deliveries.get() });
        Request::put(&shown.read().id).json(&settings).expecting(Some(&shown.read().properties.etag))
    };
    let theirs = move || {
        let saved = Some(shown.get().properties).filter(|saved| saved.etag != first)?;
        let text = format!(
            "Saved meanwhile: lock duration {}, most deliveries {}.",
            saved.lock_duration, saved.max_delivery_count
        );
        Some(view! { <p class="notice waiting" role="status">{text}</p> })
    };
    let fields = view! {
        {theirs}
        <TextField label="Lock duration" value=lock help="How long a run has to settle a message, such as 30s or PT5M." />
        <TextField label="Most deliveries" value=deliveries
            help="A message that is delivered this often and not settled becomes a dead letter." />
    };
    confirmation(submission, title, "Save", request, fields.into_any(), on_close)
}

pub(super) fn show((name, number): (String, i64), on_close: Callback<()>) -> AnyView {
    let query = Query::<Box<RawValue>>::of(move || Request::get(queue::message_path(&name, number)).may_be_refused());
    let content = move || {
        query.view(|message| view! { <JsonTree title="Message" json=message.read_untracked().get() /> }.into_any())
    };
    view! { <Dialog title=format!("Message {number}") wide=true on_close>{content()}</Dialog> }.into_any()
}
