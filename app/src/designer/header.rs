//! The bar above the tabs, and the notices below them.

use api::Permission;
use icondata_lu as icons;
use leptos::prelude::*;
use wdl::Severity;
use wdl::edit::WorkingCopy;

use super::modal::Modal;
use super::session::Session;
use crate::drafts::{self, Keeper};
use crate::widgets::{Icon, PageHeader};
use crate::{format, role};

pub fn parent() -> (String, String) {
    ("Workflows".to_owned(), api::path::WORKFLOWS.to_owned())
}

pub fn header(session: Session) -> AnyView {
    let open = move |modal: Modal| move |_| session.modal.set(Some(modal.clone()));
    let is_disabled = move || session.remote.listed.read().as_ref().is_some_and(|workflow| workflow.is_disabled);
    let kind = move || if session.is_stateless() { "Stateless" } else { "Stateful" };
    let standing = Memo::new(move |_| standing(session));
    let problem_count = move || match session.problems.read().len() {
        0 if !session.is_checked.get() => "Checking…".to_owned(),
        0 => "No problems".to_owned(),
        count => format::count(count as u64, "problem"),
    };
    let has_errors = move || session.problems.read().iter().any(|problem| problem.severity == Severity::Error);
    let editing = move || {
        view! {
            {history_button(session, "Undo", icons::LuUndo2, WorkingCopy::can_undo, WorkingCopy::undo)}
            {history_button(session, "Redo", icons::LuRedo2, WorkingCopy::can_redo, WorkingCopy::redo)}
        }
    };
    let (last_step, last_modal) = match session.is_read_only {
        true => ("Edit a copy", Modal::Copy),
        false => ("Review and publish", Modal::Publish),
    };
    view! {
        <PageHeader title=session.name() parent=parent()>
            <span class="pill">{kind}</span>
            <span class=move || format!("pill {}", standing.read().0) role="status">{move || standing.get().1}</span>
            <span class="pill waiting" hidden=move || !is_disabled()>"Disabled"</span>
            <div class="actions">
                {(!session.is_read_only).then(editing)}
                <button class="button" class:danger=has_errors on:click=open(Modal::Problems)>{problem_count}</button>
                <button class="button for-operator" on:click=open(Modal::Run)>
                    <Icon icon=icons::LuPlay />
                    {move || if session.is_draft() { "Test" } else { "Run" }}
                </button>
                <button class="button primary for-developer" on:click=open(last_modal)>{last_step}</button>
            </div>
        </PageHeader>
    }
    .into_any()
}

/// The tone and the text that say what is on the page.
fn standing(session: Session) -> (&'static str, String) {
    let draft = match session.base.get() {
        Some(base) if session.is_deleted() && !session.has_work() => return ("failed", format!("Deleted at v{base}")),
        Some(base) if session.is_deleted() => format!("Draft of deleted v{base}"),
        Some(base) => format!("Draft of v{base}"),
        None => "New draft".to_owned(),
    };
    match session.version().filter(|_| !session.is_draft()) {
        Some(version) => ("neutral", format!("Version {version}")),
        None => {
            let (tone, progress) = Keeper::of(&session.name()).map_or(("failed", "not saved"), |it| it.standing());
            (tone, format!("{draft} · {progress}"))
        }
    }
}

fn history_button(
    session: Session,
    label: &'static str,
    icon: icondata_core::Icon,
    is_possible: fn(&WorkingCopy) -> bool,
    step: fn(&mut WorkingCopy),
) -> AnyView {
    let is_disabled = move || !is_possible(&session.copy.read());
    let on_click = move |_| session.copy.update(step);
    view! {
        <button class="button" aria-label=label title=label disabled=is_disabled on:click=on_click>
            <Icon icon />
        </button>
    }
    .into_any()
}

pub fn notices(session: Session) -> AnyView {
    let notice = |tone: &str, text: String| view! { <p class=format!("notice {tone}")>{text}</p> }.into_any();
    let read_only = session.is_read_only.then(|| {
        let text = match role::may(Permission::Develop) {
            true => {
                "This workflow comes from the server's project folder, which is served without --editable. Change \
                 its file there, or edit a copy."
            }
            false => "Changing a workflow takes the developer role. Any credential in this one is masked.",
        };
        notice("neutral", text.to_owned())
    });
    let broken_file = move || {
        let problems = session.remote.listed.get().filter(|workflow| workflow.from_project)?.problems;
        let error = problems.into_iter().find(|problem| problem.severity == Severity::Error)?;
        Some(notice("failed", format!("Its file no longer loads, so this version keeps serving. {error}")))
    };
    let behind = move || {
        let latest = session.version().filter(|_| session.is_behind())?;
        let text = format!("Version {latest} was published while you were working. Review and publish to merge it in.");
        Some(notice("waiting", text))
    };
    let deleted = move || {
        let text = "This workflow has been deleted or renamed, and no longer runs under this name. Publishing makes \
                    it again.";
        session.is_deleted().then(|| notice("failed", text.to_owned()))
    };
    let unanswered = move || {
        let text = "A publication was sent and has had no answer, so it may still go live. What you have changed since \
                    stays in your draft.";
        (session.has_unanswered() && session.modal.read().is_none()).then(|| notice("waiting", text.to_owned()))
    };
    let no_file = move || {
        let file = session.remote.listed.get().filter(|it| !it.from_project && !session.is_read_only)?.file?;
        Some(notice("waiting", format!("The project folder has no file for this workflow. Publishing writes {file}.")))
    };
    let drafts = (!session.is_read_only).then(|| drafts::follow(session.name()));
    view! {
        <div class="designer-notices" role="status">
            {read_only} {broken_file} {no_file} {behind} {deleted} {unanswered} {drafts}
        </div>
    }
    .into_any()
}
