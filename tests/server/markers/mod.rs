//! Plants markers in app settings, secured outputs and callers' headers, and looks for them wherever they could show.

mod generate;
mod search;

use api::path;
use generate::Generator;
use reqwest::Method;
use search::{Piece, everything_read_by, places_of};
use serde_json::{Value, json};
use store::SqliteStore;

use crate::access::Visitor;
use crate::harness::{
    Millrace, Mock, Sendable, compose, eventually, files_in, noise, respond, sequence, triggered_by, unpacked, workflow,
};
use crate::queues::{on_each, with_bus};

const SETTING: &str = "marker5ettingq7w3e9r1t4y6u8";
const PARAMETER: &str = "markerp4rameterz2x4c6v8b0n1m3";
const SECURED: &str = "marker5ecureda1s3d5f7g9h2j4";
const HEADER: &str = "markerh3aderp0o9i8u7y6t5r4";
const COOKIE: &str = "markerc00kiel1k2j3h4g5f6d7";
/// It is in no secret, and takes the same ways as the others, so the search must find it.
const PLAIN: &str = "markerpl4inm9n8b7v6c5x4z3";

/// For each workflow, the texts that it starts from.
const SOURCES: [(&str, &[&str]); 4] = [
    ("settings", &["appsetting('KEY')", "parameters('FromSetting')"]),
    ("secured", &["body('Login').token"]),
    ("headers", &["triggerOutputs().headers['x-api-key']", "triggerOutputs().headers.Cookie"]),
    ("plain", &["triggerBody().text"]),
];

fn write_project(server: &Millrace, mock: &Mock, seed: u64) {
    mock.say("/login", "application/json", json!({"token": SECURED}).to_string().as_bytes());
    mock.answer("/echo/refused", 400);
    for (name, sources) in SOURCES {
        let mut generator = Generator::new(seed, mock, sources);
        let mut login = mock.action("/login");
        login["runtimeConfiguration"] = json!({"secureData": {"properties": ["outputs"]}});
        generator.add("Login", login);
        generator.add_steps();
        let mut last = mock.action("/echo/refused");
        last["inputs"]["body"] = format!("@{}", sources[0]).into();
        generator.add("Last", last);
        let mut trigger = json!({"type": "Request", "kind": "Http"});
        if name != "secured" {
            trigger["correlation"] = json!({"clientTrackingId": format!("id @{{{}}}", sources[0])});
        }
        server.write(&format!("project/{name}/workflow.json"), triggered_by(trigger, generator.actions.into()));
    }
    let pass_on = sequence([("Copy", compose("@triggerBody()")), ("Reply", respond("@outputs('Copy')"))]);
    server.write("project/child/workflow.json", workflow(pass_on));
    let read = json!({"Copy": compose("@int(triggerBody().contentData.text)")});
    server.write("project/receiver/workflow.json", on_each("receiveQueueMessages", json!({"queueName": "in"}), read));
    let subscribe = json!({"method": "POST", "uri": "nowhere @{appsetting('KEY')}"});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    server.write("project/hook/workflow.json", triggered_by(hook, json!({})));
    server.write("project/Artifacts/Maps/echo.liquid", "{{content.text | downcase}}");
    server
        .write("project/parameters.json", json!({"FromSetting": {"type": "String", "value": "@appsetting('OTHER')"}}));
}

/// The parameters of routes, for each action of each run.
async fn route_values(server: &Millrace) -> Vec<Vec<(&'static str, String)>> {
    let mut values = vec![vec![("workflow", "hook".to_owned()), ("trigger", "manual".to_owned())]];
    for name in SOURCES.map(|(name, _)| name).into_iter().chain(["child", "receiver"]) {
        for run in server.list(&path::runs(name)).await {
            let run = run["name"].as_str().unwrap();
            for action in server.list(&path::actions(name, run)).await {
                let action = action["name"].as_str().unwrap();
                let names = ["workflow", "run", "history", "action", "trigger", "repetition", "queue", "connection"];
                let given = [name, run, run, action, "manual", "000001", "unread", "bus"];
                values.push(names.into_iter().zip(given.map(String::from)).collect());
            }
        }
    }
    for message in server.list("/queues/unread/messages").await {
        values.push(vec![("queue", "unread".to_owned()), ("number", message["sequenceNumber"].to_string())]);
    }
    values
}

#[track_caller]
fn assert_absent(markers: &[&str], pieces: &[Piece], seed: u64) {
    let places: Vec<String> = markers.iter().flat_map(|marker| places_of(marker, pieces)).collect();
    assert!(places.is_empty(), "with seed {seed}, {} leaks: {:#?}", places.len(), &places[..places.len().min(8)]);
}

async fn search_with(seed: u64) {
    let (server, mock) = (with_bus(Millrace::stopped()).flags(&["--log-level", "debug"]), Mock::start().await);
    write_project(&server, &mock, seed);
    let mut server = server.variable("KEY", Some(SETTING)).variable("OTHER", Some(PARAMETER)).launched().await;
    for (name, _) in SOURCES {
        let text = if name == "plain" { PLAIN } else { "" };
        let request =
            server.http.post(server.trigger_url(name).await).json(&json!({"text": text, "padding": noise(40_000)}));
        let run = request.header("x-api-key", HEADER).header("cookie", format!("id={COOKIE}")).reply().await.run();
        assert_eq!(server.ended(name, &run).await["status"], "Failed");
        let mut failed = server.list(&path::actions(name, &run)).await;
        failed.retain(|action| action["properties"]["status"] != "Succeeded");
        assert_eq!(failed.len(), generate::FAILING + 1, "with seed {seed}: {failed:#?}");
    }
    let sent: Vec<String> = mock.calls("/echo/refused").into_iter().map(|call| call.body).collect();
    assert!([SETTING, SECURED, HEADER].iter().all(|marker| sent.iter().any(|body| body == marker)), "{sent:?}");
    eventually("the messages' runs", async || {
        let runs = server.list(&path::runs("receiver")).await;
        (runs.iter().filter(|run| run["properties"]["status"] == "Failed").count() == SOURCES.len()).then_some(())
    })
    .await;

    // What is shown must not depend on the settings' present values.
    let mut log = server.log();
    server.kill();
    let mut server = server.variable("KEY", Some("changed")).variable("OTHER", None).launched().await;
    let values = route_values(&server).await;
    for role in ["viewer", "operator", "developer", "admin"] {
        let visitor = Visitor::user(&server, role, role).await;
        let replies = everything_read_by(&visitor, &server, &values).await;
        assert_absent(&[SECURED, HEADER, COOKIE], &replies, seed);
        match role {
            "viewer" => assert_absent(&[SETTING, PARAMETER, PLAIN], &replies, seed),
            "operator" => {
                assert_absent(&[SETTING, PARAMETER], &replies, seed);
                assert!(places_of(PLAIN, &replies).len() > generate::KINDS);
                assert!(
                    replies.iter().any(|(_, text)| String::from_utf8_lossy(text).contains("id @{appsetting('KEY')}"))
                );
            }
            _ => assert!(!places_of(SETTING, &replies).is_empty()),
        }
    }
    for (marker, is_found) in [(SETTING, false), (SECURED, false), (HEADER, false), (PLAIN, true)] {
        assert_eq!(!server.list(&format!("/runs?q={marker}")).await.is_empty(), is_found, "{marker}");
    }

    log += &server.log();
    server.kill();
    let mut stored = files_in(&server.path("data"));
    let mut runs: Vec<_> =
        values.iter().flatten().filter(|(name, _)| *name == "run").map(|(_, run)| run.parse().unwrap()).collect();
    runs.dedup();
    let pieces = unpacked(&SqliteStore::open(&server.path("data")).await.unwrap(), &runs).await;
    assert!(!places_of(PLAIN, &stored).is_empty() && !places_of(PLAIN, &pieces).is_empty());
    assert!(log.contains("a run failed"));
    stored.extend(pieces.into_iter().chain([("the log".to_owned(), log.into_bytes())]));
    assert_absent(&[SETTING, PARAMETER, SECURED, HEADER, COOKIE], &stored, seed);
}

/// `MARKER_SEEDS=50` tries more.
#[tokio::test]
async fn no_reply_log_or_file_holds_a_marker() {
    for seed in 0..std::env::var("MARKER_SEEDS").map_or(2, |count| count.parse().unwrap()) {
        search_with(seed).await;
    }
}

async fn content_for(visitor: &Visitor, server: &Millrace, action: &str) -> (String, Value) {
    let link = visitor.get(server, action).await.json()["properties"]["outputsLink"].clone();
    (link["uri"].as_str().unwrap().to_owned(), server.content(&link).await)
}

#[tokio::test]
async fn a_link_keeps_the_role_of_whoever_got_it() {
    let server = Millrace::stopped().variable("STAGE", Some("prod")).launched().await;
    let fields = json!({"to": "@{appsetting('STAGE')}/products", "key": "@triggerOutputs().headers['api-key']", "other": "prod"});
    server.publish("w", &workflow(json!({"Make": compose(fields)}))).await;
    let run = server.http.post(server.trigger_url("w").await).header("api-key", "7").reply().await.run();
    server.ended("w", &run).await;

    let (action, operator) = (path::action("w", &run, "Make"), Visitor::user(&server, "oda", "operator").await);
    let (link, named) = content_for(&operator, &server, &action).await;
    assert_eq!(named, json!({"to": "@{appsetting('STAGE')}/products", "key": "*sanitized*", "other": "prod"}));
    let (_, valued) = content_for(&Visitor::user(&server, "dev", "developer").await, &server, &action).await;
    assert_eq!(valued, json!({"to": "prod/products", "key": "*sanitized*", "other": "prod"}));
    server.http.get(link.replacen('?', "/withSettings?", 1)).reply().await.expect(401);
}

#[tokio::test]
async fn a_correction_keeps_the_secrets_that_it_leaves_as_shown() {
    let (server, mock) = (Millrace::stopped().variable("KEY", Some(SETTING)).launched().await, Mock::start().await);
    let mut pay = mock.action("/pay");
    pay["inputs"]["body"] = "@{div(1, triggerBody().count)} @{triggerBody().key}".into();
    server.publish("child", &workflow(json!({"Pay": pay}))).await;
    let inputs =
        json!({"host": {"workflow": {"id": "child"}}, "body": {"count": 0, "key": "key @{appsetting('KEY')}"}});
    server.publish("w", &workflow(json!({"Call": {"type": "Workflow", "inputs": inputs}}))).await;
    server.ended("w", &server.invoke("w", &json!({})).await.run()).await;
    let run = server.list(&path::runs("child")).await[0]["name"].as_str().unwrap().to_owned();
    server.ended("child", &run).await;

    let operator = Visitor::user(&server, "oda", "operator").await;
    let resubmit = async |key: &str| {
        let request = json!({"from": "trigger", "triggerBody": {"count": 1, "key": key}});
        operator.send(&server, Method::POST, &path::resubmit("child", &run), &request).await
    };
    resubmit("moved @{appsetting('KEY')}").await.expect_error(400, "InvalidTriggerBody");
    let accepted = resubmit("key @{appsetting('KEY')}").await;
    assert!(accepted.status < 300 && !accepted.text.contains(SETTING), "{accepted:?}");
    assert_eq!(mock.called("/pay").await.body, format!("1 key {SETTING}"));
}
