use serde_json::{Value, json};
use wdl::edit::{self, Edited, History, InsertionPoint, Outline, Refusal};
use wdl::{Environment, Json, Status};

fn workflow(actions: Value) -> Json {
    let triggers = json!({ "Request": { "type": "Request", "kind": "Http" } });
    Json::from(json!({ "kind": "Stateful", "definition": { "triggers": triggers, "actions": actions } })).pretty()
}

fn compose(inputs: &str, run_after: Value) -> Value {
    json!({ "type": "Compose", "inputs": inputs, "runAfter": run_after })
}

/// A, then B which reads A, then C.
fn chain() -> Json {
    workflow(json!({
        "A": compose("a", json!({})),
        "B": compose("@outputs('A')", json!({ "A": ["Succeeded"] })),
        "C": compose("c", json!({ "B": ["Succeeded"] })),
    }))
}

fn place(after: &str, before: &str) -> InsertionPoint {
    let name = |name: &str| (!name.is_empty()).then(|| name.to_owned());
    InsertionPoint { branch: "/definition/actions".into(), after: name(after), before: name(before) }
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn at(edited: &Edited, action: &str, path: &str) -> Value {
    Outline::of(&edited.json).node(action).unwrap().get(path).map_or(Value::Null, Json::to_value)
}

#[test]
fn an_inserted_action_takes_over_the_statuses_of_its_edge() {
    let file = workflow(json!({ "A": compose("a", json!({})), "Alert": compose("!", json!({ "a": ["FAILED"] })) }));
    let edited = edit::insert(&file, &place("A", "Alert"), "A", &json!({ "type": "Compose" }).into()).unwrap();
    assert_eq!(edited.subject.as_deref(), Some("A_2"));
    assert_eq!(at(&edited, "A_2", "/runAfter"), json!({ "A": ["FAILED"] }));
    assert_eq!(at(&edited, "Alert", "/runAfter"), json!({ "A_2": ["Succeeded"] }));
}

#[test]
fn a_branch_that_the_file_lacks_is_made_on_first_use() {
    let file = workflow(json!({ "Check": { "type": "if", "expression": "@true", "Actions": {} } }));
    let outline = Outline::of(&file);
    let action = Json::from(json!({ "type": "Compose" }));
    let [yes, no] = [1, 2].map(|branch| edit::insert(&file, &outline.place_in(branch), "New", &action).unwrap().json);
    assert!(yes.get("/definition/actions/Check/Actions/New").is_some());
    assert!(no.get("/definition/actions/Check/else/actions/New").is_some());
}

#[test]
fn deleting_heals_the_graph_and_keeps_handlers_as_handlers() {
    let file = workflow(json!({
        "A": compose("a", json!({})),
        "B": compose("b", json!({ "A": ["Succeeded", "Skipped"] })),
        "Next": compose("n", json!({ "B": ["Succeeded"] })),
        "Catch": compose("c", json!({ "B": ["Failed"] })),
    }));
    let edited = edit::delete(&file, &names(&["B"])).unwrap();
    assert_eq!(at(&edited, "Next", "/runAfter"), json!({ "A": ["Succeeded", "Skipped"] }));
    assert_eq!(at(&edited, "Catch", "/runAfter"), json!({ "A": ["Failed"] }));
}

#[test]
fn what_a_move_or_a_deletion_breaks_is_listed() {
    let problems = |json: &Json| wdl::compile(&json.to_string(), &Environment::default()).problems;
    let broken = |edited: Result<Edited, Refusal>| -> Vec<String> {
        let broken = edit::newly_broken(&problems(&chain()), &problems(&edited.unwrap().json));
        broken.into_iter().filter_map(|problem| problem.action).collect()
    };
    assert_eq!(broken(edit::delete(&chain(), &names(&["A"]))), ["B"]);
    assert_eq!(broken(edit::move_to(&chain(), "A", &place("C", ""))), ["B"]);
    assert_eq!(broken(edit::move_to(&chain(), "C", &place("", "A"))), [""; 0]);
}

#[test]
fn edits_that_would_close_a_cycle_are_refused() {
    assert_eq!(edit::connect(&chain(), "C", "A"), Err(Refusal::Cycle("A".into())));
    assert_eq!(edit::wrap(&chain(), &names(&["A", "C"])), Err(Refusal::Between("B".into())));
    assert_eq!(edit::move_to(&chain(), "B", &place("C", "A")), Err(Refusal::NoSuchPlace));
    let wrapped = edit::wrap(&chain(), &names(&["B"])).unwrap().json;
    let inside = Outline::of(&wrapped).place_in(1);
    assert_eq!(edit::move_to(&wrapped, "Scope", &inside), Err(Refusal::InsideItself("Scope".into())));
}

#[test]
fn a_new_scope_takes_over_the_links_of_what_it_wraps() {
    let edited = edit::wrap(&chain(), &names(&["B"])).unwrap();
    assert_eq!(at(&edited, "Scope", "/runAfter"), json!({ "A": ["Succeeded"] }));
    assert_eq!(at(&edited, "Scope", "/actions/B/runAfter"), json!({}));
    assert_eq!(at(&edited, "C", "/runAfter"), json!({ "Scope": ["Succeeded"] }));
}

#[test]
fn statuses_that_stay_keep_their_spelling() {
    let file =
        workflow(json!({ "A": compose("a", json!({})), "B": compose("b", json!({ "A": ["SUCCEEDED", "FAILED"] })) }));
    let edited = edit::set_statuses(&file, "A", "B", [Status::Failed, Status::TimedOut].into_iter().collect()).unwrap();
    assert_eq!(at(&edited, "B", "/runAfter"), json!({ "A": ["FAILED", "TimedOut"] }));
}

#[test]
fn a_rename_changes_references_and_not_one_other_byte() {
    let source = "\u{feff}{\"definition\": {\"actions\": { // kept\r\n\t\"OLD\": {\"type\": \"compose\", \"inputs\": 1.50, \"x-own\": 1E3},\r\n\
        \t\"B\": {\"type\": \"Compose\", \"description\": \"@body('Old')\", \"runAfter\": {\"OLD\": [\"SUCCEEDED\"]}, \"inputs\": {\r\n\
        \"@{Outputs( QUOTED )}\": \"body('Old') @{concat('Old', body(QUOTED)?.x)} @@{body('Old')}\", \"v\": \"@variables('Old')\"}},\r\n\
        }, \"outputs\": {\"o\": {\"value\": \"@actions(QUOTED)\"}}}}";
    let spell = |key: &str, quoted: &str| source.replace("OLD", key).replace("QUOTED", quoted);
    let edited = edit::rename(&Json::parse(&spell("Old", "'old'")).unwrap(), "Old", "It's").unwrap();
    assert_eq!(edited.json.to_string(), spell("It's", "'It''s'"));
}

#[test]
fn a_rename_points_at_what_it_cannot_follow() {
    let script = json!({ "code": "return workflowContext.actions.Get.outputs;", "explicitDependencies": { "actions": ["Get"] } });
    let file = workflow(json!({
        "Get": compose("a", json!({})),
        "Script": { "type": "JavaScriptCode", "inputs": script },
        "Filter": compose("@equals(item()['name'], 'Get')", json!({})),
        "Reader": compose("Get @{outputs('Get')}", json!({})),
    }));
    let edited = edit::rename(&file, "Get", "Fetch").unwrap();
    assert_eq!(edit::mentions(&edited.json, "Get"), ["Script", "Filter"]);
    assert_eq!(at(&edited, "Script", "/inputs/explicitDependencies/actions"), json!(["Fetch"]));
    assert_eq!(edit::rename(&file, "Get", "reader"), Err(Refusal::NameTaken("reader".into())));
}

#[test]
fn pasted_actions_get_free_names_and_refer_to_each_other() {
    let file = workflow(json!({
        "Init": { "type": "InitializeVariable", "inputs": { "variables": [{ "name": "n", "type": "integer" }] } },
        "Add": { "type": "IncrementVariable", "inputs": { "name": "n" }, "runAfter": { "Init": ["Succeeded"] } },
        "Read": compose("@{variables('n')} @{actions('Add')}", json!({ "Add": ["Succeeded"] })),
    }));
    let edited = edit::duplicate(&file, &names(&["Init", "Add", "Read"])).unwrap();
    assert_eq!(at(&edited, "Init_2", "/runAfter"), json!({ "Read": ["Succeeded"] }));
    assert_eq!(at(&edited, "Add_2", "/inputs/name"), "n_2");
    assert_eq!(at(&edited, "Read_2", "/inputs"), "@{variables('n_2')} @{actions('Add_2')}");
    assert_eq!(at(&edited, "Read", "/inputs"), "@{variables('n')} @{actions('Add')}");
}

#[test]
fn a_copy_carries_its_parameters_and_static_results_to_another_workflow() {
    let mocked = json!({ "staticResult": { "name": "Mock" } });
    let mut source =
        workflow(json!({ "Call": { "type": "Http", "inputs": "@parameters('url')", "runtimeConfiguration": mocked } }));
    source.set("/definition/parameters", json!({ "url": { "type": "String" }, "unused": { "type": "Int" } })).unwrap();
    source.set("/definition/staticResults/Mock/status", "Failed").unwrap();
    let mut target = chain();
    target.set("/definition/staticResults/Mock/status", "Succeeded").unwrap();

    let edited = edit::paste(&target, &place("C", ""), &edit::copy(&source, &names(&["Call"])).unwrap()).unwrap();
    let definition = edited.json.to_value()["definition"].take();
    assert_eq!(definition["parameters"], json!({ "url": { "type": "String" } }));
    assert_eq!(
        definition["staticResults"],
        json!({ "Mock": { "status": "Succeeded" }, "Mock_2": { "status": "Failed" } })
    );
    assert_eq!(at(&edited, "Call", "/runtimeConfiguration/staticResult/name"), "Mock_2");
}

#[test]
fn paste_takes_any_shape_that_holds_actions() {
    let paste =
        |pasted: Value| edit::paste(&chain(), &place("C", ""), &pasted.into()).map(|edited| edited.subject.unwrap());
    assert_eq!(paste(json!({ "type": "Scope", "actions": { "In": { "type": "Compose" } } })), Ok("Scope".into()));
    assert_eq!(paste(json!({ "Mine": { "type": "Compose" } })), Ok("Mine".into()));
    assert_eq!(paste(chain().to_value()), Ok("A_2".into()));
    for useless in [json!({ "order": 7 }), json!([1]), json!("text"), json!({})] {
        assert_eq!(paste(useless), Err(Refusal::NoActions));
    }
}

#[test]
fn a_merge_of_plain_json_keeps_both_sides_and_names_what_both_changed() {
    let [base, mine, theirs] = [
        json!({ "a": 1, "b": { "c": 1 }, "d": 1 }),
        json!({ "a": 2, "b": { "c": 2 }, "d": 1 }),
        json!({ "a": 3, "b": { "c": 1, "e": 3 } }),
    ];
    let merged = edit::merge(&base.into(), &mine.into(), &theirs.into());
    assert_eq!(merged.json.to_value(), json!({ "a": 2, "b": { "c": 2, "e": 3 } }));
    assert_eq!(merged.clashes.iter().map(|clash| &clash.subject).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn typing_in_one_field_is_undone_in_one_step() {
    let mut history = History::<Json>::new("start".into());
    for (text, field) in [("a", Some("field")), ("ab", Some("field")), ("x", None)] {
        history.record(text.into(), field);
    }
    history.undo();
    assert_eq!(history.present().as_str(), Some("ab"));
    history.undo();
    assert_eq!((history.present().as_str(), history.can_undo()), (Some("start"), false));
    history.record("new".into(), Some("field"));
    assert!(history.can_undo() && !history.can_redo());
}
