use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Outage, idle, names, text};
use crate::harness::{Millrace, Sendable, TOKEN, eventually, sequence, wait_seconds, workflow};

/// In runs a second: the first goes at once, and no test lasts until the second.
const CRAWL: f64 = 0.001;

/// Gives the operation's path.
async fn start(server: &Millrace, route: &str, request: Value) -> String {
    text(&server.post(route, &request).await.expect(202).json()["id"])
}

async fn when(server: &Millrace, operation: &str, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("progress", async || Some(server.get(operation).await["properties"].take()).filter(&holds)).await
}

async fn completed(server: &Millrace, operation: &str) -> Value {
    when(server, operation, |operation| operation["status"] == "Completed").await
}

/// Each outcome's reason, or its kind if it has none.
fn outcomes(operation: &Value) -> Vec<String> {
    let summary = |outcome: &Value| text(outcome.pointer("/reason/code").unwrap_or(&outcome["outcome"]));
    operation["outcomes"].as_array().unwrap().iter().map(summary).collect()
}

#[tokio::test]
async fn an_outage_is_put_right_without_sending_anything_twice() {
    let outage = Outage::of(4).await;
    let Outage { server, back_end, runs } = &outage;
    outage.mend();
    server.post(&path::dismiss("orders", &runs[0]), &json!({})).await.expect(204);
    let mut request = json!({"filter": {"status": "Failed"}, "from": "failure", "note": "It is back", "dryRun": true});

    let count = server.post("/runs/resubmit", &request).await.expect(200).json();
    assert_eq!(
        json!([count["count"], count["selected"], count["skipped"][0]["code"]]),
        json!([3, 4, "AlreadyDismissed"])
    );
    assert_eq!(server.list(path::OPERATIONS).await, [Value::Null; 0]);

    request["dryRun"] = false.into();
    let click =
        || server.manage(Method::POST, "/runs/resubmit").header("Idempotency-Key", "once").json(&request).reply();
    let (first, second) = tokio::join!(click(), click());
    let location = first.expect(202).header("location").to_owned();
    assert_eq!(second.expect(202).header("location"), location);
    let operation = server.http.get(location).bearer_auth(TOKEN).reply().await.expect(200).json();

    let operation = completed(server, &text(&operation["id"])).await;
    assert_eq!(outcomes(&operation), ["AlreadyDismissed", "Done", "Done", "Done"]);
    let resumed = server.ended("orders", &text(&operation["outcomes"][1]["newRun"])).await;
    assert_eq!([&resumed["lineage"]["parent"], &resumed["lineage"]["note"]], [&runs[1], "It is back"]);
    idle(server).await;
    assert_eq!((back_end.calls("/charge").len(), back_end.calls("/reserve").len()), (4, 7));
    assert_eq!(server.get(path::ATTENTION).await["count"], 0);
}

#[tokio::test]
async fn a_selection_by_filter_leaves_out_its_exceptions() {
    let Outage { server, runs, .. } = Outage::of(3).await;
    let mut request = json!({"filter": {"attention": true}, "except": [runs[1]], "dryRun": true});
    let count = server.post("/runs/dismiss", &request).await.expect(200).json();
    assert_eq!([&count["count"], &count["selected"]], [2, 2]);

    request["dryRun"] = false.into();
    completed(&server, &start(&server, "/runs/dismiss", request).await).await;
    assert_eq!(names(&server, "attention=true").await, runs[1..2]);
}

#[tokio::test]
async fn two_operations_at_once_resubmit_each_run_once() {
    let Outage { server, back_end, runs } = Outage::of(5).await;
    let click = || start(&server, "/runs/resubmit", json!({"runs": runs}));
    let (first, second) = tokio::join!(click(), click());
    completed(&server, &first).await;
    completed(&server, &second).await;
    idle(&server).await;
    assert_eq!(back_end.calls("/charge").len(), 10);
}

#[tokio::test]
async fn an_operation_outlives_kills_and_acts_on_its_frozen_selection_once() {
    let Outage { mut server, runs, back_end: _back_end } = Outage::of(3).await;
    // The resubmits fail too, and so come to match the filter.
    let operation = start(&server, "/runs/resubmit", json!({"filter": {"attention": true}, "pace": CRAWL})).await;
    for done in 1..=2 {
        when(&server, &operation, |operation| operation["progress"]["done"] == done).await;
        server.kill();
        server.launch().await;
    }
    assert_eq!(outcomes(&completed(&server, &operation).await), ["Done"; 3]);
    assert_eq!(names(&server, "disposition=Resubmitted").await, runs);
    assert_eq!(names(&server, "").await.len(), 6);
}

#[tokio::test]
async fn a_stopped_operation_stays_stopped() {
    let Outage { mut server, runs, .. } = Outage::of(3).await;
    let operation = start(&server, "/runs/dismiss", json!({"runs": runs, "pace": CRAWL})).await;
    when(&server, &operation, |operation| operation["progress"]["done"] == 1).await;
    let stopped = server.post(&format!("{operation}/stop"), &json!({})).await.expect(200).json();
    assert_eq!(stopped["properties"]["status"], "Stopped");

    server.kill();
    server.launch().await;
    let pending = server.get(&format!("{operation}?outcome=Pending&$top=1")).await["properties"].take();
    assert_eq!(pending["outcomes"], json!([{"run": runs[1], "workflow": "orders", "outcome": "Pending"}]));
    assert!(text(&pending["nextLink"]).ends_with(&runs[1]));
    assert_eq!(names(&server, "attention=true").await, runs[1..]);
}

#[tokio::test]
async fn each_run_has_its_own_outcome() {
    let Outage { server, runs, .. } = Outage::of(1).await;
    server.publish("reminder", &workflow(sequence([("Pause", wait_seconds(3600))]))).await;
    let open = server.invoke("reminder", &json!({})).await.run();
    let selection = ["0000000000001", &runs[0], &open, &open];
    let cases = [
        ("/runs/resubmit", json!({"runs": selection, "version": "7"}), ["NoSuchVersion", "StillOpen"]),
        ("/runs/dismiss", json!({"runs": selection}), ["Done", "NotAFailure"]),
        ("/runs/cancel", json!({"runs": selection}), ["AlreadyEnded", "Done"]),
    ];
    for (route, request, [failed, open]) in cases {
        let operation = completed(&server, &start(&server, route, request).await).await;
        assert_eq!(outcomes(&operation), ["WorkflowRunNotFound", failed, open], "{route}");
    }
    assert_eq!(server.ended("reminder", &open).await["status"], "Cancelled");
}

#[tokio::test]
async fn a_request_that_is_unclear_starts_nothing() {
    let server = Millrace::start().await;
    let cases = [
        (json!({}), "either 'runs' or 'filter'"),
        (json!({"runs": [], "filter": {}}), "either 'runs' or 'filter'"),
        (json!({"runs": ["nonsense"]}), "'nonsense' is not the name of a run"),
        (json!({"filter": {}, "except": ["nonsense"]}), "'nonsense' is not the name of a run"),
        (json!({"runs": [], "except": ["0000000000001"]}), "'except' needs 'filter'"),
        (json!({"filter": {"atention": true}}), "no filter 'atention'"),
        (json!({"filter": {}, "dryrun": true}), "unknown field `dryrun`"),
        (json!({"filter": {}, "pace": 0}), "pace"),
        (json!({"filter": {}, "note": "n".repeat(2001)}), "'note' is longer"),
    ];
    for (request, expected) in cases {
        let reply = server.post("/runs/resubmit", &request).await.expect(400);
        assert!(reply.text.contains(expected), "{}", reply.text);
    }
    server.manage(Method::GET, "/operations/1").reply().await.expect_error(404, "OperationNotFound");
}
