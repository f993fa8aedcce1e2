//! Keeps one gesture from acting twice.
//!
//! The second click of a double click, or the repeat of a held Enter, lands on whatever the first has put in its
//! place: the next row's button, a switch that now says the opposite, or a dialog's confirmation.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, KeyboardEvent, MouseEvent};

use super::Toasts;
use crate::client::{Live, Request};

fn is_within(event: &Event, selector: &str) -> bool {
    let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
    target.is_some_and(|target| target.closest(selector).ok().flatten().is_some())
}

/// Stops the second click of a double click on a button in a dialog's footer.
pub(super) fn ignore_second_click(event: MouseEvent) {
    if event.detail() > 1 && is_within(&event, "footer button") {
        event.prevent_default();
        event.stop_propagation();
    }
}

pub(super) fn ignore_held_enter(event: KeyboardEvent) {
    if event.repeat() && event.key() == "Enter" && !is_within(&event, "textarea") {
        event.prevent_default();
    }
}

/// A button that writes at once, with no dialog. A refusal is shown as a toast.
#[component]
pub fn RequestButton(
    /// Should say what it [expects](Request::expecting), since the page may be out of date.
    request: Request,
    /// For a screen reader: the text, and which row the button is in.
    #[prop(into)]
    label: String,
    #[prop(default = "button small")] class: &'static str,
    #[prop(optional, into)] on_press: Option<Callback<()>>,
    children: Children,
) -> impl IntoView {
    let press = sending_once(move || {
        on_press.inspect(|on_press| on_press.run(()));
        Some(request.clone())
    });
    view! {
        <button type="button" class=class aria-label=label on:click=press on:keydown=ignore_held_enter>{children()}</button>
    }
}

/// One button for two opposite orders, which so keeps the focus as the state changes.
#[component]
pub fn SwitchButton(
    verb: Signal<&'static str>,
    /// For a screen reader: what the order is for.
    subject: String,
    /// Gives the request to send, unless it has opened a dialog instead.
    on_press: Callback<(), Option<Request>>,
) -> impl IntoView {
    let (label, press) = (move || format!("{} {subject}", verb.get()), sending_once(move || on_press.run(())));
    view! {
        <button type="button" class="button small" aria-label=label on:click=press on:keydown=ignore_held_enter>{verb}</button>
    }
}

/// A click handler that sends one request for each gesture, and none while the last is unanswered.
fn sending_once(request: impl Fn() -> Option<Request>) -> impl Fn(MouseEvent) {
    let (toasts, live, pending) = (Toasts::expect(), Live::expect(), ArcRwSignal::new(false));
    move |event| {
        if event.detail() > 1 || pending.get_untracked() {
            return;
        }
        let (Some(request), pending) = (request(), pending.clone()) else { return };
        pending.set(true);
        spawn_local(async move {
            if let Err(error) = request.reply().await {
                toasts.error(error);
            }
            pending.set(false);
            live.refresh();
        });
    }
}
