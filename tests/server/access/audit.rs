use api::path;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Visitor, try_password};
use crate::harness::{Millrace, Postgres, Sendable, compose, eventually, sequence, wait_seconds, workflow};

/// Oldest first.
async fn log(server: &Millrace, query: &str) -> Vec<String> {
    let line = |entry: &Value| {
        let field = |name| entry["properties"][name].to_string().trim_matches('"').to_owned();
        ["actor", "credential", "status", "action", "target", "detail"].map(field).join("|")
    };
    server.list(&format!("/audit?$top=4&{query}")).await.iter().rev().map(line).collect()
}

#[tokio::test]
async fn the_log_says_who_did_what_or_was_refused_and_leaves_out_what_changes_nothing() {
    let server = Millrace::start().await;
    let dev = Visitor::user(&server, "dev", "developer").await;
    let (token, _) = dev.token(&server, "operator").await;
    let (definition, none) = (workflow(sequence([("Note", compose(1))])), json!({}));
    dev.send(&server, Method::PUT, "/workflows/w", &definition).await.expect(201);
    token.send(&server, Method::PUT, "/workflows/w", &definition).await.expect(403);
    let started = dev.send(&server, Method::POST, "/workflows/w/runs", &none).await.json();
    let run = started["runs"][0].as_str().unwrap();
    server.ended("w", run).await;

    let dry = json!({"dryRun": true});
    dev.send(&server, Method::POST, "/workflows/w/validate", &definition).await.expect(200);
    dev.send(&server, Method::POST, &path::resubmit("w", run), &dry).await.expect(200);
    dev.send(&server, Method::POST, "/runs/cancel", &json!({"dryRun": true, "runs": [run]})).await.expect(200);
    dev.send(&server, Method::POST, path::DEPLOYMENTS, &json!({"dryRun": true, "files": {}})).await.expect(200);

    let again = token.send(&server, Method::POST, &path::resubmit("w", run), &none).await.expect(202).run();
    token.send(&server, Method::POST, &path::cancel("w", run), &none).await.expect(409);
    token.send(&server, Method::PATCH, "/workflows/w", &json!({"state": "Disabled"})).await.expect(200);
    try_password(&server, "dev", "a guess").await;
    dev.open(&server, Method::POST, path::SIGN_OUT).reply().await.expect(303);

    let expected = [
        "admin|admin token|201|Add a user|/users|dev, as developer",
        "dev|password|200|Sign in||",
        "dev|session|201|Make an API token|/tokens|Token 1 (ci), as operator",
        "dev|session|201|Publish a workflow|/workflows/w|Version 1",
        "dev|token 1|403|Publish a workflow|/workflows/w|",
        &format!("dev|session|200|Start a run|/workflows/w/runs|{run}"),
        &format!("dev|token 1|202|Resubmit a run|/workflows/w/runs/{run}/resubmit|Started {again}"),
        &format!("dev|token 1|409|Cancel a run|/workflows/w/runs/{run}/cancel|"),
        "dev|token 1|200|Enable or disable a workflow|/workflows/w|Disabled",
        "dev|password|401|Sign in||",
        "dev|session|200|Sign out||",
    ];
    assert_eq!(log(&server, "").await, expected);
    assert_eq!(log(&server, "actor=admin").await, expected[..1]);
    assert_eq!(log(&server, "q=publish").await, expected[3..5]);
    assert_eq!(server.get(&path::version("w", "1")).await["properties"]["author"], "dev");
    assert_eq!(server.ended("w", &again).await["lineage"]["by"], "dev");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_is_not_made_without_its_entry() {
    let postgres = Postgres::shared();
    let server = postgres.worker("w0").launched().await;
    let waiting = workflow(sequence([("Pause", wait_seconds(3600))]));
    server.publish("w", &waiting).await;
    let open = server.invoke("w", &json!({})).await.run();
    server.publish("failing", &workflow(sequence([("Divide", compose("@div(1, 0)"))]))).await;
    let failed = server.invoke("failing", &json!({})).await.run();
    server.ended("failing", &failed).await;

    let changes = [
        (Method::PUT, "/workflows/new".to_owned(), waiting.clone()),
        (Method::POST, path::DEPLOYMENTS.into(), json!({"files": {"other/workflow.json": waiting.to_string()}})),
        (Method::POST, "/workflows/w/runs".into(), json!({})),
        (Method::POST, "/workflows/failing/runs".into(), json!({})),
        (Method::POST, path::cancel("w", &open), json!({})),
        (Method::POST, format!("/workflows/failing/runs/{failed}/dismiss"), json!({})),
        (Method::POST, path::resubmit("failing", &failed), json!({})),
        (Method::POST, "/runs/dismiss".into(), json!({"filter": {"attention": true}})),
        (Method::PATCH, "/workflows/w".into(), json!({"state": "Disabled"})),
        (Method::PUT, "/gates/erp".into(), json!({"limit": 1})),
        (Method::PUT, "/queues/orders".into(), json!({})),
        (Method::POST, path::USERS.into(), json!({"name": "ada", "role": "viewer", "password": "a long enough one"})),
        (Method::POST, path::TOKENS.into(), json!({"label": "ci", "role": "viewer"})),
    ];
    for (method, path, body) in changes {
        let request = || server.manage(method.clone(), &path).json(&body);
        postgres.execute("ALTER TABLE audit_entries ADD CONSTRAINT refusing CHECK (false) NOT VALID");
        let refused = request().reply().await;
        assert!(refused.status >= 500, "{path}: {refused:?}");
        postgres.execute("ALTER TABLE audit_entries DROP CONSTRAINT refusing");
        server.readiness_is(200).await;
        let done = request().reply().await;
        assert!(done.status < 300, "{path}: {done:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_between_a_change_and_its_answer_leaves_the_entry() {
    let postgres = Postgres::shared();
    let mut server = postgres.worker("w0").launched().await;
    postgres.execute(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
         CREATE TRIGGER stalling BEFORE UPDATE ON audit_entries FOR EACH ROW EXECUTE FUNCTION stall()",
    );
    let user = json!({"name": "ada", "role": "admin", "password": "a long enough one"});
    tokio::spawn(server.manage(Method::POST, path::USERS).json(&user).send());
    eventually("the change", async || (postgres.sleepers("count(*)") == "1").then_some(())).await;
    server.kill();
    postgres.sleepers("pg_terminate_backend(pid)");

    server.launch().await;
    server.get("/users/ada").await;
    assert_eq!(log(&server, "").await, ["admin|admin token|null|Add a user|/users|ada, as admin"]);
}
