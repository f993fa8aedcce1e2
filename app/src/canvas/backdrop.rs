//! Frames, edges, and the labels and buttons on them. Only what is in or near the window is drawn.

use leptos::prelude::*;
use wdl::Status;

use super::describe;
use super::geometry::{Point, Rect, trace_line};
use super::layout::{CARD_HEIGHT, CARD_WIDTH, Edge, MARGIN};
use super::scene::Scene;
use super::stage::Stage;
use crate::widgets::status_label;

/// Below this zoom, the button on an edge would be too small to press.
const HANDLE_ZOOM: f64 = 0.15;

pub fn backdrop(scene: &Scene, area: Rect) -> AnyView {
    let layout = &scene.layout;
    let mut paths = [String::new(), String::new(), String::new(), String::new()];
    let [other, failing, open, usual] = &mut paths;
    layout.stems.iter().filter(|stem| area.may_meet(stem)).for_each(|stem| trace_line(stem, usual));
    let mut notes = Vec::new();
    for edge in layout.edges.iter().filter(|edge| area.may_meet(&edge.points)) {
        let statuses = unusual_statuses(scene, edge);
        let fails = statuses.iter().any(|status| status.is_failure()) && !statuses.contains(&Status::Succeeded);
        let path = match edge.to {
            None => &mut *open,
            _ if statuses.is_empty() => &mut *usual,
            _ if fails => &mut *failing,
            _ => &mut *other,
        };
        trace_line(&edge.points, path);
        if !statuses.is_empty() {
            notes.push((if fails { "edge-label failing" } else { "edge-label" }, edge.handle, list(&statuses)));
        }
    }
    for &(branch, at) in layout.captions.iter().filter(|(_, at)| area.contains(*at)) {
        notes.push(("branch-caption", at, scene.outline.branches[branch].caption.clone().unwrap_or_default()));
    }

    let frames = layout.frames.iter().filter(|(_, rect)| area.may_meet(&rect.corners()));
    let frames = frames.map(|(_, rect)| view! { <div class="canvas-frame" style=rect.style()></div> });
    let lines = ["other", "failing", "open", "usual"].into_iter().zip(paths);
    let notes = notes.into_iter().map(|(class, at, text)| {
        let whole = text.clone();
        view! { <span class=class style=at.style() title=whole>{text}</span> }
    });
    view! {
        <div>{frames.collect_view()}</div>
        <svg class="canvas-edges" width=layout.width height=layout.height aria-hidden="true">
            {lines.map(|(class, path)| view! { <path class=class d=path></path> }).collect_view()}
        </svg>
        <div>{notes.collect_view()}</div>
    }
    .into_any()
}

/// A button on each edge. The keyboard reaches the same places through the palette, so they are not tab stops.
pub fn handles(stage: Stage) -> AnyView {
    let is_close_enough = Memo::new(move |_| stage.viewport.read().zoom >= HANDLE_ZOOM);
    let handles = move || {
        let (scene, area) = (stage.scene.get(), is_close_enough.get().then(|| stage.surroundings.get()));
        let edges = scene.layout.edges.iter().enumerate();
        let near = edges.filter(|(_, edge)| area.is_some_and(|area| area.contains(edge.handle)));
        near.map(|(index, edge)| (index, edge.handle, describe(&scene.outline, &scene.place(edge)))).collect::<Vec<_>>()
    };
    let handle = |(index, at, place): (usize, Point, String)| {
        let name = format!("Add an action {place}");
        view! { <button class="edge-handle" tabindex="-1" data-edge=index style=at.style() aria-label=name></button> }
    };
    let vacancy = move || {
        let scene = stage.scene.get();
        let origin = Point::new(scene.layout.spine - CARD_WIDTH / 2, MARGIN);
        let style = Rect { origin, width: CARD_WIDTH, height: CARD_HEIGHT }.style();
        let is_vacant = scene.outline.triggers().next().is_none();
        is_vacant.then(|| view! { <button class="trigger-vacancy" style=style>"Add a trigger"</button> })
    };
    view! { <div class="canvas-handles"><For each=handles key=Clone::clone children=handle /> {vacancy}</div> }
        .into_any()
}

/// What the edge's `runAfter` lists, unless that is just Succeeded.
fn unusual_statuses(scene: &Scene, edge: &Edge) -> Vec<Status> {
    let links = edge.to.map_or(&[][..], |to| &scene.outline.nodes[to].run_after);
    let link = links.iter().find(|(source, _)| Some(*source) == edge.from);
    let statuses: Vec<Status> = link.into_iter().flat_map(|(_, statuses)| statuses.iter()).collect();
    if statuses == [Status::Succeeded] { Vec::new() } else { statuses }
}

fn list(statuses: &[Status]) -> String {
    if statuses.len() == Status::RUN_AFTER.len() {
        return "always".to_owned();
    }
    statuses.iter().map(|&status| status_label(status).to_lowercase()).collect::<Vec<_>>().join(", ")
}
