//! An upload that stalls for long enough to fire, and then goes on.

use std::fs;

use api::path;
use serde_json::{Value, json};

use super::{connect, drop_file, impatient, names, on_own_file, operation, per_file, poll};
use crate::harness::{Millrace, Mock, compose, eventually, respond, sequence, workflow};

/// A server with a run that has got half of a file. Its trigger polls only when it is told to.
async fn with_half(actions: Value, child: Value) -> Millrace {
    let server = impatient(Millrace::stopped()).launched().await;
    connect(&server, &server.path("share")).await;
    drop_file(&server.path("share/in"), "a.txt", "half");
    let mut definition = per_file(actions);
    definition["definition"]["triggers"]["manual"]["recurrence"]["frequency"] = "Day".into();
    server.publish("child", &workflow(child)).await;
    server.publish("w", &definition).await;
    server
}

fn finish_upload(server: &Millrace, path: &str) {
    fs::write(server.path("share").join(path), "half and half").unwrap();
}

#[tokio::test]
async fn a_run_that_does_nothing_more_with_its_file_fails_at_its_end() {
    let terminate = json!({"type": "Terminate", "inputs": {"runStatus": "Succeeded"}});
    let claim = operation("renameFile", json!({"filePath": "in/a.txt", "newName": "../done/a.txt"}));
    for (first, last, place) in
        [(on_own_file("getFileContent"), terminate, "in/a.txt"), (claim, compose(1), "done/a.txt")]
    {
        let mock = Mock::start().await;
        let paused = mock.hold().await;
        let server =
            with_half(sequence([("First", first), ("Pause", mock.action("/")), ("Last", last)]), json!({})).await;
        mock.called("/").await;
        finish_upload(&server, place);
        drop(paused);
        let run = server.ended("w", &server.ended_runs("w", 1).await[0].0).await;
        assert_eq!(json!([run["status"], run["error"]["code"]]), json!(["Failed", "FileIncomplete"]));
        assert!(run["error"]["message"].as_str().unwrap().contains(place), "{run}");
    }
}

#[tokio::test]
async fn a_child_does_not_delete_what_its_parent_has_not_seen() {
    let mock = Mock::start().await;
    let paused = mock.hold().await;
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}, "body": "@triggerBody()", "retryPolicy": {"type": "none"}}});
    let actions = sequence([("Read", on_own_file("getFileContent")), ("Call", call)]);
    let child = sequence([("Pause", mock.action("/")), ("Delete", on_own_file("deleteFile")), ("Reply", respond(""))]);
    let server = with_half(actions, child).await;
    mock.called("/").await;
    finish_upload(&server, "in/a.txt");
    drop(paused);
    assert_eq!(server.ended_runs("w", 1).await[0].1, "Failed");
    assert_eq!(names(&server.path("share/in")), ["a.txt"]);

    poll(&server, "w").await;
    assert_eq!(server.ended_runs("w", 2).await[0].1, "Succeeded");
    assert!(names(&server.path("share/in")).is_empty());
}

#[tokio::test]
async fn a_run_that_the_whole_file_has_overtaken_fails_and_leaves_its_output_alone() {
    let mock = Mock::start().await;
    let paused = mock.hold().await;
    let pause =
        json!({"type": "If", "expression": "@equals(body('Read'), 'half')", "actions": {"Pause": mock.action("/")}});
    let write = operation("createFile", json!({"filePath": "out.txt", "body": "@body('Read')"}));
    let (read, delete) = (on_own_file("getFileContent"), on_own_file("deleteFile"));
    let mut server =
        with_half(sequence([("Read", read), ("Half", pause), ("Write", write), ("Delete", delete)]), json!({})).await;
    mock.called("/").await;
    finish_upload(&server, "in/a.txt");
    poll(&server, "w").await;
    eventually("the whole file's run", async || names(&server.path("share/in")).is_empty().then_some(())).await;
    server.kill();
    drop(paused);
    server.launch().await;

    let runs = server.ended_runs("w", 2).await;
    assert_eq!([&runs[0].1, &runs[1].1], ["Succeeded", "Failed"]);
    assert_eq!(server.action("w", &runs[1].0, "Pause").await["error"]["code"], "FileIncomplete");
    let again = server.post(&path::resubmit("w", &runs[1].0), &json!({})).await.expect(202).run();
    assert_eq!(server.ended("w", &again).await["status"], "Failed");
    assert_eq!(fs::read_to_string(server.path("share/out.txt")).unwrap(), "half and half");
}

#[tokio::test]
async fn no_call_passes_on_a_part_once_the_file_has_grown_but_a_handler_can_tell_of_it() {
    let mock = Mock::start().await;
    let paused = mock.hold().await;
    let append = json!({"filePath": "all.txt", "body": "@body('Read')", "createFileIfNotPresent": true});
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}, "body": "@body('Read')"}});
    let each = json!({"type": "Foreach", "foreach": [1, 2, 3], "actions": {"Post": mock.action("/part")}});
    let deliver = json!({"Each": each, "Append": operation("appendFile", append), "Call": call});
    let mut actions = sequence([
        ("Read", on_own_file("getFileContent")),
        ("Pause", mock.action("/")),
        ("Deliver", json!({"type": "Scope", "actions": deliver})),
        ("Alert", mock.action("/alert")),
    ]);
    actions["Alert"]["runAfter"] = json!({"Deliver": ["Failed"]});
    let server = with_half(actions, sequence([("Post", mock.action("/part")), ("Reply", respond(""))])).await;
    mock.called("/").await;
    finish_upload(&server, "in/a.txt");
    drop(paused);
    assert_eq!(server.ended_runs("w", 1).await[0].1, "Failed");
    assert_eq!([mock.calls("/part").len(), mock.calls("/alert").len()], [0, 1]);
    assert_eq!(names(&server.path("share")), ["in"]);
}
