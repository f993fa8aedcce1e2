//! Enabling, disabling and deleting.

use api::path;
use api::workflow::{Patch, State, Workflow};
use leptos::prelude::*;

use crate::client::{Request, Submission};
use crate::designer::draft;
use crate::widgets::{FormDialog, RequestButton};

/// Refused if the workflow has had a new version since it was read.
fn expecting(request: Request, workflow: &Workflow) -> Request {
    match &workflow.version {
        Some(version) => request.expecting(Some(version)),
        None => request,
    }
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
    #[prop(into)] on_deleted: Callback<()>,
) -> impl IntoView {
    let submission = Submission::begin();
    let title = format!("Delete {name}?");
    let shown = submission.showing(published, path::workflow(&name));
    let consequence = move || match &*shown.read() {
        Some(workflow) => format!(
            "It is at version {}. Its triggers stop, and any draft in this browser goes. Its runs stay until they expire.",
            workflow.version.as_deref().unwrap_or_default()
        ),
        None => "It was never published, so this draft is the only copy.".to_owned(),
    };
    let on_submit = move |()| {
        let (request, name) = (Request::delete(path::workflow(&name)), name.clone());
        let finish = move || {
            _ = draft::store(&name, None);
            on_deleted.run(());
            on_close.try_run(());
        };
        match shown.get_untracked() {
            Some(workflow) => submission.send(expecting(request, &workflow), move |_| finish()),
            None => finish(),
        }
    };
    view! {
        <FormDialog title label="Delete" ready=submission.is_possible() refusal=submission.refusal() on_submit on_close>
            <p>{consequence}</p>
        </FormDialog>
    }
}
