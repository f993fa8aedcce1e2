//! What floats over the canvas: zoom, find and the minimap.

use icondata_lu as icons;
use leptos::html;
use leptos::prelude::*;
use web_sys::{KeyboardEvent, PointerEvent};

use super::geometry::Point;
use super::stage::Stage;
use crate::widgets::Icon;

pub const ZOOM_STEP: f64 = 1.25;
const MINIMAP_SIZE: f64 = 140.0;
const MINIMAP_LEAST: f64 = 36.0;

#[component]
pub fn Controls(stage: Stage) -> impl IntoView {
    let zoom = move |factor: f64| stage.viewport.update(|viewport| viewport.zoom_by(factor));
    let reset_zoom = move |_| zoom(1.0 / stage.viewport.get_untracked().zoom);
    let is_finding = Memo::new(move |_| stage.search.read().is_some());
    let toggle_find = move |_| stage.search.set((!is_finding.get_untracked()).then(String::new));
    view! {
        <div class="canvas-controls">
            <button class="button" aria-label="Zoom out" title="Zoom out (-)" on:click=move |_| zoom(1.0 / ZOOM_STEP)>
                <Icon icon=icons::LuMinus />
            </button>
            <button class="button zoom" title="Zoom to 100%" on:click=reset_zoom>
                {move || format!("{}%", (stage.viewport.read().zoom * 100.0).round() as u32)}
            </button>
            <button class="button" aria-label="Zoom in" title="Zoom in (+)" on:click=move |_| zoom(ZOOM_STEP)>
                <Icon icon=icons::LuPlus />
            </button>
            <button class="button" title="Show the whole workflow (0)" on:click=move |_| stage.fit()>"Fit"</button>
            <button class="button" title="Find by name or content (/)" on:click=toggle_find>"Find"</button>
            {move || is_finding.get().then(|| find_box(stage))}
        </div>
    }
}

fn find_box(stage: Stage) -> AnyView {
    let input = NodeRef::<html::Input>::new();
    input.on_load(|input| _ = input.focus());
    let position = move || stage.found.read().iter().position(|name| stage.selected.read().as_ref() == Some(name));
    let on_key = move |event: KeyboardEvent| match event.key().as_str() {
        "Enter" => {
            let found = stage.found.get_untracked();
            let step = if event.shift_key() { found.len().saturating_sub(1) } else { 1 };
            let next = untrack(position).map_or(0, |position| (position + step) % found.len());
            found.into_iter().nth(next).into_iter().for_each(|name| stage.on_select.run(name));
        }
        "Escape" => {
            event.prevent_default();
            let stop = stage.tab_stop.get_untracked().and_then(|name| stage.scene.read_untracked().position(&name));
            stage.focus(stop.unwrap_or_default());
            stage.search.set(None);
        }
        _ => {}
    };
    let tally = move || match (stage.found.read().len(), position()) {
        (0, _) if stage.search.read().as_deref().is_none_or(str::is_empty) => String::new(),
        (count, Some(position)) => format!("{} of {count}", position + 1),
        (count, None) => format!("{count} found"),
    };
    view! {
        <div class="canvas-find">
            <input
                node_ref=input
                aria-label="Find by name or content"
                placeholder="Name or content, then Enter"
                on:input=move |event| stage.search.set(Some(event_target_value(&event)))
                on:keydown=on_key
            />
            <span role="status">{tally}</span>
        </div>
    }
    .into_any()
}

/// Shown only while part of the drawing is out of view.
#[component]
pub fn Minimap(stage: Stage) -> impl IntoView {
    let size = Memo::new(move |_| stage.scene.with(|scene| (scene.layout.width, scene.layout.height)));
    let is_needed = move || {
        let (visible, (width, height)) = (stage.viewport.read().visible(), size.get());
        visible.width > 0 && (width > visible.width + 1 || height > visible.height + 1)
    };
    let style = move || {
        let (width, height) = (f64::from(size.get().0), f64::from(size.get().1));
        let side = |length: f64| (length * MINIMAP_SIZE / width.max(height)).max(MINIMAP_LEAST) as u32;
        format!("width:{}px;height:{}px", side(width), side(height))
    };
    let cards = move || {
        let mut path = String::new();
        stage.scene.read().cards.iter().for_each(|card| card.rect.trace(&mut path));
        path
    };
    let window = move || {
        let mut path = String::new();
        stage.viewport.read().visible().trace(&mut path);
        path
    };
    let map = NodeRef::<html::Div>::new();
    let steer = move |event: PointerEvent| {
        let Some(map) = map.get_untracked().filter(|_| event.buttons() == 1) else { return };
        _ = map.set_pointer_capture(event.pointer_id());
        let (bounds, (width, height)) = (map.get_bounding_client_rect(), size.get_untracked());
        let x = ((f64::from(event.client_x()) - bounds.left()) / bounds.width()).clamp(0.0, 1.0) * f64::from(width);
        let y = ((f64::from(event.client_y()) - bounds.top()) / bounds.height()).clamp(0.0, 1.0) * f64::from(height);
        stage.viewport.update(|viewport| viewport.centre_on(Point::new(x as i32, y as i32)));
    };
    view! {
        <div class="minimap" hidden=move || !is_needed() style=style node_ref=map
            on:pointerdown=steer on:pointermove=steer>
            <svg viewBox=move || format!("0 0 {} {}", size.get().0, size.get().1) preserveAspectRatio="none"
                aria-hidden="true">
                <path class="minimap-cards" d=cards></path>
                <path class="minimap-window" d=window></path>
            </svg>
        </div>
    }
}
