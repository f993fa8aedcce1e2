//! The `Smtp` action, against a real mail server.

mod connections;
mod failing;
mod mailpit;
mod messages;

use serde_json::{Value, json};

use self::mailpit::{Mailpit, Relay};
use crate::harness::{Millrace, sequence, workflow};

fn connection(values: Value) -> Value {
    json!({"serviceProvider": {"id": "/serviceProviders/Smtp"}, "parameterValues": values})
}

/// An object with some members added or replaced.
fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

fn email(changes: Value) -> Value {
    with(json!({"from": "shop@example.com", "to": "ann@example.com"}), changes)
}

fn send_email(parameters: Value, retries: u32) -> Value {
    let names =
        json!({"connectionName": "mail", "operationId": "sendEmail", "serviceProviderId": "/serviceProviders/Smtp"});
    let policy = match retries {
        0 => json!({"type": "none"}),
        count => json!({"type": "fixed", "count": count, "interval": "PT5S"}),
    };
    let inputs = json!({"parameters": parameters, "serviceProviderConfiguration": names, "retryPolicy": policy});
    json!({"type": "ServiceProvider", "inputs": inputs})
}

/// Has the workflows `send` and `retry`, whose action `Send` takes its parameters from the request's body.
fn project(values: Value) -> Millrace {
    let server = Millrace::stopped().flags(&["--project", "project"]);
    server.write("project/connections.json", json!({"serviceProviderConnections": {"mail": connection(values)}}));
    for (name, retries) in [("send", 0), ("retry", 1)] {
        let file = workflow(sequence([("Send", send_email("@triggerBody()".into(), retries))]));
        server.write(&format!("project/{name}/workflow.json"), file);
    }
    server
}

async fn serve(values: Value) -> Millrace {
    project(values).launched().await
}

/// A mail server without TLS, a relay to it, and Millrace with a connection to that.
async fn serve_through_relay() -> (Mailpit, Relay, Millrace) {
    let mailpit = Mailpit::start(&["plain"]);
    let relay = Relay::to(&mailpit).await;
    let server = serve(with(mailpit.values(), json!({"port": relay.port, "enableSSL": "False"}))).await;
    (mailpit, relay, server)
}

/// Runs a workflow to its end, and gives its action `Send`, with the run's name as `run`.
async fn run(server: &Millrace, name: &str, body: &Value) -> Value {
    let run = server.invoke(name, body).await.run();
    server.ended(name, &run).await;
    with(server.action(name, &run, "Send").await, json!({"run": run}))
}

async fn send(server: &Millrace, changes: Value) -> Value {
    run(server, "send", &email(changes)).await
}

#[track_caller]
fn assert_sent(action: &Value) {
    assert_eq!(action["status"], "Succeeded", "{action}");
}

#[track_caller]
fn assert_failed(action: &Value, code: &str, words: &str) {
    assert_eq!(action["error"]["code"], code, "{action}");
    assert!(action["error"]["message"].as_str().unwrap().contains(words), "{action}");
}
