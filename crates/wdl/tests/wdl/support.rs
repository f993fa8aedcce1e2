use serde_json::{Value, json};
use wdl::{Environment, Problem, Severity};

/// A stateful workflow with a Request trigger named `manual`.
pub fn workflow(actions: Value) -> Value {
    triggered(json!({"type": "Request", "kind": "Http"}), actions)
}

pub fn triggered(trigger: Value, actions: Value) -> Value {
    json!({"kind": "Stateful", "definition": {"triggers": {"manual": trigger}, "actions": actions}})
}

/// The object with one more member, which the pointer names.
pub fn with(object: Value, pointer: &str, value: Value) -> Value {
    let mut changed = wdl::Json::from(object);
    changed.set(pointer, value).unwrap();
    changed.to_value()
}

pub fn stateless(workflow: Value) -> Value {
    with(workflow, "/kind", json!("Stateless"))
}

pub fn compose(inputs: impl Into<Value>) -> Value {
    json!({"type": "Compose", "inputs": inputs.into()})
}

pub fn http(method: &str) -> Value {
    json!({"type": "Http", "inputs": {"method": method, "uri": "https://example.com/"}})
}

pub fn scope(actions: Value) -> Value {
    json!({"type": "Scope", "actions": actions})
}

pub fn foreach(items: &str, actions: Value) -> Value {
    json!({"type": "Foreach", "foreach": items, "actions": actions})
}

pub fn until(condition: &str, actions: Value) -> Value {
    json!({"type": "Until", "expression": condition, "limit": {"count": 3}, "actions": actions})
}

pub fn initialize(name: &str) -> Value {
    json!({"type": "InitializeVariable", "inputs": {"variables": [{"name": name, "type": "Integer"}]}})
}

pub fn response() -> Value {
    json!({"type": "Response", "inputs": {"statusCode": 200}})
}

pub fn call(child: &str) -> Value {
    json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": child}}}})
}

pub fn hourly() -> Value {
    json!({"type": "Recurrence", "recurrence": {"frequency": "Hour", "interval": 1}})
}

pub fn after(earlier: &str, action: Value) -> Value {
    with(action, &format!("/runAfter/{earlier}"), json!(["Succeeded"]))
}

/// A project with the workflow `child` and the parameter `region`.
pub fn project() -> Environment {
    Environment { workflows: Some(vec!["child".into()]), parameters: Some(vec!["region".into()]), ..Default::default() }
}

pub fn problems(workflow: &Value) -> Vec<Problem> {
    wdl::compile(&workflow.to_string(), &project()).problems
}

#[track_caller]
pub fn assert_clean(workflow: Value) {
    assert_eq!(problems(&workflow), []);
}

/// There is exactly one problem. The pointer is from the definition.
#[track_caller]
pub fn assert_one(severity: Severity, workflow: Value, pointer: &str, words: &str) {
    let compiled = wdl::compile(&workflow.to_string(), &project());
    let [problem] = &compiled.problems[..] else { panic!("expected one problem: {:#?}", compiled.problems) };
    assert_eq!((problem.severity, &problem.pointer), (severity, &format!("/definition{pointer}")), "{problem}");
    assert!(problem.message.contains(words), "{problem}");
    assert_eq!(compiled.is_valid(), severity != Severity::Error);
    assert_eq!(compiled.is_runnable(), severity == Severity::Warning);
}

#[track_caller]
pub fn assert_refused(workflow: Value, pointer: &str, words: &str) {
    assert_one(Severity::Error, workflow, pointer, words);
}

#[track_caller]
pub fn assert_warned(workflow: Value, pointer: &str, words: &str) {
    assert_one(Severity::Warning, workflow, pointer, words);
}
