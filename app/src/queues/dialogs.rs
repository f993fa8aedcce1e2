//! Sending, reading and deleting messages, and changing a queue.

use api::queue::{self, Queue, Requeue};
use leptos::prelude::*;
use serde_json::json;
use serde_json::value::RawValue;

use super::list::counts;
use super::{Page, QUEUE};
use crate::client::{Query, Request, Submission};
use crate::format;
use crate::widgets::{BodyField, CONTENT_TYPES, Dialog, FormDialog, JsonTree, TextField, Toasts};

#[derive(Clone)]
pub(super) enum Command {
    /// With the name to offer.
    Send(String),
    Edit(Queue),
    Delete(Queue),
    RequeueAll(Queue),
    Show(String, i64),
    Discard(String, i64),
}

pub(super) fn open_dialog(page: Page, command: Command) -> AnyView {
    let on_close = Callback::new(move |()| page.command.set(None));
    match command {
        Command::Send(to) => send(page, to, on_close),
        Command::Edit(queue) => edit(queue, on_close),
        Command::Show(name, number) => show(name, number, on_close),
        Command::Delete(Queue { name, properties, .. }) => {
            // It forces only when it has warned. Otherwise the server refuses if a message has just come.
            let held: u64 = counts(&properties).iter().sum();
            let request = Request::delete(format!("{}?force={}", queue::path(&name), held > 0));
            let loss =
                if held > 0 { format!("Its {} will be lost. ", format::count(held, "message")) } else { String::new() };
            let text = loss + "A trigger that listens to it, or the next message sent to it, makes it anew.";
            confirm(format!("Delete {name}?"), "Delete", text, request, on_close)
        }
        Command::RequeueAll(Queue { name, properties, .. }) => {
            let title = format!("Requeue {}?", format::count(properties.dead_lettered, "dead letter"));
            let text = format!("Each goes to the end of {name}, with its delivery count back at 0.");
            confirm(
                title,
                "Requeue",
                text,
                Request::post(queue::requeue_path(&name)).json(&Requeue::default()),
                on_close,
            )
        }
        Command::Discard(name, number) => {
            let (title, request) =
                (format!("Delete message {number}?"), Request::delete(queue::message_path(&name, number)));
            confirm(title, "Delete", "It can't be brought back.".into(), request, on_close)
        }
    }
}

fn confirm(title: String, label: &'static str, text: String, request: Request, on_close: Callback<()>) -> AnyView {
    let submission = Submission::begin();
    let on_submit = move |()| submission.send(request.clone(), move |_| on_close.run(()));
    view! { <FormDialog title label refusal=submission.refusal() on_submit on_close><p>{text}</p></FormDialog> }
        .into_any()
}

fn send(page: Page, to: String, on_close: Callback<()>) -> AnyView {
    let (submission, toasts) = (Submission::begin(), Toasts::expect());
    let to = RwSignal::new(wdl::queue::topic_of(&to).unwrap_or(&to).to_owned());
    let (body, content_type) = (RwSignal::new("{}".to_owned()), RwSignal::new(CONTENT_TYPES[0].to_owned()));
    let on_submit = move |()| {
        let to = to.get_untracked().trim().to_owned();
        let request =
            Request::post(queue::messages_path(&to)).text(&content_type.get_untracked(), body.get_untracked());
        submission.send(request, move |_| {
            toasts.show(format!("Sent to {to}"));
            if untrack(|| page.params.get(QUEUE)).is_none_or(|shown| wdl::queue::topic_of(&shown) != Some(&to)) {
                page.params.set(&[(QUEUE, &to)]);
            }
            on_close.run(());
        });
    };
    let ready = Signal::derive(move || !to.read().trim().is_empty() && !submission.is_pending());
    view! {
        <FormDialog title="Send a message" label="Send" ready refusal=submission.refusal() on_submit on_close>
            <TextField label="Queue or topic" value=to help="A queue is made if there is neither of this name." />
            <BodyField body content_type />
        </FormDialog>
    }
    .into_any()
}

fn edit(Queue { name, properties, .. }: Queue, on_close: Callback<()>) -> AnyView {
    let (submission, title) = (Submission::begin(), format!("Edit {name}"));
    let (lock, deliveries) =
        (RwSignal::new(properties.lock_duration), RwSignal::new(properties.max_delivery_count.to_string()));
    let on_submit = move |()| {
        let settings = json!({ "lockDuration": lock.get_untracked(), "maxDeliveryCount": deliveries.get_untracked() });
        submission.send(Request::put(queue::path(&name)).json(&settings), move |_| on_close.run(()));
    };
    view! {
        <FormDialog title label="Save" refusal=submission.refusal() on_submit on_close>
            <TextField label="Lock duration" value=lock help="How long a run has to settle a message, such as 30s or PT5M." />
            <TextField label="Most deliveries" value=deliveries
                help="A message that is delivered this often and not settled becomes a dead letter." />
        </FormDialog>
    }
    .into_any()
}

fn show(name: String, number: i64, on_close: Callback<()>) -> AnyView {
    let query = Query::<Box<RawValue>>::of(move || Request::get(queue::message_path(&name, number)).may_be_refused());
    let content = move || {
        query.view(|message| view! { <JsonTree title="Message" json=message.read_untracked().get() /> }.into_any())
    };
    view! { <Dialog title=format!("Message {number}") wide=true on_close>{content()}</Dialog> }.into_any()
}
