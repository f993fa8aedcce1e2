//! The help under a focused field: suggestions, the signature of the current call, and a preview of the value.

use std::ops::Range;

use api::draft::Evaluation;
use leptos::prelude::*;
use serde_json::Value;
use web_sys::KeyboardEvent;

use super::caret::{Slot, Wants, slot_at};
use super::highlight::json_strings;
use super::input::Input;
use super::suggest::{Suggestion, VisibleValues, excerpt};
use crate::designer::focus::reveal_soon;
use crate::designer::notation::Notation;
use crate::designer::preview_run::PreviewRun;

const PREVIEW_LENGTH: usize = 240;

#[derive(Clone, Copy)]
pub struct Assist {
    input: Input,
    is_focused: RwSignal<bool>,
    /// Set by typing, and cleared by moving away.
    slot: RwSignal<Option<Slot>>,
    suggestions: Memo<Vec<Suggestion>>,
    /// The suggestion that Enter takes.
    active: RwSignal<Option<usize>>,
    preview: Signal<Option<Evaluation>>,
}

impl Assist {
    pub fn new(input: Input) -> Self {
        let (binding, preview_run) = (input.binding, PreviewRun::expect());
        let (is_focused, slot) = (RwSignal::new(false), RwSignal::new(None::<Slot>));
        let target = Memo::new(move |_| match slot.get()?.wants {
            Wants::Field(target) => Some(Value::from(format!("@{target}"))),
            _ => None,
        });
        let example = preview_run.evaluate(binding.action, target);
        let suggestions = Memo::new(move |_| {
            let Some((slot, action)) = slot.get().zip(binding.action.get()) else { return Vec::new() };
            let example = if let Some(Evaluation::Value(value)) = example.get() { Some(value) } else { None };
            let (json, outline) = (binding.session.json.get_untracked(), binding.session.outline.get_untracked());
            VisibleValues::new(&json, &outline, &action).suggestions(&slot, example.as_ref())
        });
        let previewed = Memo::new(move |_| {
            let is_wanted =
                is_focused.get() && input.style.notation != Notation::Script && binding.action.get().is_some();
            let value = is_wanted.then(|| binding.value.get()).flatten()?.to_value();
            wdl::Template::parse(&value).is_ok_and(|template| template.constant().is_none()).then_some(value)
        });
        let preview = preview_run.evaluate(binding.action, previewed);
        Self { input, is_focused, slot, suggestions, active: RwSignal::new(None), preview }
    }

    pub fn set_focused(self, is_focused: bool) {
        // A field also loses the focus by being removed.
        self.is_focused.try_set(is_focused);
        self.dismiss();
    }

    pub fn dismiss(self) {
        self.slot.try_set(None);
    }

    /// The caret in bytes. The browser counts UTF-16 units.
    fn caret(self) -> usize {
        let units = self.input.area.get_untracked().and_then(|area| area.selection_start().ok()?).unwrap_or(0);
        let text = self.input.text.get_untracked();
        let before: Vec<u16> = text.encode_utf16().take(units as usize).collect();
        text.floor_char_boundary(String::from_utf16_lossy(&before).len())
    }

    pub fn follow_caret(self) {
        let slot = slot_at(&self.input.text.get_untracked(), self.input.is_json(), self.caret());
        let slot = slot.filter(|_| self.input.style.notation != Notation::Script);
        self.active.set(slot.as_ref().filter(|slot| !slot.prefix.is_empty()).map(|_| 0));
        self.slot.set(slot);
    }

    /// Opens the suggestions, after writing the marks that begin an expression if the caret isn't in one.
    pub fn start_expression(self) {
        self.input.area.get_untracked().into_iter().for_each(|area| _ = area.focus());
        self.follow_caret();
        if self.slot.read_untracked().is_none() {
            let (text, caret) = (self.input.text.get_untracked(), self.caret());
            let string = json_strings(&text).into_iter().find(|string| string.start <= caret && caret <= string.end);
            let (marks, behind) = match (self.input.is_json(), string) {
                (true, None) => ("\"@\"", 1),
                (true, Some(string)) if string.is_empty() => ("@", 0),
                _ if text.is_empty() => ("@", 0),
                _ => ("@{}", 1),
            };
            self.replace(caret..caret, marks, behind);
        }
    }

    /// Leaves the caret `behind` bytes before the end of the new text.
    fn replace(self, range: Range<usize>, new: &str, behind: usize) {
        let Some(area) = self.input.area.get_untracked() else { return };
        let mut text = self.input.text.get_untracked();
        text.replace_range(range.clone(), new);
        let caret = text[..range.start + new.len() - behind].encode_utf16().count() as u32;
        area.set_value(&text);
        _ = area.set_selection_range(caret, caret);
        self.input.commit(text);
        self.follow_caret();
    }

    fn accept(self, index: usize) {
        let chosen = self.suggestions.read_untracked().get(index).cloned();
        let Some((slot, chosen)) = self.slot.get_untracked().zip(chosen) else { return };
        let quoted = Value::from(chosen.insert.as_str()).to_string();
        let insert = if self.input.is_json() { &quoted[1..quoted.len() - 1] } else { &chosen.insert };
        if self.input.text.get_untracked().get(slot.range.clone()).is_some() {
            self.replace(slot.range, insert, usize::from(chosen.has_arguments));
        }
    }

    /// True if the key was meant for the suggestions.
    pub fn takes(self, event: &KeyboardEvent) -> bool {
        let (count, active) = (self.suggestions.get_untracked().len(), self.active.get_untracked());
        match (event.key().as_str(), active) {
            (" ", _) if event.ctrl_key() => self.start_expression(),
            ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => {
                self.dismiss();
                return false;
            }
            _ if count == 0 => return false,
            ("Escape", _) => self.dismiss(),
            ("ArrowDown", _) => self.active.set(Some(active.map_or(0, |index| (index + 1) % count))),
            ("ArrowUp", _) => self.active.set(Some((active.unwrap_or(0) + count - 1) % count)),
            ("Enter", Some(index)) => self.accept(index),
            _ => return false,
        }
        reveal_soon(".assist [aria-selected='true']");
        true
    }

    pub fn active_id(self) -> Option<String> {
        let active = self.active.get().filter(|&index| index < self.suggestions.read().len());
        active.map(|index| format!("suggestion-{index}"))
    }

    pub fn popup(self) -> Option<AnyView> {
        let (suggestions, active) = (self.suggestions.get(), self.active.get());
        let highlighted =
            active.and_then(|index| wdl::catalogue::function(suggestions.get(index)?.insert.strip_suffix("()")?));
        let function = highlighted.or(self.slot.get().and_then(|slot| slot.call));
        let preview = self.preview.get().map(|evaluation| match evaluation {
            Evaluation::Value(value) => ("mono", excerpt(&value, PREVIEW_LENGTH)),
            Evaluation::Error(fault) => ("", fault.message),
        });
        let is_empty = suggestions.is_empty();
        if is_empty && function.is_none() && preview.is_none() {
            return None;
        }
        let option = |(index, Suggestion { label, detail, .. }): (usize, Suggestion)| {
            let whole = label.clone();
            view! {
                <li id=format!("suggestion-{index}") role="option" aria-selected=(active == Some(index)).to_string()
                    on:click=move |_| self.accept(index)>
                    <code class="clip" title=whole>{label}</code><small class="clip">{detail}</small>
                </li>
            }
        };
        let options = suggestions.into_iter().enumerate().map(option).collect_view();
        let signature = function.map(|function| {
            view! { <p><code>{function.signature}</code>" "{function.help.replace('`', "")}</p> }
        });
        let preview = preview.map(|(class, text)| {
            view! { <p role="status" aria-label="Preview">"Preview: "<span class=class>{text}</span></p> }
        });
        let popup = view! {
            <div class="assist" on:mousedown=|event| event.prevent_default()>
                <ul role="listbox" aria-label="Suggestions" tabindex="-1" hidden=is_empty>{options}</ul>
                {signature}
                {preview}
            </div>
        };
        Some(popup.into_any())
    }
}
