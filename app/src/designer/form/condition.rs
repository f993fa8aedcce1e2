//! The builder of conditions in object form: nested and/or groups of comparisons.

use leptos::prelude::*;
use serde_json::{Value, json};
use wdl::Json;

use super::controls::any;
use super::rows::Rows;
use crate::designer::binding::Binding;
use crate::widgets::{Icon, Select, options, remount};

/// Each comparison and its words. `!` marks one that is wrapped in `not`.
const OPERATORS: [(&str, &str); 12] = [
    ("equals", "equals"),
    ("!equals", "does not equal"),
    ("greater", "is greater than"),
    ("greaterOrEquals", "is at least"),
    ("less", "is less than"),
    ("lessOrEquals", "is at most"),
    ("contains", "contains"),
    ("!contains", "does not contain"),
    ("startsWith", "starts with"),
    ("!startsWith", "does not start with"),
    ("endsWith", "ends with"),
    ("!endsWith", "does not end with"),
];
const GROUPS: [(&str, &str); 2] = [("and", "All of these"), ("or", "Any of these")];

fn blank() -> Value {
    json!({ "equals": ["", ""] })
}

fn only_member(json: &Json) -> Option<(&str, &Json)> {
    let mut members = json.members();
    members.next().filter(|_| members.next().is_none())
}

/// The operator of a comparison of two operands, as it is listed.
fn operator(clause: &Json) -> Option<&'static str> {
    let (name, inner) = only_member(clause)?;
    let (sign, (name, operands)) =
        if name.eq_ignore_ascii_case("not") { ("!", only_member(inner)?) } else { ("", (name, inner)) };
    let listed = OPERATORS.iter().find(|(operator, _)| operator.eq_ignore_ascii_case(&[sign, name].concat()))?;
    (operands.items().count() == 2).then_some(listed.0)
}

fn group_kind(clause: &Json) -> Option<&'static str> {
    let (name, _) = only_member(clause).filter(|(_, clauses)| clauses.is_array())?;
    GROUPS.iter().map(|group| group.0).find(|kind| kind.eq_ignore_ascii_case(name))
}

pub fn condition(binding: Binding, label: &'static str) -> AnyView {
    let is_group = move || binding.value.get().as_ref().and_then(group_kind).is_some();
    let into_group = move |_| {
        let first = match binding.value.get_untracked() {
            Some(clause) if clause.is_object() => clause.to_value(),
            Some(expression) if expression.as_str() != Some("") => json!({ "equals": [expression.to_value(), true] }),
            _ => blank(),
        };
        binding.set(Some(json!({ "and": [first] }).into()));
    };
    view! {
        {clause(binding, label)}
        <button class="link add" hidden=is_group on:click=into_group>"Combine with other conditions"</button>
    }
    .into_any()
}

fn clause(binding: Binding, label: &'static str) -> AnyView {
    let shape = move || {
        let shape = match binding.value.get() {
            Some(clause) if group_kind(&clause).is_some() => "group",
            Some(clause) if operator(&clause).is_some() => "comparison",
            _ => "other",
        };
        Some(shape.to_owned())
    };
    remount(shape, move |shape| match shape.as_str() {
        "group" => group(binding),
        "comparison" => comparison(binding),
        _ => any(binding, label, true),
    })
}

fn group(binding: Binding) -> AnyView {
    let clauses = binding.nth(0);
    let value = Signal::derive(move || binding.value.get().as_ref().and_then(group_kind).unwrap_or("and").to_owned());
    let on_change = move |kind: String| _ = clauses.rename_key(kind);
    let row = |item: Binding| clause(item, "Expression");
    let add = |clauses: Binding| clauses.push(blank());
    let rows = Rows { binding: clauses, noun: "condition".into(), class: "clause", row, add, is_required: true };
    view! {
        <div class="condition-group">
            <Select label="Match" options=options(GROUPS) value on_change />
            {rows.view()}
            <button class="link add" on:click=move |_| clauses.push(json!({ "or": [blank()] }))>
                <Icon icon=icondata_lu::LuPlus />"Add group"
            </button>
        </div>
    }
    .into_any()
}

fn comparison(binding: Binding) -> AnyView {
    let value = Signal::derive(move || binding.value.get().as_ref().and_then(operator).unwrap_or_default().to_owned());
    let plain = binding.nth(0);
    let negated = plain.nth(0);
    let place =
        Memo::new(move |_| if value.get().starts_with('!') { negated.pointer.get() } else { plain.pointer.get() });
    let operands = Binding::root(binding.session, binding.action, place);
    let on_change = move |operator: String| {
        let path = operator.strip_prefix('!').map_or_else(|| format!("/{operator}"), |name| format!("/not/{name}"));
        let mut clause = Json::from(json!({}));
        if operands.value.get_untracked().is_some_and(|operands| clause.set(&path, operands).is_ok()) {
            binding.set(Some(clause));
        }
    };
    view! {
        <div class="comparison-row">
            {any(operands.nth(0), "Left", true)}
            <Select label="Operator" options=options(OPERATORS) value on_change />
            {any(operands.nth(1), "Right", true)}
        </div>
    }
    .into_any()
}
