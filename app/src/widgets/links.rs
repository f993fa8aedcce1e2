use leptos::prelude::*;

use crate::format;

/// Text that is cut short where it doesn't fit, with the whole on hover.
#[component]
pub fn Clipped(#[prop(into)] text: String) -> impl IntoView {
    let whole = text.clone();
    view! { <span class="clip" title=whole>{text}</span> }
}

/// A link to a run, by the end of its name.
#[component]
pub fn RunAnchor(#[prop(into)] workflow: String, #[prop(into)] run: String) -> impl IntoView {
    let (href, text) = (api::path::run(&workflow, &run), format::short_id(&run));
    view! { <a class="mono" href=href title=run>{text}</a> }
}
