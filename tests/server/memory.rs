//! The memory budget, on a server whose memory is capped. Each load is several times what the server may grow by.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use api::path;
use axum::body::Body;
use axum::extract::Path;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::Response;
use axum::routing::get;
use futures_util::stream::{self, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::RwLock;

use crate::harness::{Call, Millrace, Mock, Sendable, compose, eventually, respond, sequence, triggered_by, workflow};

const MIB: usize = 1 << 20;
const FILES: usize = 120;
/// Of each file, in MiB.
const SIZE: usize = 2;
/// How many files a loop passes on, all at once.
const COPIES: usize = 50;
/// Over what it takes when it has started: the budget, and what connections, threads and the database take.
const MOST_GROWTH: usize = 95 * MIB;

struct Capped {
    server: Millrace,
    started_with: usize,
}

/// Serves `/{announced or chunked}/{MiB}/{name}`: the name, then dots.
struct Files {
    base: String,
    served: Arc<AtomicUsize>,
    /// While it is locked, replies stop after their first piece.
    gate: Arc<RwLock<()>>,
}

impl Capped {
    async fn start() -> Self {
        // Freed pages go back at once, so that its peak is what it had in use.
        let server = Millrace::stopped().after("ulimit -d 700000").variable("MALLOC_CONF", Some("dirty_decay_ms:0"));
        let server = server.flags(&["--memory-budget", "32MiB"]).launched().await;
        server.publish("echo", &workflow(sequence([("Reply", respond("@triggerBody()"))]))).await;
        Self { started_with: peak(&server), server }
    }

    /// It has stayed small, still serves, and has had all its room back.
    async fn assert_is_well(&self) {
        let growth = peak(&self.server).saturating_sub(self.started_with);
        assert!(growth < MOST_GROWTH, "it grew by {} MiB", growth / MIB);
        self.server.invoke("echo", &json!(1)).await.expect(200);
        let is_free = async || (gauge(&self.server, "used_bytes").await == 0).then_some(());
        eventually("the budget to be free", is_free).await;
    }
}

fn peak(server: &Millrace) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
}

async fn gauge(server: &Millrace, name: &str) -> usize {
    let text = server.manage(reqwest::Method::GET, "/metrics").reply().await.expect(200).text;
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("millrace_memory_budget_{name} ")));
    value.unwrap().parse().unwrap()
}

impl Files {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let files = Self { base, served: Arc::default(), gate: Arc::default() };
        let (served, gate) = (files.served.clone(), files.gate.clone());
        let file = async move |Path((how, size, name)): Path<(String, usize, String)>| {
            served.fetch_add(1, Ordering::Relaxed);
            let rest = stream::once(async move {
                drop(gate.read().await);
                ".".repeat(size * MIB - 8)
            });
            let body = stream::iter([format!("{name:.<8}")]).chain(rest).map(Ok::<_, Infallible>);
            let mut response = Response::builder().header(CONTENT_TYPE, "text/plain");
            if how == "announced" {
                response = response.header(CONTENT_LENGTH, size * MIB);
            }
            response.body(Body::from_stream(body)).unwrap()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().route("/{how}/{size}/{name}", get(file))).into_future());
        files
    }

    fn download(&self, how: &str, size: usize, name: &str) -> Value {
        let uri = format!("{}/{how}/{size}/{name}", self.base);
        json!({"type": "Http", "inputs": {"method": "GET", "uri": uri, "retryPolicy": {"type": "none"}}})
    }

    fn download_all(&self, count: usize) -> Value {
        let actions = json!({"Get": self.download("announced", SIZE, "@{item()}")});
        json!({"type": "Foreach", "foreach": format!("@range(0, {count})"), "actions": actions})
    }

    fn copy_all(&self, mut send: Value) -> Value {
        send["inputs"]["body"] = json!("@body('Get')");
        let actions = sequence([("Get", self.download("announced", SIZE, "@{item()}")), ("Send", send)]);
        let mut each = json!({"type": "Foreach", "foreach": format!("@range(0, {COPIES})"), "actions": actions});
        each["runtimeConfiguration"] = json!({"concurrency": {"repetitions": COPIES}});
        workflow(sequence([("Each", each)]))
    }
}

/// Each file came whole, and that many times.
fn assert_has_copies(erp: &Mock, times: usize) {
    let name = |call: &Call| call.body.trim_end_matches('.').parse::<usize>().unwrap();
    let mut copies: Vec<_> = erp.calls("/upload").iter().map(|call| (name(call), call.body.len())).collect();
    copies.sort();
    assert_eq!(copies, (0..COPIES * times).map(|copy| (copy / times, SIZE * MIB)).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_loop_of_downloads_is_read_by_result_and_resumed_within_the_budget() {
    let (capped, files, mock) = (Capped::start().await, Files::start().await, Mock::start().await);
    let (server, mut report) = (&capped.server, mock.action("/report"));
    let good = json!({"from": "@first(result('Each')).outputs", "where": "@equals(item().status, 'Succeeded')"});
    report["inputs"]["body"] = json!("@{length(body('Good'))} @{take(body('Get')[77], 4)}");
    let actions = sequence([
        ("Each", files.download_all(FILES)),
        ("All", compose("@result('Each')")),
        ("Good", json!({"type": "Query", "inputs": good})),
        ("Report", report),
    ]);
    server.publish("w", &workflow(actions)).await;
    mock.answer("/report", 500);
    let run = server.invoke("w", &json!({})).await.run();
    assert_eq!(server.ended("w", &run).await["status"], "Failed");

    mock.answer("/report", 200);
    let resubmit = path::resubmit("w", &run);
    server.post(&resubmit, &json!({"from": "trigger", "dryRun": true})).await.expect(200);
    let resumed = server.post(&resubmit, &json!({"from": "failure"})).await.expect(202).run();
    assert_eq!(server.ended("w", &resumed).await["status"], "Succeeded");
    let reports: Vec<_> = mock.calls("/report").into_iter().map(|call| call.body).collect();
    assert_eq!(reports, [format!("{FILES} 77.."), format!("{FILES} 77..")]);
    assert_eq!(files.served.load(Ordering::Relaxed), FILES);

    let all = server.action("w", &resumed, "All").await["outputsLink"]["uri"].take();
    let refusal = server.http.get(all.as_str().unwrap()).reply().await.expect_error(413, "MemoryBudgetExceeded");
    assert!(refusal.contains("--memory-budget"), "{refusal}");
    capped.assert_is_well().await;
}

#[tokio::test]
async fn the_runs_of_a_split_all_finish_although_each_has_some_room_and_wants_more() {
    let (capped, files) = (Capped::start().await, Files::start().await);
    let trigger = json!({"type": "Request", "kind": "Http", "splitOn": "@triggerBody()"});
    let actions = sequence([
        ("Get", files.download("@{if(less(triggerBody(), 60), 'chunked', 'announced')}", SIZE, "@{triggerBody()}")),
        ("Check", compose("@div(1, if(startsWith(body('Get'), concat(triggerBody(), '.')), 1, 0))")),
    ]);
    capped.server.publish("w", &triggered_by(trigger, actions)).await;
    capped.server.invoke("w", &json!((0..FILES).collect::<Vec<_>>())).await.expect(202);
    for run in capped.server.list(&path::runs("w")).await {
        assert_eq!(capped.server.ended("w", run["name"].as_str().unwrap()).await["status"], "Succeeded");
    }
    assert_eq!(files.served.load(Ordering::Relaxed), FILES);
    capped.assert_is_well().await;
}

#[tokio::test]
async fn runs_that_make_large_values_themselves_take_turns() {
    let capped = Capped::start().await;
    let trigger = json!({"type": "Request", "kind": "Http", "splitOn": "@triggerBody()"});
    let make = format!("@concat(triggerBody(), replace('{}', 'x', '{}'))", "x".repeat(1024), ".".repeat(2048));
    capped.server.publish("w", &triggered_by(trigger, sequence([("Make", compose(make))]))).await;
    capped.server.invoke("w", &json!((0..FILES).collect::<Vec<_>>())).await.expect(202);
    for run in capped.server.list(&path::runs("w")).await {
        assert_eq!(capped.server.ended("w", run["name"].as_str().unwrap()).await["status"], "Succeeded");
    }
    capped.assert_is_well().await;
}

#[tokio::test]
async fn a_run_that_waits_for_room_says_so_and_holds_up_no_small_one() {
    let (capped, files) = (Capped::start().await, Files::start().await);
    let server = &capped.server;
    server.publish("w", &workflow(sequence([("Get", files.download("announced", 5, "a"))]))).await;
    let held = files.gate.write().await;
    let mut runs = Vec::new();
    for _ in 0..4 {
        runs.push(server.invoke("w", &json!({})).await.run());
    }
    let waiting = eventually("a run that waits", async || {
        let runs = server.list(&path::runs("w")).await;
        let waits = |run: &&Value| run["properties"]["waitingFor"]["message"] == "room in the worker's memory budget";
        runs.iter().find(waits).map(|run| run["name"].as_str().unwrap().to_owned())
    })
    .await;
    assert!(gauge(server, "waiting").await > 0 && gauge(server, "used_bytes").await >= 20 * MIB);
    server.invoke("echo", &json!(1)).await.expect(200);
    server.post(&path::cancel("w", &waiting), &json!({})).await;

    assert_eq!(server.ended("w", &waiting).await["status"], "Cancelled");
    drop(held);
    for run in runs.iter().filter(|run| **run != waiting) {
        assert_eq!(server.ended("w", run).await["status"], "Succeeded");
    }
    capped.assert_is_well().await;
}

#[tokio::test]
async fn only_what_alone_exceeds_the_budget_fails_and_it_names_the_setting() {
    let (capped, files) = (Capped::start().await, Files::start().await);
    let server = &capped.server;
    let all_at_once = sequence([("Each", files.download_all(30)), ("Last", compose("@join(body('Get'), '')"))]);
    for actions in [sequence([("Last", files.download("chunked", 20, "a"))]), all_at_once] {
        server.publish("w", &workflow(actions)).await;
        let run = server.invoke("w", &json!({})).await.run();
        assert_eq!(server.ended("w", &run).await["status"], "Failed");
        let error = server.action("w", &run, "Last").await["error"].take();
        assert_eq!(error["code"], "MemoryBudgetExceeded");
        assert!(error["message"].as_str().unwrap().contains("32.0 MiB (--memory-budget)"), "{error}");
    }

    // A stateless run has nothing on disk, so all its results count.
    for (count, status) in [(4, 200), (60, 502)] {
        let mut stateless =
            workflow(sequence([("Each", files.download_all(count)), ("Reply", respond("@length(body('Get'))"))]));
        stateless["kind"] = json!("Stateless");
        server.publish("stateless", &stateless).await;
        server.invoke("stateless", &json!({})).await.expect(status);
    }
    let refusal = server.invoke("echo", &json!(".".repeat(10 * MIB))).await.expect_error(413, "MemoryBudgetExceeded");
    assert!(refusal.contains("--memory-budget"), "{refusal}");
    capped.assert_is_well().await;
}

#[tokio::test]
async fn many_large_bodies_at_once_all_get_in() {
    let capped = Capped::start().await;
    capped.server.publish("w", &workflow(sequence([("Reply", respond("@take(triggerBody(), 1)"))]))).await;
    let (address, body) = (capped.server.trigger_url("w").await, bytes::Bytes::from(".".repeat(MIB)));
    let send = || capped.server.http.post(&address).header(CONTENT_TYPE, "text/plain").body(body.clone()).reply();
    for reply in futures_util::future::join_all((0..FILES).map(|_| send())).await {
        assert_eq!(reply.expect(200).text, ".");
    }
    capped.assert_is_well().await;
}

#[tokio::test]
async fn the_default_budget_is_a_share_of_what_the_process_may_have_and_a_bad_one_is_refused() {
    let server = Millrace::stopped().after("ulimit -d 1000000").launched().await;
    assert_eq!(gauge(&server, "bytes").await, 400_000 << 10);
    let shown = async || {
        let workers = server.list(path::WORKERS).await;
        (workers[0]["properties"]["memoryBudgetBytes"] == 400_000 << 10).then_some(())
    };
    eventually("the worker's budget", shown).await;
    for (size, why) in [("plenty", "a size such as 512MiB"), ("512", "at least 16.0 MiB")] {
        let said = String::from_utf8(server.cli(&["serve", "--memory-budget", size]).await.stderr).unwrap();
        assert!(said.contains("--memory-budget") && said.contains(why), "{said}");
    }
}

#[tokio::test]
async fn the_inputs_of_calls_at_a_gate_leave_memory_and_are_sent_after_a_crash() {
    let (mut capped, files, erp) = (Capped::start().await, Files::start().await, Mock::start().await);
    let mut send = erp.action("/upload");
    send["metadata"] = json!({"millrace": {"gate": "erp"}});
    let gate = capped.server.manage(reqwest::Method::PUT, "/gates/erp").json(&json!({"limit": 1})).reply().await;
    assert!(gate.status < 300);
    capped.server.post("/gates/erp/pause", &json!({})).await.expect(200);
    capped.server.publish("w", &files.copy_all(send)).await;
    let run = capped.server.invoke("w", &json!({})).await.run();
    let are_all_begun = async || {
        let gate = capped.server.get("/gates/erp").await;
        (gate["properties"]["waiting"] == COPIES).then_some(())
    };
    eventually("every upload to have begun", are_all_begun).await;
    capped.assert_is_well().await;

    capped.server.kill();
    capped.server.launch().await;
    capped.server.post("/gates/erp/resume", &json!({})).await.expect(200);
    assert_eq!(capped.server.ended("w", &run).await["status"], "Succeeded");
    assert_eq!(files.served.load(Ordering::Relaxed), COPIES);
    assert_has_copies(&erp, 1);
    capped.assert_is_well().await;
}

#[tokio::test]
async fn the_inputs_of_calls_that_wait_for_room_or_a_retry_stay_within_the_budget() {
    let (capped, files, erp) = (Capped::start().await, Files::start().await, Mock::start().await);
    let mut send = erp.action("/upload");
    send["inputs"]["retryPolicy"] = json!({"type": "fixed", "count": 1, "interval": "PT10S"});
    erp.answer("/upload", 500);
    capped.server.publish("w", &files.copy_all(send)).await;
    let run = capped.server.invoke("w", &json!({})).await.run();
    eventually("every first try", async || (erp.calls("/upload").len() >= COPIES).then_some(())).await;
    assert_eq!(capped.server.ended("w", &run).await["status"], "Failed");
    assert_has_copies(&erp, 2);
    capped.assert_is_well().await;
}

#[tokio::test]
async fn a_back_end_whose_replies_stall_leaves_room_for_others() {
    let (capped, files, erp) = (Capped::start().await, Files::start().await, Mock::start().await);
    let (server, _stall) = (&capped.server, files.gate.write().await);
    let actions = json!({"Get": files.download("announced", 2, "@{item()}")});
    let each = json!({"type": "Foreach", "foreach": "@range(0, 20)", "actions": actions});
    for name in ["stalled", "second", "third"] {
        server.publish(name, &workflow(sequence([("Each", each.clone())]))).await;
        server.invoke(name, &json!({})).await.expect(202);
    }
    eventually("every call to be made", async || (gauge(server, "waiting").await > 50).then_some(())).await;

    server.publish("other", &workflow(sequence([("Get", erp.action("/page"))]))).await;
    for size in [100 << 10, 3 * MIB, 3 * MIB] {
        erp.say("/page", "text/plain", &vec![b'.'; size]);
        let run = server.invoke("other", &json!({})).await.run();
        assert_eq!(server.ended("other", &run).await["status"], "Succeeded");
    }
}

#[tokio::test]
async fn the_bodies_that_a_loop_has_given_to_children_stay_within_the_budget() {
    let (capped, files, erp) = (Capped::start().await, Files::start().await, Mock::start().await);
    let (server, mut upload) = (&capped.server, erp.action("/upload"));
    upload["inputs"]["body"] = json!("@triggerBody()");
    server.publish("child", &workflow(sequence([("Upload", upload), ("Reply", respond("done"))]))).await;
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}});
    server.publish("w", &files.copy_all(call)).await;
    let held = erp.hold().await;
    let run = server.invoke("w", &json!({})).await.run();
    eventually("every child", async || (server.list(&path::runs("child")).await.len() == COPIES).then_some(())).await;
    assert!(gauge(server, "used_bytes").await <= 64 * MIB);

    drop(held);
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    assert_has_copies(&erp, 1);
    capped.assert_is_well().await;
}

#[tokio::test]
async fn uploads_that_hang_stop_neither_another_workflow_nor_a_reader() {
    let (capped, files, erp) = (Capped::start().await, Files::start().await, Mock::start().await);
    let (server, other_files, _never) = (&capped.server, Files::start().await, erp.hold().await);
    server.publish("w", &files.copy_all(erp.action("/upload"))).await;
    server.invoke("w", &json!({})).await.expect(202);
    eventually("the budget to be taken", async || (gauge(server, "used_bytes").await > 26 * MIB).then_some(())).await;

    server.publish("other", &workflow(sequence([("Get", other_files.download("chunked", 3, "a"))]))).await;
    for _ in 0..2 {
        let run = server.invoke("other", &json!({})).await.run();
        assert_eq!(server.ended("other", &run).await["status"], "Succeeded");
        let outputs = server.action("other", &run, "Get").await["outputsLink"]["uri"].take();
        assert!(server.http.get(outputs.as_str().unwrap()).reply().await.expect(200).text.len() > 3 * MIB);
    }
}

#[tokio::test]
async fn workflows_that_fill_the_budget_with_calls_to_each_other_finish() {
    const RUNS: usize = 10;
    let (capped, files) = (Capped::start().await, Files::start().await);
    let server = &capped.server;
    let post = async |to: &str, body: &str| {
        // A workflow that has its share of bodies answers 429.
        let (uri, retries) = (server.trigger_url(to).await, json!({"type": "fixed", "count": 9, "interval": "PT5S"}));
        json!({"type": "Http", "inputs": {"method": "POST", "uri": uri, "body": body, "retryPolicy": retries}})
    };
    server.publish("last", &workflow(sequence([("Reply", respond("done"))]))).await;
    let pass_on = sequence([("Post", post("last", "@triggerBody()").await), ("Reply", respond("done"))]);
    server.publish("middle", &workflow(pass_on)).await;
    let trigger = json!({"type": "Request", "kind": "Http", "splitOn": "@triggerBody()"});
    let get = files.download("announced", SIZE, "@{triggerBody()}");
    let actions = sequence([("Get", get), ("Post", post("middle", "@body('Get')").await)]);
    server.publish("first", &triggered_by(trigger, actions)).await;

    server.invoke("first", &json!((0..RUNS).collect::<Vec<_>>())).await.expect(202);
    for run in server.list(&path::runs("first")).await {
        assert_eq!(server.ended("first", run["name"].as_str().unwrap()).await["status"], "Succeeded");
    }
    assert_eq!(server.list(&path::runs("last")).await.len(), RUNS);
    capped.assert_is_well().await;
}
