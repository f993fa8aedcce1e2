//! The settings that triggers and actions have besides their inputs.

use api::gate::Gate;
use api::{List, path};
use leptos::prelude::*;
use serde_json::json;
use wdl::catalogue::{Control, Entry, Field, Role};

use crate::client::Query;
use crate::designer::binding::Binding;
use crate::designer::form::{self, Rows};

pub const fn setting(path: &'static str, label: &'static str, control: Control, help: &'static str) -> Field {
    Field { path, label, control, required: false, help, names: None, initial: "" }
}

const DESCRIPTION: Field = setting("/description", "Description", Control::Code, "");
const TIMEOUT: Field =
    setting("/limit/timeout", "Time-out", Control::Duration, "For the whole action, polling and waiting included.");
const TRACKED: Field = setting(
    "/trackedProperties",
    "Tracked properties",
    Control::Map,
    "Stored with the run, which can be found by them.",
);
const REPETITIONS: Field = setting(
    "/runtimeConfiguration/concurrency/repetitions",
    "Items at a time",
    Control::Integer,
    "From 1 to 50. 20 if left out.",
);
const TRIGGER_FIELDS: [Field; 3] = [
    setting(
        "/runtimeConfiguration/concurrency/runs",
        "Runs at a time",
        Control::Integer,
        "Further runs wait. No limit if left out.",
    ),
    setting("/runtimeConfiguration/concurrency/maximumWaitingRuns", "Most waiting runs", Control::Integer, ""),
    setting(
        "/correlation/clientTrackingId",
        "Tracking id",
        Control::Text,
        "An expression that gives an id to find the run by.",
    ),
];

pub fn pane(node: Binding, entry: Option<&'static Entry>, is_trigger: bool) -> AnyView {
    let role = entry.map_or(Role::Operation, |entry| entry.role);
    let mut fields = vec![DESCRIPTION];
    if is_trigger {
        fields.extend(TRIGGER_FIELDS);
    } else {
        fields.extend(matches!(role, Role::Operation | Role::Workflow).then_some(TIMEOUT));
        fields.extend((role == Role::Foreach).then_some(REPETITIONS));
        fields.push(TRACKED);
    }
    let is_securable = entry.is_none_or(|entry| entry.branches.is_empty())
        && !matches!(role, Role::InitializeVariables | Role::ChangeVariable(_) | Role::Terminate | Role::Recurrence);
    let calls = !is_trigger && matches!(role, Role::Operation | Role::Script | Role::Workflow);
    let options = entry.map(|entry| entry.options).filter(|options| !options.is_empty());
    view! {
        {fields.iter().map(|field| form::field(node, field)).collect_view()}
        {calls.then(|| gate(node))}
        {if is_trigger { conditions(node) } else { checkpoint(node) }}
        {is_securable.then(|| secure_data(node))}
        {options.map(|options| operation_options(node, options))}
    }
    .into_any()
}

fn gate(node: Binding) -> AnyView {
    let binding = node.at("/metadata/millrace/gate");
    let gates = Query::<List<Gate>>::deferred(|| path::GATES.to_owned()).live_while(|| true);
    let known = Memo::new(move |_| Some(gates.get()?.value.iter().map(|gate| gate.name.clone()).collect::<Vec<_>>()));
    let warning = form::absence(binding, "gate", known);
    let names = Signal::derive(move || known.get().unwrap_or_default());
    let control = view! { {form::pick(binding, "Gate", names, false)}{warning} };
    form::labelled(
        binding,
        "Gate",
        "The call waits for one of this gate's slots. Gates are made on the Gates page.",
        control.into_any(),
    )
}

fn checkpoint(node: Binding) -> AnyView {
    let binding = node.at("/metadata/millrace/checkpoint");
    let help = "A failed run can be resumed from just after this action, without repeating it.";
    form::labelled(binding, "Resuming", help, form::checkbox(binding, "Checkpoint"))
}

fn conditions(node: Binding) -> AnyView {
    let binding = node.at("/conditions");
    let row = |condition: Binding| form::text(condition.at("/expression"), "Expression");
    let add = |conditions: Binding| conditions.push(json!({ "expression": "@" }));
    let rows = Rows { binding, noun: "condition".into(), class: "clause", row, add, is_required: false };
    form::labelled(binding, "Conditions", "A run starts only if all are true.", rows.view())
}

fn secure_data(node: Binding) -> AnyView {
    let binding = node.at("/runtimeConfiguration/secureData/properties");
    let flags =
        vec![form::listing(binding, "inputs", "Hide inputs"), form::listing(binding, "outputs", "Hide outputs")];
    let flags = view! { <div class="flags">{flags}</div> };
    form::labelled(binding, "Secure data", "Hidden from run history, and encrypted in the store.", flags.into_any())
}

/// The flags are one string, with commas between them.
fn operation_options(node: Binding, options: &'static [&'static str]) -> AnyView {
    let binding = node.at("/operationOptions");
    let flag = |&option: &&'static str| {
        let is_on = move || binding.text().split(',').any(|listed| listed.trim().eq_ignore_ascii_case(option));
        let toggle = move |on: bool| {
            let text = untrack(|| binding.text());
            let others =
                text.split(',').map(str::trim).filter(|other| !other.is_empty() && !other.eq_ignore_ascii_case(option));
            let listed = others.chain(on.then_some(option)).collect::<Vec<_>>().join(", ");
            binding.set((!listed.is_empty()).then(|| listed.as_str().into()));
        };
        form::flag(option, Signal::derive(is_on), Callback::new(toggle))
    };
    form::labelled(binding, "Options", "", options.iter().map(flag).collect_view().into_any())
}
