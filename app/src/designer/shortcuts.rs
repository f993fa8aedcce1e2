//! The designer's keys, and the system clipboard.

use leptos::ev;
use leptos::prelude::*;
use web_sys::{ClipboardEvent, Event, KeyboardEvent};

use super::focus::{CARD, NAME_FIELD, focus_soon};
use super::session::Session;
use crate::canvas::closest;

/// Each shortcut and what it does, as the side panel lists them.
pub const LEGEND: &[(&str, &str)] = &[
    ("Arrows", "Select a card; with Shift, several"),
    ("Enter, Esc", "Go to its form, and back"),
    ("A, I, B", "Add after, inside, or as a parallel branch"),
    ("M, W, F", "Move, wrap in a scope, fold"),
    ("Delete", "Delete"),
    ("Ctrl C, X, V, D", "Copy, cut, paste, duplicate"),
    ("Ctrl Z, Y", "Undo, redo"),
    ("/", "Find"),
    ("+, -, 0", "Zoom in, out, to fit"),
];

pub fn listen(session: Session, tab: Memo<&'static str>) {
    let on_board = move || tab.get_untracked() == "designer";
    let listeners = [
        window_event_listener(ev::keydown, move |event| on_key(session, on_board(), &event)),
        window_event_listener(ev::copy, move |event| _ = on_board() && copy(session, &event)),
        window_event_listener(ev::cut, move |event| {
            if on_board() && copy(session, &event) && !session.is_read_only {
                session.delete();
            }
        }),
        window_event_listener(ev::paste, move |event| {
            if on_board() && !is_typing(&event) && !session.is_read_only {
                session.paste(&clipboard_text(&event), None);
            }
        }),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
}

pub fn clipboard_text(event: &ClipboardEvent) -> String {
    event.clipboard_data().and_then(|data| data.get_data("text/plain").ok()).unwrap_or_default()
}

fn is_typing(event: &Event) -> bool {
    closest(event, "input:not([type=checkbox]), textarea, dialog").is_some()
}

/// Leaves the copying of selected text to the browser. True if actions were copied.
fn copy(session: Session, event: &ClipboardEvent) -> bool {
    let is_on_card = document().query_selector(".canvas:focus-within").is_ok_and(|canvas| canvas.is_some());
    let text = untrack(|| session.copy()).filter(|_| is_on_card && !is_typing(event));
    let is_copied =
        text.zip(event.clipboard_data()).is_some_and(|(text, data)| data.set_data("text/plain", &text).is_ok());
    if is_copied {
        event.prevent_default();
        session.toasts.show("Copied");
    }
    is_copied
}

fn on_key(session: Session, on_board: bool, event: &KeyboardEvent) {
    if event.default_prevented() || event.alt_key() || closest(event, "dialog").is_some() {
        return;
    }
    let key = event.key().to_lowercase();
    let with_control = event.ctrl_key() || event.meta_key();
    let card = crate::canvas::card_name(event).filter(|_| on_board);
    if let Some(name) = card.as_ref().filter(|_| untrack(|| session.selection()).is_empty() && is_command(&key)) {
        session.select(Some(name.clone()));
    }
    match (key.as_str(), with_control) {
        ("escape", _) if card.is_some() => session.select(None),
        ("escape", _) if closest(event, ".side-panel").is_some() => focus_soon(CARD),
        ("enter" | "f2", _) if card.is_some() => {
            session.select(card);
            focus_soon(NAME_FIELD);
        }
        _ if session.is_read_only || is_typing(event) => return,
        ("z", true) if !event.shift_key() => session.copy.write().undo(),
        ("z" | "y", true) => session.copy.write().redo(),
        _ if card.is_none() => return,
        ("a", false) => session.add_after(),
        ("i", false) => session.add_inside(),
        ("b", false) => session.add_branch(),
        ("m", false) => session.choose_destination(),
        ("w", false) => session.wrap(),
        ("d", true) => session.duplicate(),
        ("delete" | "backspace", false) => session.delete(),
        _ => return,
    }
    event.prevent_default();
    if with_control && closest(event, ".canvas").is_some() {
        // Undoing may have taken the focused card away.
        focus_soon(CARD);
    }
}

/// Whether a key acts on the selection, and so should first select the card that has the focus.
fn is_command(key: &str) -> bool {
    matches!(key, "a" | "i" | "b" | "m" | "w" | "d" | "c" | "x" | "v" | "delete" | "backspace")
}
