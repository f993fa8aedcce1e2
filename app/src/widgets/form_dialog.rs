use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::Dialog;
use super::dialog::way_out;
use crate::client::{Request, Submission};

/// A dialog whose fields are submitted by Enter or by its main button.
#[component]
pub fn FormDialog(
    #[prop(into)] title: Signal<String>,
    #[prop(optional)] wide: bool,
    /// The text of the main button.
    #[prop(into)]
    label: Signal<String>,
    /// Whether the fields can be submitted. The button is also disabled once the submission's resource is gone.
    #[prop(into, default = true.into())]
    ready: Signal<bool>,
    /// The write that the main button makes, if it makes one.
    #[prop(optional)]
    submission: Option<Submission>,
    /// Why the last attempt failed, in place of the submission's own [refusal](Submission::refusal).
    #[prop(optional, into)]
    refusal: Option<Signal<Option<String>>>,
    #[prop(into)] on_submit: Callback<()>,
    on_close: Callback<()>,
    children: Children,
) -> impl IntoView {
    let refusal = refusal.or_else(|| submission.map(Submission::refusal));
    let is_possible = submission.map_or(Signal::stored(true), Submission::is_possible);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    view! {
        <Dialog title wide on_close>
            <form class="stack" on:submit=submit>
                {children()}
                {move || refusal?.get().map(|reason| view! { <p class="notice failed" role="alert">{reason}</p> })}
                <footer>
                    {way_out("Cancel", submission, on_close)}
                    <button class="button primary" disabled=move || !ready.get() || !is_possible.get()>{label}</button>
                </footer>
            </form>
        </Dialog>
    }
}

/// A dialog that sends one request, and closes when that succeeds. `request` and `content` should both follow what
/// the submission is [showing](Submission::showing).
pub fn confirmation(
    submission: Submission,
    title: impl Into<Signal<String>>,
    label: &'static str,
    request: impl Fn() -> Request + Send + Sync + 'static,
    content: AnyView,
    on_close: Callback<()>,
) -> AnyView {
    let on_submit = Callback::new(move |()| submission.send(untrack(&request), move |_| on_close.run(())));
    let title: Signal<String> = title.into();
    view! { <FormDialog title label submission on_submit on_close>{content}</FormDialog> }.into_any()
}
