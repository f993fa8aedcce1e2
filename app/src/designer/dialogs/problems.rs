//! Lists of problems: all of them, and those that an edit would cause.

use leptos::prelude::*;
use wdl::edit::{Edited, Note};
use wdl::{Json, Problem, Severity};

use crate::canvas::label;
use crate::designer::clashes;
use crate::designer::commands::CARD;
use crate::designer::session::Session;
use crate::designer::timing::focus_soon;
use crate::widgets::{Dialog, Empty};

fn tone_and_word(severity: Severity) -> (&'static str, &'static str) {
    match severity {
        Severity::Error => ("failed", "Error"),
        Severity::Unsupported => ("waiting", "Can't run"),
        Severity::Warning => ("waiting", "Warning"),
    }
}

/// A problem beside the thing that has it.
pub fn problem_note(problem: Problem) -> AnyView {
    let (tone, word) = tone_and_word(problem.severity);
    view! { <p class=format!("problem-note {tone}")><strong>{word}": "</strong>{problem.message}</p> }.into_any()
}

/// The worst first. Each leads to its card, or else to the code.
pub fn list(session: Session, problems: Vec<Problem>) -> AnyView {
    let go = move |problem: Problem| {
        session.modal.set(None);
        match &problem.action {
            Some(action) => session.show(action),
            None => session.params.set(&[("tab", "code")]),
        }
    };
    list_with(problems, Some(Callback::new(go)))
}

/// The worst first. `on_choose` gets the one whose place is clicked.
pub fn list_with(mut problems: Vec<Problem>, on_choose: Option<Callback<Problem>>) -> AnyView {
    problems.sort_by_key(|problem| problem.severity);
    let row = move |problem: Problem| {
        let (tone, word) = tone_and_word(problem.severity);
        let line = problem.position.map_or("Workflow".to_owned(), |position| format!("Line {}", position.line));
        let place = problem.action.as_deref().map_or(line, label);
        let message = problem.message.clone();
        let place = match on_choose {
            Some(on_choose) => {
                view! { <button class="link" on:click=move |_| on_choose.run(problem.clone())>{place}</button> }
                    .into_any()
            }
            None => view! { <strong>{place}</strong> }.into_any(),
        };
        view! {
            <li>
                <span class=format!("pill {tone}")>{word}</span>
                <div>{place}<p>{message}</p></div>
            </li>
        }
    };
    view! { <ul class="problem-list">{problems.into_iter().map(row).collect_view()}</ul> }.into_any()
}

pub fn all(session: Session, on_close: Callback<()>) -> AnyView {
    let problems = session.check(&session.json.get()).to_vec();
    let content = match problems.is_empty() {
        true => view! { <Empty icon=icondata_lu::LuCheck title="No problems" /> }.into_any(),
        false => list(session, problems),
    };
    view! { <Dialog title="Problems" on_close>{content}</Dialog> }.into_any()
}

/// An edit that waits for the user to accept what else it does.
#[derive(Clone)]
pub struct Proposal {
    pub verb: &'static str,
    /// The draft that it was worked out from.
    pub from: Json,
    pub edited: Edited,
    pub broken: Vec<Problem>,
    pub notes: Vec<Note>,
}

pub fn confirm(session: Session, proposal: Proposal, on_close: Callback<()>) -> AnyView {
    let Proposal { verb, from, edited, broken, notes } = proposal;
    let accept = move |_| {
        // Applying it to anything else would undo what came meanwhile, from the server or from another window.
        if session.json.get_untracked() == from {
            session.apply(Ok(edited.clone()));
        } else {
            session.toasts.error("The workflow has changed meanwhile, so nothing was done. Try again.");
        }
        on_close.run(());
        focus_soon(CARD);
    };
    let anyway = format!("{verb} anyway");
    let title = if broken.is_empty() { "This affects other actions" } else { "This would break the workflow" };
    view! {
        <Dialog title on_close>
            {(!broken.is_empty()).then(|| list(session, broken))}
            {(!notes.is_empty()).then(|| clashes::notes(notes))}
            <footer>
                <button class="button" autofocus on:click=move |_| on_close.run(())>"Cancel"</button>
                <button class="button primary danger" on:click=accept>{anyway}</button>
            </footer>
        </Dialog>
    }
    .into_any()
}
