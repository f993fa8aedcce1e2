use serde_json::{Value, json};
use wdl::plan::{Kind, ROOT, Step, TriggerSource, VariableChange, VariableType};
use wdl::{Json, Plan, Status, Template};

use crate::support::{
    after, call, compose, foreach, http, initialize, project, scope, triggered, until, with, workflow,
};

fn plan(workflow: &Value) -> Plan {
    let compiled = wdl::compile(&workflow.to_string(), &project());
    compiled.plan.unwrap_or_else(|| panic!("{:#?}", compiled.problems))
}

fn names<'a>(plan: &'a Plan, ids: &[usize]) -> Vec<&'a str> {
    ids.iter().map(|id| plan.actions[*id].name.as_str()).collect()
}

#[test]
fn actions_are_in_running_order_and_otherwise_in_the_order_of_the_file() {
    let last = with(compose(1), "/runAfter", json!({"box": ["FAILED", "timedOut"]}));
    let plan = plan(&workflow(
        json!({"Last": last, "Box": scope(json!({"Y": compose(1), "X": compose(1)})), "Z": compose(1)}),
    ));
    assert_eq!(names(&plan, &[0, 1, 2, 3, 4]), ["Box", "Y", "X", "Last", "Z"]);
    assert_eq!(plan.blocks[ROOT].actions, [0, 3, 4]);
    assert_eq!(plan.actions[3].run_after, [(0, [Status::Failed, Status::TimedOut].into_iter().collect())]);
}

#[test]
fn missing_branches_are_empty_blocks() {
    let switch = json!({"type": "switch", "expression": "@triggerBody()", "cases": {"One": {"case": 1, "actions": {"A": compose(1)}}}});
    let plan = plan(&workflow(json!({"Pick": switch, "Test": {"type": "if", "expression": "@true"}})));
    let sizes =
        |id: usize| plan.actions[id].step.blocks().iter().map(|b| plan.blocks[*b].actions.len()).collect::<Vec<_>>();
    assert_eq!([sizes(0), sizes(2)], [[1, 0], [0, 0]]);
    assert_eq!(plan.actions[0].settings.type_name, "Switch");
}

#[test]
fn an_object_condition_tells_calls_from_data() {
    let expression = json!({"and": [{"not": {"equals": [{"length": ["abc"]}, {"length": 3}]}}]});
    let plan = plan(&workflow(json!({"Test": {"type": "If", "expression": expression}})));
    let call = |name: &str, arguments| Template::Call { name: name.into(), arguments };
    let operands =
        vec![call("length", vec![Template::Literal("abc".into())]), Template::parse(&json!({"length": 3})).unwrap()];
    let Step::If { condition, .. } = &plan.actions[0].step else { panic!("not an If") };
    assert_eq!(condition, &call("and", vec![call("not", vec![call("equals", operands)])]));
}

#[test]
fn variables_are_resolved_in_any_letter_case() {
    let two = with(initialize("a"), "/inputs/variables/-", json!({"name": "List", "type": "array"}));
    let append = json!({"type": "AppendToArrayVariable", "inputs": {"name": "LIST", "value": "@variables('A')"}});
    let plan = plan(&workflow(json!({"Init": two, "Add": after("Init", append)})));
    assert!(matches!(&plan.actions[0].step, Step::InitializeVariables(ids) if ids == &[0, 1]));
    assert!(matches!(plan.actions[1].step, Step::ChangeVariable(1, VariableChange::AppendToArray)));
    assert_eq!((plan.variables[1].kind, &plan.actions[1].reads.variables), (VariableType::Array, &vec![0]));
}

#[test]
fn reads_list_what_an_action_depends_on() {
    let inner = json!({
        "Row": compose("@{item()}@{body('a')}@{result('Box')}@{parameters('region')}"),
        "Own": {"type": "Select", "inputs": {"from": "@triggerBody()", "select": "@outputs(item())"}},
    });
    let each = after("Box", foreach("@range(0, 2)", inner));
    let plan = plan(&workflow(json!({"Box": scope(json!({"A": compose(1)})), "Each": each})));
    let [row, own] = ["Row", "Own"].map(|name| &plan.actions[plan.action_id(name).unwrap()].reads);
    assert_eq!([&row.actions, &row.results, &row.loops].map(|ids| names(&plan, ids)), [["A"], ["Box"], ["Each"]]);
    assert_eq!(plan.parameters[row.parameters[0]].name, "region");
    assert_eq!((row.trigger, row.dynamic, own.trigger, own.dynamic, own.loops.len()), (false, false, true, true, 0));
}

#[test]
fn a_script_is_literal_and_reads_what_it_mentions() {
    let with_script = |code: &str| {
        let script =
            json!({"type": "JavaScriptCode", "inputs": {"code": code, "explicitDependencies": {"actions": ["C"]}}});
        let earlier = scope(json!({"A": compose(1), "B b": compose(1), "C": compose(1), "D": compose(1)}));
        plan(&workflow(json!({"Box": earlier, "Code": after("Box", script)})))
    };
    let code = "return `@{` + workflowContext.actions.A.outputs + workflowContext?.actions[ \"B b\" ].outputs";
    let plan = with_script(code);
    let script = plan.actions.last().unwrap();
    assert_eq!(script.inputs.field("code").and_then(Template::as_str), Some(code));
    assert_eq!(names(&plan, &script.reads.actions), ["A", "B b", "C"]);
    assert!(!script.reads.trigger && !script.reads.dynamic);
    assert!(with_script("return workflowContext.trigger").actions[5].reads.trigger);
    for hidden in ["const { actions } = workflowContext;", "workflowContext.actions['A' + x]"] {
        assert!(with_script(hidden).actions[5].reads.dynamic, "{hidden}");
    }
}

#[test]
fn a_value_beside_the_definition_wins_over_the_default() {
    let declared = json!({"key": {"type": "securestring"}, "size": {"type": "Int", "defaultValue": 1}});
    let file = with(workflow(json!({})), "/definition/parameters", declared);
    let plan = plan(&with(file, "/parameters", json!({"SIZE": {"value": "@plain"}})));
    let parameters: Vec<_> = plan.parameters.iter().map(|p| (p.name.as_str(), p.secure, p.default.clone())).collect();
    assert_eq!(parameters, [("key", true, None), ("size", false, Some(json!("@plain")))]);
}

#[test]
fn settings_reach_the_plan() {
    let trigger = json!({"type": "request", "operationOptions": "None, singleinstance",
        "inputs": {"method": "get", "relativePath": "a/{b}", "schema": {"properties": {"@@id": {}}}}});
    let configuration = json!({"secureData": {"properties": ["Outputs"]}, "staticResult": {"name": "Fake", "staticResultOptions": "Enabled"}});
    let faked = with(
        with(http("GET"), "/runtimeConfiguration", configuration),
        "/metadata/millrace",
        json!({"checkpoint": true, "gate": "erp"}),
    );
    let each = with(foreach("@range(0, 2)", json!({})), "/operationOptions", json!("Sequential"));
    let file =
        triggered(trigger, json!({"Get": faked, "Each": each, "Call": call("/subscriptions/s/workflows/child")}));
    let plan =
        plan(&with(with(file, "/kind", json!("stateless")), "/definition/staticResults/Fake/status", json!("Failed")));

    let TriggerSource::Request { method, schema, .. } = &plan.triggers[0].source else { panic!("not a Request") };
    assert_eq!((method.as_deref(), schema), (Some("GET"), &Some(json!({"properties": {"@id": {}}}))));
    assert_eq!((plan.kind, plan.triggers[0].max_runs), (Kind::Stateless, Some(1)));
    let get = &plan.actions[0];
    assert_eq!((get.settings.secure_inputs, get.settings.secure_outputs, get.checkpoint), (false, true, true));
    assert_eq!((get.gate.as_deref(), &get.static_result), (Some("erp"), &Some(json!({"status": "Failed"}))));
    assert!(matches!(
        plan.actions[1].step,
        Step::Loop { kind: wdl::plan::LoopKind::Foreach { concurrency: Some(1), .. }, .. }
    ));
    assert!(matches!(&plan.actions[2].step, Step::Workflow { child } if child == "child"));
}

#[test]
fn the_source_of_an_action_leaves_out_what_has_no_bearing_on_it() {
    let data = compose(json!({"actions": 1, "description": 2}));
    let switch = |actions: Value| json!({"type": "Switch", "expression": "@triggerBody()", "cases": {"One": {"case": 1, "actions": actions}}});
    let plan = plan(&workflow(json!({"Pick": with(switch(json!({"A": data})), "/description", json!("why"))})));
    assert_eq!(
        plan.actions[0].source,
        json!({"type": "Switch", "expression": "@triggerBody()", "cases": {"One": {"case": 1}}})
    );
    assert_eq!(plan.actions[1].source, data);
}

#[test]
fn a_stored_version_opens_whatever_the_limits_and_surroundings() {
    let each =
        with(foreach("@parameters('gone')", json!({})), "/runtimeConfiguration/concurrency/repetitions", json!(99));
    let text = workflow(json!({"Each": each, "Call": call("deleted")})).to_string();
    assert_eq!(wdl::compile(&text, &project()).problems.len(), 3);
    assert_eq!(wdl::plan_of(&text).unwrap().actions.len(), 2);
    assert!(wdl::plan_of(&workflow(json!({"A": after("A", compose(1))})).to_string()).is_err());
}

#[test]
fn what_is_visible_is_known_in_a_half_finished_definition() {
    let branches = json!({"type": "If", "actions": {"Here": after("Gone", compose("@oops("))}, "else": {"actions": {"Other": {}}}});
    let file = workflow(json!({
        "Init": initialize("n"),
        "Box": after("Init", json!({"type": "Scoep", "actions": {"Inner": compose(1)}})),
        "Beside": initialize("unseen"),
        "Again": after("Box", until("", json!({"Test": branches}))),
    }));
    let file = Json::from(with(file, "/definition/parameters/p", json!({})));
    let here = wdl::visible(&file, "here");
    assert_eq!(here.actions, ["Inner", "Box", "Init"]);
    assert_eq!([here.loops, here.variables, here.parameters], [["Again"], ["n"], ["p"]]);
    assert_eq!(wdl::visible(&file, "Again").actions, ["Other", "Here", "Test", "Inner", "Box", "Init"]);
    assert_eq!(wdl::visible(&file, "manual"), wdl::Visible { parameters: vec!["p".into()], ..Default::default() });
}

#[test]
fn a_retry_policy_or_a_time_out_is_no_part_of_a_calls_source() {
    let call =
        json!({"type": "Http", "inputs": {"method": "POST", "uri": "http://erp/", "body": "@parameters('region')"}});
    let mut tuned = call.clone();
    tuned["inputs"]["retryPolicy"] = json!({"type": "fixed", "count": "@parameters('b')", "interval": "PT5S"});
    tuned["limit"] = json!({"timeout": "PT1M"});
    tuned["runtimeConfiguration"] = json!({"requestOptions": {"timeout": "PT9S"}});
    let data = compose(json!({"retryPolicy": 1}));
    let tries = json!({"b": {"type": "Int", "defaultValue": 2}});
    let plan = plan(&with(workflow(json!({"Call": tuned, "Data": data})), "/definition/parameters", tries));
    assert_eq!([&plan.actions[0].source, &plan.actions[1].source], [&call, &data]);
    assert_eq!(plan.actions[0].source_parameters, [plan.parameter_id("region").unwrap()]);
}

#[test]
fn the_designer_and_the_compiler_see_the_same_branches() {
    let holding = |name: &str| json!({"Actions": {name: compose(1)}});
    let file = workflow(json!({
        "If": {"type": "if", "expression": "@true", "ELSE": holding("Otherwise")},
        "Switch": {"type": "Switch", "expression": "@1", "cases": {"a/b": with(holding("One"), "/case", json!(1))}},
        "Agent": {"type": "Agent", "tools": {"Tool": holding("Used")}},
        "Set": {"type": "Changeset"},
        "Stray": with(holding("Ignored"), "/type", json!("Compose")),
    }));
    let (outline, plan) = (wdl::edit::Outline::of(&Json::from(&file)), wdl::plan_of(&file.to_string()).unwrap());
    let drawn = outline.branches[1..].iter().map(|branch| {
        (&*outline.nodes[branch.owner.unwrap()].name, branch.actions.first().map(|it| &*outline.nodes[*it].name))
    });
    let planned = plan.blocks[1..].iter().map(|block| {
        (&*plan.actions[block.owner.unwrap()].name, block.actions.first().map(|it| &*plan.actions[*it].name))
    });
    let expected = [
        ("If", None),
        ("If", Some("Otherwise")),
        ("Switch", Some("One")),
        ("Switch", None),
        ("Agent", Some("Used")),
        ("Set", None),
    ];
    assert_eq!(drawn.collect::<Vec<_>>(), expected);
    assert_eq!(planned.collect::<Vec<_>>(), expected);
}

#[test]
fn a_repeated_action_has_its_first_place_and_its_last_content() {
    let source = r#"{"actions": {"A": {"type": "Wait"}, "B": {"type": "Compose"}, "A": {"type": "Compose"}}}"#;
    let plan = wdl::plan_of(source).unwrap();
    let actions: Vec<_> = plan.actions.iter().map(|action| (&*action.name, &*action.settings.type_name)).collect();
    assert_eq!(actions, [("A", "Compose"), ("B", "Compose")]);
}
