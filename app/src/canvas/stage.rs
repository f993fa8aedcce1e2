//! The state that the parts of one canvas share.

use std::collections::HashSet;
use std::sync::Arc;

use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::{Closure, JsCast};
use web_sys::{HtmlElement, ResizeObserver};

use super::geometry::Rect;
use super::scene::Scene;
use super::viewport::Viewport;
use super::{Editing, Gesture, Outline};

#[derive(Clone, Copy)]
pub struct Stage {
    pub scene: Memo<Arc<Scene>>,
    pub viewport: RwSignal<Viewport>,
    pub surroundings: Memo<Rect>,
    pub window: NodeRef<html::Div>,
    pub selected: Signal<Option<String>>,
    pub on_select: Callback<String>,
    pub editing: Option<Editing>,
    /// What is typed in the find box, while that is open.
    pub search: RwSignal<Option<String>>,
    pub found: Memo<Vec<String>>,
    /// The one card that Tab stops at.
    pub tab_stop: Memo<Option<String>>,
    folded: RwSignal<HashSet<String>>,
    outline: Signal<Arc<Outline>>,
}

impl Stage {
    pub fn new(
        outline: Signal<Arc<Outline>>,
        selected: Signal<Option<String>>,
        on_select: Callback<String>,
        editing: Option<Editing>,
    ) -> Self {
        let folded = RwSignal::new(HashSet::new());
        let scene = Memo::new_with_compare(move |_| Arc::new(Scene::of(outline.get(), &folded.read())), |_, _| true);
        let search = RwSignal::new(None::<String>);
        let found = Memo::new(move |_| match search.read().as_deref().map(str::trim) {
            None | Some("") => Vec::new(),
            Some(text) => outline.read().find(text),
        });
        let tab_stop = Memo::new(move |_| {
            let scene = scene.read();
            let card = selected.get().and_then(|name| scene.card(&name)).or(scene.cards.first());
            card.map(|card| card.identity.name.clone())
        });
        let (viewport, window) = (RwSignal::new(Viewport::default()), NodeRef::new());
        let surroundings = Memo::new(move |_| viewport.read().surroundings());
        let stage = Self {
            scene,
            viewport,
            surroundings,
            window,
            selected,
            on_select,
            editing,
            search,
            found,
            tab_stop,
            folded,
            outline,
        };
        Effect::new(move |_| stage.watch_size());
        stage.hold_still();
        let known = Memo::new(move |_| selected.get().filter(|name| outline.read().node(name).is_some()));
        Effect::watch(move || known.get(), move |_, _, _| stage.reveal_selected(), false);
        stage
    }

    pub fn gesture(self, gesture: Gesture) {
        if let Some(editing) = self.editing {
            editing.on_gesture.run(gesture);
        }
    }

    pub fn toggle_fold(self, name: &str) {
        self.folded.update(|folded| {
            if !folded.remove(name) {
                folded.insert(name.to_owned());
            }
        });
    }

    pub fn fit(self) {
        let scene = self.scene.get_untracked();
        self.viewport.update(|viewport| viewport.fit(scene.layout.width, scene.layout.height));
    }

    /// Selects the card at this index of the scene, and gives it the keyboard.
    pub fn visit(self, index: usize) {
        let Some(name) = self.scene.read_untracked().cards.get(index).map(|card| card.identity.name.clone()) else {
            return;
        };
        self.on_select.run(name);
        self.focus(index);
    }

    pub fn focus(self, index: usize) {
        let buttons = self.window.get_untracked().and_then(|window| window.query_selector_all(".card-main").ok());
        if let Some(button) = buttons.and_then(|buttons| buttons.item(index as u32)) {
            _ = button.unchecked_into::<HtmlElement>().focus();
        }
    }

    /// The browser scrolls the window to show what has the focus. Turning that into a pan keeps one source of truth.
    pub fn absorb_scroll(self) {
        let Some(window) = self.window.get_untracked() else { return };
        let (left, top) = (f64::from(window.scroll_left()), f64::from(window.scroll_top()));
        if left != 0.0 || top != 0.0 {
            window.scroll_to_with_x_and_y(0.0, 0.0);
            self.viewport.update(|viewport| viewport.pan(-left, -top));
        }
    }

    fn reveal_selected(self) {
        let Some(name) = self.selected.get_untracked() else { return };
        let outline = self.outline.get_untracked();
        for container in outline.ancestors(&name) {
            if self.folded.read_untracked().contains(&container.name) {
                self.toggle_fold(&container.name);
            }
        }
        let rect = self.scene.read_untracked().card(&name).map(|card| card.rect);
        // Reading the scroll lays the page out in the middle of an edit, so a card that is in view goes without.
        if let Some(rect) = rect.filter(|&rect| self.viewport.read_untracked().hides(rect)) {
            self.absorb_scroll();
            self.viewport.update(|viewport| viewport.reveal(rect));
        }
    }

    /// A drawing that grows to the left moves its spine. Panning by as much keeps what the user is reading in place.
    fn hold_still(self) {
        Effect::new(move |previous: Option<i32>| {
            let spine = self.scene.read().layout.spine;
            if let Some(shift) = previous.map(|previous| previous - spine).filter(|&shift| shift != 0) {
                self.viewport.update(|viewport| viewport.pan(f64::from(shift) * viewport.zoom, 0.0));
            }
            spine
        });
    }

    fn watch_size(self) -> Option<SizeWatch> {
        let window = self.window.get()?;
        let measured = window.clone();
        let handler = Closure::<dyn Fn()>::new(move || {
            self.resize(f64::from(measured.client_width()), f64::from(measured.client_height()));
        });
        let observer = ResizeObserver::new(handler.as_ref().unchecked_ref()).ok()?;
        observer.observe(&window);
        Some(SizeWatch { observer, _handler: handler })
    }

    fn resize(self, width: f64, height: f64) {
        let Some(mut viewport) = self.viewport.try_get_untracked().filter(|_| width > 0.0) else { return };
        let is_first = viewport.width == 0.0;
        viewport.pan((width - viewport.width) / 2.0, 0.0);
        (viewport.width, viewport.height) = (width, height);
        if is_first {
            let scene = self.scene.get_untracked();
            viewport.open(scene.layout.width, scene.layout.spine);
        }
        self.viewport.set(viewport);
        if is_first {
            self.reveal_selected();
        }
    }
}

struct SizeWatch {
    observer: ResizeObserver,
    _handler: Closure<dyn Fn()>,
}

impl Drop for SizeWatch {
    fn drop(&mut self) {
        self.observer.disconnect();
    }
}
