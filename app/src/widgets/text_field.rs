use leptos::prelude::*;

/// A line of text under its label.
#[component]
pub fn TextField(
    label: &'static str,
    value: RwSignal<String>,
    help: &'static str,
    /// Hides what is typed. Tells a password manager which it is: `current-password` or `new-password`.
    #[prop(optional)]
    password: Option<&'static str>,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input aria-label=label aria-description=help spellcheck="false"
                type=password.map_or("text", |_| "password") autocomplete=password.unwrap_or("off")
                prop:value=value on:input=move |event| value.set(event_target_value(&event)) />
            <small>{help}</small>
        </label>
    }
}
