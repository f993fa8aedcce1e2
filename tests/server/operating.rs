//! The routes for gates and workers, and `millrace workers`.

use std::fs::{self, File};

use api::path;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Reply, Sendable, eventually, sequence, workflow};

/// As a default name has, it has a character to escape.
const WORKER: &str = "north:7071";

pub async fn put_gate(server: &Millrace, name: &str, settings: Value) -> Reply {
    server.manage(Method::PUT, &path::gate(name)).json(&settings).reply().await
}

async fn send(server: &Millrace, method: Method, path: &str) -> Reply {
    server.manage(method, path).reply().await
}

/// Waits until a resource's property has this value, and gives all its properties.
pub async fn once(server: &Millrace, path: &str, property: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    let probe = async || Some(server.get(path).await["properties"].take()).filter(|found| found[property] == value);
    eventually(&format!("{property} of {path} to be {value}"), probe).await
}

/// Publishes `orders`, which makes one call through the gate `erp`.
async fn publish_gated(server: &Millrace, back_end: &Mock, limit: u32) {
    put_gate(server, "erp", json!({"limit": limit})).await.expect(201);
    let mut call = back_end.action("/book");
    call["metadata"] = json!({"millrace": {"gate": "erp"}});
    server.publish("orders", &workflow(sequence([("Book", call)]))).await;
}

async fn named_worker(flags: &[&str]) -> Millrace {
    Millrace::stopped().flags(&["--worker", WORKER]).flags(flags).launched().await
}

/// Gives what `millrace workers` printed: its output, then its errors.
async fn workers(server: &Millrace, arguments: &str, exit_code: i32) -> (String, String) {
    let output = server.cli(&["workers"].into_iter().chain(arguments.split_whitespace()).collect::<Vec<_>>()).await;
    let printed = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!(output.status.code(), Some(exit_code), "{printed:?}");
    printed
}

#[tokio::test]
async fn a_gate_is_made_changed_listed_and_deleted() {
    let server = Millrace::start().await;
    assert_eq!(server.get(path::GATES).await, json!({"value": []}));

    let settings = json!({"limit": 4, "rate": {"count": 10, "per": "1m"}, "hosts": ["erp:8080"]});
    let made = put_gate(&server, "Main ERP", settings).await.expect(201).json();
    let properties = json!({
        "limit": 4, "rate": {"count": 10, "per": "1m"}, "hosts": ["erp:8080"],
        "paused": false, "etag": made["properties"]["etag"], "held": 0, "waiting": 0,
    });
    assert_eq!(made, json!({"id": "/gates/Main%20ERP", "name": "Main ERP", "type": "gates", "properties": properties}));
    assert_eq!(server.get("/GATES/main%20erp").await, made);

    let changed = put_gate(&server, "Main ERP", json!({"limit": 0})).await.expect(200).json();
    let etag = &changed["properties"]["etag"];
    let properties =
        json!({"limit": 0, "hosts": [], "paused": true, "resumeLimit": 4, "etag": etag, "held": 0, "waiting": 0});
    assert_eq!(changed["properties"], properties);
    assert_eq!(server.list(path::GATES).await, [changed]);

    send(&server, Method::DELETE, &path::gate("main erp")).await.expect(204);
    for method in [Method::GET, Method::DELETE] {
        send(&server, method, &path::gate("Main ERP")).await.expect_error(404, "GateNotFound");
    }
}

#[tokio::test]
async fn a_bad_gate_is_refused_with_the_cause() {
    let server = Millrace::start().await;
    for (settings, cause) in [
        (json!({}), "'limit'"),
        (json!({"limit": -1}), "'limit'"),
        (json!({"limit": 1, "host": ["erp"]}), "no setting 'host'"),
        (json!({"limit": 1, "hosts": "erp"}), "'hosts'"),
        (json!({"limit": 1, "rate": {"count": 1, "per": "soon"}}), "'per'"),
        (json!([4]), "must be an object"),
    ] {
        let message = put_gate(&server, "erp", settings).await.expect_error(400, "InvalidGate");
        assert!(message.contains(cause), "{message}");
    }
    put_gate(&server, "a/b", json!({"limit": 1})).await.expect(400);
    assert_eq!(server.get(path::GATES).await, json!({"value": []}));

    put_gate(&server, "erp", json!({"limit": 1})).await.expect(201);
    send(&server, Method::GET, &path::gate_activity("erp", 25)).await.expect_error(400, "InvalidQuery");
    send(&server, Method::GET, &path::gate_activity("crm", 1)).await.expect_error(404, "GateNotFound");
    for path in [path::GATES, path::WORKERS] {
        server.anonymous(Method::GET, &format!("{}{path}", path::BASE)).reply().await.expect(401);
    }
}

#[tokio::test]
async fn a_gate_shows_its_holders_its_queue_and_its_use() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    publish_gated(&server, &back_end, 1).await;
    let held = back_end.hold().await;
    let mut runs = Vec::new();
    for (property, count) in [("held", 1), ("waiting", 1), ("waiting", 2)] {
        runs.push(server.invoke("orders", &json!({})).await.run());
        once(&server, "/gates/erp", property, count).await;
    }

    let activity = server.get("/gates/erp/activity").await;
    let calls = |list: &str| -> Vec<Value> {
        let summary = |call: &Value| json!([call["run"], call["action"], call["place"], call["grantTime"].is_string()]);
        activity[list].as_array().unwrap().iter().map(summary).collect()
    };
    assert_eq!(calls("holders"), [json!([runs[0], "Book", null, true])]);
    assert_eq!(calls("queue"), [json!([runs[1], "Book", 1, false]), json!([runs[2], "Book", 2, false])]);
    assert_eq!(server.get("/gates/erp/activity?$top=1").await["queue"], json!([activity["queue"][0]]));

    let waiting = &server.get(&path::run("orders", &runs[2])).await["properties"]["waitingFor"];
    let queue = json!({"gate": "erp", "place": 2});
    assert_eq!(*waiting, json!({"message": "a slot at the gate erp", "action": "Book", "queue": queue}));
    let shown = String::from_utf8(server.cli(&["runs", "show", &runs[2]]).await.stdout).unwrap();
    assert!(shown.contains("place 2 at the gate erp"), "{shown}");

    drop(held);
    assert_eq!(server.ended("orders", &runs[2]).await.get("waitingFor"), None);
    for hours in [1, 24] {
        let activity = server.get(&path::gate_activity("erp", hours)).await;
        let buckets = activity["buckets"].as_array().unwrap();
        assert_eq!((buckets.len(), &activity["bucketSeconds"]), (60, &json!(hours * 60)));
        assert_eq!(buckets.iter().map(|bucket| bucket["passes"].as_u64().unwrap()).sum::<u64>(), 3);
        assert_eq!(buckets.iter().filter_map(|bucket| bucket["mostHeld"].as_u64()).max(), Some(1));
    }
}

#[tokio::test]
async fn deleting_a_gate_with_waiters_takes_force() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    publish_gated(&server, &back_end, 0).await;
    let run = server.invoke("orders", &json!({})).await.run();
    once(&server, "/gates/erp", "waiting", 1).await;

    let message = send(&server, Method::DELETE, "/gates/erp").await.expect_error(409, "GateHasWaiters");
    assert!(message.contains("GateNotFound"), "{message}");
    send(&server, Method::DELETE, &path::delete_gate("erp", 0)).await.expect_error(412, "PreconditionFailed");
    send(&server, Method::DELETE, "/gates/erp?force=true").await.expect(204);
    assert_eq!(server.ended("orders", &run).await["failure"]["code"], "GateNotFound");
    assert!(back_end.calls("/book").is_empty());
}

#[tokio::test]
async fn a_pause_outlasts_an_edit_and_a_restart_and_keeps_the_limit() {
    let (mut server, back_end) = (Millrace::start().await, Mock::start().await);
    publish_gated(&server, &back_end, 4).await;
    let standing = |gate: Value| json!([gate["properties"]["limit"], gate["properties"]["paused"]]);
    assert_eq!(standing(send(&server, Method::POST, "/gates/erp/pause").await.expect(200).json()), json!([4, true]));
    let run = server.invoke("orders", &json!({})).await.run();
    assert_eq!(standing(put_gate(&server, "erp", json!({"limit": 6})).await.json()), json!([6, true]));
    server.kill();
    server.launch().await;
    assert_eq!(once(&server, "/gates/erp", "waiting", 1).await["paused"], true);
    assert!(back_end.calls("/book").is_empty());

    assert_eq!(standing(send(&server, Method::POST, "/gates/erp/resume").await.json()), json!([6, false]));
    assert_eq!(server.ended("orders", &run).await["status"], "Succeeded");
    for route in [path::pause_gate("crm"), path::resume_gate("crm")] {
        send(&server, Method::POST, &route).await.expect_error(404, "GateNotFound");
    }
}

#[tokio::test]
async fn a_limit_of_zero_pauses_until_a_higher_one_or_a_resume() {
    let server = Millrace::start().await;
    let paused = async |limit: u32| {
        put_gate(&server, "erp", json!({"limit": limit})).await.json()["properties"]["paused"].take()
    };
    assert_eq!(paused(0).await, true);
    send(&server, Method::POST, "/gates/erp/resume").await.expect_error(409, "GateHasNoLimit");
    server.post("/gates/erp/resume", &json!({"limit": 0})).await.expect_error(400, "InvalidGate");
    assert_eq!([paused(3).await, paused(0).await, paused(0).await], [false, true, true]);
    let resumed = send(&server, Method::POST, "/gates/erp/resume").await.expect(200).json()["properties"].take();
    assert_eq!((&resumed["limit"], &resumed["paused"]), (&json!(3), &json!(false)));
}

#[tokio::test]
async fn a_new_gate_or_host_counts_the_calls_in_flight() {
    let (server, back_end) = (Millrace::start().await, Mock::start().await);
    let mut book = workflow(sequence([("Book", back_end.action("/book"))]));
    server.publish("stateful", &book).await;
    book["kind"] = json!("Stateless");
    server.publish("stateless", &book).await;
    put_gate(&server, "older", json!({"limit": 9})).await.expect(201);
    let held = back_end.hold().await;
    let arrivals = async {
        eventually("three calls", async || (back_end.calls("/book").len() == 3).then_some(())).await;
        for (name, limit) in [("erp", 2), ("older", 9)] {
            let gate = put_gate(&server, name, json!({"limit": limit, "hosts": ["127.0.0.1"]})).await.json();
            once(&server, gate["id"].as_str().unwrap(), "held", 3).await;
        }
        let late = server.invoke("stateful", &json!({})).await.run();
        once(&server, "/gates/erp", "waiting", 1).await;
        assert_eq!(back_end.calls("/book").len(), 3);
        drop(held);
        late
    };
    let order = json!({});
    let (late, _) =
        tokio::join!(arrivals, join_all(["stateful", "stateful", "stateless"].map(|name| server.invoke(name, &order))));
    assert_eq!(server.ended("stateful", &late).await["status"], "Succeeded");
    for gate in ["/gates/erp", "/gates/older"] {
        once(&server, gate, "held", 0).await;
    }
}

#[tokio::test]
async fn a_write_to_a_gate_or_a_worker_is_refused_once_its_etag_has_moved() {
    let server = named_worker(&[]).await;
    let etag = async |path: &str| send(&server, Method::GET, path).await.header("etag").to_owned();
    let put = async |header: &str, etag: &str| {
        server.manage(Method::PUT, "/gates/erp").header(header, etag).json(&json!({"limit": 1})).reply().await.status
    };
    let order = async |method, path: &str, etag: &str| {
        server.manage(method, path).header("if-match", etag).reply().await.status
    };
    assert_eq!(
        [put("if-match", "*").await, put("if-none-match", "*").await, put("if-none-match", "*").await],
        [412, 201, 412]
    );
    let first = etag("/gates/erp").await;
    assert_eq!([put("if-match", &first).await, put("if-match", &first).await], [200, 412]);
    assert_eq!(order(Method::DELETE, "/gates/erp", &first).await, 412);
    let second = etag("/gates/erp").await;
    assert_eq!(order(Method::DELETE, "/gates/erp", &second).await, 204);
    assert_eq!(put("if-match", &second).await, 412, "a deleted gate stays deleted");
    put_gate(&server, "erp", json!({"limit": 1})).await.expect(201);
    assert_eq!([put("if-match", &first).await, put("if-match", &second).await], [412, 412]);

    let (active, drain) = (etag(&path::worker(WORKER)).await, path::drain(WORKER));
    assert_eq!([order(Method::POST, &drain, &active).await, order(Method::POST, &drain, &active).await], [200, 412]);
    assert_eq!(order(Method::POST, &path::activate(WORKER), &etag(&path::worker(WORKER)).await).await, 200);
    assert_eq!(order(Method::POST, &drain, &active).await, 412);
}

#[tokio::test]
async fn a_worker_is_listed_drained_and_activated() {
    let server = named_worker(&[]).await;
    let [worker] = &server.list(path::WORKERS).await[..] else { panic!("not one worker") };
    assert_eq!((&worker["name"], &worker["id"]), (&json!(WORKER), &json!("/workers/north%3A7071")));
    let properties = &worker["properties"];
    assert_eq!((&properties["state"], &properties["version"]), (&json!("Active"), &json!(env!("CARGO_PKG_VERSION"))));
    for figure in
        ["cpuPercent", "memoryBytes", "memoryBudgetBytes", "memoryBudgetUsedBytes", "jobsInFlight", "runsHeld"]
    {
        assert!(properties[figure].is_number(), "{figure} in {properties}");
    }

    for time in ["soon", "-5m", "9999999h"] {
        let refusal = server.post(&path::drain(WORKER), &json!({"time": time})).await;
        assert!(refusal.expect_error(400, "InvalidRequestContent").contains(time));
    }
    server.post(&path::drain(WORKER), &json!({"tim": "8h"})).await.expect_error(400, "InvalidRequestContent");
    for path in [path::drain("south"), path::activate("south")] {
        send(&server, Method::POST, &path).await.expect_error(404, "WorkerNotFound");
    }

    send(&server, Method::POST, &path::drain(WORKER)).await.expect(200);
    once(&server, &path::worker(WORKER), "state", "Drained").await;
    let activated = send(&server, Method::POST, &path::activate(WORKER)).await.expect(200).json();
    assert_eq!(activated["properties"]["state"], "Active");
}

#[tokio::test]
async fn the_command_lists_workers_and_refuses_mistakes() {
    let server = named_worker(&[]).await;
    let (table, _) = workers(&server, "", 0).await;
    let [headings, row] = table.lines().collect::<Vec<_>>()[..] else { panic!("{table}") };
    assert!(headings.starts_with("WORKER") && headings.ends_with("JOBS  RUNS"), "{headings}");
    assert!(row.starts_with(&format!("{WORKER}  Active  {}", env!("CARGO_PKG_VERSION"))), "{row}");
    let line: Value = serde_json::from_str(&workers(&server, "--json", 0).await.0).unwrap();
    assert_eq!(line["name"], WORKER);

    workers(&server, "drain", 2).await;
    workers(&server, "drain south --least-busy", 2).await;
    assert!(workers(&server, "drain --least-busy --time soon", 2).await.1.contains("a duration such as"));
    assert!(workers(&server, "drain south", 1).await.1.contains("south"));
}

#[tokio::test]
async fn the_command_waits_for_the_server_that_it_drains() {
    let (server, back_end) = (named_worker(&["--drain-time", "1ms"]).await, Mock::start().await);
    server.publish("orders", &workflow(sequence([("Book", back_end.action("/book"))]))).await;
    let held = back_end.hold().await;
    let run = server.invoke("orders", &json!({})).await.run();
    back_end.called("/book").await;

    let answer_late = async {
        let draining = once(&server, &path::worker(WORKER), "state", "Draining").await;
        let deadline: jiff::Timestamp = draining["drainDeadline"].as_str().unwrap().parse().unwrap();
        assert_eq!(deadline.duration_since(jiff::Timestamp::now()).as_hours(), 8);
        drop(held);
    };
    let ((output, errors), ()) =
        tokio::join!(workers(&server, "drain --least-busy --time 8h59m --wait", 0), answer_late);
    assert_eq!(output, format!("{WORKER} is drained.\n"));
    assert!(errors.contains("no other worker is active"), "{errors}");
    assert!(workers(&server, "drain --least-busy", 1).await.1.contains("no worker is active"));

    assert_eq!(workers(&server, &format!("activate {WORKER}"), 0).await.0, format!("{WORKER} is active.\n"));
    assert_eq!(server.ended("orders", &run).await["status"], "Succeeded");
    assert_eq!(back_end.calls("/book").len(), 1);
}

#[tokio::test]
async fn the_command_prints_a_line_for_each_step_of_a_drain() {
    let server = named_worker(&[]).await;
    let mut holds = Vec::new();
    for name in ["orders", "invoices"] {
        let back_end = Mock::start().await;
        server.publish(name, &workflow(sequence([("Book", back_end.action("/book"))]))).await;
        holds.push(back_end.hold().await);
        server.invoke(name, &json!({})).await.expect(202);
        back_end.called("/book").await;
    }
    let printed = File::create(server.path("printed")).unwrap();
    let mut command = server.command(&["workers", "drain", WORKER, "--wait"]);
    let mut drain = command.stdout(printed.try_clone().unwrap()).stderr(printed).spawn().unwrap();
    let printed = || fs::read_to_string(server.path("printed")).unwrap();

    for (hold, left) in holds.into_iter().zip(["2 jobs in flight, 2 runs held", "1 job in flight, 1 run held"]) {
        eventually(left, async || printed().ends_with(&format!(" at the latest: {left}.\n")).then_some(())).await;
        drop(hold);
    }
    assert!(eventually("the command's end", async || drain.try_wait().unwrap()).await.success());
    let printed = printed();
    let [_warning, progress @ .., last] = &printed.lines().collect::<Vec<_>>()[..] else { panic!("{printed}") };
    assert!(progress.iter().all(|line| line.starts_with(&format!("{WORKER} is draining until "))), "{printed}");
    assert!(progress.windows(2).all(|pair| pair[0] != pair[1]), "{printed}");
    assert_eq!(*last, format!("{WORKER} is drained."));
}
