use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Sendable, TOKEN, compose, respond, sequence, wait_seconds, workflow};

fn answering(text: &str) -> Value {
    workflow(sequence([("Reply", respond(text))]))
}

#[tokio::test]
async fn each_change_is_a_version_and_the_source_is_kept_as_written() {
    let server = Millrace::start().await;
    let source = answering("one").to_string().replace("200", "200,  \"schema\": {\"maximum\": 1.50}");
    let put = async |source: &str| {
        server.manage(Method::PUT, &path::publish("w", "Why & how")).body(source.to_owned()).reply().await
    };
    assert_eq!(put(&source).await.expect(201).json()["version"], "1");
    assert_eq!(put(&source).await.expect(200).json()["version"], "1");

    let read = server.manage(Method::GET, "/workflows/w").reply().await;
    assert_eq!((read.header("etag"), &read.json()["source"]), ("\"1\"", &json!(source)));
    assert!(read.text.contains("\"maximum\": 1.50}"), "the definition keeps its spelling: {}", read.text);

    server.invoke("w", &json!({})).await.expect(200);
    assert_eq!(put(&answering("two").to_string()).await.expect(200).json()["version"], "2");
    let versions = server.list("/workflows/w/versions?$top=1").await;
    let facts: Vec<_> =
        versions.iter().map(|version| json!([version["name"], version["properties"]["runCount"]])).collect();
    assert_eq!(facts, [json!(["2", 0]), json!(["1", 1])]);
    let first = &server.get(&path::version("w", "1")).await["properties"];
    assert_eq!(json!([first["author"], first["comment"], first["source"]]), json!(["admin", "Why & how", source]));
    server.manage(Method::GET, &path::version("w", "3")).reply().await.expect_error(404, "WorkflowVersionNotFound");
}

#[tokio::test]
async fn a_file_with_a_byte_order_mark_and_comments_is_saved() {
    let server = Millrace::start().await;
    let source = answering("hi").to_string().replace("\"triggers\"", "// Called by the shop\r\n\"triggers\"");
    let saved = server.manage(Method::PUT, "/workflows/w").body(format!("\u{feff}{source}")).reply().await.expect(201);
    assert_eq!(saved.json()["definition"], answering("hi")["definition"]);
}

#[tokio::test]
async fn an_invalid_definition_is_refused_with_every_problem_and_the_old_one_serves_on() {
    let server = Millrace::start().await;
    server.publish("w", &answering("good")).await;
    let broken = workflow(sequence([("A", compose("@outputs('Missing')")), ("B", compose("@nope("))]));
    for (method, route, body) in [
        (Method::PUT, "/workflows/w", broken.clone()),
        (Method::POST, "/workflows/w/validate", json!({"properties": broken})),
    ] {
        let error = &server.manage(method, route).json(&body).reply().await.expect(400).json()["error"];
        let actions: Vec<_> = error["details"].as_array().unwrap().iter().map(|problem| &problem["action"]).collect();
        assert_eq!(actions, ["A", "B"], "{error}");
    }
    server.manage(Method::PUT, "/workflows/w").body("{").reply().await.expect_error(400, "InvalidTemplate");
    server.manage(Method::PUT, "/workflows/a%2Fb").json(&answering("x")).reply().await.expect(400);
    assert_eq!(server.invoke("w", &json!({})).await.text, "good");
}

#[tokio::test]
async fn validation_takes_the_parameters_that_come_with_it() {
    let server = Millrace::start().await;
    let mut request = json!({"properties": answering("@parameters('Greeting')")});
    assert!(
        server.post(&path::validate("w"), &request).await.expect_error(400, "InvalidTemplate").contains("Greeting")
    );
    request["properties"]["parameters"] = json!({"Greeting": {"type": "String", "value": "@appsetting('WORD')"}});
    assert_eq!(server.post(&path::validate("w"), &request).await.expect(200).json()["runnable"], true);
}

#[tokio::test]
async fn a_write_can_insist_on_the_version_that_it_read() {
    let server = Millrace::start().await;
    let put = async |name: &str, tag: &str, text: &str| {
        server.manage(Method::PUT, "/workflows/w").header(name, tag).json(&answering(text)).reply().await.status
    };
    assert_eq!(put("if-match", "*", "a").await, 412);
    assert_eq!(put("if-none-match", "*", "a").await, 201);
    assert_eq!(put("if-none-match", "*", "b").await, 412);
    assert_eq!(put("if-match", "\"1\"", "b").await, 200);
    assert_eq!(put("if-match", "\"1\"", "c").await, 412);
    assert_eq!(put("if-match", "nonsense", "c").await, 412);
    assert_eq!(server.invoke("w", &json!({})).await.text, "b");
}

#[tokio::test]
async fn a_valid_workflow_that_cannot_run_is_saved_with_the_reason() {
    let server = Millrace::start().await;
    let inputs = json!({"host": {"connection": {"referenceName": "office"}}, "method": "get", "path": "/mail"});
    let saved = server
        .publish("w", &workflow(sequence([("Mail", json!({"type": "OpenApiConnection", "inputs": inputs}))])))
        .await;
    assert_eq!(json!([saved["runnable"], saved["health"]["state"]]), json!([false, "Unhealthy"]));
    assert!(
        server.invoke("w", &json!({})).await.expect_error(409, "WorkflowNotRunnable").contains("OpenApiConnection")
    );
}

#[tokio::test]
async fn disabling_stops_calls_and_makes_no_version() {
    let server = Millrace::start().await;
    let mut disabled = answering("hi");
    disabled["state"] = "Disabled".into();
    assert_eq!(server.publish("w", &disabled).await["isDisabled"], true);
    server.invoke("w", &json!({})).await.expect_error(409, "WorkflowDisabled");

    server.manage(Method::PATCH, "/workflows/w").json(&json!({"state": "Off"})).reply().await.expect(400);
    server.manage(Method::PATCH, "/workflows/w").json(&json!({"state": "Enabled"})).reply().await.expect(200);
    server.invoke("w", &json!({})).await.expect(200);
    assert_eq!(server.publish("w", &answering("hi")).await["version"], "1");
}

#[tokio::test]
async fn deleting_waits_for_open_runs_and_keeps_history_and_numbers() {
    let server = Millrace::start().await;
    server.publish("w", &workflow(sequence([("Pause", wait_seconds(3600))]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.manage(Method::DELETE, "/workflows/w").reply().await.expect(409);

    server.manage(Method::POST, &path::cancel("w", &run)).reply().await.expect(200);
    assert_eq!(server.ended("w", &run).await["status"], "Cancelled");
    server
        .manage(Method::POST, &path::cancel("w", &run))
        .reply()
        .await
        .expect_error(409, "WorkflowRunCanNotBeCancelled");
    server.manage(Method::DELETE, "/workflows/w").reply().await.expect(204);

    server.manage(Method::GET, "/workflows/w").reply().await.expect_error(404, "WorkflowNotFound");
    assert_eq!(server.list(&path::runs("w")).await.len(), 1);
    assert_eq!(server.publish("w", &answering("again")).await["version"], "2");
}

#[tokio::test]
async fn azures_prefix_and_any_letter_case_reach_the_same_routes() {
    let server = Millrace::start().await;
    server.publish("Orders", &answering("hi")).await;
    let azure = async |method, route: &str| {
        let request = server.anonymous(method, &format!("{}{route}?api-version=2018-11-01", path::AZURE_BASE));
        request.header("x-functions-key", TOKEN).reply().await
    };
    let listed = azure(Method::GET, "/Workflows/").await.expect(200).json();
    assert_eq!(listed[0]["triggers"], json!({"manual": {"type": "Request", "kind": "Http"}}));
    assert_eq!(azure(Method::POST, "/workflows/orders/TRIGGERS/Manual/listCallBackUrl").await.json()["method"], "POST");
    assert_eq!(azure(Method::GET, "/workflows/Orders/triggers/manual/schemas/JSON").await.json()["content"], "{}");
    assert_eq!(
        azure(Method::GET, "/workflows/Orders/triggers").await.json()["value"][0]["properties"]["state"],
        "Enabled"
    );

    azure(Method::GET, "/workflows/Orders/nothing").await.expect_error(404, "NotFound");
    azure(Method::PUT, "/workflows").await.expect_error(405, "MethodNotAllowed");
    azure(Method::GET, "/workflows/%FF").await.expect_error(400, "BadRequest");
}
