//! The `serviceBus` operations on Millrace's own queues.

mod crashes;
mod family;
mod operations;
mod resubmits;
mod unreceived;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Sendable, eventually, triggered_by};

const LOCK_TOKEN: &str = "@triggerBody()?['lockToken']";

/// Not yet launched, with the connection `bus` and a connection `azure` that names a real Service Bus.
pub fn with_bus(server: Millrace) -> Millrace {
    let connection = |text: &str| json!({"serviceProvider": {"id": "/serviceProviders/serviceBus"}, "parameterValues": {"connectionString": text}});
    let azure = connection("Endpoint=sb://example.invalid/;SharedAccessKey=secret");
    server.write("project/host.json", "{}");
    server.write(
        "project/connections.json",
        json!({"serviceProviderConnections": {"bus": connection("builtin"), "azure": azure}}),
    );
    server.flags(&["--project", "project"])
}

async fn start() -> Millrace {
    with_bus(Millrace::stopped()).launched().await
}

pub fn bus(operation: &str, parameters: Value) -> Value {
    let provider =
        json!({"connectionName": "bus", "operationId": operation, "serviceProviderId": "/serviceProviders/serviceBus"});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": provider}})
}

/// A workflow with a run for each message.
pub fn on_each(operation: &str, parameters: Value, actions: Value) -> Value {
    let mut trigger = bus(operation, parameters);
    trigger["splitOn"] = json!("@triggerOutputs()?['body']");
    triggered_by(trigger, actions)
}

fn peek_lock(actions: Value) -> Value {
    on_each("peekLockQueueMessagesV2", json!({"queueName": "in"}), actions)
}

fn settle(operation: &str) -> Value {
    bus(operation, json!({"queueName": "in", "lockToken": LOCK_TOKEN}))
}

fn send_to(queue: &str, content: &str) -> Value {
    bus("sendMessage", json!({"entityName": queue, "message": {"contentData": content}}))
}

async fn send(server: &Millrace, queue: &str, body: Value) {
    server.post(&api::queue::messages_path(queue), &body).await.expect(201);
}

async fn configure(server: &Millrace, queue: &str, settings: Value) {
    assert!(server.manage(Method::PUT, &api::queue::path(queue)).json(&settings).reply().await.status < 300);
}

/// Waits for these numbers of active, locked and dead-lettered messages.
async fn depth_is(server: &Millrace, queue: &str, expected: [u64; 3]) {
    let probe = async || {
        let found = server.manage(Method::GET, &api::queue::path(queue)).reply().await.json();
        (["active", "locked", "deadLettered"].map(|count| found["properties"][count].as_u64()) == expected.map(Some))
            .then_some(())
    };
    eventually(&format!("{queue} to hold {expected:?}"), probe).await;
}

/// Waits for a workflow to have this many runs, and gives their names, oldest first.
async fn runs(server: &Millrace, workflow: &str, count: usize) -> Vec<String> {
    let probe =
        async || Some(server.list(&format!("/runs?workflow={workflow}")).await).filter(|runs| runs.len() == count);
    let runs = eventually(&format!("{count} runs of {workflow}"), probe).await;
    runs.iter().rev().map(|run| run["name"].as_str().unwrap().to_owned()).collect()
}

async fn trigger_body(server: &Millrace, workflow: &str, run: &str) -> Value {
    server.content(&server.ended(workflow, run).await["trigger"]["outputsLink"]).await["body"].take()
}
