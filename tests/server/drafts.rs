use api::path;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Millrace, Sendable, compose, respond, sequence, workflow};

#[tokio::test]
async fn a_draft_runs_as_a_test_without_being_published() {
    let server = Millrace::start().await;
    let draft = |inputs: &str| workflow(sequence([("Value", compose(inputs))])).to_string();
    let test = async |request| {
        let run =
            server.post(&path::test("w"), &request).await.expect(200).json()["runs"][0].as_str().unwrap().to_owned();
        let ended = server.ended("w", &run).await;
        assert_eq!(json!([ended["isTest"], ended["workflow"]["name"]]), json!([true, "draft"]));
        (server.content(&server.action("w", &run, "Value").await["outputsLink"]).await, run)
    };
    let (value, first) = test(json!({"source": draft("@triggerBody().n"), "start": {"body": "{\"n\": 4}"}})).await;
    assert_eq!(value, 4);
    assert_eq!(test(json!({"source": draft("@mul(2, triggerBody().n)"), "triggerOfRun": first})).await.0, 8);

    server.post(&path::test("w"), &json!({"source": draft("@nope(")})).await.expect_error(400, "InvalidTemplate");
    server.manage(Method::GET, "/workflows/w").reply().await.expect(404);
}

#[tokio::test]
async fn a_workflow_is_started_with_a_body_and_an_unrecorded_one_shows_its_response() {
    let server = Millrace::start().await;
    let mut definition = workflow(sequence([("Reply", respond("@triggerBody()"))]));
    server.publish("w", &definition).await;
    let start = json!({"body": "hello", "contentType": "text/plain"});
    let started = server.post(&path::runs("w"), &start).await.expect(200).json();
    let run = server.ended("w", started["runs"][0].as_str().unwrap()).await;
    assert_eq!(server.content(&run["trigger"]["outputsLink"]).await["body"], "hello");
    server.post(&path::runs("w"), &json!({"body": "{"})).await.expect_error(400, "InvalidRequestContent");

    definition["kind"] = "Stateless".into();
    server.publish("w", &definition).await;
    let started = server.post(&path::runs("w"), &start).await.expect(200).json();
    assert_eq!(json!([started["recorded"], started["response"]["body"]]), json!([false, "hello"]));
}

#[tokio::test]
async fn an_expression_is_evaluated_against_a_past_run_at_an_action() {
    let server = Millrace::start().await;
    let each =
        json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": sequence([("Inner", compose("@item()"))])});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let run = server.invoke("w", &json!(["a", "b"])).await.run();
    server.ended("w", &run).await;

    let evaluate = async |request| server.post(&path::evaluate("w", &run), &request).await.expect(200).json();
    assert_eq!(evaluate(json!({"expression": "@length(triggerBody())"})).await, json!({"value": 2}));
    let second = json!([{"scopeName": "Each", "itemIndex": 1}]);
    assert_eq!(
        evaluate(json!({"expression": "@item()", "action": "Inner", "repetitionIndexes": second})).await,
        json!({"value": "b"})
    );
    assert_eq!(evaluate(json!({"expression": "@div(1, 0)"})).await["error"]["code"], "InvalidTemplate");
}

#[tokio::test]
async fn a_recurrence_shows_its_next_five_times_or_its_fault() {
    let server = Millrace::start().await;
    let ask = async |zone: &str| {
        let recurrence =
            json!({"frequency": "Day", "interval": 1, "startTime": "2070-01-01T09:00:00", "timeZone": zone});
        server.post(path::OCCURRENCES, &json!({"recurrence": recurrence})).await.expect(200).json()
    };
    let expected: Vec<_> = (1..=5).map(|day| format!("2070-01-0{day}T00:00:00Z")).collect();
    assert_eq!(ask("Tokyo Standard Time").await, json!({"times": expected}));
    assert!(ask("Atlantis").await["error"]["message"].as_str().unwrap().contains("Atlantis"));
}
