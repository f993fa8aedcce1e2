//! The workflows of an ARM template, with its `[...]` expressions worked out.
//!
//! One that only a deployment can answer becomes a read of a parameter whose name is the expression itself. So a run
//! never uses a made-up value, and `parameters.json` can supply the real one.

use std::cell::Cell;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::evaluate::{Scope, WORK_ALLOWED};
use crate::compile::compile_value;
use crate::located::Located;
use crate::problem::excerpt;
use crate::{Compiled, Environment, Problem, pointer, rules, syntax};

/// A workflow as a deployment would create it.
#[derive(Debug, Clone)]
pub(super) struct Expansion {
    /// A `workflow.json`.
    pub workflow: Value,
    /// Where the template has the resource's `properties`.
    origin: String,
    /// Warnings of what could not be worked out, with pointers into `workflow`.
    unknown: Vec<Problem>,
}

/// Each workflow, with its name if that can be worked out.
pub(super) fn workflows(template: &Located) -> Vec<(Option<String>, Expansion)> {
    let (mut found, work_left) = (Vec::new(), Cell::new(WORK_ALLOWED));
    collect(template, Scope::new(template.value, &work_left), &mut found);
    found
}

fn collect(parent: &Located, scope: Scope, found: &mut Vec<(Option<String>, Expansion)>) {
    let resources = parent.get("resources");
    for resource in resources.items().chain(resources.members().map(|(_, resource)| resource)) {
        let properties = resource.get("properties");
        if resource.get("type").is("Microsoft.Logic/workflows") && properties.has("definition") {
            let name = scope.expand(resource.get("name").value).ok();
            let name = name.as_ref().and_then(Value::as_str).filter(|name| !name.is_empty()).map(str::to_owned);
            found.push((name, Expansion::of(&properties, scope)));
        } else if let Some(nested) = properties.get("template").given() {
            let is_apart = properties.at("/expressionEvaluationOptions/scope").is("inner");
            let arguments = properties.get("parameters").value;
            collect(&nested, if is_apart { scope.nested(nested.value, arguments) } else { scope }, found);
        }
    }
}

impl Expansion {
    fn of(properties: &Located, scope: Scope) -> Self {
        let mut expander = Expander { scope, unknown: Vec::new() };
        let mut workflow = json!({"definition": null, "kind": "Stateful"});
        for key in ["definition", "parameters"].into_iter().filter(|key| properties.get(key).exists()) {
            let place = Located { value: properties.get(key).value, pointer: format!("/{key}") };
            workflow[key] = expander.expand(&place);
        }
        if scope.expand(properties.get("state").value).is_ok_and(|state| Located::root(&state).is("Disabled")) {
            workflow["state"] = "Disabled".into();
        }
        Self { workflow, origin: properties.pointer.clone(), unknown: expander.unknown }
    }

    pub(super) fn compile(&self, environment: &Environment) -> Compiled {
        let stand_ins: HashSet<_> = self.unknown.iter().map(|unknown| &unknown.pointer).collect();
        let mut compiled = compile_value(&self.workflow, |symbols, plan, usages| {
            let problems = rules::check(symbols, plan, usages, environment).into_iter();
            problems.filter(|problem| !stand_ins.contains(&problem.pointer)).chain(self.unknown.clone()).collect()
        });
        compiled.problems.iter_mut().for_each(|problem| problem.pointer.insert_str(0, &self.origin));
        compiled
    }
}

struct Expander<'a> {
    scope: Scope<'a>,
    unknown: Vec<Problem>,
}

impl Expander<'_> {
    fn expand(&mut self, place: &Located) -> Value {
        match place.value {
            Value::String(text) => self.string(text, place),
            Value::Array(_) => place.items().map(|item| self.expand(&item)).collect(),
            Value::Object(_) => place.members().filter_map(|(key, member)| self.member(key, &member, place)).collect(),
            scalar => scalar.clone(),
        }
    }

    fn member(&mut self, key: &str, member: &Located, parent: &Located) -> Option<(String, Value)> {
        let key = match self.scope.expand(&key.into()) {
            Ok(Value::String(key)) => key,
            other => {
                self.note(key, member, &other.err().unwrap_or_else(|| "a key must be text".to_owned()));
                key.to_owned()
            }
        };
        let member = Located { value: member.value, pointer: pointer::child(&parent.pointer, &key) };
        let known_before = self.unknown.len();
        let value = self.expand(&member);
        // A parameter's value is plain data, where a stand-in would be taken for the real thing.
        (self.unknown.len() == known_before || !is_parameter_value(&member.pointer)).then_some((key, value))
    }

    fn string(&mut self, text: &str, place: &Located) -> Value {
        let names_a_child = place.pointer.to_ascii_lowercase().ends_with("/host/workflow/id");
        let scope = if names_a_child { self.scope.without_a_subscription() } else { self.scope };
        scope.expand(place.value).unwrap_or_else(|reason| {
            self.note(text, place, &reason);
            format!("@parameters({})", syntax::quote(text)).into()
        })
    }

    fn note(&mut self, expression: &str, place: &Located, reason: &str) {
        let message = format!("The ARM expression {} can't be worked out offline: {reason}.", excerpt(expression));
        self.unknown.push(place.warning("UnresolvedArmExpression", message));
    }
}

fn is_parameter_value(pointer: &str) -> bool {
    let keys: Vec<_> = pointer::keys(pointer).take(5).map(|key| key.to_ascii_lowercase()).collect();
    let keys: Vec<_> = keys.iter().map(String::as_str).collect();
    matches!(keys[..], ["parameters", _, "value"] | ["definition", "parameters", _, "defaultvalue"])
}
