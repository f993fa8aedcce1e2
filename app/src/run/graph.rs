//! The run on the designer's canvas.

use leptos::prelude::*;
use wdl::Status;

use super::iterations::Pager;
use super::viewer::{Step, Viewer};
use crate::canvas::{Canvas, CardState, Decoration};
use crate::format;
use crate::widgets::{Icon, StatusPill};

#[component]
pub fn Graph(viewer: Viewer) -> impl IntoView {
    let badge = move |name: String| {
        let step = Memo::new(move |_| viewer.step(&name));
        (move || step.get().map(step_pill)).into_any()
    };
    view! {
        <Canvas
            outline=viewer.outline
            selected=viewer.selected
            on_select=move |name: String| viewer.select(&name)
            decorate=move |name: String| decoration(viewer, &name)
            badge
            pager=move |name: String| view! { <Pager viewer name /> }.into_any()
        />
    }
}

pub fn step_pill(Step { status, start, end, reused }: Step) -> AnyView {
    match start.zip(end).filter(|_| !matches!(status, Status::Skipped | Status::Cancelled)) {
        _ if reused => {
            let title = "Taken over from the run that this one resubmits";
            view! { <span class="pill neutral" title=title><Icon icon=icondata_lu::LuHistory />"Reused"</span> }
                .into_any()
        }
        Some((start, end)) => view! { <StatusPill status text=format::elapsed(start, end) /> }.into_any(),
        None => view! { <StatusPill status /> }.into_any(),
    }
}

fn decoration(viewer: Viewer, name: &str) -> Decoration {
    let state = match viewer.step(name).map(|step| step.status) {
        None | Some(Status::Skipped) => CardState::Dimmed,
        Some(Status::Failed | Status::TimedOut) => CardState::Failed,
        Some(Status::Running | Status::Waiting) => CardState::Active,
        Some(Status::Succeeded | Status::Cancelled) => CardState::Normal,
    };
    let items = viewer.position(name).map(|position| {
        let items = format::count(position.count.into(), "item");
        if position.failed > 0 {
            format!("{items} · {} failed", format::number(position.failed.into()))
        } else {
            items
        }
    });
    let code = || viewer.records.read().actions.get(name)?.code.clone().filter(|_| state == CardState::Failed);
    Decoration { subtitle: items.or_else(code), state }
}
