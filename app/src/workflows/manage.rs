//! Enabling, disabling and deleting.

use api::path;
use api::workflow::{Patch, State, Workflow};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::client::{Request, Submission};
use crate::drafts;
use crate::widgets::{FormDialog, RequestButton, Toasts};

/// Refused if the workflow has had a new version since it was read.
pub fn expecting(request: Request, workflow: &Workflow) -> Request {
    match &workflow.version {
        Some(version) => request.expecting(Some(version)),
        None => request,
    }
}

fn discard_draft(workflow: String, toasts: Toasts) {
    spawn_local(async move { _ = drafts::discard(&workflow).await.map_err(|error| toasts.error(error)) });
}

pub fn enabled_switch(workflow: &Workflow) -> AnyView {
    let (verb, state) = if workflow.is_disabled { ("Enable", State::Enabled) } else { ("Disable", State::Disabled) };
    let request = expecting(Request::patch(path::workflow(&workflow.name)).json(&Patch { state }), workflow);
    let label = format!("{verb} {}", workflow.name);
    view! { <RequestButton request label class="button small for-operator">{verb}</RequestButton> }.into_any()
}

#[component]
pub fn DeleteDialog(
    name: String,
    /// Absent when there is only a draft.
    published: Option<Workflow>,
    on_close: Callback<()>,
    #[prop(into, optional)] on_deleted: Option<Callback<()>>,
) -> impl IntoView {
    let (submission, toasts) = (Submission::begin(), Toasts::expect());
    let title = format!("Delete {name}?");
    let shown = submission.showing(published, path::workflow(&name));
    let consequence = move || match &*shown.read() {
        Some(workflow) => format!(
            "It is at version {}. Its triggers stop, and your draft of it goes{}. Its runs stay until they expire.",
            workflow.version.as_deref().unwrap_or_default(),
            workflow
                .file
                .iter()
                .filter(|_| workflow.from_project)
                .map(|file| format!(", as does {file}"))
                .collect::<String>()
        ),
        None => "It was never published, so this draft is the only copy.".to_owned(),
    };
    let on_submit = move |()| {
        let (request, name) = (Request::delete(path::workflow(&name)), name.clone());
        let finish = move || {
            discard_draft(name, toasts);
            on_deleted.into_iter().for_each(|on_deleted| on_deleted.run(()));
            on_close.try_run(());
        };
        match shown.get_untracked() {
            Some(workflow) => submission.send(expecting(request, &workflow), move |_| finish()),
            None => finish(),
        }
    };
    view! {
        <FormDialog title label="Delete" submission on_submit on_close>
            <p>{consequence}</p>
        </FormDialog>
    }
}
