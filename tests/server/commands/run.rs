use serde_json::json;

use super::{assert_has, call_child, call_sap, command};
use crate::harness::{Millrace, Mock, compose, respond, sequence, triggered_by, wait_seconds, workflow};

#[tokio::test]
async fn a_workflow_runs_with_the_children_and_settings_of_its_project() {
    let folder = Millrace::stopped();
    folder.write("app/host.json", "{}");
    folder.write("app/parameters.json", json!({"rate": {"type": "Int", "value": 3}}));
    let price = sequence([("Answer", respond("@mul(triggerBody(), parameters('rate'))"))]);
    let quote = sequence([("Price", call_child("price")), ("Answer", respond("Total @{body('Price')}"))]);
    for (name, actions) in [("price", price), ("quote", quote)] {
        let mut stateless = workflow(actions);
        stateless["kind"] = json!("Stateless");
        folder.write(&format!("app/{name}/workflow.json"), stateless);
    }
    folder.write("body.json", "14");

    let printed = command(&folder, "run app/quote --body body.json", 0).await.stdout;
    assert_eq!(printed, "Succeeded  Price\nSucceeded  Answer\n\nResponse 200\nTotal 42\n\nquote Succeeded\n");
}

#[tokio::test]
async fn with_mocks_nothing_is_contacted_and_without_them_calls_are_real() {
    let (folder, backend) = (Millrace::stopped(), Mock::start().await);
    folder.write("flow.json", workflow(sequence([("First", backend.action("/a")), ("Second", backend.action("/b"))])));
    folder.write("mocks.json", json!({"first": {"statusCode": 201, "body": {"id": 7}}}));

    let run = command(&folder, "run flow.json --mocks mocks.json --json", 1).await.json_lines().remove(0);
    assert_eq!(run["status"], "Failed");
    assert_eq!(run["actions"]["First"]["outputs"], json!({"statusCode": 201, "headers": {}, "body": {"id": 7}}));
    assert_eq!(run["actions"]["Second"]["error"]["code"], "NotMocked");
    assert!(backend.calls("/a").is_empty() && backend.calls("/b").is_empty());

    command(&folder, "run flow.json --allow-host 127.0.0.1", 0).await;
    assert_eq!(backend.calls("/b").len(), 1);
}

#[tokio::test]
async fn mocks_stand_in_for_the_trigger_a_missing_child_and_a_missing_connector() {
    let folder = Millrace::stopped();
    let each = json!({"type": "Foreach", "foreach": [1, 2, 3], "operationOptions": "Sequential", "actions": {"Post": call_sap()}});
    let actions =
        sequence([("Each", each), ("Call", call_child("absent")), ("Answer", respond("@triggerOutputs().queries.q"))]);
    folder.write("flow.json", workflow(actions));
    let mocks =
        json!({"manual": {"queries": {"q": "x"}}, "Post": [{"outputs": "a"}, {"outputs": "b"}], "flow/Call": {}});
    folder.write("mocks.json", mocks);

    let run = command(&folder, "run flow.json --mocks mocks.json --json", 0).await.json_lines().remove(0);
    let repetitions = run["actions"]["Post"]["repetitions"].as_array().unwrap();
    assert_eq!(Vec::from_iter(repetitions.iter().map(|it| &it["outputs"])), ["a", "b", "b"]);
    assert_eq!(run["response"]["body"], "x");
}

#[tokio::test]
async fn a_mistake_in_the_mocks_is_refused_before_the_run() {
    let folder = Millrace::stopped();
    folder.write("flow.json", workflow(sequence([("Post_order", call_sap()), ("Sum", compose(1))])));
    let cases = [
        (json!({"Post_ordr": {}}), "Did you mean 'Post_order'?"),
        (json!({"Post_order": {"boddy": 1}}), "unknown field `boddy`"),
        (json!({"Sum": {}}), "only an action that calls something"),
    ];
    for (mocks, expected) in cases {
        folder.write("mocks.json", mocks);
        assert_has(&command(&folder, "run flow.json --mocks mocks.json", 1).await.stderr, expected);
    }
    assert_has(&command(&folder, "run flow.json", 1).await.stderr, "can't run the ServiceProvider");
}

#[tokio::test]
async fn a_secured_value_is_not_printed() {
    let folder = Millrace::stopped();
    let mut secret = compose("hunter2");
    secret["runtimeConfiguration"] = json!({"secureData": {"properties": ["inputs"]}});
    folder.write("flow.json", workflow(sequence([("Secret", secret)])));
    let run = command(&folder, "run flow.json --json", 0).await.json_lines().remove(0);
    assert_eq!(run["actions"]["Secret"], json!({"status": "Succeeded", "code": "OK"}));
}

#[tokio::test]
async fn each_item_of_a_split_is_a_run_and_all_must_succeed() {
    let folder = Millrace::stopped();
    let trigger = json!({"type": "Request", "kind": "Http", "splitOn": "@triggerBody()"});
    folder.write("flow.json", triggered_by(trigger, sequence([("Share", compose("@div(6, triggerBody())"))])));
    folder.write("body.json", "[0, 2]");
    let runs = command(&folder, "run flow.json --body body.json --json", 1).await.json_lines();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["status"])), ["Failed", "Succeeded"]);
}

#[tokio::test]
async fn a_run_that_outlasts_the_timeout_is_cancelled() {
    let folder = Millrace::stopped();
    folder.write("flow.json", workflow(sequence([("Pause", wait_seconds(3600))])));
    assert_has(&command(&folder, "run flow.json --timeout 100ms", 1).await.stdout, "flow Cancelled");
}

#[tokio::test]
async fn a_body_that_the_server_would_refuse_starts_no_run() {
    let folder = Millrace::stopped();
    let inputs = json!({"schema": {"type": "object", "required": ["id"]}});
    let trigger =
        json!({"type": "Request", "kind": "Http", "inputs": inputs, "operationOptions": "EnableSchemaValidation"});
    folder.write("w.json", triggered_by(trigger, json!({})));
    folder.write("good.json", json!({"id": 1}));
    folder.write("bad.json", json!({}));
    command(&folder, "run w.json --body good.json", 0).await;
    assert_has(&command(&folder, "run w.json --body bad.json", 1).await.stderr, "does not match its schema");
}
