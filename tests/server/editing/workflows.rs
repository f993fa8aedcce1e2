use std::fs;

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{ODD, caller_of, delete, editable, files, put, read, switch_off, value_of};
use crate::harness::{Millrace, Reply, Sendable, compose, respond, sequence, wait_seconds, workflow};

#[tokio::test]
async fn a_scripts_edit_changes_only_its_own_bytes_and_is_published_in_its_authors_name() {
    let server = editable().launched().await;
    put(&server, "/workflows/w", &value_of(ODD)).await.expect(200);
    assert_eq!(read(&server, "w/workflow.json"), ODD);

    let mut edited = value_of(&ODD.replace("old", "new").replace("1E2", "100"));
    edited["definition"]["actions"]["Note"] = compose(1);
    edited["definition"].as_object_mut().unwrap().sort_keys();
    let saved = put(&server, "/workflows/W?comment=Why", &edited).await.expect(200).json();
    assert_eq!(json!([saved["version"], saved["fromProject"], saved["file"]]), json!(["2", true, "w/workflow.json"]));
    let note =
        "\t\t\t},\r\n\t\t\t\"Note\": {\r\n\t\t\t\t\"type\": \"Compose\",\r\n\t\t\t\t\"inputs\": 1\r\n\t\t\t}\r\n";
    assert_eq!(read(&server, "w/workflow.json"), ODD.replace("old", "new").replace("\t\t\t}\r\n", note));
    assert_eq!(files(&server).len(), 1);
    assert_eq!(server.invoke("w", &json!({})).await.json()["z"], "new");
    let version = &server.get("/workflows/w/versions/2").await["properties"];
    assert_eq!(json!([version["author"], version["comment"]]), json!(["admin", "Why"]));
    let entries = server.list(path::AUDIT).await.into_iter().map(|mut entry| entry["properties"].take());
    let published = entries.filter(|entry| entry["action"] == "Publish a workflow").map(|mut it| it["detail"].take());
    assert_eq!(Vec::from_iter(published), ["Version 2", "Version 1, unchanged"]);
}

#[tokio::test]
async fn the_designers_text_is_written_as_it_is_in_the_files_encoding_and_line_ends() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let server = editable();
    fs::write(server.path("project/w/workflow.json"), utf16(ODD)).unwrap();
    let server = server.launched().await;
    let edited = ODD.replace("// Quotes a price.", "").replace("// the only one", "").replace("1.50", "1.500");
    let typed = edited.replace(['\r', '\u{feff}'], "");
    server.manage(Method::PUT, &path::publish("w", "")).body(typed).reply().await.expect(200);
    assert_eq!(files(&server)["w/workflow.json"], utf16(&edited));
}

#[tokio::test]
async fn a_new_workflow_gets_a_file_and_a_deleted_one_loses_it() {
    let server = editable().launched().await;
    let (before, slow) = (files(&server), workflow(sequence([("Wait", wait_seconds(600))])));
    let mut disabled = slow.clone();
    disabled["state"] = "Disabled".into();
    assert_eq!(put(&server, "/workflows/Größe%202", &disabled).await.expect(201).json()["isDisabled"], true);
    assert_eq!(read(&server, "Größe 2/workflow.json"), format!("{slow:#}\n"));
    delete(&server, "/workflows/Größe%202").await.expect(204);
    server.manage(Method::GET, "/workflows/Größe%202").reply().await.expect(404);
    assert!(files(&server) == before && !server.path("project/Größe 2").exists());

    server.publish("slow", &slow).await;
    let run = server.invoke("slow", &json!({})).await.run();
    delete(&server, "/workflows/slow").await.expect_error(409, "WorkflowHasOpenRuns");
    assert_eq!(server.get("/workflows/slow").await["isDisabled"], false);
    server.post(&path::cancel("slow", &run), &json!({})).await;
    server.ended("slow", &run).await;
    server.write("project/slow/notes.md", "mine");
    delete(&server, "/workflows/slow").await.expect(204);
    assert_eq!(Vec::from_iter(files(&server).into_keys()), ["slow/notes.md", "w/workflow.json"]);
}

#[tokio::test]
async fn a_workflow_made_anew_is_enabled_whatever_its_deleted_namesake_was() {
    let server = editable().launched().await;
    switch_off(&server, "w").await;
    delete(&server, "/workflows/w").await.expect(204);
    assert_eq!(server.publish("w", &value_of(ODD)).await["isDisabled"], false);
}

#[tokio::test]
async fn rolling_back_restores_the_files_bytes() {
    let server = editable().launched().await;
    let before = files(&server);
    let publish = |text: String| server.manage(Method::PUT, &path::publish("w", "")).body(text);
    publish(workflow(sequence([("Reply", respond("other"))])).to_string() + "\n").reply().await.expect(200);
    let first = server.get(&path::version("w", "1")).await["properties"]["source"].as_str().unwrap().to_owned();
    publish(first.clone()).header("if-match", "1").reply().await.expect(412);
    assert_eq!(publish(first).header("if-match", "2").reply().await.expect(200).json()["version"], "3");
    assert_eq!(files(&server), before);
}

#[tokio::test]
async fn a_deployment_writes_all_its_workflows_or_none() {
    let server = editable().launched().await;
    let (before, edited) = (files(&server), ODD.replace("old", "new").replace('\u{feff}', ""));
    let good = json!({"W/workflow.json": edited, "front/workflow.json": caller_of("w")});
    let changes = |reply: Reply| {
        let workflows = reply.expect(200).json()["workflows"].take();
        let brief = |it: &Value| json!([it["name"], it["change"], it["version"]]);
        let mut changes = Vec::from_iter(workflows.as_array().unwrap().iter().map(brief));
        changes.sort_by_key(Value::to_string);
        Value::from(changes)
    };
    let expected = json!([["W", "Updated", "2"], ["front", "Created", "1"]]);
    assert_eq!(changes(server.post(path::DEPLOYMENTS, &json!({"files": good, "dryRun": true})).await), expected);
    for (file, text, status, reason) in [
        ("bad/workflow.json", "{", 400, "bad/workflow.json"),
        ("lib/workflow.json", ODD, 400, "another use"),
        ("w/workflow.json", ODD, 400, "given twice"),
        ("host.json", "{}", 409, "project folder"),
    ] {
        let mut files = good.clone();
        files[file] = text.into();
        let reply = server.post(path::DEPLOYMENTS, &json!({"files": files})).await.expect(status);
        assert!(reply.text.contains(reason), "{}", reply.text);
    }
    assert_eq!(files(&server), before);

    assert_eq!(changes(server.post(path::DEPLOYMENTS, &json!({"files": good, "comment": "Why"})).await), expected);
    assert_eq!(read(&server, "w/workflow.json"), ODD.replace("old", "new"));
    assert_eq!(read(&server, "front/workflow.json"), caller_of("w"));
    assert_eq!(server.get("/workflows/front").await["fromProject"], true);
    assert_eq!(server.get(&path::version("front", "1")).await["properties"]["comment"], "Why");
}

#[tokio::test]
async fn without_the_flag_nothing_is_written() {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    server.write("project/w/workflow.json", ODD);
    let server = server.launched().await;
    let before = files(&server);
    put(&server, "/workflows/new", &value_of(ODD)).await.expect(201);
    put(&server, "/maps/a.liquid", &json!("text")).await.expect(201);
    put(&server, "/functionConnections/f", &json!({"triggerUrl": "http://127.0.0.1/?code=1"})).await.expect(201);
    put(&server, "/workflows/w", &value_of(ODD)).await.expect_error(409, "WorkflowFromProject");
    server.post("/workflows/w/rename", &json!({"name": "x"})).await.expect_error(409, "NotInProject");
    let reason = put(&server, "/appSettings/A", &json!({"value": "1"})).await.expect_error(409, "FromProject");
    assert!(reason.contains("--editable"));
    assert_eq!(server.get(path::SETTINGS).await["appSettings"]["readOnly"], reason);
    assert_eq!(files(&server), before);

    let mut folderless = Millrace::stopped().flags(&["--editable"]);
    folderless.spawn();
    assert!(!folderless.exited().await.success() && folderless.log().contains("--editable needs --project"));
}
