//! Warnings about what Azure saves, but can't have been meant.

use serde_json::{Value, json};
use wdl::Environment;

use crate::support::{after, assert_clean, assert_warned, http, initialize, with, workflow};

#[test]
fn a_value_that_its_variable_cannot_hold_is_warned_of() {
    let declared = |kind: &str, value: Value| {
        let variables = json!([{ "name": "v", "type": kind, "value": value }]);
        workflow(json!({ "Init": { "type": "InitializeVariable", "inputs": { "variables": variables } } }))
    };
    for (kind, value) in
        [("string", json!(7)), ("Integer", json!(1.5)), ("boolean", json!("true")), ("array", json!({}))]
    {
        assert_warned(declared(kind, value), "/actions/Init/inputs/variables/0/value", "will fail");
    }
    for (kind, value) in
        [("string", json!("7")), ("float", json!(7)), ("integer", json!("@add(1, 2)")), ("array", json!(null))]
    {
        assert_clean(declared(kind, value));
    }
    let changed = |kind: &str, value: Value| {
        let change = json!({ "type": kind, "inputs": { "name": "n", "value": value } });
        workflow(json!({ "Init": initialize("n"), "Change": after("Init", change) }))
    };
    assert_warned(changed("SetVariable", json!("seven")), "/actions/Change/inputs/value", "is text");
    assert_warned(changed("AppendToArrayVariable", json!(1)), "/actions/Change/inputs/name", "can't change");
    assert_clean(changed("IncrementVariable", json!(2)));
}

#[test]
fn an_empty_comparison_is_warned_of_at_any_depth() {
    let check = |row: Value| {
        let expression = json!({ "and": [{ "equals": ["@triggerBody()", ""] }, { "or": [{ "not": row }] }] });
        workflow(json!({ "Check": { "type": "If", "expression": expression, "actions": {} } }))
    };
    assert_warned(check(json!({ "equals": ["", ""] })), "/actions/Check/expression/and/1/or/0/not/equals/0", "empty");
    assert_clean(check(json!({ "equals": ["", "@triggerBody()"] })));
}

#[test]
fn a_mock_is_warned_of_while_it_is_on() {
    let mocked = |option: &str| {
        let setting = json!({ "staticResult": { "name": "R", "staticResultOptions": option } });
        let actions = json!({ "Call": with(http("GET"), "/runtimeConfiguration", setting) });
        with(workflow(actions), "/definition/staticResults/R/status", json!("Succeeded"))
    };
    assert_warned(mocked("Enabled"), "/actions/Call/runtimeConfiguration/staticResult", "real runs");
    assert_clean(mocked("Disabled"));
}

#[test]
fn an_unknown_zone_in_an_action_is_warned_of() {
    let inputs = json!({ "baseTime": "@utcNow()", "sourceTimeZone": "utc", "destinationTimeZone": "Atlantis" });
    let source = workflow(json!({ "Local": { "type": "Expression", "kind": "ConvertTimeZone", "inputs": inputs } }));
    let environment = Environment { time_zones: Some(vec!["UTC".to_owned()].leak()), ..Environment::default() };
    let compiled = wdl::compile(&source.to_string(), &environment);
    let messages: Vec<_> = compiled.problems.iter().map(|problem| &problem.message).collect();
    assert_eq!(messages, ["'Atlantis' is not a time zone."]);
    assert!(compiled.is_runnable());
}
