use std::fs;

use serde_json::json;

use super::{EXAMPLES, connect, drop_file, names, operation};
use crate::harness::{Millrace, eventually, sequence, workflow};

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_files_give_a_thousand_outputs_though_the_server_is_killed_again_and_again() {
    let server = Millrace::stopped().flags(&["--project", EXAMPLES]).variable("FILE_QUIET_SECONDS", Some("1"));
    let mut server = server.launched().await;
    let [input, output] = ["in", "out"].map(|folder| server.path("data/files/invoices/per-file").join(folder));
    let written = async |count| eventually("outputs", async || (names(&output).len() >= count).then_some(())).await;
    let mut numbers = 0..1000;
    let mut drop_hundred = || {
        for number in numbers.by_ref().take(100) {
            drop_file(&input, &format!("{number:04}.csv"), format!("INV-{number};Zoë & Co;{number}.50\r\n"));
        }
    };
    // Each kill comes when a batch has just begun to be written.
    for round in 0..5 {
        drop_hundred();
        written(200 * round + 20).await;
        server.kill();
        drop_hundred();
        server.launch().await;
    }
    written(1000).await;

    let runs = server.ended_runs("invoices-per-file", 1000).await;
    assert_eq!(Vec::from_iter(runs.iter().map(|(_, status)| status)), ["Succeeded"; 1000]);
    assert_eq!(names(&input), [""; 0]);
    assert_eq!(names(&output), Vec::from_iter((0..1000).map(|number| format!("{number:04}.csv.xml"))));
    for number in 0..1000 {
        let ledger = fs::read_to_string(output.join(format!("{number:04}.csv.xml"))).unwrap();
        let entry = format!(r#"<Entry invoice="INV-{number}" amount="{number}.50">Zoë &amp; Co</Entry>"#);
        assert!(ledger.contains(&entry) && ledger.trim_end().ends_with("</Ledger>"), "{ledger}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn equal_lines_appended_in_parallel_through_kills_are_each_there_once() {
    let mut server = Millrace::start().await;
    let log = server.path("share/in/log");
    connect(&server, &server.path("share")).await;
    let append =
        operation("appendFile", json!({"filePath": "in/log", "body": "tick\n", "createFileIfNotPresent": true}));
    let each = json!({"type": "Foreach", "foreach": "@range(0, 600)", "actions": {"Append": append}});
    server.publish("w", &workflow(sequence([("Each", each)]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    for round in 1..=5 {
        let lines = || fs::read_to_string(&log).unwrap_or_default().lines().count();
        eventually("lines", async || (lines() >= round * 80).then_some(())).await;
        server.kill();
        server.launch().await;
    }
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    assert_eq!(fs::read_to_string(&log).unwrap(), "tick\n".repeat(600));
    assert_eq!(names(&server.path("share/in")), ["log"]);
}
