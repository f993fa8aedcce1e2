//! A peek-locked message's run stays on the worker that can settle it.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::json;

use super::{PEEK_LOCK, called, ended_runs, kill_and_count, listening, process, settle};
use crate::harness::{Millrace, Mock, Postgres, Rabbit, Sendable, sequence, triggered_by, wait_seconds, workflow};

const MESSAGES: usize = 8;

/// The first leads, and so listens.
async fn two_workers(postgres: &Postgres, rabbit: &Rabbit) -> [Millrace; 2] {
    let workers = [postgres.worker("w0").launched().await, postgres.worker("w1").launched().await];
    let values = json!({"connectionString": rabbit.uri()});
    let connection = json!({"serviceProvider": {"id": "/serviceProviders/rabbitmq"}, "parameterValues": values});
    workers[0].manage(Method::PUT, "/serviceProviderConnections/mq").json(&connection).reply().await.expect(201);
    workers
}

async fn assert_each_was_handled_once(server: &Millrace, mock: &Mock) {
    ended_runs(server, MESSAGES).await;
    let runs = server.list("/runs").await;
    assert!(runs.iter().all(|run| run["properties"]["status"] == "Succeeded"), "{runs:?}");
    let bodies = Vec::from_iter(mock.calls("/work").into_iter().map(|call| call.body));
    assert_eq!((bodies.len(), BTreeSet::from_iter(&bodies).len()), (MESSAGES, MESSAGES));
}

#[tokio::test(flavor = "multi_thread")]
async fn through_a_run_limit_a_gate_a_wait_and_a_child() {
    let (postgres, rabbit, mock) = (Postgres::shared(), Rabbit::shared().await, Mock::start().await);
    let (queue, [mut first, second]) = (rabbit.queue("shared").await, two_workers(&postgres, &rabbit).await);
    first.manage(Method::PUT, "/gates/erp").json(&json!({"limit": 1})).reply().await.expect(201);
    let (mut trigger, mut work) = (listening(PEEK_LOCK, "shared"), process(&mock));
    trigger["runtimeConfiguration"] = json!({"concurrency": {"runs": 4}});
    work["metadata"] = json!({"millrace": {"gate": "erp"}});
    first.publish("child", &workflow(sequence([("Pause", wait_seconds(3)), ("Settle", settle("Complete"))]))).await;
    let call = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "child"}}, "body": "@triggerBody()"}});
    first
        .publish("w", &triggered_by(trigger, sequence([("Pause", wait_seconds(3)), ("Work", work), ("Call", call)])))
        .await;
    queue.send(0..MESSAGES).await;

    ended_runs(&second, MESSAGES).await;
    for child in second.list("/runs?workflow=child").await {
        second.ended("child", child["name"].as_str().unwrap()).await;
    }
    assert_each_was_handled_once(&second, &mock).await;
    drop(second);
    assert_eq!(kill_and_count(&mut first, &queue).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn through_a_drain() {
    let (postgres, rabbit, mock) = (Postgres::shared(), Rabbit::shared().await, Mock::start().await);
    let (queue, [mut first, mut second]) = (rabbit.queue("drained").await, two_workers(&postgres, &rabbit).await);
    let steps = [("Work", process(&mock)), ("Pause", wait_seconds(4)), ("Settle", settle("Complete"))];
    first.publish("w", &triggered_by(listening(PEEK_LOCK, "drained"), sequence(steps))).await;
    let held = mock.hold().await;
    queue.send(0..MESSAGES).await;
    called(&mock, MESSAGES).await;
    first.terminate();
    first.readiness_is(503).await;
    drop(held);

    assert!(first.exited().await.success());
    assert_each_was_handled_once(&second, &mock).await;
    assert_eq!(kill_and_count(&mut second, &queue).await, 0);
}
