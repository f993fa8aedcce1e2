//! TLS and signing in, and what the connection gets from its description alone.

use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::mailpit::{Mailpit, PASSWORD, Relay};
use super::{assert_failed, assert_sent, connection, email, send, serve, serve_through_relay, with};
use crate::harness::{Millrace, Sendable, eventually, sequence, workflow};

const MAIL: &str = "/serviceProviderConnections/mail";

async fn verdict(server: &Millrace, values: Value) -> Value {
    server.post(&path::test_connection(MAIL), &connection(values)).await.expect(200).json()
}

#[tokio::test]
async fn mail_goes_over_tls_of_either_kind_and_only_to_a_trusted_server() {
    for (mode, changes) in [("starttls", json!({})), ("tls", json!({"implicitTls": true}))] {
        let mailpit = Mailpit::start(&[mode]);
        let values = with(mailpit.values(), changes);
        assert_sent(&send(&serve(values.clone()).await, json!({})).await);
        assert_eq!(mailpit.get("message/latest").await["Username"], "mailer");

        let untrusting = serve(with(values, json!({"trustedCertificates": ""}))).await;
        assert_failed(&send(&untrusting, json!({})).await, "ConnectionFailed", "'trustedCertificates'");
        assert_eq!(mailpit.messages().await.len(), 1);
    }
}

#[tokio::test]
async fn a_server_without_tls_hears_neither_password_nor_mail() {
    let mailpit = Mailpit::start(&["plain"]);
    let relay = Relay::to(&mailpit).await;
    let server = serve(with(mailpit.values(), json!({"port": relay.port}))).await;
    assert_failed(&send(&server, json!({})).await, "TlsNotOffered", "'enableSSL'");
    relay.hears("EHLO").await;
    assert!(relay.heard().lines().all(|line| line.starts_with("EHLO")), "{}", relay.heard());
}

#[tokio::test]
async fn a_connection_is_tested_by_signing_in() {
    let (mailpit, server) = (Mailpit::start(&["starttls"]), Millrace::start().await);
    let works = format!("Signed in to the mail server at 127.0.0.1:{}, over TLS.", mailpit.port);
    assert_eq!(verdict(&server, mailpit.values()).await["message"], works);
    let anonymous = verdict(&server, with(mailpit.values(), json!({"username": "", "password": ""}))).await;
    assert_eq!(anonymous["conclusive"], false, "{anonymous}");
    for (changes, words) in [
        (json!({"password": "mistyped"}), "refused the sign-in: 535"),
        (json!({"password": ""}), "both a 'username' and a 'password'"),
        (json!({"enableSSL": false}), "530 5.7.0 Must issue a STARTTLS command first"),
        (json!({"implicitTls": true}), "TLS with 127.0.0.1"),
        (json!({"trustedCertificates": "mail.crt"}), "must be PEM text"),
        (json!({"serverAddress": "127.0.0.1:25"}), "with no port or scheme"),
    ] {
        let verdict = verdict(&server, with(mailpit.values(), changes)).await;
        assert_eq!(verdict["succeeded"], false, "{verdict}");
        assert!(verdict["message"].as_str().unwrap().contains(words), "{verdict}");
    }
    assert!(mailpit.messages().await.is_empty());
}

#[tokio::test]
async fn the_password_is_never_shown_and_follows_no_change_of_address() {
    let (mailpit, server) = (Mailpit::start(&["starttls"]), Millrace::start().await);
    let put = async |entry: &Value| server.manage(Method::PUT, MAIL).json(entry).reply().await;
    put(&connection(mailpit.values())).await.expect(201);
    let shown = server.get(MAIL).await["properties"]["entry"].take();
    assert_eq!(shown["parameterValues"], with(mailpit.values(), json!({"password": null})));

    put(&shown).await.expect(200);
    server.publish("send", &workflow(sequence([("Send", super::send_email("@triggerBody()".into(), 0))]))).await;
    let action = send(&server, json!({})).await;
    assert_sent(&action);
    let seen = [server.content(&action["inputsLink"]).await, server.content(&action["outputsLink"]).await, action];
    assert!(!(json!(seen).to_string() + &server.log()).contains(PASSWORD));

    let moved = with(shown["parameterValues"].clone(), json!({"port": Relay::to(&mailpit).await.port}));
    put(&connection(moved)).await.expect_error(400, "SecretRequired");
}

#[tokio::test]
async fn only_an_allowed_host_is_reached() {
    let mailpit = Mailpit::start(&["plain"]);
    let relay = Relay::to(&mailpit).await;
    let values = with(mailpit.values(), json!({"serverAddress": "localhost", "port": relay.port, "enableSSL": false}));
    let server = serve(values.clone()).await;
    assert_failed(&send(&server, json!({})).await, "HostNotAllowed", "--allow-host");
    assert!(verdict(&server, values).await["message"].as_str().unwrap().contains("--allow-host"));
    assert_eq!(relay.sessions(), 0);
}

#[tokio::test]
async fn a_gate_holds_mail_by_its_servers_host() {
    let (mailpit, relay, server) = serve_through_relay().await;
    let gate = path::gate("mail");
    let set_limit = async |limit: u32| {
        let settings = json!({"limit": limit, "hosts": [format!("127.0.0.1:{}", relay.port)]});
        server.manage(Method::PUT, &gate).json(&settings).reply().await
    };
    set_limit(0).await.expect(201);
    let run = server.invoke("send", &email(json!({}))).await.run();
    eventually("the call to wait", async || (server.get(&gate).await["properties"]["waiting"] == 1).then_some(()))
        .await;
    assert_eq!(relay.sessions(), 0);

    set_limit(1).await.expect(200);
    assert_eq!(server.ended("send", &run).await["status"], "Succeeded");
    assert_eq!(mailpit.messages().await.len(), 1);
}
