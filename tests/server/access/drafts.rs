use api::path;
use reqwest::Method;
use serde_json::json;

use super::Visitor;
use crate::harness::{Millrace, Sendable};

#[tokio::test]
async fn a_draft_is_read_by_its_owner_alone_is_sealed_and_goes_with_its_owner() {
    let server = Millrace::start().await;
    let [ada, bob] = [Visitor::user(&server, "ada", "developer").await, Visitor::user(&server, "bob", "admin").await];
    ada.manage(&server, Method::PUT, "/drafts/Orders").body("{ half-typed-marker").reply().await.expect(200);

    let other_machine = ada.token(&server, "developer").await.0;
    assert_eq!(other_machine.get(&server, "/drafts/orders").await.json()["content"], "{ half-typed-marker");
    bob.get(&server, "/drafts/orders").await.expect_error(404, "DraftNotFound");
    bob.manage(&server, Method::DELETE, "/drafts/orders").reply().await.expect(204);
    let listed = &bob.get(&server, path::DRAFTS).await.json()["value"][0];
    assert_eq!(json!([listed["workflow"], listed["user"], listed["isOwn"]]), json!(["Orders", "ada", false]));
    let operator = Visitor::user(&server, "oda", "operator").await;
    assert_eq!(operator.get(&server, path::DRAFTS).await.json()["value"], json!([]));

    assert!(server.cli(&["backup", "copy", "--data", "data"]).await.status.success());
    let stored = String::from_utf8_lossy(&std::fs::read(server.path("copy")).unwrap()).into_owned();
    assert!(stored.contains("Orders") && !stored.contains("half-typed-marker"));

    server.manage(Method::DELETE, &path::user("ada")).reply().await.expect(204);
    let namesake = Visitor::user(&server, "ada", "developer").await;
    assert_eq!(namesake.get(&server, path::DRAFTS).await.json()["value"], json!([]));
}

#[tokio::test]
async fn a_stale_oversized_or_misnamed_draft_is_refused() {
    let server = Millrace::start().await;
    let put = |name: &str, content: Vec<u8>| server.manage(Method::PUT, &path::draft(name)).body(content);
    let first = put("w", "one".into()).header("if-none-match", "*").reply().await.expect(200).json();
    let etag = first["etag"].as_str().unwrap();
    put("w", "two".into()).header("if-match", etag).reply().await.expect(200);

    put("w", "lost".into()).header("if-match", etag).reply().await.expect_error(412, "PreconditionFailed");
    put("w", "lost".into()).header("if-none-match", "*").reply().await.expect(412);
    server.manage(Method::DELETE, "/drafts/w").header("if-match", etag).reply().await.expect(412);
    put("w", vec![b' '; (16 << 20) + 1]).reply().await.expect_error(413, "RequestEntityTooLarge");
    put("w", vec![0xFF]).reply().await.expect(400);
    put("a/b", "text".into()).reply().await.expect_error(400, "InvalidWorkflowName");
    assert_eq!(server.get("/drafts/w").await["content"], "two");
}
