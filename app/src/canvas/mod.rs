//! The drawing of a workflow that the designer and the run view share.
//!
//! An [`Outline`] is laid out by [`layout`] and shown by [`Canvas`], which knows nothing of runs or drafts: its owner
//! decorates the cards and hears what the user does.

mod backdrop;
mod card;
mod controls;
pub mod geometry;
mod group;
mod keys;
pub mod layout;
pub mod look;
mod pointer;
mod scene;
mod stage;
mod viewport;

use std::sync::Arc;

use leptos::prelude::*;
use wdl::edit::InsertionPoint;
pub use wdl::edit::Outline;

use self::controls::{Controls, Minimap};
pub use self::pointer::{card_name, closest};
pub use self::scene::describe;
use self::stage::Stage;

/// In characters: a label that fits on any card, and the most of a longer one's end that is kept in view.
const SHORT_LABEL: usize = 14;
const LABEL_END: usize = 10;

/// What the canvas's owner has to say about one card.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decoration {
    /// In place of the summary of the action's inputs.
    pub subtitle: Option<String>,
    pub state: CardState,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CardState {
    #[default]
    Normal,
    Failed,
    Warning,
    Active,
    Dimmed,
    Added,
    Changed,
}

/// Makes a canvas offer to change its workflow.
#[derive(Clone, Copy)]
pub struct Editing {
    /// The cards that are selected besides the main one.
    pub also_selected: Signal<Vec<String>>,
    pub on_gesture: Callback<Gesture>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Gesture {
    Insert(InsertionPoint),
    AddTrigger,
    Move(String, InsertionPoint),
    Connect {
        from: String,
        to: String,
    },
    /// Adds a card to the selection, or takes it out.
    Toggle(String),
}

/// A name as people read it.
pub fn label(name: &str) -> String {
    name.replace('_', " ")
}

/// A label's start, which may be cut short, and its end, which tells it from others that start the same way.
pub fn split_label(label: &str) -> (&str, &str) {
    let letters: Vec<(usize, char)> = label.char_indices().collect();
    let Some(earliest) = letters.len().checked_sub(LABEL_END).filter(|_| letters.len() > SHORT_LABEL) else {
        return (label, "");
    };
    let starts_word = |&at: &usize| match (letters[at - 1].1, letters[at].1) {
        (_, ' ' | '-') => true,
        (previous, letter) => previous.is_lowercase() && (letter.is_uppercase() || letter.is_numeric()),
    };
    let cut = (earliest..letters.len()).find(starts_word).unwrap_or(letters.len() - LABEL_END / 2);
    label.split_at(letters[cut].0)
}

/// Fills its parent. Whenever `selected` changes, that card is unfolded and brought into view.
#[component]
pub fn Canvas(
    #[prop(into)] outline: Signal<Arc<Outline>>,
    #[prop(into)] selected: Signal<Option<String>>,
    #[prop(into)] on_select: Callback<String>,
    /// Called with a card's name, and again when a signal that it read changes.
    #[prop(optional, into)]
    decorate: Option<Callback<String, Decoration>>,
    /// What goes at the right of a card.
    #[prop(optional, into)]
    badge: Option<Callback<String, AnyView>>,
    /// What goes under the card of a loop.
    #[prop(optional, into)]
    pager: Option<Callback<String, AnyView>>,
    #[prop(optional_no_strip)] editing: Option<Editing>,
) -> impl IntoView {
    let stage = Stage::new(outline, selected, on_select, editing);
    let slots = card::Slots { decorate, badge, pager };
    let pointer = pointer::Pointer::new(stage);
    let is_measured = Memo::new(move |_| stage.viewport.read().width > 0.0);
    view! {
        <div
            class="canvas"
            class:measured=is_measured
            class:dragging=move || pointer.is_dragging()
            role="group"
            aria-label="Workflow canvas"
            on:keydown=move |event| keys::handle(stage, &event)
        >
            <div
                class="canvas-window"
                node_ref=stage.window
                on:pointerdown=move |event| pointer.press(&event)
                on:pointermove=move |event| pointer.travel(&event)
                on:pointerup=move |_| pointer.release()
                on:pointercancel=move |_| pointer.cancel()
                on:click=move |event| pointer.click(&event)
                on:wheel=move |event| pointer.wheel(&event)
                on:scroll=move |_| stage.absorb_scroll()
            >
                <div class="canvas-drawing" style=move || stage.viewport.read().transform()>
                    {move || backdrop::backdrop(&stage.scene.read(), stage.surroundings.get())}
                    <div>{group::cards(stage, slots)}</div>
                    {editing.map(|_| backdrop::handles(stage))}
                    {move || pointer.ghost()}
                </div>
            </div>
            <Controls stage />
            <Minimap stage />
        </div>
    }
    .into_any()
}
