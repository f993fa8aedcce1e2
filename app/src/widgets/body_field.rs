use leptos::prelude::*;

use super::{Select, options};

pub const CONTENT_TYPES: [&str; 4] = ["application/json", "text/plain", "application/xml", "text/csv"];

/// The body of a request or a message, and its content type.
#[component]
pub fn BodyField(body: RwSignal<String>, content_type: RwSignal<String>) -> impl IntoView {
    view! {
        <label class="field">
            <span>"Body"</span>
            <textarea class="mono" rows="9" autofocus spellcheck="false" prop:value=body
                on:input=move |event| body.set(event_target_value(&event))></textarea>
        </label>
        <Select label="Content type" options=options(CONTENT_TYPES.map(|name| (name, name)))
            value=content_type on_change=move |name| content_type.set(name) />
    }
}
