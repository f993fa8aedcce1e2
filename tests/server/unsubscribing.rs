//! A webhook's `unsubscribe` outlasts the death of the server that was to make it.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Sendable, compose, eventually, sequence, triggered_by, workflow};

fn webhook(subscribing: &Mock, leaving: &Mock) -> Value {
    let subscribe = json!({"method": "POST", "uri": subscribing.url("/join"), "body": "@listCallbackUrl()"});
    let unsubscribe = json!({"method": "POST", "uri": leaving.url("/leave"), "body": "subscription 7"});
    json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": unsubscribe}})
}

async fn left(mock: &Mock, calls: usize) {
    eventually(&format!("{calls} calls to unsubscribe"), async || (mock.calls("/leave").len() == calls).then_some(()))
        .await;
}

#[tokio::test]
async fn an_action_s_is_made_after_a_kill_or_a_stop_until_it_has_succeeded() {
    let (mut server, joining, leaving) = (Millrace::start().await, Mock::start().await, Mock::start().await);
    server.publish("w", &workflow(sequence([("Ask", webhook(&joining, &leaving))]))).await;
    let held = leaving.hold().await;
    let run = server.invoke("w", &json!({})).await.run();
    server.http.post(joining.called("/join").await.body).reply().await.expect(200);
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    left(&leaving, 1).await;
    server.manage(Method::DELETE, &path::workflow("w")).reply().await;
    server.kill();
    drop(held);

    for (calls, status) in [(2, 503), (3, 200)] {
        leaving.answer("/leave", status);
        server.launch().await;
        left(&leaving, calls).await;
        server.terminate();
        assert!(server.exited().await.success());
    }
    let calls = leaving.calls("/leave");
    let key = &calls[0].headers["idempotency-key"];
    assert!(calls.iter().all(|call| call.body == "subscription 7" && call.headers["idempotency-key"] == key));

    // A drain waits for any call that the start has taken up.
    server.launch().await;
    server.terminate();
    server.exited().await;
    assert_eq!(leaving.calls("/leave").len(), 3);
}

#[tokio::test]
async fn a_trigger_s_is_made_after_a_kill_though_its_workflow_is_gone() {
    let (mut server, joining, leaving) = (Millrace::start().await, Mock::start().await, Mock::start().await);
    server.publish("w", &triggered_by(webhook(&joining, &leaving), sequence([("Note", compose(1))]))).await;
    joining.called("/join").await;
    let _held = leaving.hold().await;
    assert!(server.manage(Method::DELETE, &path::workflow("w")).reply().await.status < 300);
    left(&leaving, 1).await;
    server.kill();
    server.launch().await;
    left(&leaving, 2).await;
}
