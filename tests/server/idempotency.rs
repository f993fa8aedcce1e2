//! Writes that are sent again with their `Idempotency-Key`.

use api::path;
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{Millrace, Mock, Postgres, Sendable, compose, respond, sequence, workflow};

const MESSAGES: &str = "/queues/in/messages";

fn keyed(server: &Millrace, path: &str, body: &Value) -> RequestBuilder {
    server.manage(Method::POST, path).header("idempotency-key", "k-1").json(body)
}

fn writes() -> [(&'static str, Value); 3] {
    [(MESSAGES, json!(1)), (path::TOKENS, json!({"label": "ci", "role": "viewer"})), ("/workflows/w/runs", json!({}))]
}

/// Sends each write to all the servers at once, several times, and gives the one answer to each.
async fn send_all(servers: &[&Millrace]) -> Vec<String> {
    let mut answers = Vec::new();
    for (path, body) in writes() {
        let replies = join_all(servers.repeat(4).into_iter().map(|server| keyed(server, path, &body).reply())).await;
        for reply in &replies {
            assert!(reply.status < 300 && reply.text == replies[0].text, "{replies:?}");
            assert_eq!(reply.header("content-type"), "application/json");
        }
        assert_eq!(servers[0].list(path).await.len(), 1, "{path}");
        answers.push(replies[0].text.clone());
    }
    answers
}

#[tokio::test]
async fn a_message_a_token_and_a_run_are_made_once_even_across_a_restart() {
    let mut server = Millrace::start().await;
    server.publish("w", &workflow(sequence([("Note", compose(1))]))).await;
    let first = send_all(&[&server]).await;
    server.kill();
    server.launch().await;
    assert_eq!(send_all(&[&server]).await, first);
    assert_eq!(server.list("/audit?q=API%20token").await.len(), 1);

    for (path, body) in [(MESSAGES, json!(2)), (path::TOKENS, json!({"label": "other", "role": "viewer"}))] {
        keyed(&server, path, &body).reply().await.expect_error(422, "IdempotencyKeyReused");
        assert_eq!(server.list(path).await.len(), 1);
    }
}

#[tokio::test]
async fn workers_share_their_keys() {
    let postgres = Postgres::shared();
    let (one, other) = (postgres.worker("one").launched().await, postgres.worker("other").launched().await);
    one.publish("w", &workflow(sequence([("Note", compose(1))]))).await;
    send_all(&[&one, &other]).await;
}

#[tokio::test]
async fn a_key_is_its_callers_own_and_a_refusal_does_not_use_it_up() {
    let server = Millrace::start().await;
    keyed(&server, path::TOKENS, &json!({"label": "", "role": "operator"})).reply().await.expect(400);
    let token = keyed(&server, path::TOKENS, &json!({"label": "ci", "role": "operator"})).reply().await.expect(201);
    let secret = token.json()["properties"]["secret"].as_str().unwrap().to_owned();

    keyed(&server, MESSAGES, &json!(1)).reply().await.expect(201);
    let other = server.anonymous(Method::POST, &format!("{}{MESSAGES}", path::BASE)).bearer_auth(secret);
    other.header("idempotency-key", "k-1").json(&json!(1)).reply().await.expect(201);
    assert_eq!(server.list(MESSAGES).await.len(), 2);
}

#[tokio::test]
async fn a_write_that_a_crash_cut_short_is_not_made_again() {
    let (mut server, erp) = (Millrace::start().await, Mock::start().await);
    let mut stateless = workflow(sequence([("Charge", erp.action("/charge")), ("Reply", respond(1))]));
    stateless["kind"] = json!("Stateless");
    server.publish("w", &stateless).await;
    let held = erp.hold().await;
    let first = tokio::spawn(keyed(&server, "/workflows/w/runs", &json!({})).send());
    erp.called("/charge").await;
    server.kill();
    assert!(first.await.unwrap().is_err());
    drop(held);
    server.launch().await;
    keyed(&server, "/workflows/w/runs", &json!({})).reply().await.expect_error(409, "RequestInProgress");
    assert_eq!(erp.calls("/charge").len(), 1);
}
