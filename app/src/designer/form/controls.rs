//! Controls for single values.

use leptos::prelude::*;
use serde_json::Value;
use wdl::Json;

use crate::designer::binding::Binding;
use crate::designer::expression::{FieldStyle, editor};
use crate::designer::notation::Notation;
use crate::widgets::{Select, remount};

/// The option that turns a list of choices into a text field.
const EXPRESSION: &str = "@";

pub fn text(binding: Binding, label: &'static str) -> AnyView {
    let style =
        FieldStyle { label, notation: Notation::Text, placeholder: "", is_multiline: false, is_required: false };
    editor(binding, style)
}

/// Any JSON. A required one stays as an empty string when its text is deleted.
pub fn any(binding: Binding, label: &'static str, is_required: bool) -> AnyView {
    editor(binding, FieldStyle { label, notation: Notation::Any, placeholder: "", is_multiline: true, is_required })
}

/// Shows `control` while the value is missing or `fits`, and the value as text otherwise.
pub fn when_shaped(
    binding: Binding,
    label: &'static str,
    fits: fn(&Json) -> bool,
    control: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let shape = move || Some(if binding.value.get().as_ref().is_none_or(fits) { "expected" } else { "other" }.into());
    remount(shape, move |shape| if shape == "expected" { control() } else { any(binding, label, false) })
}

/// One of `choices`, or an expression.
pub fn choice(binding: Binding, label: &'static str, choices: &'static [&'static str], is_required: bool) -> AnyView {
    choice_of(binding, label, Vec::from_iter(choices.iter().map(|&choice| choice.to_owned())).into(), is_required)
}

/// As [`choice`], from a list that may change.
pub fn choice_of(binding: Binding, label: &'static str, choices: Signal<Vec<String>>, is_required: bool) -> AnyView {
    let names = Signal::derive(move || choices.get().into_iter().chain([EXPRESSION.to_owned()]).collect());
    let is_choice = |value: &Json| value.as_str().is_some_and(|text| !text.contains('@'));
    when_shaped(binding, label, is_choice, move || pick(binding, label, names, is_required))
}

/// One of `names`, which matches the value in any letter case.
pub fn pick(binding: Binding, label: &'static str, names: Signal<Vec<String>>, is_required: bool) -> AnyView {
    let value = Signal::derive(move || {
        let text = binding.text();
        names.get().into_iter().find(|name| name.eq_ignore_ascii_case(&text)).unwrap_or(text)
    });
    let options = Signal::derive(move || {
        let blank = if is_required { "Choose…" } else { "Not set" };
        let blank = (!is_required || value.get().is_empty()).then(|| (String::new(), blank.to_owned()));
        let option = |name: String| (name.clone(), if name == EXPRESSION { "An expression…".to_owned() } else { name });
        blank.into_iter().chain(names.get().into_iter().map(option)).collect::<Vec<_>>()
    });
    let on_change = move |name: String| binding.set((!name.is_empty()).then(|| name.as_str().into()));
    view! { <Select label options value on_change /> }.into_any()
}

pub fn variable(binding: Binding, label: &'static str) -> AnyView {
    let (json, action) = (binding.session.json.get(), binding.action.get().unwrap_or_default());
    pick(binding, label, wdl::visible(&json, &action).variables.into(), true)
}

/// True when ticked, and absent otherwise.
pub fn checkbox(binding: Binding, label: &'static str) -> AnyView {
    let is_on = move || binding.value.get().is_some_and(|value| value.as_scalar() == Some(&Value::Bool(true)));
    flag(label, Signal::derive(is_on), Callback::new(move |on: bool| binding.set(on.then(|| Value::Bool(true).into()))))
}

/// A checkbox for whether an array of strings holds `item`.
pub fn listing(binding: Binding, item: &'static str, label: &'static str) -> AnyView {
    let is_item = move |json: &Json| json.as_str().is_some_and(|text| text.eq_ignore_ascii_case(item));
    let position = move || binding.value.get()?.items().position(is_item);
    let on_change = move |_| match untrack(position) {
        None => binding.push(item.into()),
        Some(index) => {
            let mut rest = binding.value.get_untracked();
            rest.iter_mut().for_each(|list| _ = list.remove(&format!("/{index}")));
            binding.set(rest.filter(|list| list.items().next().is_some()));
        }
    };
    flag(label, Signal::derive(move || position().is_some()), Callback::new(on_change))
}

pub fn flag(label: &'static str, is_on: Signal<bool>, on_change: Callback<bool>) -> AnyView {
    let toggle = move |event| on_change.run(event_target_checked(&event));
    view! { <label class="flag"><input type="checkbox" prop:checked=is_on on:change=toggle />{label}</label> }
        .into_any()
}

/// A name that is changed on Enter or on leaving it. `rename` gets the old and the new, and says whether it agreed.
pub fn name_input(label: &'static str, name: Signal<String>, rename: Callback<(String, String), bool>) -> AnyView {
    let on_change = move |event: web_sys::Event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        let (Some(old), new) = (name.try_get_untracked(), input.value().trim().to_owned()) else { return };
        if new == old || !rename.run((old.clone(), new)) {
            input.set_value(&old);
        }
    };
    view! {
        <input class="name-field" aria-label=label placeholder=label spellcheck="false" title=name
            prop:value=name on:change=on_change />
    }
    .into_any()
}
