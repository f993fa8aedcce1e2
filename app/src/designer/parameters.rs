//! The Parameters tab.

use api::settings::PARAMETER_TYPES;
use leptos::prelude::*;
use serde_json::json;
use wdl::edit::{self, spelt};
use wdl::plan::same_name;
use wdl::{Json, pointer};

use super::binding::Binding;
use super::form::{self, Rows};
use super::problems::problem_note;
use super::session::Session;
use crate::widgets::{Icon, remount};

pub fn tab(session: Session) -> AnyView {
    let place = Memo::new(move |_| spelt(&session.json.read(), &session.outline.read().definition, "/parameters"));
    let binding = Binding::root(session, Signal::stored(None), place);
    let add = |parameters: Binding| parameters.add_member("name", json!({ "type": "String" }));
    let rows = Rows { binding, noun: "parameter".into(), class: "parameter", row, add, is_required: false };
    view! {
        <div class="page-body">
            <fieldset class="panel parameters" disabled=session.is_read_only>
                <p class="dim">
                    "Expressions read these as " <code>"parameters('name')"</code>
                    ". A value in the project's parameters.json wins over one here. Keep secrets there: what is here \
                     is part of the definition, which anyone who opens this page can read."
                </p>
                <div class="form-row parameter dim" aria-hidden="true" hidden=move || binding.count() == 0>
                    <span>"Name"</span><span>"Type"</span><span>"Value"</span>
                </div>
                {rows.view()}
                {undeclared(binding)}
            </fieldset>
        </div>
    }
    .into_any()
}

/// The values that an imported file gives beside its definition.
fn values(session: Session) -> Binding {
    // A bare definition has no place for them, and nothing is ever at this one.
    let place = move |_: Option<&String>| {
        session.outline.read().parameter_values(&session.json.read()).unwrap_or_else(|| "/parameters/~".to_owned())
    };
    Binding::root(session, Signal::stored(None), Memo::new(place))
}

/// Shows first the value that a run gets.
fn row(parameter: Binding) -> AnyView {
    let session = parameter.session;
    let rename = Callback::new(move |(old, new): (String, String)| {
        session.edit(|json| edit::rename_parameter(json, &old, &new))
    });
    let (default, values) = (parameter.at("/defaultValue"), values(session));
    let given = move |name: &str| values.at(pointer::child("", name) + "/value");
    let key = move || {
        let name = parameter.key();
        let entry = values.value.get().and_then(|values| values.member(&name).map(|(_, entry)| entry.clone()));
        Some(if entry.is_some_and(|entry| entry.member("value").is_some()) { name } else { String::new() })
    };
    let value = move |name: String| {
        if name.is_empty() {
            return form::any(default, "Default value", false);
        }
        view! {
            {form::any(given(&name), "Value", true)}
            <div class="part">
                <span>"Default, which isn't used while the file gives the value above"</span>
                {form::any(default, "Default value", false)}
            </div>
        }
        .into_any()
    };
    let overridden = move || {
        let names = session.remote.environment.read().parameters.clone()?;
        let text = "Runs get the value in the project's parameters.json, and not this one.";
        names
            .iter()
            .any(|name| same_name(name, &parameter.key()))
            .then(|| view! { <p class="problem-note waiting">{text}</p> })
    };
    view! {
        {form::name_input("Name", Signal::derive(move || parameter.key()), rename)}
        {form::pick(parameter.at("/type"), "Type", PARAMETER_TYPES.map(str::to_owned).to_vec().into(), true)}
        {remount(key, value)}
        {overridden}
        {move || parameter.problems().into_iter().map(problem_note).collect_view()}
    }
    .into_any()
}

/// Values for parameters that the definition doesn't declare. Runs get those too.
fn undeclared(declared: Binding) -> AnyView {
    let values = values(declared.session);
    let names = move || {
        let (given, declared) = (values.value.get(), declared.value.get());
        let names = given.iter().flat_map(Json::members).map(|(name, _)| name.to_owned());
        names
            .filter(|name| declared.as_ref().is_none_or(|declared| declared.member(name).is_none()))
            .collect::<Vec<_>>()
    };
    let children = move |name: String| {
        let (entry, remove) = (values.at(pointer::child("", &name)), format!("Remove the value of {name}"));
        let group = name.clone();
        view! {
            <div class="form-row parameter" role="group" aria-label=group>
                <code class="clip">{name}</code>
                <span class="dim">"Not declared"</span>
                {form::any(entry.at("/value"), "Value", true)}
                <button class="button quiet small remove" aria-label=remove on:click=move |_| entry.set(None)>
                    <Icon icon=icondata_lu::LuX />
                </button>
            </div>
        }
    };
    view! { <For each=names key=String::clone children /> }.into_any()
}
