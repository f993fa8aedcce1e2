//! Controls for lists: headers, variables, columns and cases.

use leptos::html;
use leptos::prelude::*;
use serde_json::json;
use wdl::{Json, edit};

use super::controls::{any, name_input, pick, when_shaped};
use super::labels::part;
use crate::designer::binding::Binding;
use crate::designer::focus::focus_within_soon;
use crate::format;
use crate::widgets::Icon;

const NEWEST_ROW: &str = ":scope > :last-child :is(input, textarea)";
const VARIABLE_TYPES: [&str; 6] = ["string", "integer", "float", "boolean", "array", "object"];

/// A row for each item or member, with buttons to add and remove.
pub struct Rows {
    pub binding: Binding,
    /// What one row is, as in "Add header".
    pub noun: String,
    pub class: &'static str,
    pub row: fn(Binding) -> AnyView,
    pub add: fn(Binding),
    /// Whether removing the last row leaves an empty list.
    pub is_required: bool,
}

impl Rows {
    pub fn view(self) -> AnyView {
        let Self { binding, noun, class, row, add, is_required } = self;
        let count = Memo::new(move |_| binding.count());
        let add_label = format!("Add {noun}");
        let children = move |index: usize| {
            let (item, name) = (binding.nth(index), format!("{noun} {}", index + 1));
            let remove = move |_| {
                let is_last = count.get_untracked() == 1 && !is_required;
                (if is_last { binding } else { item }).set(None);
            };
            let remove_label = format!("Remove {name}");
            view! {
                <div class=format!("form-row {class}") role="group" aria-label=name>
                    {untrack(|| row(item))}
                    <button class="button quiet small remove" aria-label=remove_label on:click=remove>
                        <Icon icon=icondata_lu::LuX />
                    </button>
                </div>
            }
        };
        let list = NodeRef::<html::Div>::new();
        let on_add = move |_| {
            add(binding);
            list.get_untracked().into_iter().for_each(|list| focus_within_soon(list.into(), NEWEST_ROW));
        };
        view! {
            <div class="form-rows" node_ref=list><For each=move || 0..count.get() key=|index| *index children /></div>
            <button class="link add" on:click=on_add><Icon icon=icondata_lu::LuPlus />{add_label}</button>
        }
        .into_any()
    }
}

pub fn map(binding: Binding, label: &'static str) -> AnyView {
    let row = |member: Binding| {
        let rename = Callback::new(move |(_, new)| member.rename_key(new));
        vec![name_input("Name", Signal::derive(move || member.key()), rename), any(member, "Value", true)].into_any()
    };
    let noun = label.to_lowercase().replace("ies", "y").trim_end_matches('s').to_owned();
    let add = |map: Binding| map.add_member("name", json!(""));
    let rows = move || Rows { binding, noun: noun.clone(), class: "pair", row, add, is_required: false }.view();
    when_shaped(binding, label, Json::is_object, rows)
}

pub fn variables(binding: Binding) -> AnyView {
    let row = |variable: Binding| {
        let name = variable.at("/name");
        let rename = Callback::new(move |(old, new): (String, String)| {
            if old.is_empty() {
                name.set(Some(new.as_str().into()));
                return true;
            }
            name.session.edit(|json| edit::rename_variable(json, &old, &new))
        });
        let controls = vec![
            name_input("Variable name", Signal::derive(move || name.text()), rename),
            pick(variable.at("/type"), "Type", VARIABLE_TYPES.map(str::to_owned).to_vec().into(), true),
            part("Initial value", any(variable.at("/value"), "Initial value", false)),
        ];
        controls.into_any()
    };
    let add = |variables: Binding| variables.push(json!({ "name": "", "type": "string" }));
    let rows =
        move || Rows { binding, noun: "variable".into(), class: "pair boxed", row, add, is_required: true }.view();
    when_shaped(binding, "Variables", Json::is_array, rows)
}

pub fn columns(binding: Binding) -> AnyView {
    let row = |column: Binding| {
        vec![any(column.at("/header"), "Header", true), any(column.at("/value"), "Value", true)].into_any()
    };
    let add = |columns: Binding| columns.push(json!({ "header": "", "value": "@item()" }));
    let rows = move || Rows { binding, noun: "column".into(), class: "pair", row, add, is_required: false }.view();
    when_shaped(binding, "Columns", Json::is_array, rows)
}

pub fn cases(binding: Binding) -> AnyView {
    let row = |case: Binding| {
        let actions = case.at("/actions");
        let size = move || format::count(actions.count() as u64, "action");
        view! { {any(case.at("/case"), "Equals", true)} <small>{size}</small> }.into_any()
    };
    let add = |cases: Binding| cases.add_member("Case", json!({ "case": "", "actions": {} }));
    let rows = move || Rows { binding, noun: "case".into(), class: "case", row, add, is_required: true }.view();
    when_shaped(binding, "Cases", Json::is_object, rows)
}
