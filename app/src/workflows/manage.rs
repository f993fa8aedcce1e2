//! Enabling, disabling and deleting.

use api::path;
use api::workflow::{Patch, State};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::client::{Live, Request, Submission};
use crate::designer::draft;
use crate::widgets::{FormDialog, Toasts};

#[component]
pub fn EnabledSwitch(name: String, is_enabled: bool) -> impl IntoView {
    let (toasts, live) = (Toasts::expect(), Live::expect());
    let (verb, state) = if is_enabled { ("Disable", State::Disabled) } else { ("Enable", State::Enabled) };
    let label = format!("{verb} {name}");
    let switch = move |_| {
        let request = Request::patch(path::workflow(&name)).json(&Patch { state });
        spawn_local(async move {
            match request.reply().await {
                Ok(_) => live.refresh(),
                Err(error) => toasts.error(error),
            }
        });
    };
    view! { <button class="button small for-operator" aria-label=label on:click=switch>{verb}</button> }
}

#[component]
pub fn DeleteDialog(
    name: String,
    is_published: bool,
    on_close: Callback<()>,
    #[prop(into)] on_deleted: Callback<()>,
) -> impl IntoView {
    let submission = Submission::begin();
    let title = format!("Delete {name}?");
    let consequence = match is_published {
        true => "Its triggers stop, and any draft in this browser goes. Its runs stay until they expire.",
        false => "It was never published, so this draft is the only copy.",
    };
    let on_submit = move |()| {
        let (request, name) = (Request::delete(path::workflow(&name)), name.clone());
        let finish = move || {
            _ = draft::store(&name, None);
            on_deleted.run(());
            on_close.try_run(());
        };
        if is_published { submission.send(request, move |_| finish()) } else { finish() }
    };
    view! {
        <FormDialog title label="Delete" refusal=submission.refusal() on_submit on_close>
            <p>{consequence}</p>
        </FormDialog>
    }
}
