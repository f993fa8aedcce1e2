//! Steps that keep a core busy for many minutes, beside work that must go on. No test waits for one to end.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{
    Millrace, Mock, Postgres, Sendable, compose, eventually, respond, sequence, triggered_by, workflow,
};

/// Compares each of 100,000 rows with all the others.
fn endless_query() -> Value {
    let inputs = json!({"from": "@range(0, 100000)", "where": "@contains(range(0, 100000), sub(-1, item()))"});
    json!({"type": "Query", "inputs": inputs})
}

/// A search whose 1.5 million matches of 1.5 MB each overlap.
fn endless_expression() -> String {
    let letters = |thousands: usize| format!("replace('{}', 'a', '{}')", "a".repeat(1000), "a".repeat(thousands));
    format!("@equals(nthIndexOf({}, {}, 9000000), 0)", letters(3000), letters(1500))
}

/// Starts a run, and waits until all that comes before its action `Heavy` is on disk.
async fn start(server: &Millrace, name: &str) -> String {
    let run = server.invoke(name, &json!({})).await.expect(202).run();
    assert_eq!(server.action(name, &run, "Before").await["status"], "Succeeded");
    run
}

async fn publish(server: &Millrace, name: &str, heavy: Value) {
    server.publish(name, &workflow(sequence([("Before", compose(1)), ("Heavy", heavy)]))).await;
}

async fn cancel(server: &Millrace, name: &str, run: &str) {
    server.manage(Method::POST, &path::cancel(name, run)).reply().await.expect(200);
    assert_eq!(server.ended(name, run).await["status"], "Cancelled");
}

async fn with_host_setting(name: &str, value: &str) -> Millrace {
    let server = Millrace::stopped().capped().flags(&["--project", "project"]);
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": {name: value}}}}));
    server.launched().await
}

#[tokio::test(flavor = "multi_thread")]
async fn queries_on_every_core_cost_no_health_check_no_lease_and_no_repeated_call() {
    let (postgres, bank) = (Postgres::shared(), Mock::start().await);
    let worker = async |name| postgres.worker(name).capped().flags(&["--lease-time", "6s"]).launched().await;
    let (busy, other) = (worker("busy").await, worker("other").await);
    busy.publish("pay", &workflow(sequence([("Pay", bank.action("/pay"))]))).await;
    publish(&busy, "query", endless_query()).await;

    let hold = bank.hold().await;
    let (mut payments, mut queries) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        payments.push(busy.invoke("pay", &json!({})).await.run());
    }
    for _ in 0..std::thread::available_parallelism().unwrap().get() {
        queries.push(start(&busy, "query").await);
    }
    // Five heartbeats span more than a lease.
    let mut heartbeats = std::collections::HashSet::new();
    eventually("five heartbeats", async || {
        busy.anonymous(Method::GET, "/healthz").reply().await.expect(200);
        let worker = other.get(&path::worker("busy")).await["properties"].take();
        assert_eq!(worker["state"], "Active");
        heartbeats.insert(worker["heartbeatTime"].to_string());
        (heartbeats.len() > 5).then_some(())
    })
    .await;

    drop(hold);
    for run in payments {
        assert_eq!(busy.ended("pay", &run).await["status"], "Succeeded");
    }
    assert_eq!(bank.calls("/pay").len(), 5);
    for run in queries {
        assert_eq!(other.get(&path::run("query", &run)).await["properties"]["worker"], "busy");
        cancel(&other, "query", &run).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn long_steps_wait_for_their_workflows_share_of_threads_and_others_get_one() {
    let server = Millrace::stopped().capped().launched().await;
    publish(&server, "query", endless_query()).await;
    let mut runs = Vec::new();
    for _ in 0..=std::thread::available_parallelism().unwrap().get() {
        runs.push(start(&server, "query").await);
    }
    let waiting = runs.pop().unwrap();
    server.run_when("query", &waiting, |run| run["waitingFor"]["message"] == "a thread for heavy work").await;

    let inputs = json!({"from": "@range(0, 3000)", "where": "@contains(range(2998, 3000), item())"});
    let steps = [("Query", json!({"type": "Query", "inputs": inputs})), ("Reply", respond("@body('Query')"))];
    server.publish("other", &workflow(sequence(steps))).await;
    assert_eq!(server.invoke("other", &json!({})).await.expect(200).json(), json!([2998, 2999]));

    for run in runs {
        cancel(&server, "query", &run).await;
    }
    server.run_when("query", &waiting, |run| run.get("waitingFor").is_none()).await;
    cancel(&server, "query", &waiting).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cancellation_stops_an_expression_wherever_it_is() {
    let (server, erp) = (Millrace::stopped().capped().launched().await, Mock::start().await);
    let until = json!({"type": "Until", "expression": endless_expression(), "limit": {"count": 1}, "actions": {"Pass": compose(1)}});
    for heavy in [compose(endless_expression()), until] {
        publish(&server, "w", heavy).await;
        cancel(&server, "w", &start(&server, "w").await).await;
    }

    let mut tracked = erp.action("/");
    tracked["trackedProperties"] = json!({"found": endless_expression()});
    server.publish("w", &workflow(sequence([("Send", tracked), ("Query", endless_query())]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    erp.called("/").await;
    cancel(&server, "w", &run).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn cancelling_a_parent_stops_the_step_of_its_stateless_child() {
    let (server, erp) = (Millrace::stopped().capped().launched().await, Mock::start().await);
    let mut child = workflow(sequence([("Send", erp.action("/")), ("Query", endless_query()), ("Reply", respond(1))]));
    child["kind"] = "Stateless".into();
    server.publish("child", &child).await;
    publish(&server, "parent", json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}}})).await;
    let run = start(&server, "parent").await;
    erp.called("/").await;
    cancel(&server, "parent", &run).await;

    // A drain would wait for a stateless run.
    let mut server = server;
    server.terminate();
    assert!(server.exited().await.success());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_actions_time_limit_stops_it_and_the_run_goes_on() {
    let server = Millrace::stopped().capped().launched().await;
    let (mut query, mut reply) = (endless_query(), respond("@actions('Query').code"));
    query["limit"] = json!({"timeout": "PT1S"});
    reply["runAfter"] = json!({"Query": ["TimedOut"]});
    server.publish("w", &workflow(json!({"Query": query, "Reply": reply}))).await;
    assert_eq!(server.invoke("w", &json!({})).await.expect(200).text, "ActionTimedOut");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_runs_time_limit_stops_a_step() {
    let server = with_host_setting("Runtime.Backend.FlowRunTimeout", "00:00:01").await;
    server.publish("w", &workflow(sequence([("Query", endless_query())]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    assert_eq!(server.ended("w", &run).await["code"], "RunTimedOut");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_triggers_condition_has_as_long_as_a_request() {
    let server = with_host_setting("Runtime.Backend.HttpOperation.RequestTimeout", "00:00:01").await;
    let trigger = json!({"type": "Request", "kind": "Http", "conditions": [{"expression": endless_expression()}]});
    server.publish("w", &triggered_by(trigger, json!({}))).await;
    let message = server.invoke("w", &json!({})).await.expect_error(400, "TriggerTimedOut");
    assert!(message.contains("HttpOperation.RequestTimeout"), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_end_of_a_drain_stops_a_step_and_keeps_its_run() {
    let mut server = Millrace::stopped().capped().flags(&["--drain-time", "1s"]).launched().await;
    publish(&server, "w", endless_query()).await;
    let run = start(&server, "w").await;
    server.terminate();
    assert!(server.exited().await.success());
    server.launch().await;
    cancel(&server, "w", &run).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn steps_keep_their_order_whichever_thread_takes_them() {
    let server = Millrace::stopped().capped().launched().await;
    let declare = json!({"type": "InitializeVariable", "inputs": {"variables": [{"name": "all", "type": "array"}]}});
    let search = "nthIndexOf(triggerBody(), take(triggerBody(), 20000), 2000)";
    let value = format!("@add(item(), if(equals(mod(item(), 3), 0), sub({search}, 1999), 0))");
    let append = json!({"type": "AppendToArrayVariable", "inputs": {"name": "all", "value": value}});
    let each = json!({"type": "Foreach", "foreach": "@range(0, 8)", "actions": {"Append": append}});
    let steps = [("Declare", declare), ("Each", each), ("Reply", respond("@variables('all')"))];
    server.publish("w", &workflow(sequence(steps))).await;
    assert_eq!(server.invoke("w", &json!("a".repeat(30000))).await.expect(200).json(), json!([0, 1, 2, 3, 4, 5, 6, 7]));
}

/// Compares each of the [`rows`] with 200,000 others.
fn endless_schema() -> Value {
    let banned = Vec::from_iter((1..=2000).map(|row| json!([-row])));
    json!({"definitions": {"row": {"items": {"not": {"enum": banned}}}}, "allOf": vec![json!({"$ref": "#/definitions/row"}); 100]})
}

fn rows() -> Value {
    (0..100_000).map(|row| json!([row])).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_schema_check_stops_at_a_cancellation_and_at_its_time_limit() {
    let server = Millrace::stopped().capped().launched().await;
    let mut parse = json!({"type": "ParseJson", "inputs": {"content": "@triggerBody()", "schema": endless_schema()}});
    publish(&server, "w", parse.clone()).await;
    cancel(&server, "w", &server.invoke("w", &rows()).await.expect(202).run()).await;

    parse["limit"] = json!({"timeout": "PT1S"});
    publish(&server, "w", parse).await;
    let run = server.invoke("w", &rows()).await.expect(202).run();
    server.ended("w", &run).await;
    let parse = server.action("w", &run, "Heavy").await;
    let time = |name: &str| parse[name].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(parse["status"], "TimedOut");
    assert!(time("endTime").duration_since(time("startTime")).as_secs() >= 1, "{parse}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_triggers_schema_has_as_long_as_a_request_whoever_calls() {
    let server = with_host_setting("Runtime.Backend.HttpOperation.RequestTimeout", "00:00:01").await;
    let inputs = json!({"schema": endless_schema()});
    let trigger =
        json!({"type": "Request", "kind": "Http", "inputs": inputs, "operationOptions": "EnableSchemaValidation"});
    server.publish("w", &triggered_by(trigger, json!({}))).await;
    let message = server.invoke("w", &rows()).await.expect_error(400, "TriggerTimedOut");
    assert!(message.contains("schema check"), "{message}");

    let inputs = json!({"host": {"workflow": {"id": "w"}}, "body": "@triggerBody()"});
    publish(&server, "parent", json!({"type": "Workflow", "inputs": inputs})).await;
    let run = server.invoke("parent", &rows()).await.run();
    let failure = server.ended("parent", &run).await["failure"].to_string();
    assert!(failure.contains("schema check"), "{failure}");
}
