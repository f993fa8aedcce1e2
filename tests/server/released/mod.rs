//! Stores that released versions made, which every later version must open and go on with.
//!
//! A release adds its own beside the others: `ADD_RELEASED_STORES=1 ./dev cargo test --workspace --test server released`.
//! None is ever replaced.

use std::fs;
use std::path::{Path, PathBuf};

use reqwest::Method;
use serde_json::{Value, json};

use crate::access::Visitor;
use crate::harness::{Millrace, Postgres, Sendable, compose, eventually, respond, sequence, triggered_by, workflow};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/server/released");
const KEY: &str = "the key of the released stores";
const PASSWORD: &str = "a sealed value";
/// In days, so that the stores' runs neither time out nor expire.
const CENTURY: &str = "36500";

/// A store of either kind, and a server for it that isn't launched yet.
struct Site {
    server: Millrace,
    flags: Vec<String>,
    _postgres: Option<Postgres>,
}

impl Site {
    fn new(kind: &str) -> Self {
        let postgres = (kind == "postgres").then(Postgres::shared);
        let database: Vec<&str> = postgres.iter().flat_map(|postgres| ["--database", &postgres.url]).collect();
        let server = Millrace::stopped().flags(&database).variable("MILLRACE_SECRET_KEY", Some(KEY));
        let flags = [&["--data", "data"], &database[..]].concat().into_iter().map(String::from).collect();
        Self { server, flags, _postgres: postgres }
    }

    async fn command(&self, command: &str, file: &Path) {
        let arguments = [command, file.to_str().unwrap()].into_iter().chain(self.flags.iter().map(String::as_str));
        let output = self.server.cli(&arguments.collect::<Vec<_>>()).await;
        assert!(output.status.success(), "{output:?}");
    }
}

fn bus(operation: &str, parameters: Value) -> Value {
    let provider =
        json!({"connectionName": "bus", "operationId": operation, "serviceProviderId": "/serviceProviders/serviceBus"});
    json!({"type": "ServiceProvider", "inputs": {"parameters": parameters, "serviceProviderConfiguration": provider}})
}

/// `order` takes one message at a time, and waits at the paused gate with its lock and a secret. `half` fails on text.
fn write_project(server: &Millrace) {
    let mut trigger = bus("peekLockQueueMessagesV2", json!({"queueName": "orders"}));
    trigger["splitOn"] = json!("@triggerOutputs()?['body']");
    trigger["runtimeConfiguration"] = json!({"concurrency": {"runs": 1}});
    let inputs = json!({"host": {"workflow": {"id": "half"}}, "body": "@triggerBody()['contentData']"});
    let order = sequence([
        ("Secret", compose("@parameters('password')")),
        ("Halve", json!({"type": "Workflow", "inputs": inputs, "metadata": {"millrace": {"gate": "erp"}}})),
        ("Prove", compose(format!("@div(1, if(equals(outputs('Secret'), '{PASSWORD}'), 1, 0))"))),
        (
            "Complete",
            bus("completeQueueMessageV2", json!({"queueName": "orders", "lockToken": "@triggerBody()['lockToken']"})),
        ),
    ]);
    let limits = json!({"Runtime.Backend.FlowRunTimeout": format!("{CENTURY}.00:00:00")});
    let gates = json!({"gates": {"erp": {"limit": 0}}});
    let connection = json!({"serviceProvider": {"id": "/serviceProviders/serviceBus"}, "parameterValues": {"connectionString": "builtin"}});
    for (file, content) in [
        ("host.json", json!({"extensions": {"workflow": {"settings": limits}, "millrace": gates}})),
        ("local.settings.json", json!({"Values": {"Workflows.RuntimeConfiguration.RetentionInDays": CENTURY}})),
        ("connections.json", json!({"serviceProviderConnections": {"bus": connection}})),
        ("parameters.json", json!({"password": {"type": "SecureString", "value": PASSWORD}})),
        ("order/workflow.json", triggered_by(trigger, order)),
        (
            "half/workflow.json",
            workflow(sequence([("Half", compose("@div(triggerBody(), 2)")), ("Reply", respond("@outputs('Half')"))])),
        ),
    ] {
        server.write(&format!("project/{file}"), content);
    }
}

async fn add_store(kind: &str, file: &Path) {
    let mut site = Site::new(kind);
    write_project(&site.server);
    site.server = site.server.flags(&["--project", "project"]).launched().await;
    let server = &site.server;
    server.invoke("half", &json!(10)).await.expect(200);
    let failed = server.invoke("half", &json!("ten")).await.run();
    let again = server.post(&format!("/workflows/half/runs/{failed}/resubmit"), &json!({})).await.expect(202).run();
    server.ended("half", &again).await;
    for number in [2, 4, 6] {
        server.post("/queues/orders/messages", &json!(number)).await.expect(201);
    }
    let waits = async || (server.get("/gates/erp").await["properties"]["waiting"] == 1).then_some(());
    eventually("a run at the gate", waits).await;
    site.command("backup", file).await;
}

async fn finish_store(kind: &str, file: &Path) {
    let mut site = Site::new(kind);
    site.command("restore", file).await;
    site.server.launch().await;
    let server = &site.server;
    let [again, failed, finished] = server.list("/runs?workflow=half").await.try_into().unwrap();
    assert_eq!(
        json!([failed["properties"]["status"], failed["properties"]["disposition"]]),
        json!(["Failed", "Resubmitted"])
    );
    assert_eq!(again["properties"]["lineage"]["parent"], failed["name"]);
    let half = server.action("half", finished["name"].as_str().unwrap(), "Half").await;
    assert_eq!(server.content(&half["outputsLink"]).await, 5);

    server.manage(Method::PUT, "/gates/erp").json(&json!({"limit": 1})).reply().await.expect(200);
    let done = async || (server.list("/runs?workflow=order&status=Succeeded").await.len() == 3).then_some(());
    eventually("the three orders", done).await;
    assert_eq!(server.list("/runs?workflow=order").await.len(), 3);
    assert_eq!(server.get("/queues/orders").await["properties"]["locked"], 0);
}

/// The first release didn't mark the text of settings, so that is found by its value.
#[tokio::test]
async fn operators_see_a_settings_name_in_the_runs_of_the_first_release() {
    let mut site = Site::new("sqlite");
    site.command("restore", &Path::new(FOLDER).join("0.1.0.sqlite")).await;
    site.server.launch().await;
    let run = site.server.list("/runs?workflow=order").await.pop().unwrap();
    let run = api::path::run("order", run["name"].as_str().unwrap());
    let outputs = site.server.content(&site.server.get(&run).await["properties"]["trigger"]["outputsLink"]).await;
    site.server.kill();

    let server = site.server.variable("ID", outputs["body"]["messageId"].as_str()).launched().await;
    server.publish("reader", &workflow(json!({"Read": compose("@appsetting('ID')")}))).await;
    let seen = Visitor::user(&server, "oda", "operator").await.get(&server, &run).await.json();
    let shown = server.content(&seen["properties"]["trigger"]["outputsLink"]).await;
    assert_eq!(shown["body"]["messageId"], "@{appsetting('ID')}");
    assert_eq!(shown["body"]["contentData"], outputs["body"]["contentData"]);
}

async fn finish_stores(kind: &str) {
    let own = Path::new(FOLDER).join(format!("{}.{kind}", env!("CARGO_PKG_VERSION")));
    if std::env::var_os("ADD_RELEASED_STORES").is_some() && !own.exists() {
        add_store(kind, &own).await;
    }
    let files = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let stores: Vec<PathBuf> = files.filter(|file| file.extension().is_some_and(|ending| ending == kind)).collect();
    assert!(!stores.is_empty());
    for store in stores {
        finish_store(kind, &store).await;
    }
}

#[tokio::test]
async fn released_sqlite_stores_open_and_their_runs_finish() {
    finish_stores("sqlite").await;
}

#[tokio::test]
async fn released_postgres_stores_open_and_their_runs_finish() {
    finish_stores("postgres").await;
}
