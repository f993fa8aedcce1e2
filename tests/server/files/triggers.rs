use std::fs;

use api::path;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{connect, drop_file, impatient, names, on_own_file, operation, per_file, poll, resubmit};
use crate::harness::{Millrace, Postgres, compose, eventually, sequence, workflow};

async fn connected() -> Millrace {
    let server = impatient(Millrace::stopped()).launched().await;
    connect(&server, &server.path("share")).await;
    server
}

/// Waits for the trigger's history to have this code, and gives the entries that have it.
async fn misses(server: &Millrace, code: &str) -> Vec<Value> {
    eventually(code, async || {
        let mut history = server.list(&path::histories("w", "manual")).await;
        history.retain(|entry| entry["properties"]["code"] == code);
        Some(history).filter(|history| !history.is_empty())
    })
    .await
}

async fn polls_pass(server: &Millrace, count: usize) {
    let next = async || server.get("/workflows/w/triggers/manual").await["properties"]["nextExecutionTime"].take();
    for _ in 0..count {
        let before = next().await;
        eventually("a poll", async || (next().await != before).then_some(())).await;
    }
}

#[tokio::test]
async fn a_resubmit_after_a_restart_gets_the_bytes_that_the_trigger_saw_and_spares_a_newer_file() {
    let mut server = connected().await;
    let (input, output) = (server.path("share/in"), server.path("share/out"));
    let write = operation("createFile", json!({"filePath": "out/@{triggerBody()['name']}", "body": "@body('Read')"}));
    let actions = [("Read", on_own_file("getFileContentV2")), ("Write", write), ("Delete", on_own_file("deleteFile"))];
    let mut definition = per_file(sequence(actions));
    definition["definition"]["triggers"]["manual"]["recurrence"]["frequency"] = "Day".into();
    // Large enough to be stored apart.
    let bytes: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    drop_file(&input, "a.bin", &bytes);
    server.publish("w", &definition).await;
    let (run, _) = server.ended_runs("w", 1).await.remove(0);
    let trigger = server.content(&server.ended("w", &run).await["trigger"]["outputsLink"]).await;
    assert_eq!(json!([trigger["body"]["path"], trigger["body"]["size"]]), json!(["in/a.bin", 100_000]));
    assert!(names(&input).is_empty() && trigger.to_string().len() < 1000);

    server.kill();
    fs::remove_dir_all(&output).unwrap();
    server.launch().await;
    drop_file(&input, "a.bin", "newer");
    let again = resubmit(&server, "w", &run, "trigger").await;
    assert_eq!(server.action("w", &again, "Delete").await["code"], "NewerFileKept");
    assert_eq!(
        (fs::read(output.join("a.bin")).unwrap(), fs::read(input.join("a.bin")).unwrap()),
        (bytes, b"newer".into())
    );

    poll(&server, "w").await;
    assert_eq!(server.ended_runs("w", 3).await.len(), 3);
    assert_eq!((fs::read(output.join("a.bin")).unwrap(), names(&input).len()), (b"newer".into(), 0));
}

#[tokio::test]
async fn a_long_run_and_its_resubmits_remember_the_files_that_it_deleted() {
    let mut server = connected().await;
    let input = server.path("share/in");
    (0..200).for_each(|number| drop_file(&input, &number.to_string(), "first"));
    let delete = operation("deleteFile", json!({"filePath": "in/@{item()}"}));
    let each = json!({"type": "Foreach", "foreach": "@range(0, 200)", "actions": {"Delete": delete}});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let mut run = server.invoke("w", &json!({})).await.run();
    assert_eq!((server.ended("w", &run).await["status"].take(), names(&input).len()), (json!("Succeeded"), 0));

    server.kill();
    server.launch().await;
    drop_file(&input, "7", "newer");
    for _ in 0..2 {
        run = resubmit(&server, "w", &run, "trigger").await;
        assert_eq!(names(&input), ["7"]);
    }
}

#[tokio::test]
async fn files_that_stay_fire_once_through_edits_and_restarts_and_quiet_polls_leave_one_entry() {
    let mut server = connected().await;
    let mut definition = per_file(sequence([("Name", compose("@triggerBody()['name']"))]));
    server.publish("w", &definition).await;
    polls_pass(&server, 3).await;
    assert_eq!(misses(&server, "NoNewFiles").await.len(), 1);

    drop_file(&server.path("share/in"), "a", "");
    server.ended_runs("w", 1).await;
    definition["definition"]["triggers"]["manual"]["inputs"]["parameters"]["maxFileCount"] = 5.into();
    definition["definition"]["triggers"]["manual"]["recurrence"]["interval"] = 2.into();
    server.publish("w", &definition).await;
    server.kill();
    server.launch().await;
    // A folder that is away for a while is not an empty one.
    fs::rename(server.path("share/in"), server.path("share/away")).unwrap();
    misses(&server, "PathNotFound").await;
    fs::rename(server.path("share/away"), server.path("share/in")).unwrap();
    poll(&server, "w").await;
    assert_eq!(server.ended_runs("w", 1).await.len(), 1);
}

#[tokio::test]
async fn a_faulty_split_uses_up_no_file_and_a_failing_condition_only_its_own() {
    let server = connected().await;
    ["1", "word", "2"].iter().for_each(|name| drop_file(&server.path("share/in"), name, ""));
    let mut definition = per_file(sequence([("Name", compose("@triggerBody()['name']"))]));
    let trigger = &mut definition["definition"]["triggers"]["manual"];
    trigger["conditions"] = json!([{"expression": "@greater(int(triggerBody()['name']), 0)"}]);
    trigger["splitOn"] = "@triggerOutputs()".into();
    server.publish("w", &definition).await;
    misses(&server, "InvalidSplitOn").await;

    definition["definition"]["triggers"]["manual"]["splitOn"] = "@triggerBody()".into();
    server.publish("w", &definition).await;
    assert_eq!(server.ended_runs("w", 2).await.len(), 2);
    poll(&server, "w").await;
    assert_eq!(misses(&server, "InvalidTemplate").await.len(), 1);
}

#[tokio::test]
async fn a_connection_reaches_neither_the_data_folder_nor_beyond_the_allowed_ones() {
    let server = Millrace::stopped().flags(&["--allow-folder", "share"]);
    server.write("share/a", "");
    let server = server.launched().await;
    server.publish("w", &workflow(sequence([("List", operation("listFolder", json!({"folderPath": "/"})))]))).await;
    for (folder, said) in [("share", "Succeeded"), ("data", "its own secrets"), ("other", "--allow-folder")] {
        connect(&server, &server.path(folder)).await;
        let run = server.invoke("w", &json!({})).await.run();
        server.ended("w", &run).await;
        let action = server.action("w", &run, "List").await.to_string();
        assert!(action.contains(said), "{action}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_file_fires_once_though_three_workers_poll_and_the_first_dies() {
    let (postgres, share) = (Postgres::shared(), TempDir::new().unwrap());
    let start = |name| impatient(postgres.worker(name)).flags(&["--lease-time", "6s"]).launched();
    let mut workers = vec![start("w0").await];
    workers.extend(join_all(["w1", "w2"].map(start)).await);
    connect(&workers[0], share.path()).await;
    let line = json!({"filePath": "log", "body": "@{triggerBody()['name']}\n", "createFileIfNotPresent": true});
    workers[0].publish("w", &per_file(sequence([("Log", operation("appendFile", line))]))).await;
    let input = share.path().join("in");
    for batch in 0..6 {
        (0..20).for_each(|number| drop_file(&input, &format!("{batch}-{number}"), "x"));
        match batch {
            5 => drop(workers.remove(0)),
            _ => drop(join_all(workers.iter().map(|worker| poll(worker, "w"))).await),
        }
    }
    let runs = workers[0].ended_runs("w", 120).await;
    assert_eq!(Vec::from_iter(runs.iter().map(|(_, status)| status)), ["Succeeded"; 120]);
    let log = fs::read_to_string(share.path().join("log")).unwrap();
    let mut logged = Vec::from_iter(log.lines());
    logged.sort();
    assert_eq!(logged, names(&input));
}
