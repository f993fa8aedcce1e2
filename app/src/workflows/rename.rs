//! Renaming a workflow of an editable project.

use api::path;
use api::workflow::{Rename, Workflow};
use leptos::prelude::*;

use super::manage::expecting;
use crate::client::{Request, Submission};
use crate::url::use_params;
use crate::widgets::{FormDialog, TextField};

#[component]
pub fn RenameDialog(workflow: Workflow, on_close: Callback<()>) -> impl IntoView {
    let (submission, params) = (Submission::begin(), use_params());
    let (title, name) = (format!("Rename {}", workflow.name), RwSignal::new(workflow.name.clone()));
    let shown = submission.showing(workflow.clone(), path::workflow(&workflow.name));
    let ready = Signal::derive(move || name.read().trim() != shown.read().name);
    let on_submit = move |()| {
        let (old, name) = (shown.get_untracked(), name.get_untracked().trim().to_owned());
        let request = Request::post(path::rename(&old.name)).json(&Rename { name: name.clone() });
        submission.send(expecting(request, &old), move |_| params.go(&path::workflow(&name)));
    };
    view! {
        <FormDialog title label="Rename" ready submission on_submit on_close>
            <TextField label="Name" value=name help="Its folder moves. Its callers and everyone's drafts follow." />
            <p class="notice waiting">
                "Unless only the letter case changes, it starts as a new workflow: its trigger gets a new address, and \
                 its runs and versions stay under the old name."
            </p>
        </FormDialog>
    }
}
