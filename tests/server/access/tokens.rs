use api::path;
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::json;

use super::{Visitor, status_with};
use crate::harness::{Millrace, Sendable};

#[tokio::test]
async fn a_token_gives_no_more_than_its_maker_has() {
    let server = Millrace::start().await;
    let ana = Visitor::user(&server, "ana", "operator").await;
    let create = async |visitor: &Visitor, token| visitor.send(&server, Method::POST, path::TOKENS, &token).await;
    create(&ana, json!({"label": "ci", "role": "developer"})).await.expect_error(403, "RoleTooHigh");
    create(&ana, json!({"label": " ", "role": "viewer"})).await.expect(400);
    create(&ana, json!({"label": "ci", "role": "viewer", "expiryTime": "2020-01-01T00:00:00Z"})).await.expect(400);

    let (token, _) = ana.token(&server, "operator").await;
    assert_eq!(status_with(&server, "x-functions-key", token.1.trim_start_matches("Bearer ")).await, 200);
    Visitor::admin().send(&server, Method::PATCH, "/users/ana", &json!({"role": "admin"})).await.expect(200);
    assert_eq!(token.role(&server).await.unwrap(), "operator");

    let (strong, _) = ana.token(&server, "admin").await;
    create(&strong, json!({"label": "more", "role": "viewer"})).await.expect_error(403, "TokenNotAllowed");
    strong.send(&server, Method::POST, path::SIGN_IN_LINKS, &json!({})).await.expect_error(403, "TokenNotAllowed");
}

#[tokio::test]
async fn only_its_user_or_an_admin_sees_and_revokes_a_token() {
    let server = Millrace::start().await;
    let (ana, bo) = (Visitor::user(&server, "ana", "developer").await, Visitor::user(&server, "bo", "developer").await);
    let ((strong, strong_path), (weak, _)) =
        (ana.token(&server, "developer").await, ana.token(&server, "viewer").await);
    Visitor::admin().token(&server, "viewer").await;
    for (visitor, count) in [(&ana, 2), (&bo, 0), (&weak, 1), (&Visitor::admin(), 3)] {
        let listed = visitor.get(&server, path::TOKENS).await;
        assert_eq!(listed.json()["value"].as_array().unwrap().len(), count);
        assert!(!listed.text.contains("secret"));
    }
    for other in [&bo, &weak] {
        other.manage(&server, Method::DELETE, &strong_path).reply().await.expect_error(404, "TokenNotFound");
    }
    let used: Vec<_> =
        server.list(path::TOKENS).await.iter().map(|it| it["properties"].get("lastUsedTime").is_some()).collect();
    assert_eq!(used, [false, true, false]);
    ana.manage(&server, Method::DELETE, &strong_path).reply().await.expect(204);
    assert!(strong.role(&server).await.is_none() && weak.role(&server).await.is_some());
}

#[tokio::test]
async fn a_token_and_its_stream_end_when_it_expires() {
    let server = Millrace::start().await;
    let token =
        json!({"label": "brief", "role": "viewer", "expiryTime": Timestamp::now() + SignedDuration::from_secs(8)});
    let token = server.post(path::TOKENS, &token).await.expect(201).json();
    let token = Visitor::with_token(token["properties"]["secret"].as_str().unwrap());
    assert!(token.get(&server, path::EVENTS).await.expect(200).text.contains("runs"));
    assert_eq!(token.role(&server).await, None);
    assert_eq!(server.list(path::TOKENS).await[0]["properties"]["expired"], true);
}

#[tokio::test]
async fn a_token_outlasts_a_new_admin_token() {
    let mut server = Millrace::start().await;
    let (token, _) = Visitor::admin().token(&server, "developer").await;
    server.kill();
    let server = server.variable("MILLRACE_ADMIN_TOKEN", Some("another-token-0123456789")).launched().await;
    assert_eq!(token.get(&server, path::ME).await.json(), json!({"name": "ci", "role": "developer", "isUser": false}));
}

#[tokio::test]
async fn a_new_password_revokes_the_users_tokens_when_asked_to() {
    const NEW: &str = "another long password";
    let server = Millrace::start().await;
    let (bystander, _) = Visitor::user(&server, "bob", "viewer").await.token(&server, "viewer").await;
    let ada = Visitor::user(&server, "ada", "operator").await;
    let (token, _) = ada.token(&server, "viewer").await;
    let own = |current: &str, revokes: bool| json!({"current": current, "new": NEW, "revokeTokens": revokes});
    ada.send(&server, Method::PUT, path::OWN_PASSWORD, &own(super::PASSWORD, false)).await;
    assert!(token.role(&server).await.is_some());
    ada.send(&server, Method::PUT, path::OWN_PASSWORD, &own(NEW, true)).await;
    assert_eq!(token.role(&server).await, None);

    let (token, _) = ada.token(&server, "viewer").await;
    let offered = server.cli_reading(&["users", "password", "ada"], NEW).await;
    assert!(String::from_utf8(offered.stderr).unwrap().contains("--revoke-tokens"));
    assert!(token.role(&server).await.is_some());
    assert!(server.cli_reading(&["users", "password", "ada", "--revoke-tokens"], NEW).await.status.success());
    assert_eq!(token.role(&server).await, None);
    assert!(bystander.role(&server).await.is_some());
}
