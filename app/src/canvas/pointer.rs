//! Mouse and touch: clicks, panning, zooming, and dragging cards and connections.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, MouseEvent, PointerEvent, WheelEvent};

use super::geometry::Point;
use super::stage::Stage;
use super::{Gesture, label};

/// How far a press travels before it is a drag and not a click.
const SLOP: f64 = 5.0;
/// How near to an edge's handle a card must be dropped.
const REACH: i32 = 110;
/// A card that is held this close to the window's border pans the canvas.
const BORDER: f64 = 32.0;
const WHEEL_LINE: f64 = 16.0;

#[derive(Clone, PartialEq)]
enum Held {
    Canvas,
    Card(String),
    Port(String),
}

#[derive(Clone, Copy)]
pub struct Pointer {
    stage: Stage,
    /// What was pressed, and where in the window the pointer last counted.
    press: StoredValue<Option<(Held, (f64, f64))>>,
    /// What is being dragged, and where in the drawing it is.
    drag: RwSignal<Option<(Held, Point)>>,
}

impl Pointer {
    pub fn new(stage: Stage) -> Self {
        Self { stage, press: StoredValue::new(None), drag: RwSignal::new(None) }
    }

    pub fn is_dragging(self) -> bool {
        self.drag.read().is_some()
    }

    pub fn press(self, event: &PointerEvent) {
        if event.button() > 1 || closest(event, "input, select").is_some() {
            return;
        }
        let can_edit = self.stage.editing.is_some() && event.button() == 0;
        let held = match card_name(event).filter(|_| can_edit && closest(event, "[data-action]").is_some()) {
            Some(name) if closest(event, ".card-port").is_some() => Held::Port(name),
            Some(name) => Held::Card(name),
            None => Held::Canvas,
        };
        self.press.set_value(Some((held, self.locate(event))));
    }

    pub fn travel(self, event: &PointerEvent) {
        let Some((held, last)) = self.press.get_value() else { return };
        if event.buttons() == 0 {
            return self.cancel();
        }
        let (x, y) = self.locate(event);
        if self.drag.read_untracked().is_none() {
            if (x - last.0).hypot(y - last.1) < SLOP {
                return;
            }
            // Capturing also keeps the click that ends the drag from reaching a card.
            _ = self.stage.window.get_untracked().map(|window| window.set_pointer_capture(event.pointer_id()));
        }
        let past = |at: f64, size: f64| (BORDER - at).clamp(0.0, BORDER) - (at + BORDER - size).clamp(0.0, BORDER);
        self.stage.viewport.update(|viewport| match held {
            Held::Canvas => viewport.pan(x - last.0, y - last.1),
            _ => viewport.pan(past(x, viewport.width), past(y, viewport.height)),
        });
        self.press.set_value(Some((held.clone(), (x, y))));
        self.drag.set(Some((held, self.stage.viewport.get_untracked().to_drawing((x, y)))));
    }

    pub fn release(self) {
        let drag = self.drag.get_untracked();
        self.cancel();
        let scene = self.stage.scene.get_untracked();
        let gesture = match drag {
            Some((Held::Card(name), at)) => {
                self.drop_edge(at).map(|edge| Gesture::Move(name, scene.place(&scene.layout.edges[edge])))
            }
            Some((Held::Port(from), at)) => {
                let target = scene.cards.iter().find(|card| card.rect.contains(at) && card.identity.name != from);
                target.map(|card| Gesture::Connect { from, to: card.identity.name.clone() })
            }
            _ => None,
        };
        gesture.into_iter().for_each(|gesture| self.stage.gesture(gesture));
    }

    pub fn cancel(self) {
        self.press.set_value(None);
        self.drag.set(None);
    }

    pub fn click(self, event: &MouseEvent) {
        let stage = self.stage;
        if let Some(handle) = closest(event, "[data-edge]") {
            let scene = stage.scene.get_untracked();
            let edge = handle
                .get_attribute("data-edge")
                .and_then(|index| scene.layout.edges.get(index.parse::<usize>().ok()?));
            edge.into_iter().for_each(|edge| stage.gesture(Gesture::Insert(scene.place(edge))));
        } else if closest(event, ".trigger-vacancy").is_some() {
            stage.gesture(Gesture::AddTrigger);
        } else if let Some(name) = card_name(event).filter(|_| closest(event, ".card-pager").is_none()) {
            if closest(event, ".card-fold").is_some() {
                stage.toggle_fold(&name);
            } else if stage.editing.is_some() && (event.shift_key() || event.ctrl_key() || event.meta_key()) {
                stage.gesture(Gesture::Toggle(name));
            } else if let Some(index) = stage.scene.get_untracked().position(&name) {
                stage.visit(index);
            }
        }
    }

    pub fn wheel(self, event: &WheelEvent) {
        event.prevent_default();
        let unit = if event.delta_mode() == WheelEvent::DOM_DELTA_PIXEL { 1.0 } else { WHEEL_LINE };
        let (across, down) = (event.delta_x() * unit, event.delta_y() * unit);
        let at = self.locate(event);
        // A pinch on a touchpad arrives as the wheel with Ctrl.
        self.stage.viewport.update(|viewport| match event.ctrl_key() || event.meta_key() {
            true => viewport.zoom_at((-down.clamp(-30.0, 30.0) / 150.0).exp(), at),
            false => viewport.pan(-across, -down),
        });
    }

    /// What follows the pointer during a drag.
    pub fn ghost(self) -> Option<AnyView> {
        let (held, at) = self.drag.get()?;
        let scene = self.stage.scene.get_untracked();
        match held {
            Held::Canvas => None,
            Held::Card(name) => {
                let target = self.drop_edge(at).map(|edge| scene.layout.edges[edge].handle.style());
                let target = target.map(|style| view! { <span class="drop-target" style=style></span> });
                Some(view! { {target} <span class="card-ghost" style=at.style()>{label(&name)}</span> }.into_any())
            }
            Held::Port(name) => {
                let rect = scene.card(&name)?.rect;
                let line = format!("M{} {}L{} {}", rect.right(), rect.centre().y, at.x, at.y);
                Some(view! { <svg class="canvas-edges"><path class="pending" d=line></path></svg> }.into_any())
            }
        }
    }

    fn drop_edge(self, at: Point) -> Option<usize> {
        let scene = self.stage.scene.get_untracked();
        let distances = scene.layout.edges.iter().map(|edge| edge.handle.distance(at));
        distances.enumerate().filter(|(_, distance)| *distance < REACH).min_by_key(|edge| edge.1).map(|edge| edge.0)
    }

    fn locate(self, event: &MouseEvent) -> (f64, f64) {
        let Some(window) = self.stage.window.get_untracked() else { return (0.0, 0.0) };
        let bounds = window.get_bounding_client_rect();
        (f64::from(event.client_x()) - bounds.left(), f64::from(event.client_y()) - bounds.top())
    }
}

/// The nearest element around an event's target that matches `selector`.
pub fn closest(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

pub fn card_name(event: &Event) -> Option<String> {
    let card = closest(event, ".card")?;
    card.get_attribute("data-action").or_else(|| card.get_attribute("data-trigger"))
}
