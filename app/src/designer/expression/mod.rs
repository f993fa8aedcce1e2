//! The text field in which values and expressions are written: a `<textarea>` over a highlighted copy of its text.

mod assist;
pub mod caret;
pub mod highlight;
mod sample;
pub mod suggest;

use leptos::html;
use leptos::prelude::*;
use web_sys::KeyboardEvent;

use self::assist::Assist;
pub(super) use self::sample::Sample;
use super::form::Binding;
use super::form::notation::Notation;
use crate::widgets::Icon;

#[derive(Clone, Copy)]
pub(super) struct Editor {
    pub label: &'static str,
    pub notation: Notation,
    pub placeholder: &'static str,
    pub is_multiline: bool,
    /// Whether deleting the text leaves an empty string, rather than no value.
    pub is_required: bool,
}

/// A field's text, which is the user's own for as long as it stands for the value in the draft.
#[derive(Clone, Copy)]
struct Input {
    binding: Binding,
    style: Editor,
    text: RwSignal<String>,
    area: NodeRef<html::Textarea>,
}

impl Input {
    fn new(binding: Binding, style: Editor) -> Self {
        let shown = move || binding.value.get().map(|value| style.notation.show(&value)).unwrap_or_default();
        let text = RwSignal::new(untrack(shown));
        Effect::new(move || {
            let (value, typed) = (binding.value.get(), style.notation.read(&text.get_untracked()));
            if value.map(|value| value.to_value()) != Some(typed.to_value()) {
                text.set(shown());
            }
        });
        Self { binding, style, text, area: NodeRef::new() }
    }

    fn is_json(self) -> bool {
        self.style.notation == Notation::Any && highlight::is_json(&self.text.read_untracked())
    }

    fn html(self) -> String {
        let text = self.text.get();
        let html = match self.style.notation {
            Notation::Script => highlight::plain(&text),
            _ if self.is_json() => highlight::json(&text),
            _ => highlight::template(&text),
        };
        // Keeps the height of a last line that is empty.
        html + " "
    }

    fn commit(self, text: String) {
        let value = (self.style.is_required || !text.is_empty()).then(|| self.style.notation.read(&text));
        self.text.set(text);
        self.binding.type_in(value);
    }
}

pub(super) fn editor(binding: Binding, style: Editor) -> AnyView {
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
