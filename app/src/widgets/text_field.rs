use leptos::prelude::*;

/// A line of text under its label.
#[component]
pub fn TextField(label: &'static str, value: RwSignal<String>, help: &'static str) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input aria-label=label aria-description=help spellcheck="false" autocomplete="off"
                prop:value=value on:input=move |event| value.set(event_target_value(&event)) />
            <small>{help}</small>
        </label>
    }
}
