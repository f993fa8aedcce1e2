//! How the validator's problems are shown: as a note beside a field, or as a list.

use leptos::prelude::*;
use wdl::{Problem, Severity};

use super::session::Session;
use crate::canvas::label;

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

/// Lists problems, the worst first. Each leads to its card, or else to the code.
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

/// Lists problems, the worst first. `on_choose` gets the one whose place is clicked.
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
