//! What a drain or a crash does to the queue at a gate, and to stateless runs.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::harness::{Millrace, Mock, Postgres, eventually, respond, sequence, workflow};
use crate::operating::{once, put_gate};

async fn worker() -> Millrace {
    Millrace::stopped().flags(&["--worker", "one"]).launched().await
}

/// Three workflows that post their body through the gate `erp`. Callers of `asked` and `stateless` wait for that.
async fn publish(server: &Millrace, back_end: &Mock, limit: u32) {
    put_gate(server, "erp", json!({"limit": limit})).await.expect(201);
    let mut call = back_end.action("/book");
    call["inputs"]["body"] = json!("@triggerBody()");
    call["metadata"] = json!({"millrace": {"gate": "erp"}});
    server.publish("stateful", &workflow(sequence([("Book", call.clone())]))).await;
    let mut answering = workflow(sequence([("Book", call), ("Answer", respond("done"))]));
    server.publish("asked", &answering).await;
    answering["kind"] = json!("Stateless");
    server.publish("stateless", &answering).await;
}

/// Starts runs whose bodies count up from 0, each once the last is at the gate. Gives the status that each caller gets.
async fn queue_up(server: &Millrace, workflows: &[&str]) -> Vec<JoinHandle<Option<u16>>> {
    let mut callers = Vec::new();
    for (number, name) in workflows.iter().enumerate() {
        let request = server.http.post(server.trigger_url(name).await).json(&number);
        callers.push(tokio::spawn(async { Some(request.send().await.ok()?.status().as_u16()) }));
        let has_arrived = async || {
            let gate = server.get("/gates/erp").await["properties"].take();
            (gate["held"].as_u64()? + gate["waiting"].as_u64()? > number as u64).then_some(())
        };
        eventually("the call to reach the gate", has_arrived).await;
    }
    callers
}

async fn drain(server: &Millrace, name: &str, time: &str) {
    server.post(&path::drain(name), &json!({"time": time})).await.expect(200);
}

fn bodies(back_end: &Mock) -> Vec<String> {
    back_end.calls("/book").into_iter().map(|call| call.body).collect()
}

/// The overview's failures as workflow, code and count, once there are some.
async fn failures(server: &Millrace) -> Value {
    let probe = async || {
        let groups = server.get("/overview").await["failures"].take();
        let groups = groups.as_array()?.iter().map(|group| json!([group["workflow"], group["code"], group["count"]]));
        Some(groups.collect::<Vec<_>>()).filter(|groups| !groups.is_empty())
    };
    eventually("failures on the overview", probe).await.into()
}

async fn logs(server: &Millrace, words: &str) {
    eventually(words, async || server.log().contains(words).then_some(())).await;
}

#[tokio::test]
async fn a_sole_draining_worker_gives_slots_to_its_callers_and_the_others_keep_their_places() {
    let (server, back_end) = (worker().await, Mock::start().await);
    publish(&server, &back_end, 1).await;
    let held = back_end.hold().await;
    let callers =
        queue_up(&server, &["stateful", "stateful", "stateful", "stateless", "asked", "stateful", "stateless"]).await;
    back_end.called("/book").await;
    drain(&server, "one", "1h").await;
    drop(held);
    once(&server, "/workers/one", "state", "Drained").await;
    for (caller, status) in callers.into_iter().zip([202, 202, 202, 200, 200, 202, 200]) {
        assert_eq!(caller.await.unwrap(), Some(status));
    }
    assert_eq!(bodies(&back_end), ["0", "3", "4", "6"]);
    let activity = server.get("/gates/erp/activity").await;
    assert_eq!((&activity["holders"], &activity["queue"][2]["setAside"]), (&json!([]), &json!(true)));

    server.post("/workers/one/activate", &json!({})).await.expect(200);
    eventually("the other calls", async || (bodies(&back_end).len() == 7).then_some(())).await;
    assert_eq!(bodies(&back_end)[4..], ["1", "2", "5"]);
}

#[tokio::test]
async fn a_worker_that_is_stopping_answers_the_callers_in_a_gate_s_queue() {
    let (mut server, back_end) = (worker().await, Mock::start().await);
    publish(&server, &back_end, 1).await;
    let held = back_end.hold().await;
    let mut callers = queue_up(&server, &["stateful", "stateful", "stateless"]).await;
    back_end.called("/book").await;
    server.terminate();
    once(&server, "/workers/one", "state", "Draining").await;
    server.post("/workers/one/activate", &json!({})).await;
    once(&server, "/workers/one", "state", "Draining").await;
    drop(held);
    assert!(server.exited().await.success());
    assert_eq!(callers.remove(2).await.unwrap(), Some(200));
    assert_eq!(bodies(&back_end), ["0", "2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn with_another_worker_active_a_drain_changes_nobody_s_turn() {
    let (postgres, back_end) = (Postgres::shared(), Mock::start().await);
    let (one, two) = tokio::join!(postgres.worker("one").launched(), postgres.worker("two").launched());
    publish(&one, &back_end, 1).await;
    let held = back_end.hold().await;
    let _callers = queue_up(&one, &["stateful", "stateful", "stateless", "stateful"]).await;
    back_end.called("/book").await;
    drain(&two, "one", "1h").await;
    once(&two, "/workers/one", "state", "Draining").await;

    put_gate(&two, "site", json!({"limit": 9, "hosts": ["127.0.0.1"]})).await.expect(201);
    once(&two, "/gates/site", "held", 1).await;
    drop(held);
    eventually("every call", async || (bodies(&back_end).len() == 4).then_some(())).await;
    assert_eq!(bodies(&back_end), ["0", "1", "2", "3"]);
    once(&two, "/workers/one", "state", "Drained").await;
}

#[tokio::test]
async fn stateless_runs_that_a_drain_cuts_short_are_warned_of_counted_and_logged() {
    let (server, back_end) = (worker().await, Mock::start().await);
    publish(&server, &back_end, 1).await;
    let _held = back_end.hold().await;
    let mut callers = queue_up(&server, &["stateless", "stateless", "stateful"]).await;
    once(&server, "/workers/one", "statelessRuns", 2).await;
    let warning = String::from_utf8(server.cli(&["workers", "drain", "one", "--time", "1h"]).await.stderr).unwrap();
    assert!(warning.contains("2 stateless runs can't move"), "{warning}");

    drain(&server, "one", "1ms").await;
    assert_eq!(once(&server, "/workers/one", "state", "Drained").await["statelessRuns"], 0);
    assert_eq!(failures(&server).await, json!([["stateless", "WorkerDrained", 2]]));
    assert_eq!(callers.remove(0).await.unwrap(), Some(502));
    assert_eq!(server.log().matches("a stateless run was cut short").count(), 2);
    let metrics = server.manage(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains(r#"millrace_runs_cut_short_total{code="WorkerDrained",workflow="stateless"} 2"#),
        "{metrics}"
    );
}

#[tokio::test]
async fn stateless_runs_that_end_with_their_process_are_counted_once() {
    for (signal, code) in [("TERM", "WorkerDrained"), ("KILL", "WorkerLost")] {
        let mut server = Millrace::stopped().flags(&["--worker", "one", "--drain-time", "1ms"]).launched().await;
        let back_end = Mock::start().await;
        publish(&server, &back_end, 2).await;
        server.invoke("stateless", &json!("in time")).await.expect(200);
        let _held = back_end.hold().await;
        let _callers = queue_up(&server, &["stateless"; 3]).await;
        once(&server, "/workers/one", "statelessRuns", 3).await;
        server.signal(signal);
        server.exited().await;
        for _ in 0..2 {
            server.launch().await;
            assert_eq!(failures(&server).await, json!([["stateless", code, 3]]));
            server.kill();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_stateless_runs_of_a_frozen_worker_are_counted_by_another_and_not_again_by_itself() {
    let (postgres, back_end) = (Postgres::shared(), Mock::start().await);
    let start = |name| postgres.worker(name).flags(&["--lease-time", "6s"]).launched();
    let (one, two) = tokio::join!(start("one"), start("two"));
    publish(&one, &back_end, 2).await;
    let _held = back_end.hold().await;
    let _callers = queue_up(&one, &["stateless"; 2]).await;
    once(&two, "/workers/one", "statelessRuns", 2).await;
    // The worker knows what it has reported only once it has the database's answer.
    let beat = two.get("/workers/one").await["properties"]["heartbeatTime"].take();
    let beats = async || (two.get("/workers/one").await["properties"]["heartbeatTime"] != beat).then_some(());
    eventually("a heartbeat", beats).await;

    one.signal("STOP");
    logs(&two, "stateless runs were cut short").await;
    one.signal("CONT");
    once(&two, "/workers/one", "state", "Active").await;
    assert_eq!(failures(&two).await, json!([["stateless", "WorkerLost", 2]]));
}
