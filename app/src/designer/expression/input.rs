//! The text of a field, kept in step with its value in the draft.

use leptos::html;
use leptos::prelude::*;

use super::highlight;
use crate::designer::binding::Binding;
use crate::designer::notation::Notation;

/// How a text field looks, and how its text is read.
#[derive(Clone, Copy)]
pub struct FieldStyle {
    pub label: &'static str,
    pub notation: Notation,
    pub placeholder: &'static str,
    pub is_multiline: bool,
    /// Whether deleting the text leaves an empty string, rather than no value.
    pub is_required: bool,
}

/// A field's text, which is the user's own for as long as it stands for the value in the draft.
#[derive(Clone, Copy)]
pub struct Input {
    pub binding: Binding,
    pub style: FieldStyle,
    pub text: RwSignal<String>,
    pub area: NodeRef<html::Textarea>,
}

impl Input {
    pub fn new(binding: Binding, style: FieldStyle) -> Self {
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

    pub fn is_json(self) -> bool {
        self.style.notation == Notation::Any && highlight::is_json(&self.text.read_untracked())
    }

    pub fn html(self) -> String {
        let text = self.text.get();
        let html = match self.style.notation {
            Notation::Script => highlight::plain(&text),
            _ if self.is_json() => highlight::json(&text),
            _ => highlight::template(&text),
        };
        // Keeps the height of a last line that is empty.
        html + " "
    }

    pub fn commit(self, text: String) {
        let value = (self.style.is_required || !text.is_empty()).then(|| self.style.notation.read(&text));
        self.text.set(text);
        self.binding.type_in(value);
    }
}
