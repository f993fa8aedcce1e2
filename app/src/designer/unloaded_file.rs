//! The page of a project's workflow whose file has never loaded: what is wrong, and the text to mend or delete.

use std::sync::Arc;

use api::workflow::FileText;
use api::{Permission, path};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wdl::Problem;

use super::header;
use super::problems::list_with;
use super::session::Remote;
use crate::client::{Query, Request, Submission};
use crate::role;
use crate::widgets::{CodeArea, PageHeader, Toasts, confirmation, remount};

/// Draws the page. `is_mending` is set while the page holds changes that the file lacks.
pub fn page(remote: Remote, is_mending: RwSignal<bool>) -> AnyView {
    let listed = remote.listed.get_untracked();
    let is_editable = role::may(Permission::Develop) && listed.is_some_and(|workflow| !workflow.is_read_only());
    let content = if is_editable {
        let file = Query::<FileText>::deferred(move || path::workflow_file(&remote.name.read_value()));
        // Each read looks through the whole project, so it is made only when the file's problems change.
        let problems = Memo::new(move |_| file_problems(remote));
        Effect::watch(move || problems.get(), move |now, _, _| (!now.is_empty()).then(|| file.refetch()), false);
        file.view(move |on_disk| editor(remote, file, on_disk, is_mending))
    } else {
        let problems = move || list_with(file_problems(remote), None);
        view! { {problems} <p class="dim">"Mend it in the server's project folder."</p> }.into_any()
    };
    view! {
        <PageHeader title=remote.name.get_value() parent=header::parent() />
        <div class="designer-notices"><p class="notice failed">"This workflow's file has never loaded."</p></div>
        <div class="code-tab unloaded-file">{content}</div>
    }
    .into_any()
}

fn file_problems(remote: Remote) -> Vec<Problem> {
    remote.listed.get().map(|workflow| workflow.problems).unwrap_or_default()
}

fn editor(
    remote: Remote,
    file: Query<FileText>,
    on_disk: Signal<Arc<FileText>>,
    is_mending: RwSignal<bool>,
) -> AnyView {
    let (name, toasts) = (remote.name.get_value(), Toasts::expect());
    // The file that the text began from. It follows the disk until the text is changed.
    let (read, text) = (RwSignal::new(on_disk.get_untracked()), RwSignal::new(on_disk.get_untracked().text.clone()));
    let start_over = move || {
        read.set(on_disk.get_untracked());
        text.set(on_disk.get_untracked().text.clone());
    };
    Effect::watch(move || on_disk.track(), move |(), _, _| (!is_mending.get_untracked()).then(start_over), false);
    Effect::new(move || is_mending.set(*text.read() != read.read().text));

    let problems = Memo::new(move |_| match is_mending.get() {
        true => wdl::compile(&text.read(), &remote.environment.read()).problems,
        false => file_problems(remote),
    });
    let line_of = |problem: &Problem| problem.position.map(|position| position.line as usize);
    let marked = RwSignal::new(None);
    Effect::new(move || {
        let first_error = problems.read().iter().find(|problem| problem.is_error()).and_then(line_of);
        // The mark scrolls to its line, which would disturb typing.
        marked.set(first_error.filter(|_| !is_mending.get()));
    });

    let (is_saving, is_deleting) = (RwSignal::new(false), RwSignal::new(false));
    let address = StoredValue::new(path::workflow_file(&name));
    let as_read = move |request: Request| request.expecting(Some(&read.read_untracked().etag));
    let save = move |_| {
        let request = as_read(Request::put(address.get_value()).json_text(text.get_untracked()));
        is_saving.set(true);
        spawn_local(async move {
            match request.reply().await {
                Ok(_) => _ = is_mending.try_set(false),
                Err(error) if error.status() == Some(412) && !is_saving.is_disposed() => {
                    toasts.error(format!("{error} Copy what you need, and discard the changes to see it."));
                    file.refetch();
                }
                Err(error) => toasts.error(error),
            }
            is_saving.try_set(false);
        });
    };
    let deletion = move |_| {
        let request = move || as_read(Request::delete(address.get_value()));
        let warning = view! { <p>"The file goes, and the server has no version of it."</p> }.into_any();
        let on_close = Callback::new(move |()| is_deleting.set(false));
        let submission = Submission::begin();
        Effect::watch(move || submission.error(), move |_, _, _| file.refetch(), false);
        confirmation(submission, format!("Delete {name}?"), "Delete", request, warning, on_close)
    };
    let go_to_line = Callback::new(move |problem: Problem| marked.set(line_of(&problem)));
    let can_save = move || is_mending.get() && !is_saving.get() && !problems.read().iter().any(Problem::is_error);
    view! {
        {move || list_with(problems.get(), Some(go_to_line))}
        {CodeArea { label: "Text of the file", text, is_read_only: false, marked: marked.into() }.view()}
        <div class="row">
            <button class="button primary" disabled=move || !can_save() on:click=save>"Save and publish"</button>
            <button class="button" hidden=move || !is_mending.get() on:click=move |_| start_over()>"Discard the changes"</button>
            <button class="button danger" disabled=is_mending on:click=move |_| is_deleting.set(true)>"Delete"</button>
        </div>
        {remount(move || is_deleting.get().then(String::new), deletion)}
    }
    .into_any()
}
