//! The text field in which values and expressions are written: a `<textarea>` over a highlighted copy of its text.

mod assist;
pub mod caret;
pub mod highlight;
mod input;
pub mod suggest;

use leptos::prelude::*;
use web_sys::KeyboardEvent;

use self::assist::Assist;
pub(super) use self::input::FieldStyle;
use self::input::Input;
use super::binding::Binding;
use super::notation::Notation;
use crate::widgets::Icon;

pub(super) fn editor(binding: Binding, style: FieldStyle) -> AnyView {
    let input = Input::new(binding, style);
    let assist = Assist::new(input);
    let on_key = move |event: KeyboardEvent| {
        if assist.takes(&event) || (event.key() == "Enter" && !style.is_multiline) {
            event.prevent_default();
        }
    };
    let on_input = move |event| {
        input.commit(event_target_value(&event));
        assist.follow_caret();
    };
    let caveat =
        move || style.notation.caveat(&input.text.read()).map(|text| view! { <small class="caveat">{text}</small> });
    let has_picker = style.notation != Notation::Script && binding.action.get_untracked().is_some();
    let picker = has_picker.then(|| {
        view! {
            <button class="picker" tabindex="-1" title="Insert a value (Ctrl Space)" aria-label="Insert a value"
                on:mousedown=|event| event.prevent_default() on:click=move |_| assist.start_expression()>
                <Icon icon=icondata_lu::LuAtSign />
            </button>
        }
    });
    view! {
        <div class="editor">
            <div class="editor-box">
                <div class="editor-layers">
                    <pre class="highlighted" aria-hidden="true" inner_html=move || input.html()></pre>
                    <textarea
                        node_ref=input.area
                        rows="1"
                        spellcheck="false"
                        aria-label=style.label
                        aria-autocomplete="list"
                        aria-activedescendant=move || assist.active_id()
                        placeholder=style.placeholder
                        prop:value=input.text
                        on:input=on_input
                        on:keydown=on_key
                        on:focus=move |_| assist.set_focused(true)
                        on:blur=move |_| assist.set_focused(false)
                        on:click=move |_| assist.dismiss()
                    ></textarea>
                </div>
            </div>
            {picker}
            {move || assist.popup()}
            {caveat}
        </div>
    }
    .into_any()
}
