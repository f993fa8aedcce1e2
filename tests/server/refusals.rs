//! The calls that a trigger refuses, in its history.

use api::path;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Sendable, compose, sequence, triggered_by, wait_seconds, workflow};

fn strict() -> Value {
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "additionalProperties": false});
    json!({"type": "Request", "kind": "Http", "inputs": {"method": "POST", "schema": schema}, "operationOptions": "EnableSchemaValidation"})
}

/// The properties of each entry, oldest first.
async fn history(server: &Millrace) -> Vec<Value> {
    let entries = server.list(&path::histories("w", "manual")).await;
    entries.into_iter().rev().map(|mut entry| entry["properties"].take()).collect()
}

#[tokio::test]
async fn each_kind_of_refusal_is_kept_with_its_reason_and_no_credential() {
    let mut server = Millrace::start().await;
    let mut trigger = strict();
    trigger["conditions"] = json!([{"expression": "@greater(div(1, triggerBody()['id']), 0)"}]);
    server.publish("w", &triggered_by(trigger, sequence([("Note", compose(1))]))).await;
    let url = server.trigger_url("w").await + "&key=hush";
    let (address, query) = url.split_once('?').unwrap();
    let mut told = Vec::new();
    let mut call = async |method, url: &str, body: &'static str| {
        let request = server.http.request(method, url).bearer_auth("hush").header("content-type", "application/json");
        told.push(request.body(body).reply().await.json()["error"].take());
    };
    call(Method::POST, &url, r#"{"id": "hush"}"#).await;
    call(Method::POST, &url, r#"{"id": hush"#).await;
    call(Method::PUT, &url, "{}").await;
    call(Method::POST, &format!("{address}/hush?{query}"), "{}").await;
    call(Method::POST, address, "{}").await;
    call(Method::POST, &url.replace("sig=", "sig=hush"), "{}").await;
    call(Method::POST, &url, r#"{"id": 0}"#).await;
    server.manage(Method::PATCH, "/workflows/w").json(&json!({"state": "Disabled"})).reply().await.expect(200);
    call(Method::POST, &url, r#"{"id": 1}"#).await;
    server.terminate();
    server.exited().await;
    server.launch().await;

    let history = history(&server).await;
    assert_eq!(history.iter().map(|entry| entry["error"].clone()).collect::<Vec<_>>(), told);
    let codes: Vec<_> = history.iter().map(|entry| entry["code"].as_str().unwrap()).collect();
    assert_eq!(
        codes.join(" "),
        "TriggerInputSchemaMismatch InvalidRequestContent TriggerRequestMethodNotValid TriggerRelativePathNotValid \
         DirectApiAuthorizationRequired AuthorizationFailed InvalidTemplate WorkflowDisabled"
    );
    assert!(history.iter().all(|entry| entry["status"] == "Failed" && entry["fired"] == false));
    assert!(!json!(history).to_string().contains("hush"), "{history:?}");
    assert_eq!(server.get(&path::trigger("w", "manual")).await["properties"].get("lastExecutionTime"), None);
}

#[tokio::test]
async fn a_secured_triggers_history_names_no_property_of_the_body() {
    let (server, mut trigger) = (Millrace::start().await, strict());
    trigger["runtimeConfiguration"] = json!({"secureData": {"properties": ["outputs"]}});
    server.publish("w", &triggered_by(trigger, sequence([("Note", compose(1))]))).await;
    let told = server.invoke("w", &json!({"hush": 1})).await.expect_error(400, "TriggerInputSchemaMismatch");
    let kept = history(&server).await[0]["error"].to_string();
    assert!(told.contains("hush") && kept.contains("secured") && !kept.contains("hush"), "{told} {kept}");
}

#[tokio::test]
async fn a_flood_is_counted_and_pushes_nothing_else_out() {
    let server = Millrace::start().await;
    let mut limited = workflow(sequence([("Wait", wait_seconds(3600))]));
    limited["definition"]["triggers"]["manual"]["runtimeConfiguration"] =
        json!({"concurrency": {"runs": 1, "maximumWaitingRuns": 11}});
    server.publish("w", &limited).await;
    let url = server.trigger_url("w").await;
    server.http.post(&url).header("content-type", "application/json").body("{").reply().await.expect(400);
    let mut accepted = 0;
    while server.http.post(&url).reply().await.status == 202 {
        accepted += 1;
    }
    for _ in 0..10 {
        let both = [url.clone(), format!("{url}A")];
        join_all(both.iter().cycle().take(60).map(|url| server.http.post(url).reply())).await;
    }

    let history = history(&server).await;
    let tally = |code: &str| {
        let entries = || history.iter().filter(|entry| entry["code"] == code);
        (entries().count(), entries().filter_map(|entry| entry["refused"]["calls"].as_u64()).sum::<u64>())
    };
    let codes = ["OK", "InvalidRequestContent", "AuthorizationFailed", "WorkflowRunLimitExceeded"];
    assert_eq!(codes.map(tally), [(accepted, 0), (1, 1), (20, 300), (20, 301)]);
}
