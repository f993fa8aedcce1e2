//! Moving the focus, and scrolling, once the page has caught up with an edit.

use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, HtmlInputElement, ScrollIntoViewOptions, ScrollLogicalPosition};

/// The selected card, or the one that the arrow keys start from.
pub const CARD: &str = ".card-main[tabindex='0']";
pub const NAME_FIELD: &str = ".side-panel .name-field";

/// Gives the keyboard to the first match of `selector`. Typing there replaces what it holds.
pub fn focus_soon(selector: &'static str) {
    soon(document().document_element(), selector, focus);
}

pub fn focus_within_soon(parent: Element, selector: &'static str) {
    soon(Some(parent), selector, focus);
}

/// Scrolls the first match of `selector` into view.
pub fn reveal_soon(selector: &'static str) {
    soon(document().document_element(), selector, |element| {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        element.scroll_into_view_with_scroll_into_view_options(&options);
    });
}

fn focus(element: HtmlElement) {
    _ = element.focus();
    element.dyn_ref::<HtmlInputElement>().into_iter().for_each(HtmlInputElement::select);
}

/// Waits until the page has caught up with the current event.
fn soon(parent: Option<Element>, selector: &'static str, act: fn(HtmlElement)) {
    let find = move || parent?.query_selector(selector).ok()?.map(JsCast::unchecked_into);
    set_timeout(move || find().into_iter().for_each(act), Duration::ZERO);
}
