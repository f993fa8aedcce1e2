//! What can be done to a run: resubmit, cancel, dismiss, and undo a dismissal.

use api::monitor::Dismiss;
use api::path;
use api::run::{Cancel, Disposition};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::{Json, Status};

use super::viewer::Viewer;
use crate::client::{Live, Request, Submission};
use crate::resubmit::{NoteField, ResubmitDialog, Start};
use crate::widgets::{Dialog, DialogButtons, Toasts};

#[derive(Clone, PartialEq)]
pub enum Command {
    /// From this start, or from the one that the dialog suggests.
    Resubmit(Option<Start>),
    Cancel,
    Dismiss,
}

#[component]
pub fn Commands(viewer: Viewer) -> impl IntoView {
    let (toasts, live) = (Toasts::expect(), Live::expect());
    let button = move |class, text, command: Command, applies: Memo<bool>| {
        let open = move |_| viewer.command.set(Some(command.clone()));
        view! { <button type="button" class=class hidden=move || !applies.get() on:click=open>{text}</button> }
    };
    let is_open = viewer.watch(|run| !run.status.is_final());
    let can_resubmit = viewer.watch(|run| run.status.is_final() && !run.is_test);
    let can_dismiss = viewer.watch(|run| run.status.is_failure() && run.disposition.is_none() && !run.is_test);
    let is_dismissed = viewer.watch(|run| run.disposition == Some(Disposition::Dismissed));
    let undo = move |_| {
        let request = Request::delete(viewer.path(path::dismiss));
        spawn_local(async move {
            match request.reply().await {
                Ok(_) => live.refresh(),
                Err(error) => toasts.error(error),
            }
        });
    };
    view! {
        <div class="actions">
            <a class="button to-designer" href=path::workflow(&viewer.link.read_value().workflow)>"Open in designer"</a>
            <button type="button" class="button for-operator" hidden=move || !is_dismissed.get() on:click=undo>"Undo dismissal"</button>
            {button("button for-operator", "Dismiss…", Command::Dismiss, can_dismiss)}
            {button("button danger for-operator", "Cancel run…", Command::Cancel, is_open)}
            {button("button primary for-operator", "Resubmit…", Command::Resubmit(None), can_resubmit)}
        </div>
    }
}

#[component]
pub fn Dialogs(viewer: Viewer) -> impl IntoView {
    let on_close = Callback::new(move |()| viewer.command.set(None));
    move || {
        viewer.command.get().map(|command| match command {
            Command::Resubmit(initial) => untrack(|| resubmit(viewer, initial, on_close)),
            Command::Cancel => view! { <CancelDialog viewer on_close /> }.into_any(),
            Command::Dismiss => view! { <DismissDialog viewer on_close /> }.into_any(),
        })
    }
}

fn resubmit(viewer: Viewer, initial: Option<Start>, on_close: Callback<()>) -> AnyView {
    let run = &viewer.run.get().properties;
    let failure = (run.status != Status::Succeeded).then_some(Start::Failure);
    let checkpoint = has_passed_checkpoint(viewer).then_some(Start::Checkpoint);
    let starts = [initial.clone(), failure, checkpoint, Some(Start::Trigger)].into_iter().flatten().collect();
    let (link, original) = (viewer.link.get_value(), run.workflow.name.clone());
    let is_repeated = |name: &String| !viewer.indexes_around(name).is_empty();
    let is_in_loop = matches!(&initial, Some(Start::Action(name)) if is_repeated(name));
    view! { <ResubmitDialog link original starts initial is_in_loop on_close /> }.into_any()
}

fn has_passed_checkpoint(viewer: Viewer) -> bool {
    viewer.outline.get().nodes.iter().any(|node| {
        node.get("/metadata/millrace/checkpoint").and_then(Json::as_scalar) == Some(&true.into())
            && viewer.step(&node.name).is_some_and(|step| step.status == Status::Succeeded)
    })
}

#[component]
fn CancelDialog(viewer: Viewer, on_close: Callback<()>) -> impl IntoView {
    let (note, submission) = (RwSignal::default(), Submission::begin());
    let on_confirm = move |()| {
        let request = Request::post(viewer.path(path::cancel)).json(&Cancel { note: note.get_untracked() });
        submission.send(request, move |_| on_close.run(()));
    };
    view! {
        <Dialog title="Cancel this run?" on_close>
            <div class="stack">
                <p>"It stops at once, and so do all the runs under it. What it has done already is not undone."</p>
                <NoteField note />
            </div>
            <DialogButtons submission label="Cancel run" on_confirm on_close />
        </Dialog>
    }
}

#[component]
fn DismissDialog(viewer: Viewer, on_close: Callback<()>) -> impl IntoView {
    let (note, submission) = (RwSignal::default(), Submission::begin());
    let on_confirm = move |()| {
        let request = Request::post(viewer.path(path::dismiss)).json(&Dismiss { note: note.get_untracked() });
        submission.send(request.expecting(None), move |_| on_close.run(()));
    };
    view! {
        <Dialog title="Dismiss this failure" on_close>
            <div class="stack">
                <p>"The run keeps its status and leaves Needs attention. You can undo this."</p>
                <NoteField note />
            </div>
            <DialogButtons submission label="Dismiss" on_confirm on_close />
        </Dialog>
    }
}
