use serde_json::{Value, json};
use wdl::{Environment, Json, Loaded, Position};

use crate::support::{call, compose, hourly, triggered, with, workflow};

fn definition(actions: Value) -> Value {
    workflow(actions)["definition"].take()
}

fn resource(name: &str, definition: Value) -> Value {
    json!({"type": "Microsoft.Logic/workflows", "name": name, "properties": {"definition": definition}})
}

fn template(resources: Value) -> Value {
    json!({
        "parameters": {"name": {"defaultValue": "Orders"}, "size": {"defaultValue": "[add(1, 2)]"}, "open": {}},
        "variables": {"tags": {"all": ["a", "[toUpper('b')]"]}, "loop": "[variables('loop')]"},
        "resources": resources,
    })
}

fn load_one(file: &Value) -> Loaded {
    let [loaded] = wdl::load(&format!("{file:#}"), "file").unwrap().try_into().unwrap();
    loaded
}

fn part(loaded: &Loaded, pointer: &str) -> Option<Value> {
    Json::parse(&loaded.source).unwrap().get(pointer).map(Json::to_value)
}

#[test]
fn every_shape_gives_the_same_workflow() {
    let bare = definition(json!({"A": compose("[plain text]")}));
    let shapes = [
        (json!({"definition": bare, "kind": "Stateful"}), "file"),
        (json!({"definition": bare, "$connections": {}}), "file"),
        (bare.clone(), "file"),
        (resource("Exported", bare.clone()), "Exported"),
        (
            template(json!([resource("[parameters('name')]", definition(json!({"A": compose("[[plain text]")})))])),
            "Orders",
        ),
    ];
    for (file, name) in shapes {
        let loaded = load_one(&file);
        assert_eq!((&*loaded.name, part(&loaded, "/definition")), (name, Some(bare.clone())));
        assert_eq!(loaded.compile(&Environment::default()).problems, []);
        assert!(wdl::compile(&loaded.source, &Environment::default()).is_runnable());
    }
}

#[test]
fn a_wrapped_definition_keeps_its_spelling_values_and_state() {
    let text = "{\"properties\": {\"state\": \"Disabled\", \"parameters\": {\"p\": {\"value\": 1.0}},
        \"definition\": { /* why */ \"actions\": {} }}}";
    let source = &wdl::load(text, "file").unwrap()[0].source;
    for kept in ["{ /* why */ \"actions\": {} }", "{\"p\": {\"value\": 1.0}}", "\"state\": \"Disabled\""] {
        assert!(source.contains(kept), "{source}");
    }
}

#[test]
fn a_file_with_no_workflow_is_refused() {
    for (text, words) in [("[]", "not a workflow"), (r#"{"resources": []}"#, "no resource"), ("{", "not valid JSON")] {
        assert!(wdl::load(text, "file").unwrap_err().message.contains(words));
    }
}

#[test]
fn arm_expressions_are_worked_out() {
    let cases = [
        ("[parameters('SIZE')]", json!(3)),
        ("[variables('tags').ALL[1]]", json!("B")),
        ("[concat('@toLower(''', parameters('name'), ''')')]", json!("@toLower('Orders')")),
        ("[format('{{{0}}}-{1}', 'a', parameters('size'))]", json!("{a}-3")),
        ("[if(and(true(), not(empty('x'))), null(), parameters('open'))]", json!(null)),
        ("[concat(take(variables('tags').all, 1), split('x,y', ','))]", json!(["a", "x", "y"])),
        ("[union(json('{\"a\":{\"x\":1}}'), createObject('a', createObject('y', 2)))]", json!({"a": {"x": 1, "y": 2}})),
        ("[uriComponent(replace(substring('a-b-c', 2, 3), '-', ' '))]", json!("b%20c")),
        ("[not an expression", json!("[not an expression")),
    ];
    for (expression, expected) in cases {
        let loaded = load_one(&template(json!([resource("W", definition(json!({"A": compose(expression)})))])));
        assert_eq!(part(&loaded, "/definition/actions/A/inputs"), Some(expected), "{expression}");
    }
}

#[test]
fn what_only_a_deployment_knows_is_a_warning_and_becomes_a_parameter() {
    let cases = [
        ("[parameters('open')]", "no default value"),
        ("[resourceGroup().location]", "resourceGroup()"),
        ("[variables('loop')]", "refers to itself"),
    ];
    for (expression, reason) in cases {
        let trigger = with(hourly(), "/recurrence/interval", json!(expression));
        let loaded = load_one(&template(json!([resource("W", triggered(trigger, json!({}))["definition"].take())])));
        let compiled = loaded.compile(&Environment::default());
        let [problem] = &compiled.problems[..] else { panic!("{:#?}", compiled.problems) };
        assert!(problem.message.contains(reason), "{problem}");
        assert_eq!(problem.pointer, "/resources/0/properties/definition/triggers/manual/recurrence/interval");
        let parameter = &compiled.plan.unwrap().parameters[0];
        assert_eq!((&*parameter.name, &parameter.default), (expression, &None));
    }
}

#[test]
fn a_parameter_value_that_cannot_be_known_is_left_out() {
    let values = json!({"known": {"value": "[parameters('size')]"}, "not": {"value": {"id": "[subscription().id]"}}});
    let loaded =
        load_one(&template(json!([with(resource("W", definition(json!({}))), "/properties/parameters", values)])));
    assert_eq!(part(&loaded, "/parameters"), Some(json!({"known": {"value": 3}, "not": {}})));
}

#[test]
fn a_child_is_named_by_the_end_of_its_resource_id() {
    let calling = definition(json!({"A": call("[resourceId('Microsoft.Logic/workflows', parameters('name'))]")}));
    let loaded = load_one(&template(json!([resource("W", calling)])));
    assert_eq!(part(&loaded, "/definition/actions/A/inputs/host/workflow/id"), Some(json!("Orders")));
}

#[test]
fn workflows_are_found_in_nested_deployments_and_numbered_if_nameless() {
    let inner = json!({"parameters": {"name": {}}, "resources": {"w": resource("[parameters('name')]", definition(json!({})))}});
    let deployment = json!({"type": "Microsoft.Resources/deployments", "properties": {"template": inner,
        "expressionEvaluationOptions": {"scope": "inner"}, "parameters": {"name": {"value": "[toLower(parameters('name'))]"}}}});
    let file = template(
        json!([deployment, {"type": "Microsoft.Web/connections"}, resource("[parameters('open')]", definition(json!({})))]),
    );
    let names: Vec<_> = wdl::load(&file.to_string(), "file").unwrap().into_iter().map(|loaded| loaded.name).collect();
    assert_eq!(names, ["orders", "file-2"]);
}

#[test]
fn problems_are_placed_in_the_original_file() {
    let text = r#"{"resources": [{"type": "microsoft.logic/workflows", "properties": {"definition": {
        "triggers": {"manual": {"type": "Request"}},
        "actions": {"A": {"type": "[concat('Levi', 'tate')]"}}}}}]}"#;
    let problems = wdl::load(text, "file").unwrap()[0].compile(&Environment::default()).problems;
    assert_eq!(
        (problems[0].position, problems[0].action.as_deref()),
        (Some(Position { line: 3, column: 27 }), Some("A"))
    );
}

#[test]
fn variables_that_double_at_each_step_are_cut_short() {
    let doubled = |n: u32| (format!("v{n}"), format!("[concat(variables('v{0}'), variables('v{0}'))]", n - 1));
    let variables: Value = (1..25).map(doubled).chain([("v0".to_owned(), "x".repeat(10_000))]).collect();
    let file = template(json!([resource("W", definition(json!({"A": compose("[variables('v24')]")})))]));
    let problems = load_one(&with(file, "/variables", variables)).compile(&Environment::default()).problems;
    assert!(problems[0].message.contains("too large"), "{problems:?}");
}
