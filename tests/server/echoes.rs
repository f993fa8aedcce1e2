//! Secrets that come into a run from outside: from a caller, in a callback, in a later reply or in a script's error.

use api::path;
use serde_json::{Value, json};

use crate::access::Visitor;
use crate::harness::{Millrace, Mock, Sendable, compose, eventually, sequence, triggered_by, workflow};

const KEY: &str = "3f9a7c1e5b2d48e6a0c4f8b1d7e3a9c5";
const NAME: &str = "@{appsetting('KEY')}";

async fn launched() -> Millrace {
    Millrace::stopped().variable("KEY", Some(KEY)).variable("SHORT", Some("Hunter22")).launched().await
}

fn login(mock: &Mock, reply: Value) -> Value {
    mock.say("/login", "application/json", reply.to_string().as_bytes());
    let mut login = mock.action("/login");
    login["runtimeConfiguration"] = json!({"secureData": {"properties": ["outputs"]}});
    login
}

fn script(code: &str) -> Value {
    json!({"type": "JavaScriptCode", "inputs": {"code": code}})
}

async fn trigger_outputs_for_an_operator(server: &Millrace, run: &str) -> Value {
    let run = Visitor::user(server, "oda", "operator").await.get(server, &path::run("w", run)).await.json();
    server.content(&run["properties"]["trigger"]["outputsLink"]).await
}

#[tokio::test]
async fn a_shared_secret_that_a_caller_sends_goes_by_its_name() {
    let server = launched().await;
    let mut check = compose("@equals(triggerBody().state, appsetting('KEY'))");
    check["trackedProperties"] = json!({"state": "@triggerBody().state"});
    server.publish("w", &workflow(json!({"Check": check}))).await;
    let request = server.http.post(server.trigger_url("w").await).json(&json!({"state": KEY, "guess": &KEY[..20]}));
    let run = request.header("x-secret", KEY).reply().await.run();
    server.ended("w", &run).await;

    let outputs = trigger_outputs_for_an_operator(&server, &run).await;
    assert_eq!(outputs["body"], json!({"state": NAME, "guess": &KEY[..20]}));
    assert_eq!(outputs["headers"]["x-secret"], NAME);
    assert!(server.list(&format!("/runs?q={KEY}")).await.is_empty());
}

#[tokio::test]
async fn a_callback_shows_no_secret_that_its_trigger_subscribed_with() {
    let (server, mock) = (launched().await, Mock::start().await);
    let body = json!({"to": "@listCallbackUrl()", "short": "@appsetting('SHORT')", "secure": "@parameters('p')"});
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe"), "body": body});
    let mut hook = triggered_by(json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe}}), json!({}));
    hook["definition"]["parameters"] = json!({"p": {"type": "SecureString", "defaultValue": "hush-parameter"}});
    server.publish("w", &hook).await;
    let sent: Value = serde_json::from_str(&mock.called("/subscribe").await.body).unwrap();
    let news = json!({"short": sent["short"], "secure": sent["secure"], "id": 7});
    server.http.post(sent["to"].as_str().unwrap()).json(&news).reply().await;

    let run = eventually("a run", async || server.list(&path::runs("w")).await.pop()).await;
    let outputs = trigger_outputs_for_an_operator(&server, run["name"].as_str().unwrap()).await;
    assert_eq!(outputs["body"], json!({"short": "@{appsetting('SHORT')}", "secure": "*sanitized*", "id": 7}));
}

#[tokio::test]
async fn secured_data_that_was_sent_is_hidden_in_later_replies_and_after_a_restart() {
    let (mut server, mock) = (launched().await, Mock::start().await);
    mock.say("/me", "application/json", br#"{"session": "hush-token-1", "name": "Ada"}"#);
    let mut send = mock.action("/send");
    send["inputs"]["headers"] = json!({"Authorization": "Bearer @{body('Login').token}"});
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe"), "body": "@listCallbackUrl()"});
    let steps = [
        ("Login", login(&mock, json!({"token": "hush-token-1"}))),
        ("Send", send),
        ("Soon", mock.action("/me")),
        ("Ask", json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe}})),
        ("Late", mock.action("/me")),
    ];
    server.publish("w", &workflow(sequence(steps))).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.run_when("w", &run, |run| run["waitingFor"].to_string().contains("callback")).await;
    let callback = mock.called("/subscribe").await.body.replace(&server.base, "");
    server.terminate();
    server.exited().await;
    server.launch().await;
    server.anonymous(reqwest::Method::POST, &callback).reply().await.expect(200);
    server.ended("w", &run).await;

    for action in ["Soon", "Late"] {
        let outputs = server.content(&server.action("w", &run, action).await["outputsLink"]).await;
        assert_eq!(outputs["body"], json!({"session": "*sanitized*", "name": "Ada"}), "{action}");
    }
}

#[tokio::test]
async fn a_script_hides_what_it_makes_from_a_secret_and_no_more() {
    let server = launched().await;
    let steps = [
        ("Key", compose("@appsetting('KEY')")),
        ("Read", script("return workflowContext.trigger.outputs.body.id")),
        ("Throw", script("throw new Error([...workflowContext.actions.Key.outputs].reverse().join(''))")),
    ];
    server.publish("w", &workflow(sequence(steps))).await;
    let address = format!("{}&api_key=CallerKey12345", server.trigger_url("w").await);
    let run = server.http.post(address).json(&json!({"id": "ORD-77"})).reply().await.run();
    server.ended("w", &run).await;

    let read = server.content(&server.action("w", &run, "Read").await["outputsLink"]).await;
    assert!(read.to_string().contains("ORD-77"), "{read}");
    let thrown = server.action("w", &run, "Throw").await;
    assert_eq!(thrown["error"]["message"], format!("The script failed: Error: {NAME} (line 1)"));
}

#[tokio::test]
async fn the_end_of_a_delay_is_not_shown_if_it_is_secured() {
    let (server, mock) = (launched().await, Mock::start().await);
    let wait = json!({"type": "Wait", "inputs": {"until": {"timestamp": "@body('Login').due"}}});
    let steps = [("Login", login(&mock, json!({"due": "2131-07-19T04:05:06Z"}))), ("Wait", wait)];
    server.publish("w", &workflow(sequence(steps))).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.run_when("w", &run, |run| run["waitingFor"]["action"] == "Wait").await;
    let shown = server.get(&path::run("w", &run)).await.to_string();
    assert!(!shown.contains("2131-07"), "{shown}");
}
