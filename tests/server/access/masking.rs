use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::Visitor;
use crate::harness::{Millrace, Mock, Sendable, files_in, sequence, workflow};

/// Each of its eight credentials starts with `hush`.
fn with_credentials(mock: &Mock) -> Value {
    let mut call = mock.action("/pay?sig=hush-sig");
    call["inputs"]["authentication"] = json!({"type": "Basic", "username": "shop", "password": "hush-password"});
    call["inputs"]["headers"] = json!({"API-Key": "hush-header", "Accept": "text/plain"});
    call["inputs"]["queries"] = json!({"access_token": "hush-query", "code": format!("hush{}", "0".repeat(40))});
    call["inputs"]["cookie"] = "id=hush-cookie".into();
    let mut harmless = mock.action("/stock?code=SE");
    harmless["inputs"]["headers"] = json!({"Authorization": "@parameters('Key')"});
    let scope = json!({"type": "Scope", "actions": {"Pay": call}});
    let mut file = workflow(sequence([("Group", scope), ("Stock", harmless)]));
    file["definition"]["parameters"] = json!({
        "Key": {"type": "SecureString", "defaultValue": "hush-default"},
        "Login": {"type": "SecureObject", "defaultValue": {"word": "hush-member"}},
    });
    file
}

#[tokio::test]
async fn check_warns_of_each_credential_without_repeating_it() {
    let server = Millrace::stopped();
    server.write("workflow.json", with_credentials(&Mock::start().await));
    let report = String::from_utf8(server.cli(&["check", "workflow.json"]).await.stdout).unwrap();
    assert_eq!(report.matches("[CredentialInDefinition]").count(), 8, "{report}");
    assert!(!report.contains("hush"));
}

#[tokio::test]
async fn a_credential_in_a_definition_is_masked_below_developer() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    let file = with_credentials(&mock);
    server.publish("w", &file).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.ended("w", &run).await;
    assert_eq!(mock.called("/pay").await.headers["api-key"], "hush-header");

    let (operator, developer) =
        (Visitor::user(&server, "oda", "operator").await, Visitor::user(&server, "dev", "developer").await);
    for path in [path::workflow("w"), path::versions("w"), path::version("w", "1"), path::run_with_version("w", &run)] {
        assert!(developer.get(&server, &path).await.text.contains("hush-password"), "{path}");
        let masked = operator.get(&server, &path).await.expect(200).text;
        assert!(masked.contains("text/plain") && !masked.contains("hush"), "{path}: {masked}");
    }
    let switched =
        operator.send(&server, Method::PATCH, "/workflows/w", &json!({"state": "Disabled"})).await.expect(200);
    assert!(!switched.text.contains("hush"));
    let actions = &switched.json()["definition"]["actions"];
    assert_eq!(actions["Group"]["actions"]["Pay"]["inputs"]["uri"], mock.url("/pay?*sanitized*"));
    assert_eq!(actions["Stock"], file["definition"]["actions"]["Stock"]);

    let recorded = server.content(&server.action("w", &run, "Pay").await["inputsLink"]).await.to_string();
    let calls = operator.get(&server, &format!("{}/requestHistories", path::action("w", &run, "Pay"))).await.text;
    let page = operator.open(&server, Method::GET, &path::run("w", &run)).reply().await.text;
    for shown in [recorded, calls, page] {
        assert!(shown.contains("text/plain") && !shown.contains("hush"), "{shown}");
    }
    server.kill();
    for (file, bytes) in files_in(&server.path("data")) {
        assert!(!String::from_utf8_lossy(&bytes).contains("hush"), "{file}");
    }
}
