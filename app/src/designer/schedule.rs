//! When a trigger will fire, as the server works it out.

use api::draft::{Occurrences, Schedule};
use api::path;
use leptos::prelude::*;
use wdl::Json;
use wdl::catalogue::{Entry, Role};
use wdl::edit::Node;

use super::session::Session;
use crate::canvas::label;
use crate::client::{Query, Request};
use crate::widgets::Time;

pub fn is_scheduled(entry: &Entry) -> bool {
    matches!(entry.role, Role::Recurrence | Role::SlidingWindow | Role::Polling)
}

fn question(session: Session, trigger: Option<&Node>) -> Request {
    let at = |path: &str| trigger.and_then(|trigger| trigger.get(path));
    Request::post(path::OCCURRENCES).json(&Schedule {
        recurrence: at("/recurrence").map(Json::to_value).unwrap_or_default(),
        workflow: Some(session.name()),
        trigger: trigger.map(|trigger| trigger.name.clone()),
        sliding_window: trigger.is_some_and(|trigger| trigger.is(Role::SlidingWindow)),
        delay: at("/inputs/delay").and_then(Json::as_str).map(str::to_owned),
    })
}

pub fn next_times(session: Session, trigger: Signal<Option<String>>) -> AnyView {
    let ask = move || question(session, session.outline.read().node(&trigger.get().unwrap_or_default()));
    let answer = Query::<Occurrences>::of(ask).live_while(|| true);
    let list = move || {
        let Occurrences { times, at_once, error } = &*answer.get()?;
        let first = at_once.then(|| view! { <li>"As soon as it is published. If that is now, then:"</li> });
        let times = times.iter().skip(usize::from(*at_once)).map(|&at| view! { <li><Time at /></li> }).collect_view();
        let error = error.clone().map(|fault| view! { <li class="dim">{fault.message}</li> });
        Some(view! { {first} {times} {error} })
    };
    view! {
        <div class="field">
            <span>"Next times, on your clock"</span>
            <ul class="next-times" aria-label="Next times">{list}</ul>
        </div>
    }
    .into_any()
}

/// Says so if publishing makes the trigger fire.
pub fn at_once_notice(session: Session, trigger: Node) -> AnyView {
    let name = label(&trigger.name);
    let answer = Query::<Occurrences>::of(move || question(session, Some(&trigger)));
    let notice = move || {
        let answer = answer.get()?;
        let text = match answer.error {
            None if !answer.at_once => return None,
            None => format!("{name} fires as soon as this is published. To put that off, give it a later start time."),
            Some(_) => format!("{name} may fire as soon as this is published: its schedule can't be worked out yet."),
        };
        Some(view! { <p class="notice waiting">{text}</p> })
    };
    notice.into_any()
}
