use std::fs;

use serde_json::json;

use super::{assert_has, command};
use crate::harness::{Millrace, compose, sequence, workflow};

fn write_workflow(server: &Millrace, name: &str, value: &str) {
    server.write(&format!("app/{name}/workflow.json"), format!("{:#}", workflow(sequence([("Only", compose(value))]))));
}

#[tokio::test]
async fn a_deployment_shows_its_changes_and_publishes_all_or_nothing() {
    let server = Millrace::start().await;
    write_workflow(&server, "first", "old");
    assert_has(&command(&server, "deploy app --dry-run", 0).await.stdout, "create     first (version 1)");
    assert_eq!(server.get("/workflows").await, json!([]));
    assert_has(&command(&server, "deploy app", 0).await.stdout, "Published 1 new version.");

    write_workflow(&server, "first", "new");
    write_workflow(&server, "second", "@broken(");
    assert_has(&command(&server, "deploy app", 1).await.stderr, "second/workflow.json");
    let refusal = command(&server, "deploy app --json", 1).await.json_lines().remove(0);
    assert_eq!(refusal["error"]["details"][0]["pointer"], "/definition/actions/Only/inputs");
    assert_eq!(server.get("/workflows/first").await["version"], "1");

    write_workflow(&server, "second", "mended");
    let printed = command(&server, "deploy app --diff", 0).await.stdout;
    assert_has(&printed, "update     first (version 2)\ncreate     second (version 1)");
    assert_has(&printed, "-        \"inputs\": \"old\",\n+        \"inputs\": \"new\",");
    assert_eq!(server.get("/workflows/first").await["version"], "2");
}

#[tokio::test]
async fn an_export_is_the_same_project_without_its_secrets() {
    let server = Millrace::start().await;
    let read = |file| fs::read_to_string(server.path(file)).unwrap();
    write_workflow(&server, "first", "@appsetting('Key')");
    server.write("app/local.settings.json", json!({"Values": {"Key": "hunter2"}}));
    command(&server, "deploy app", 0).await;

    command(&server, "export copy", 0).await;
    assert_eq!(read("copy/first/workflow.json"), read("app/first/workflow.json"));
    assert!(!read("copy/local.settings.json").contains("hunter2"));
    let deployed = command(&server, "deploy copy --json", 0).await.json_lines().remove(0);
    assert_eq!(deployed["workflows"][0]["change"], "Unchanged");

    assert_has(&command(&server, "export app", 1).await.stderr, "is not empty");
    command(&server, "export app --force", 0).await;
    assert_has(&read("app/local.settings.json"), "hunter2");
}
