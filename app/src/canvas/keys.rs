//! Getting about the canvas by keyboard.

use leptos::prelude::*;
use web_sys::KeyboardEvent;

use super::Gesture;
use super::controls::ZOOM_STEP;
use super::pointer::{card_name, closest};
use super::scene::Scene;
use super::stage::Stage;

pub fn handle(stage: Stage, event: &KeyboardEvent) {
    if event.ctrl_key() || event.meta_key() || event.alt_key() || closest(event, "input, .card-pager").is_some() {
        return;
    }
    let scene = stage.scene.get_untracked();
    let focused = card_name(event);
    match (event.key().as_str(), focused) {
        ("+" | "=", _) => stage.viewport.update(|viewport| viewport.zoom_by(ZOOM_STEP)),
        ("-", _) => stage.viewport.update(|viewport| viewport.zoom_by(1.0 / ZOOM_STEP)),
        ("0", _) => stage.fit(),
        ("/", _) => stage.search.update(|search| _ = search.get_or_insert_default()),
        ("f", Some(name)) => stage.toggle_fold(&name),
        (key @ ("ArrowUp" | "ArrowDown" | "ArrowLeft" | "ArrowRight" | "Home" | "End"), Some(name)) => {
            match scene.position(&name).and_then(|from| neighbour(&scene, from, key)) {
                Some(to) if event.shift_key() && stage.editing.is_some() => {
                    stage.gesture(Gesture::Toggle(scene.cards[to].identity.name.clone()));
                    stage.focus(to);
                }
                Some(to) => stage.visit(to),
                None => {}
            }
        }
        _ => return,
    }
    event.prevent_default();
}

/// Up and down follow the reading order, so they reach every card. Left and right cross to the nearest branch.
fn neighbour(scene: &Scene, from: usize, key: &str) -> Option<usize> {
    let here = scene.cards[from].rect;
    let beside = |side: i32| {
        let offsets =
            scene.cards.iter().map(|card| (card.rect.origin.x - here.origin.x, card.rect.origin.y - here.origin.y));
        let on_side = offsets.enumerate().filter(|(_, (x, _))| x * side >= here.width);
        on_side.min_by_key(|(_, (x, y))| x.abs() + 4 * y.abs()).map(|(index, _)| index)
    };
    match key {
        "ArrowUp" => from.checked_sub(1),
        "ArrowDown" => Some(from + 1).filter(|&next| next < scene.cards.len()),
        "ArrowLeft" => beside(-1),
        "ArrowRight" => beside(1),
        "Home" => Some(0),
        _ => Some(scene.cards.len() - 1),
    }
}
