//! File flows, from a dropped file to its output.

mod copies;
mod crashes;
mod examples;
mod family;
mod growth;
mod triggers;

use std::fs;
use std::path::Path;

use api::path;
use serde_json::{Value, json};

use crate::harness::{Millrace, triggered_by};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

/// Tests drop their files whole, so they need not wait for them to settle.
fn impatient(server: Millrace) -> Millrace {
    server.variable("FILE_QUIET_SECONDS", Some("0"))
}

/// Gives the server the connection `files`.
async fn connect(server: &Millrace, share: &Path) {
    fs::create_dir_all(share.join("in")).unwrap();
    let connection =
        json!({"serviceProvider": {"id": "/serviceProviders/FileSystem"}, "parameterValues": {"mountPath": share}});
    let connections = json!({"serviceProviderConnections": {"files": connection}}).to_string();
    server.post(path::DEPLOYMENTS, &json!({"files": {"connections.json": connections}})).await.expect(200);
}

fn operation(id: &str, parameters: Value) -> Value {
    let provider =
        json!({"connectionName": "files", "operationId": id, "serviceProviderId": "/serviceProviders/FileSystem"});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": provider}})
}

fn on_own_file(id: &str) -> Value {
    operation(id, json!({"filePath": "@triggerBody()['path']"}))
}

/// A workflow that runs for each file in `in`.
fn per_file(actions: Value) -> Value {
    let mut trigger = operation("whenFilesAreAdded", json!({"folderPath": "in"}));
    trigger["recurrence"] = json!({"frequency": "Second", "interval": 1});
    trigger["splitOn"] = "@triggerOutputs()?['body']".into();
    triggered_by(trigger, actions)
}

fn drop_file(folder: &Path, name: &str, content: impl AsRef<[u8]>) {
    let staged = folder.join(format!(".{name}"));
    fs::create_dir_all(folder).and_then(|()| fs::write(&staged, content)).unwrap();
    fs::rename(staged, folder.join(name)).unwrap();
}

/// Hidden ones too.
fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Gives the new run, which must succeed.
async fn resubmit(server: &Millrace, workflow: &str, run: &str, from: &str) -> String {
    let again = server.post(&path::resubmit(workflow, run), &json!({"from": from})).await.expect(202).run();
    let ended = server.ended(workflow, &again).await;
    assert_eq!(ended["status"], "Succeeded", "{ended}");
    again
}

/// Polls now, whatever the schedule.
async fn poll(server: &Millrace, workflow: &str) {
    let reply = server.post(&format!("/workflows/{workflow}/triggers/manual/run"), &json!({})).await;
    assert!(reply.status < 500, "{}", reply.text);
}
