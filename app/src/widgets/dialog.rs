use leptos::html;
use leptos::prelude::*;
use send_wrapper::SendWrapper;
use wasm_bindgen::JsCast;

use super::Icon;
use super::presses::{ignore_held_enter, ignore_second_click};
use crate::client::Submission;

/// A modal dialog, open for as long as it is mounted. Its buttons go in a `<footer>`.
#[component]
pub fn Dialog(
    #[prop(into)] title: Signal<String>,
    /// Called on Escape and by the close button.
    #[prop(into)]
    on_close: Callback<()>,
    #[prop(optional)] wide: bool,
    children: Children,
) -> impl IntoView {
    let dialog = NodeRef::<html::Dialog>::new();
    Effect::new(move || {
        if let Some(dialog) = dialog.get() {
            return_focus_on_cleanup();
            _ = dialog.show_modal();
            // Focusing a field at the foot would hide the warnings at the top.
            dialog.set_scroll_top(0);
        }
    });
    view! {
        <dialog class="dialog" class:wide=wide aria-label=title node_ref=dialog on:close=move |_| _ = on_close.try_run(())
            on:click:capture=ignore_second_click on:keydown=ignore_held_enter>
            <h2>{title}</h2>
            {super::subtree(children)}
            <button type="button" class="button quiet close" aria-label="Close" on:click=move |_| on_close.run(())>
                <Icon icon=icondata_lu::LuX />
            </button>
        </dialog>
    }
}

/// The foot of a dialog that sends one request: why it was refused, and the buttons to send it or back out.
#[component]
pub fn DialogButtons(
    submission: Submission,
    #[prop(into)] label: Signal<String>,
    #[prop(into, default = true.into())] ready: Signal<bool>,
    #[prop(into)] on_confirm: Callback<()>,
    on_close: Callback<()>,
) -> impl IntoView {
    let (refusal, is_possible) = (submission.refusal(), submission.is_possible());
    let refusal = move || refusal.get().map(|reason| view! { <p class="notice failed" role="alert">{reason}</p> });
    view! {
        <footer>
            {refusal}
            {way_out("Back", Some(submission), on_close)}
            <button
                type="button"
                class="button primary"
                disabled=move || !ready.get() || !is_possible.get() || submission.is_pending()
                on:click=move |_| on_confirm.run(())
            >
                {label}
            </button>
        </footer>
    }
}

/// The button that leaves a dialog. A request that has been sent can't be called back, so while one is pending the
/// button no longer promises that.
pub(super) fn way_out(label: &'static str, submission: Option<Submission>, on_close: Callback<()>) -> AnyView {
    let is_sent = move || submission.is_some_and(Submission::is_pending);
    let warning = || view! { <p class="awaiting dim">"Sent. It may be carried out even if you stop waiting."</p> };
    view! {
        {move || is_sent().then(warning)}
        <button type="button" class="button" on:click=move |_| on_close.run(())>
            {move || if is_sent() { "Stop waiting" } else { label }}
        </button>
    }
    .into_any()
}

/// Browsers do this for a dialog that is closed, but not for one that is removed.
fn return_focus_on_cleanup() {
    if let Some(opener) = document().active_element().and_then(|active| active.dyn_into::<web_sys::HtmlElement>().ok())
    {
        let opener = SendWrapper::new(opener);
        on_cleanup(move || {
            request_animation_frame(move || {
                if document().active_element() == document().body().map(Into::into) {
                    _ = opener.focus();
                }
            })
        });
    }
}
