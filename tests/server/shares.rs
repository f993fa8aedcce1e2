//! Back ends that hang and workflows that flood, beside others that must go on.

use api::path;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Sendable, eventually, respond, sequence, triggered_by, wait_seconds, workflow};

const WAITS_FOR_A_CALL: &str = "room among its worker's calls";

/// How many calls and claimed runs a worker has by default.
fn capacity() -> usize {
    192 * cores()
}

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

async fn server() -> Millrace {
    Millrace::stopped().capped().variable("SCRIPT_TIME_LIMIT_SECONDS", Some("3600")).launched().await
}

fn twenty_times(action: Value) -> Value {
    json!({"type": "Foreach", "foreach": "@range(0, 20)", "actions": {"Send": action}})
}

fn script(code: &str) -> Value {
    json!({"type": "JavaScriptCode", "inputs": {"code": code}})
}

/// Starts runs of twenty calls each, more than the worker has room for, and gives the last.
async fn flood(server: &Millrace, name: &str, call: Value) -> String {
    server.publish(name, &workflow(sequence([("Each", twenty_times(call))]))).await;
    let mut last = String::new();
    for _ in 0..=capacity() / 20 {
        last = server.invoke(name, &json!({})).await.expect(202).run();
    }
    server.run_when(name, &last, |run| run["waitingFor"]["message"] == WAITS_FOR_A_CALL).await;
    last
}

/// Runs a workflow that needs calls, a script's thread, and claims: for its child, and after its long wait.
async fn assert_others_go_on(server: &Millrace) {
    let healthy = Mock::start().await;
    server.publish("child", &workflow(sequence([("Reply", respond("done"))]))).await;
    let child = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}});
    let steps = [
        ("Each", twenty_times(healthy.action("/"))),
        ("Script", script("return 1;")),
        ("Child", child),
        ("Pause", wait_seconds(3)),
    ];
    server.publish("other", &workflow(sequence(steps))).await;
    let run = server.invoke("other", &json!({})).await.run();
    assert_eq!(server.ended("other", &run).await["status"], "Succeeded");
    assert_eq!(healthy.calls("/").len(), 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_back_end_that_hangs_gets_most_of_the_calls_and_leaves_room_for_others() {
    let (server, erp) = (server().await, Mock::start().await);
    let hang = erp.hold().await;
    let waiting = flood(&server, "flood", erp.action("/")).await;
    let has_most = async || (erp.calls("/").len() >= capacity() * 3 / 4).then_some(());
    eventually("most of the calls to be out", has_most).await;
    assert_others_go_on(&server).await;
    assert_eq!(erp.calls("/").len(), capacity() * 3 / 4);

    drop(hang);
    let ended = server.ended("flood", &waiting).await;
    assert_eq!((&ended["status"], ended.get("waitingFor")), (&json!("Succeeded"), None));
}

#[tokio::test(flavor = "multi_thread")]
async fn others_have_room_when_many_workflows_and_back_ends_hang_at_once() {
    let (server, shared) = (server().await, Mock::start().await);
    let mut hangs = vec![shared.hold().await];
    for number in 0..4 {
        let own = Mock::start().await;
        hangs.push(own.hold().await);
        flood(&server, &format!("own{number}"), own.action("/")).await;
        flood(&server, &format!("shared{number}"), shared.action("/")).await;
    }
    assert_others_go_on(&server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workflow_that_hangs_on_one_back_end_still_reaches_another() {
    let (server, hung, healthy) = (server().await, Mock::start().await, Mock::start().await);
    let _hang = hung.hold().await;
    let mut call = hung.action("/");
    call["inputs"]["uri"] = format!("@coalesce(triggerBody()?['to'], '{}')", hung.url("/")).into();
    flood(&server, "router", call).await;

    let run = server.invoke("router", &json!({"to": healthy.url("/")})).await.run();
    assert_eq!(server.ended("router", &run).await["status"], "Succeeded");
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_hang_leave_room_for_the_waits_and_children_of_others() {
    let (server, erp) = (server().await, Mock::start().await);
    let hang = erp.hold().await;
    let split = json!({"type": "Request", "kind": "Http", "splitOn": "@triggerBody()"});
    for name in ["first", "second", "third"] {
        server.publish(name, &triggered_by(split.clone(), sequence([("Send", erp.action(&format!("/{name}")))]))).await;
        server.invoke(name, &json!(vec![0; capacity() + 16])).await.expect(202);
        erp.called(&format!("/{name}")).await;
    }
    assert_others_go_on(&server).await;
    let runs = server.list("/runs?workflow=third&$top=1000").await;
    assert!(runs.iter().any(|run| run["properties"]["waitingFor"]["message"] == "a worker with room for it"));
    let waiting = server.list("/runs?workflow=third&status=Waiting&$top=1000").await;
    let unclaimed =
        waiting.iter().find(|run| run["properties"]["waitingFor"]["message"] == "a worker with room for it").unwrap();
    assert!(server.get("/overview").await.to_string().contains("a worker with room for it"));

    let unclaimed = unclaimed["name"].as_str().unwrap();
    server.manage(reqwest::Method::POST, &path::cancel("third", unclaimed)).reply().await.expect(200);
    assert_eq!(server.ended("third", unclaimed).await["status"], "Cancelled");

    drop(hang);
    let all_ended = async || server.get("/runs?open=true&$top=1").await["value"].get(0).is_none().then_some(());
    eventually("the runs that waited to end", all_ended).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn scripts_that_never_end_leave_a_thread_for_others() {
    let server = server().await;
    server.publish("spin", &workflow(sequence([("Spin", script("for (;;) {}"))]))).await;
    let mut runs = Vec::new();
    for _ in 0..=cores() * 2 {
        runs.push(server.invoke("spin", &json!({})).await.run());
    }
    let waits = |run: &Value| run["waitingFor"]["message"] == "a thread for a script or a transform";
    server.run_when("spin", runs.last().unwrap(), waits).await;
    assert_others_go_on(&server).await;

    for run in runs {
        server.manage(reqwest::Method::POST, &path::cancel("spin", &run)).reply().await.expect(200);
        assert_eq!(server.ended("spin", &run).await["status"], "Cancelled");
    }
}
