//! The inputs of an action beside its content and its file, as the catalogue lists them.

use std::collections::BTreeMap;

use leptos::prelude::*;
use serde_json::{Map, Value, json};
use wdl::Json;
use wdl::catalogue::{Control, Entry, Field};

use crate::widgets::{Select, options};

/// What has been entered, by each field's path.
pub type Entered = BTreeMap<String, String>;

fn fields(action: &Entry) -> impl Iterator<Item = &'static Field> + use<> {
    action.fields.iter().filter(|field| !field.required)
}

/// The action's `inputs`, or what is wrong with one.
pub fn inputs(action: &Entry, entered: &Entered) -> Result<Map<String, Value>, String> {
    let mut json = Json::from(json!({}));
    for field in fields(action) {
        let Some(text) = entered.get(field.path).filter(|text| !text.trim().is_empty()) else { continue };
        let value = match field.control {
            Control::Boolean => Value::Bool(true),
            Control::Map => pairs(text).ok_or_else(|| format!("Write each of the {} as name=value.", field.label))?,
            _ => text.as_str().into(),
        };
        _ = json.set(field.path, value);
    }
    Ok(json.get("/inputs").and_then(|inputs| inputs.to_value().as_object().cloned()).unwrap_or_default())
}

fn pairs(text: &str) -> Option<Value> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| line.split_once('=').map(|(name, value)| (name.trim(), value))).collect()
}

pub fn view(action: &'static Entry, entered: RwSignal<Entered>) -> AnyView {
    let controls: Vec<_> = fields(action).map(|field| control(field, entered)).collect();
    let is_in_use = fields(action).any(|field| entered.read().get(field.path).is_some_and(|text| !text.is_empty()));
    let shown = (!controls.is_empty())
        .then(|| view! { <details open=is_in_use><summary>"More inputs"</summary><div class="stack">{controls}</div></details> });
    shown.into_any()
}

fn control(field: &'static Field, entered: RwSignal<Entered>) -> AnyView {
    let (label, value) = (field.label, Memo::new(move |_| entered.read().get(field.path).cloned().unwrap_or_default()));
    let set = move |text: String| _ = entered.write().insert(field.path.to_owned(), text);
    let on_input = move |event| set(event_target_value(&event));
    let control = match field.control {
        Control::Boolean => {
            let toggle = move |event| set(if event_target_checked(&event) { "true" } else { "" }.to_owned());
            let is_on = move || !value.read().is_empty();
            return view! { <label class="flag"><input type="checkbox" prop:checked=is_on on:change=toggle />{label}</label> }
                .into_any();
        }
        Control::Choice(choices) => {
            let options = options([("", "Not set")].into_iter().chain(choices.iter().map(|&choice| (choice, choice))));
            view! { <Select label options value on_change=set /> }.into_any()
        }
        Control::Map => view! {
            <textarea class="mono" rows="2" aria-label=label placeholder="name=value, one to a line" spellcheck="false"
                prop:value=value on:input=on_input></textarea>
        }
        .into_any(),
        _ => view! { <input aria-label=label spellcheck="false" prop:value=value on:input=on_input /> }.into_any(),
    };
    view! { <div class="field"><span>{label}</span>{control}<small>{field.help.replace('`', "")}</small></div> }
        .into_any()
}
