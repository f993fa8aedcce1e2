//! The Designer tab: the canvas and the panel beside it.

use std::collections::HashMap;

use leptos::prelude::*;
use wdl::Severity;

use super::panel;
use super::session::Session;
use super::watched_run::WatchedRun;
use crate::canvas::{Canvas, CardState, Decoration, Editing};
use crate::format;
use crate::widgets::Icon;

pub fn board(session: Session) -> AnyView {
    let watched_run = WatchedRun::start(session);
    // The worst severity and the number of each card's problems.
    let marks = Memo::new(move |_| {
        let mut marks: HashMap<String, (Severity, u64)> = HashMap::new();
        for problem in session.problems.get().iter() {
            let mark = marks.entry(problem.action.clone().unwrap_or_default()).or_insert((problem.severity, 0));
            *mark = (mark.0.min(problem.severity), mark.1 + 1);
        }
        marks
    });
    let decorate = move |name: String| {
        let marked = marks.read().get(&name).map(|mark| match mark.0 {
            Severity::Error => CardState::Failed,
            _ => CardState::Warning,
        });
        // A run is of an earlier moment, so its success says nothing about a problem that there is now.
        let watched =
            watched_run.state(&name).filter(|state| *state != CardState::Normal && marked != Some(CardState::Failed));
        Decoration { subtitle: None, state: watched.or(marked).unwrap_or_default() }
    };
    let badge = move |name: String| {
        let badge = move || {
            let mark = marks.read().get(&name).copied();
            let status = watched_run.badge(&name).filter(|_| mark.is_none_or(|mark| mark.0 == Severity::Warning));
            (status, mark.map(problem_badge))
        };
        badge.into_any()
    };
    let editing = (!session.is_read_only).then(|| Editing {
        also_selected: session.also_selected.into(),
        on_gesture: Callback::new(move |gesture| session.gesture(gesture)),
    });
    view! {
        <div class="board">
            <div class="board-canvas">
                {watched_run.bar()}
                <Canvas
                    outline=session.outline
                    selected=session.selected
                    on_select=move |name| session.select(Some(name))
                    decorate
                    badge
                    editing
                />
            </div>
            {panel::panel(session, watched_run)}
        </div>
    }
    .into_any()
}

fn problem_badge((severity, count): (Severity, u64)) -> AnyView {
    let (class, icon) = match severity {
        Severity::Error => ("pill failed", icondata_lu::LuCircleAlert),
        _ => ("pill waiting", icondata_lu::LuTriangleAlert),
    };
    let label = format::count(count, "problem");
    view! { <span class=class role="img" aria-label=label.clone() title=label><Icon icon />{count}</span> }.into_any()
}
