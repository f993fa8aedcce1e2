use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{delete, editable, put, read, value_of};
use crate::harness::{Millrace, Sendable, respond, sequence, triggered_by, workflow};

const PARAMETERS: &str = "{\r\n  \"Rate\": { \"Type\": \"Float\", \"Value\": 1.50, \"metadata\": {} },\r\n  \
                          \"Limit\": { \"type\": \"Int\", \"value\": 1 } // per day\r\n}";

fn answering(body: &str) -> Value {
    workflow(sequence([("Reply", respond(body))]))
}

#[tokio::test]
async fn the_list_says_where_each_setting_comes_from_and_holds_no_hidden_value() {
    let server = editable().variable("REGION", Some("north-marker")).variable("UNRELATED", Some("1"));
    server.write("project/local.settings.json", json!({"Values": {"Key": "key-marker", "REGION": "south"}}));
    server.write("project/parameters.json", json!({"Token": {"type": "SecureString", "value": "token-marker"}}));
    server.write("project/w/workflow.json", answering("@{appsetting('key')}@{appsetting('Missing')}"));
    let server = server.launched().await;
    let listed = server.get(path::SETTINGS).await;
    assert!(!listed.to_string().contains("marker"), "{listed}");
    let brief = |it: &Value| json!([it["name"], it["properties"]["source"], it["properties"]["usedBy"][0]["name"]]);
    assert_eq!(
        Value::from_iter(listed["appSettings"]["value"].as_array().unwrap().iter().map(brief)),
        json!([["Key", "Project", "w"], ["Missing", "Unset", "w"], ["REGION", "Environment", null]])
    );

    assert_eq!(server.get("/appSettings/REGION/value").await["value"], "north-marker");
    assert_eq!(server.get("/parameters/token/value").await["value"], "token-marker");
    assert_eq!(server.list(path::AUDIT).await[0]["properties"]["action"], "Show a parameter's value");
    for unlisted in ["UNRELATED", "MILLRACE_ADMIN_TOKEN"] {
        server.manage(Method::GET, &format!("/appSettings/{unlisted}/value")).reply().await.expect(404);
    }
    put(&server, "/appSettings/REGION", &json!({"value": "x"})).await.expect_error(409, "FromEnvironment");
    delete(&server, "/appSettings/Key").await.expect_error(409, "InUse");
}

#[tokio::test]
async fn parameters_and_host_json_change_in_place_and_a_secure_value_stays_out_of_them() {
    let server = editable();
    server.write("project/parameters.json", PARAMETERS);
    server.write("project/host.json", "{\n\t\"version\": \"2.0\"\n}");
    let server = server.launched().await;
    put(&server, "/parameters/rate", &json!({"type": "Float", "value": 2.5})).await.expect(200);
    put(&server, "/parameters/Limit", &json!({"type": "Int", "value": "x"}))
        .await
        .expect_error(400, "InvalidParameter");
    put(&server, "/parameters/Login", &json!({"type": "SecureObject", "value": {"pw": "p@ss"}})).await.expect(201);
    server.publish("login", &answering("@parameters('Login').pw")).await;
    assert_eq!(server.invoke("login", &json!({})).await.text, "p@ss");
    assert!(!read(&server, "parameters.json").contains("p@ss"));
    delete(&server, "/parameters/Login?force=true").await.expect(204);
    assert_eq!(read(&server, "parameters.json"), PARAMETERS.replace("1.50", "2.5"));

    let with_gate =
        |limit: Value| json!({"extensions": {"millrace": {"gates": {"erp": {"limit": limit}}}}, "version": "2.0"});
    put(&server, path::HOST, &with_gate("many".into())).await.expect(400);
    put(&server, path::HOST, &with_gate(3.into())).await.expect(200);
    let host = read(&server, "host.json");
    assert!(
        host.starts_with("{\n\t\"extensions\": {\n\t\t\"millrace\"") && host.ends_with("\t\"version\": \"2.0\"\n}")
    );
    assert_eq!(value_of(&host), with_gate(3.into()));
    assert_eq!(server.get("/gates/erp").await["properties"]["limit"], 3);
}

#[tokio::test]
async fn host_json_is_made_kept_as_typed_and_never_left_broken() {
    let server = editable().launched().await;
    let save = |text: &'static str| server.manage(Method::PUT, path::HOST).body(text);
    let first = save(r#"{"version": "2.0"}"#).reply().await.expect(201);
    assert_eq!(read(&server, "host.json"), "{\n  \"version\": \"2.0\"\n}\n");
    let typed = "// Ours.\n{\"extensions\": {\"millrace\": {\"queues\": {\"orders\": {}}}}}\n";
    save(typed).header("if-match", first.header("etag")).reply().await.expect(200);
    server.get("/queues/orders").await;

    save("{}").header("if-match", first.header("etag")).reply().await.expect(412);
    for broken in ["", "{", "[]", "null", r#"{"extensions": {"millrace": {"gates": {"a/b": {}}}}}"#] {
        save(broken).reply().await.expect(400);
    }
    let limited = json!({"type": "Request", "runtimeConfiguration": {"concurrency": {"runs": 50}}});
    server.publish("busy", &triggered_by(limited, json!({}))).await;
    let lowered =
        save(r#"{"extensions": {"workflow": {"settings": {"Runtime.Trigger.MaximumRunConcurrency": "10"}}}}"#);
    assert!(lowered.reply().await.expect_error(409, "InUse").contains("busy/workflow.json would no longer load"));
    assert_eq!(read(&server, "host.json"), typed);
    server.write("project/host.json", "<<<<<<< HEAD");
    save("{}").reply().await.expect_error(409, "FileNotLoaded");
}

#[tokio::test]
async fn with_no_project_the_settings_are_changed_in_the_store() {
    let server = Millrace::start().await;
    let first = put(&server, "/appSettings/Word", &json!({"value": "hi"})).await.expect(201);
    assert_eq!(first.json()["properties"]["source"], "Store");
    put(&server, "/parameters/Name", &json!({"type": "String", "value": "Ada"})).await.expect(201);
    server.publish("w", &answering("@{appsetting('Word')} @{parameters('Name')}")).await;

    put(&server, "/appSettings/WORD", &json!({"value": "hello"})).await.expect(200);
    put(&server, "/parameters/Name", &json!({"type": "String", "value": "Bob"})).await.expect(200);
    let stale = server.manage(Method::PUT, "/appSettings/Word").header("if-match", first.header("etag"));
    stale.json(&json!({"value": "lost"})).reply().await.expect(412);
    assert_eq!(server.invoke("w", &json!({})).await.text, "hello Bob");

    put(&server, path::HOST, &json!({"extensions": {"millrace": {"gates": {"erp": {"limit": 3}}}}})).await.expect(201);
    assert_eq!(server.get("/gates/erp").await["properties"]["limit"], 3);
    server.manage(Method::PUT, path::HOST).body("{ broken").reply().await.expect(400);
    delete(&server, "/appSettings/Word?force=true").await.expect(204);
    assert_eq!(server.get("/appSettings/Word").await["properties"]["source"], "Unset");
}
