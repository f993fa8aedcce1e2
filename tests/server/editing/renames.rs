use api::path;
use reqwest::Method;
use serde_json::json;

use super::{ODD, caller_of, delete, draft_of, editable, files, put, read, save_draft, switch_off, value_of};
use crate::harness::Sendable;

#[tokio::test]
async fn a_rename_moves_the_folder_and_its_callers_and_settings_follow() {
    let server = editable();
    let caller = caller_of("W");
    server.write("project/caller/workflow.json", &caller);
    server.write("project/w/tests/case.json", "{}");
    server.write("project/local.settings.json", r#"{"Values": {"Workflows.w.FlowState": "Enabled", "w": "1"}}"#);
    server.write("project/notes/todo.md", "");
    let server = server.launched().await;
    let rename = async |from, to| server.post(&path::rename(from), &json!({"name": to})).await;
    let before = files(&server);
    rename("w", "CALLER").await.expect_error(409, "NameTaken");
    rename("w", "notes").await.expect_error(409, "NameTaken");
    rename("w", "w").await.expect_error(409, "NameTaken");
    rename("w", "../out").await.expect(400);
    rename("w", "workflow-designtime").await.expect_error(400, "InvalidWorkflowName");
    assert_eq!(files(&server), before);

    assert_eq!(rename("w", "quote").await.expect(200).json()["name"], "quote");
    assert_eq!(
        (read(&server, "quote/workflow.json"), read(&server, "quote/tests/case.json")),
        (ODD.into(), "{}".into())
    );
    assert_eq!(read(&server, "caller/workflow.json"), caller.replace("\"W\"", "\"quote\""));
    assert_eq!(
        read(&server, "local.settings.json"),
        r#"{"Values": {"Workflows.quote.FlowState": "Enabled", "w": "1"}}"#
    );
    assert!(!server.path("project/w").exists());
    server.manage(Method::GET, "/workflows/w").reply().await.expect(404);
    assert_eq!(server.invoke("caller", &json!({})).await.json()["z"], "old");

    switch_off(&server, "caller").await;
    assert_eq!(rename("caller", "front").await.json()["isDisabled"], true);
}

#[tokio::test]
async fn a_rename_waits_for_a_broken_file_that_may_call_the_workflow() {
    let server = editable();
    server.write("project/served/workflow.json", caller_of("w"));
    server.write("project/unrelated/workflow.json", "{\"Workflow\"");
    let server = server.launched().await;
    let rename = async || server.post(&path::rename("w"), &json!({"name": "quote"})).await;
    for (name, text) in [("served", "{".to_owned()), ("never", format!("<<<<<<< HEAD\n{}", caller_of("W")))] {
        server.write(&format!("project/{name}/workflow.json"), text);
        let before = files(&server);
        assert!(rename().await.expect_error(409, "FileNotLoaded").starts_with(&format!("{name}/workflow.json")));
        assert_eq!(files(&server), before);
        server.write(&format!("project/{name}/workflow.json"), caller_of("w"));
    }
    put(&server, "/workflows/w", &value_of(ODD)).await.expect(200);
    rename().await.expect(200);
}

#[tokio::test]
async fn a_change_of_letter_case_keeps_the_workflow() {
    let server = editable();
    server.write("project/caller/workflow.json", caller_of("w"));
    let server = server.launched().await;
    put(&server, "/workflows/w", &value_of(&ODD.replace("old", "new"))).await.expect(200);
    save_draft(&server, "w", "1").await;
    let address = server.trigger_url("w").await;
    let renamed = server.post(&path::rename("w"), &json!({"name": "W"})).await.expect(200).json();
    assert_eq!(json!([renamed["name"], renamed["version"], renamed["file"]]), json!(["W", "2", "W/workflow.json"]));
    assert_eq!(Vec::from_iter(files(&server).into_keys()), ["W/workflow.json", "caller/workflow.json"]);
    assert_eq!(read(&server, "caller/workflow.json"), caller_of("W"));
    assert_eq!(draft_of(&server, "W").await["base"], "1");
    server.http.post(address).reply().await.expect(200);
}

#[tokio::test]
async fn drafts_follow_a_rename_and_keep_the_version_that_they_began_from() {
    let server = editable().launched().await;
    let rename = async |from, to| server.post(&path::rename(from), &json!({"name": to})).await;
    put(&server, "/workflows/w", &value_of(&ODD.replace("old", "new"))).await.expect(200);
    save_draft(&server, "w", "2").await;
    save_draft(&server, "quote", "1").await;
    assert!(rename("w", "quote").await.expect_error(409, "NameTaken").contains("drafts of both"));
    delete(&server, &path::draft("quote")).await.expect(204);

    assert_eq!(rename("w", "quote").await.expect(200).json()["formerName"], "w");
    assert_eq!(draft_of(&server, "quote").await, json!({"base": "1", "source": "mine"}));
    assert_eq!(server.list(path::DRAFTS).await.len(), 1);

    put(&server, "/workflows/quote", &value_of(ODD)).await.expect(200);
    rename("quote", "price").await.expect(200);
    let base = draft_of(&server, "price").await["base"].take();
    let version = server.get(&api::draft::base_path("price", base.as_str().unwrap())).await;
    assert!(version["properties"]["source"].as_str().unwrap().contains("\"new\""), "{version}");
}
