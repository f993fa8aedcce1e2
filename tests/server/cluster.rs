//! Several workers, each a process, on a PostgreSQL database of the test's own.

use std::time::Duration;

use api::path;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Gauge, Millrace, Mock, Postgres, Sendable, compose, eventually};
use crate::harness::{respond, sequence, triggered_by, wait_seconds, workflow};

/// Lapses soon, yet outlasts the pauses of a busy machine.
const SHORT_LEASE: &[&str] = &["--lease-time", "6s"];

/// They start together, so they also race to make the tables.
async fn workers(postgres: &Postgres, count: usize, flags: &[&str]) -> Vec<Millrace> {
    join_all((0..count).map(|number| postgres.worker(&format!("w{number}")).flags(flags).launched())).await
}

async fn set_gate(server: &Millrace, settings: Value) {
    assert!(server.manage(Method::PUT, "/gates/erp").json(&settings).reply().await.status < 300);
}

async fn state_of(server: &Millrace, name: &str, state: &str) {
    let probe = async || (server.get(&format!("/workers/{name}")).await["properties"]["state"] == state).then_some(());
    eventually(&format!("{name} to be {state}"), probe).await;
}

/// Waits for every run to end, and gives their statuses.
async fn statuses(server: &Millrace) -> Vec<String> {
    let mut open = usize::MAX;
    while open > 0 {
        let fewer = async || {
            tokio::time::sleep(Duration::from_millis(500)).await;
            Some(server.list("/runs?open=true&$top=1000").await.len()).filter(|now| *now < open)
        };
        open = eventually("a run to end", fewer).await;
    }
    let runs = server.list("/runs?$top=1000").await;
    runs.iter().map(|run| run["properties"]["status"].as_str().unwrap().to_owned()).collect()
}

/// Two workflows that reach the back end through a gate of 4: one by the gate's name, and one by host.
async fn publish_gated(server: &Millrace, erp: &Gauge) {
    set_gate(server, json!({"limit": 4, "hosts": [erp.host]})).await;
    let mut named = erp.action();
    named["metadata"] = json!({"millrace": {"gate": "erp"}});
    let each = json!({"type": "Foreach", "foreach": "@range(0, 10)", "actions": {"Send": erp.action()}});
    server.publish("single", &workflow(sequence([("Send", named)]))).await;
    server.publish("ten", &workflow(sequence([("Each", each)]))).await;
}

async fn assert_gate_is_free(server: &Millrace) {
    let gate = server.get("/gates/erp").await["properties"].take();
    assert_eq!((&gate["held"], &gate["waiting"]), (&json!(0), &json!(0)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_calls_from_three_workers_pass_a_gate_of_four() {
    let (postgres, erp) = (Postgres::shared(), Gauge::start(Duration::from_millis(200)).await);
    let workers = workers(&postgres, 3, &[]).await;
    publish_gated(&workers[0], &erp).await;
    for (name, worker) in ["ten"; 75].into_iter().chain(["single"; 250]).zip(workers.iter().cycle()) {
        worker.invoke(name, &json!("order")).await.expect(202);
    }
    assert_eq!(statuses(&workers[1]).await, ["Succeeded"; 325]);
    let seen = erp.seen();
    assert_eq!((seen.calls, seen.keys.len(), seen.most_at_once), (1000, 1000, 4));
    assert_gate_is_free(&workers[2]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn failures_cancels_and_a_killed_worker_leak_no_slot() {
    let (postgres, erp) = (Postgres::shared(), Gauge::start(Duration::from_millis(200)).await);
    let mut workers = workers(&postgres, 3, SHORT_LEASE).await;
    publish_gated(&workers[0], &erp).await;
    for number in 0..48 {
        let (name, body) = [("ten", "order"), ("single", "fail"), ("single", "order"), ("single", "order")][number % 4];
        let run = workers[number % 3].invoke(name, &json!(body)).await.expect(202).run();
        if number % 5 == 0 {
            workers[1].post(&format!("{}/cancel", path::run(name, &run)), &json!({})).await;
        }
    }
    workers[0].kill();

    let statuses = statuses(&workers[1]).await;
    assert_eq!(statuses.len(), 48);
    assert!(["Succeeded", "Failed", "Cancelled"].iter().all(|status| statuses.contains(&status.to_string())));
    assert_gate_is_free(&workers[2]).await;
    state_of(&workers[1], "w0", "Lost").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rolling_restart_under_load_loses_no_run_and_repeats_no_call() {
    let (postgres, erp) = (Postgres::shared(), Gauge::start(Duration::from_millis(300)).await);
    let mut workers = workers(&postgres, 3, &[]).await;
    let steps = [("A", erp.action()), ("Pause", wait_seconds(1)), ("B", erp.action()), ("C", erp.action())];
    workers[0].publish("w", &workflow(sequence(steps))).await;

    for turn in 0..3 {
        for worker in workers.iter().cycle().take(30) {
            worker.invoke("w", &json!("order")).await.expect(202);
        }
        if turn > 0 {
            workers[0].post(&format!("/workers/w{turn}/drain"), &json!({"time": "8h"})).await;
            state_of(&workers[0], &format!("w{turn}"), "Drained").await;
            workers[turn].anonymous(Method::GET, "/readyz").reply().await.expect(503);
        }
        workers[turn].terminate();
        assert_eq!(workers[turn].exited().await.code(), Some(0));
        workers[turn].launch().await;
    }
    assert_eq!(statuses(&workers[0]).await, ["Succeeded"; 90]);
    assert_eq!((erp.seen().calls, erp.seen().keys.len()), (270, 270));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_worker_loses_its_runs_and_none_of_its_writes_land() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let workers = workers(&postgres, 2, SHORT_LEASE).await;
    let steps = [("First", mock.action("/first")), ("Pause", wait_seconds(3600)), ("Never", mock.action("/never"))];
    workers[0].publish("w", &workflow(sequence(steps))).await;
    let hold = mock.hold().await;
    let run = workers[0].invoke("w", &json!({})).await.run();
    mock.called("/first").await;

    workers[0].signal("STOP");
    drop(hold);
    workers[1].run_when("w", &run, |run| run["waitingFor"].to_string().contains("Pause")).await;
    state_of(&workers[1], "w0", "Lost").await;
    workers[0].signal("CONT");
    state_of(&workers[1], "w0", "Active").await;

    let first = workers[0].action("w", &run, "First").await;
    assert_eq!(workers[0].content(&first["outputsLink"]).await["body"], json!({"call": 2}));
    let [frozen, taken_over] = &mock.calls("/first")[..] else { panic!("expected two calls") };
    assert_eq!(frozen.headers["idempotency-key"], taken_over.headers["idempotency-key"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_singleton_stays_single_under_triggers_and_resubmits_on_every_worker() {
    let (postgres, erp) = (Postgres::shared(), Gauge::start(Duration::from_millis(50)).await);
    let workers = workers(&postgres, 3, &[]).await;
    let trigger = json!({"type": "Request", "kind": "Http", "runtimeConfiguration": {"concurrency": {"runs": 1, "maximumWaitingRuns": 100}}});
    workers[0].publish("w", &triggered_by(trigger, sequence([("A", erp.action()), ("B", erp.action())]))).await;
    let first = workers[1].invoke("w", &json!("order")).await.run();
    workers[2].ended("w", &first).await;

    let resubmit = format!("{}/resubmit", path::run("w", &first));
    join_all(workers.iter().cycle().take(15).map(async |worker| {
        let (order, options) = (json!("order"), json!({}));
        let (triggered, resubmitted) = tokio::join!(worker.invoke("w", &order), worker.post(&resubmit, &options));
        assert_eq!((triggered.status, resubmitted.status), (202, 202));
    }))
    .await;
    assert_eq!(statuses(&workers[0]).await, ["Succeeded"; 31]);
    assert_eq!((erp.seen().calls, erp.seen().most_at_once), (62, 1));
}

fn stateless(limits: Value, action: Value) -> Value {
    let trigger = json!({"type": "Request", "kind": "Http", "runtimeConfiguration": limits});
    let mut workflow = triggered_by(trigger, sequence([("Send", action)]));
    workflow["kind"] = json!("Stateless");
    workflow
}

fn runs_at_once(runs: u32) -> Value {
    json!({"concurrency": {"runs": runs, "maximumWaitingRuns": 20}})
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stateless_singleton_stays_single_across_workers() {
    let (postgres, erp) = (Postgres::shared(), Gauge::start(Duration::from_millis(50)).await);
    let workers = workers(&postgres, 3, &[]).await;
    workers[0].publish("w", &stateless(runs_at_once(1), erp.action())).await;
    join_all(workers.iter().cycle().take(18).map(async |worker| worker.invoke("w", &json!("order")).await.expect(202)))
        .await;
    eventually("every call", async || (erp.seen().calls == 18).then_some(())).await;
    assert_eq!(erp.seen().most_at_once, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn stateless_runs_share_a_queue_that_moves_when_a_worker_dies_or_the_limit_rises() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let mut workers = workers(&postgres, 3, SHORT_LEASE).await;
    let calls_reach = async |count| {
        eventually("more calls", async || (mock.calls("/slow").len() >= count).then_some(())).await;
        assert_eq!(mock.calls("/slow").len(), count);
    };
    workers[0].publish("w", &stateless(runs_at_once(1), mock.action("/slow"))).await;
    let _hold = mock.hold().await;
    workers[0].invoke("w", &json!({})).await.expect(202);
    for worker in workers[1..].iter().cycle().take(20) {
        worker.invoke("w", &json!({})).await.expect(202);
    }
    for worker in &workers {
        worker.invoke("w", &json!({})).await.expect(429);
    }
    calls_reach(1).await;

    workers[0].kill();
    calls_reach(2).await;
    workers[1].publish("w", &stateless(runs_at_once(4), mock.action("/slow"))).await;
    calls_reach(5).await;
    workers[2].publish("w", &stateless(json!({}), mock.action("/slow"))).await;
    calls_reach(21).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_one_worker_publishes_the_next_request_to_another_sees() {
    let postgres = Postgres::shared();
    let workers = workers(&postgres, 2, &[]).await;
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}});
    workers[0].publish("child", &workflow(sequence([("Answer", respond(0))]))).await;
    workers[1].publish("parent", &workflow(sequence([("Call", call), ("Answer", respond("@body('Call')"))]))).await;
    for version in 1..10 {
        workers[version % 2].publish("child", &workflow(sequence([("Answer", respond(json!([version])))]))).await;
        assert_eq!(workers[(version + 1) % 2].invoke("parent", &json!({})).await.expect(200).json(), json!([version]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_callback_and_a_cancel_reach_a_run_on_another_worker() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let workers = workers(&postgres, 2, &[]).await;
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe"), "body": "@listCallbackUrl()"});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    workers[0].publish("w", &workflow(sequence([("Hook", hook), ("Slow", mock.action("/slow"))]))).await;
    let run = workers[0].invoke("w", &json!({})).await.run();
    workers[1].run_when("w", &run, |run| run.get("waitingFor").is_some()).await;

    let _hold = mock.hold().await;
    let callback = mock.called("/subscribe").await.body.replace(&workers[0].base, &workers[1].base);
    workers[1].http.post(callback).reply().await.expect(200);
    mock.called("/slow").await;
    let holder = workers[0].run_when("w", &run, |run| run.get("worker").is_some()).await;
    let other = &workers[usize::from(holder["worker"] == "w0")];
    other.post(&format!("{}/cancel", path::run("w", &run)), &json!({})).await;
    assert_eq!(other.ended("w", &run).await["status"], "Cancelled");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_poll_is_made_by_one_worker_and_goes_on_when_that_one_stops() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let mut workers = workers(&postgres, 3, &[]).await;
    let mut trigger = mock.action("/poll");
    trigger["recurrence"] = json!({"frequency": "Second", "interval": 1});
    workers[0].publish("w", &triggered_by(trigger, sequence([("Note", compose("@triggerBody()"))]))).await;
    for worker in &mut workers[..2] {
        let before = mock.calls("/poll").len();
        eventually("more polls", async || (mock.calls("/poll").len() > before + 2).then_some(())).await;
        worker.terminate();
        worker.exited().await;
    }
    let before = mock.calls("/poll").len();
    eventually("the last worker's poll", async || (mock.calls("/poll").len() > before).then_some(())).await;

    // Each poll is answered with news, so one that two workers made would have no run of its own.
    let (polls, runs) = (mock.calls("/poll").len(), workers[2].list("/runs").await.len());
    assert!(runs + 3 >= polls, "{polls} polls started {runs} runs");
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_ride_out_a_crash_of_the_database() {
    let (postgres, erp) = (Postgres::start(), Gauge::start(Duration::from_millis(300)).await);
    let workers = workers(&postgres, 2, &[]).await;
    workers[0].publish("w", &workflow(sequence([("A", erp.action()), ("B", erp.action()), ("C", erp.action())]))).await;
    for worker in workers.iter().cycle().take(20) {
        worker.invoke("w", &json!("order")).await.expect(202);
    }
    postgres.crash();
    eventually("the outage to be noticed", async || workers[1].log().contains("trying again").then_some(())).await;
    postgres.recover();

    for worker in &workers {
        let is_back = async || (worker.manage(Method::GET, "/runs").reply().await.status == 200).then_some(());
        eventually("the database to be back", is_back).await;
    }
    eventually("every call", async || (erp.seen().calls >= 60).then_some(())).await;
    assert_eq!(statuses(&workers[0]).await, ["Succeeded"; 20]);
    assert_eq!((erp.seen().calls, erp.seen().keys.len()), (60, 60));
}

/// Waits until the worker has gone through a whole round of renewing its lease, which outlasts the default pulse.
async fn heartbeat_round(worker: &Millrace, name: &str) {
    let last = async || worker.get(&format!("/workers/{name}")).await["properties"]["heartbeatTime"].take();
    for _ in 0..2 {
        let before = last().await;
        eventually("a heartbeat", async || (last().await != before).then_some(())).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pulse_finds_work_that_nothing_announced() {
    let postgres = Postgres::shared();
    let worker = postgres.worker("w0").flags(&["--project", "project"]).flags(SHORT_LEASE);
    let pulse = |interval| json!({"extensions": {"workflow": {"settings": {"Jobs.BackgroundJobs.DispatchingWorkersPulseInterval": interval}}}});
    worker.write("project/host.json", pulse("01:00:00"));
    worker.write("project/w/workflow.json", workflow(sequence([("Pause", wait_seconds(7200))])));
    let mut worker = worker.launched().await;
    for (interval, is_found) in [("01:00:00", false), ("00:00:00.1", true)] {
        worker.write("project/host.json", pulse(interval));
        worker.kill();
        worker.launch().await;
        let run = worker.invoke("w", &json!({})).await.run();
        worker
            .run_when("w", &run, |run| run["waitingFor"].to_string().contains("Pause") && run["worker"].is_null())
            .await;
        // Releasing the run is announced, and the look that this causes must come before the change.
        heartbeat_round(&worker, "w0").await;
        postgres.execute("UPDATE open_runs SET wake_at = 0, waiting_for = 'the pulse'");
        if is_found {
            worker.run_when("w", &run, |run| run["waitingFor"].to_string().contains("Pause")).await;
        } else {
            heartbeat_round(&worker, "w0").await;
            let waiting_for = worker.get(&path::run("w", &run)).await["properties"]["waitingFor"].to_string();
            assert!(waiting_for.contains("the pulse"), "{waiting_for}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_taken_name_and_a_wrong_key_are_refused_and_a_killed_sole_worker_returns_at_once() {
    let (postgres, mock) = (Postgres::shared(), Mock::start().await);
    let mut worker = postgres.worker("w0").flags(&["--lease-time", "1h"]).launched().await;
    for (mut other, cause) in [
        (postgres.worker("w0"), "a live worker is named 'w0'"),
        (postgres.worker("w1").variable("MILLRACE_SECRET_KEY", Some("another key")), "The secret key is not the one"),
    ] {
        other.spawn();
        assert!(!other.exited().await.success() && other.log().contains(cause), "{}", other.log());
    }

    worker.publish("w", &workflow(sequence([("Call", mock.action("/slow"))]))).await;
    let hold = mock.hold().await;
    let run = worker.invoke("w", &json!({})).await.run();
    mock.called("/slow").await;
    worker.kill();
    drop(hold);
    worker.launch().await;
    assert_eq!(worker.ended("w", &run).await["status"], "Succeeded");
}
