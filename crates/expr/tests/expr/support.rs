use expr::{Context, Value};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use wdl::Plan;

/// A run that a request with this body started, at a fixed time.
#[derive(Default)]
pub struct Request(pub Option<Value>);

impl Context for Request {
    fn now(&self) -> Timestamp {
        "2025-06-15T10:20:30.1234567Z".parse().unwrap()
    }

    fn trigger(&self) -> Option<Value> {
        Some(Value::object([("outputs", self.trigger_outputs()?)]))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        Some(Value::object(self.0.clone().map(|body| ("body", body))))
    }

    fn workflow(&self) -> Option<Value> {
        Some(Value::object([("run", Value::object([("name", "08585".into())]))]))
    }
}

/// The plan of a workflow that has this one action.
pub fn plan_with(action: Json) -> Result<Plan, String> {
    let workflow = json!({"kind": "Stateful", "definition": {
        "$schema": "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#",
        "triggers": {"manual": {"type": "Request", "kind": "Http"}},
        "actions": {"Only": action},
    }});
    let compiled = wdl::compile(&workflow.to_string(), &wdl::Environment::default());
    let refusal = format!("{:?}", compiled.problems);
    compiled.is_valid().then_some(compiled.plan).flatten().ok_or(refusal)
}

/// The value of an expression, written without its `@`, in a run whose trigger has this body.
pub fn evaluate(expression: &str, body: Value) -> Result<Value, String> {
    expr::evaluate(&json!(format!("@{expression}")), &Request(Some(body))).map_err(|error| error.to_string())
}
