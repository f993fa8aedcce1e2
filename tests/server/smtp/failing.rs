//! A server that refuses, hangs or goes away.

use api::path;
use serde_json::{Value, json};

use super::mailpit::{Cut, Mailpit};
use super::{assert_failed, assert_sent, email, run, send, send_email, serve, serve_through_relay, with};
use crate::harness::{Millrace, eventually, noise, sequence, workflow};

/// Whether a resubmit's preview warns that the action of `send` may have sent its mail.
async fn is_in_doubt(server: &Millrace, action: &Value) -> bool {
    let resubmit = path::resubmit("send", action["run"].as_str().unwrap());
    server.post(&resubmit, &json!({"dryRun": true})).await.expect(200).text.contains("\"doubt\"")
}

#[tokio::test]
async fn a_permanent_refusal_fails_at_once_in_the_servers_words_and_nobody_gets_the_mail() {
    let mailpit = Mailpit::start(&["starttls", "--smtp-allowed-recipients", "^ann@", "--max-message-size", "1"]);
    let server = serve(mailpit.values()).await;
    for (changes, code, words) in [
        (json!({"bcc": "bo@example.com"}), "RecipientRefused", "bo@example.com, so the message went to nobody: 550"),
        (json!({"body": noise(2 << 20)}), "SenderRefused", "552"),
    ] {
        let action = run(&server, "retry", &email(changes.clone())).await;
        assert_failed(&action, code, words);
        assert!(action["retryHistory"].is_null(), "{action}");
        assert!(!is_in_doubt(&server, &send(&server, changes).await).await);
    }
    assert!(mailpit.messages().await.is_empty());
    assert_sent(&send(&server, json!({})).await);
    assert_eq!(mailpit.get("message/latest").await["Bcc"], json!([]));
}

#[tokio::test]
async fn a_temporary_refusal_is_retried() {
    let mailpit = Mailpit::start(&["starttls"]);
    let server = serve(mailpit.values()).await;
    mailpit.refuse("Recipient", 451).await;
    let action = run(&server, "retry", &email(json!({}))).await;
    assert_failed(&action, "RecipientRefused", ": 451");
    assert!(action["retryHistory"].is_array(), "{action}");
}

#[tokio::test]
async fn a_broken_session_is_in_doubt_only_after_the_whole_message_and_its_retry_has_the_same_id() {
    let (mailpit, relay, server) = serve_through_relay().await;
    relay.cut(Cut::Midway);
    // More than the sockets' buffers hold.
    let action = send(&server, json!({"attachment": [{"fileName": "a.bin", "contentData": noise(12 << 20)}]})).await;
    assert_failed(&action, "ConnectionFailed", "broke off");
    assert!(!is_in_doubt(&server, &action).await && mailpit.messages().await.is_empty());

    relay.cut(Cut::Answer);
    assert_sent(&run(&server, "retry", &email(json!({}))).await);
    let [first, second] = &mailpit.messages().await[..] else { panic!("it wasn't sent twice") };
    assert_eq!(first["MessageID"], second["MessageID"]);

    relay.cut(Cut::Answer);
    let action = send(&server, json!({})).await;
    assert_failed(&action, "ConnectionFailed", "broke off");
    assert!(is_in_doubt(&server, &action).await);
}

#[tokio::test]
async fn a_session_that_was_killed_or_given_up_costs_the_next_mail_nothing() {
    let mut mailpit = Mailpit::start(&["starttls"]);
    let server = serve(mailpit.values()).await;
    assert_sent(&send(&server, json!({})).await);
    mailpit.restart();
    assert_sent(&send(&server, json!({})).await);

    let hurried = with(send_email(email(json!({})), 0), json!({"limit": {"timeout": "PT1S"}}));
    server.publish("hurried", &workflow(sequence([("Send", hurried)]))).await;
    mailpit.signal("STOP");
    // More than there are sessions.
    for _ in 0..4 {
        assert_eq!(run(&server, "hurried", &json!({})).await["code"], "ActionTimedOut");
    }
    let mut runs = Vec::new();
    for _ in 0..4 {
        runs.push(server.invoke("send", &email(json!({}))).await.run());
    }
    eventually("a run to say that it waits its turn", async || {
        let mut reasons = String::new();
        for run in &runs {
            reasons += &server.get(&path::run("send", run)).await["properties"]["waitingFor"].to_string();
        }
        reasons.contains("a session with the mail server").then_some(())
    })
    .await;
    mailpit.signal("CONT");
    for run in runs {
        assert_eq!(server.ended("send", &run).await["status"], "Succeeded");
    }
    assert_eq!(mailpit.messages().await.len(), 6);
}
