//! `rotate-key`.

use std::fs;

use api::path;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Millrace, Mock, Postgres, Sendable, compose, sequence, triggered_by};

async fn printed(server: &Millrace, arguments: &[&str], exit_code: i32) -> String {
    let output = server.cli(arguments).await;
    assert_eq!(output.status.code(), Some(exit_code), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Rotates twice under a run that waits for a callback with a secret in its journal.
async fn rotate_under_an_open_run(database: &[&str]) {
    let (mut server, erp) = (Millrace::stopped().flags(database).launched().await, Mock::start().await);
    let with_store = |command| [&[command, "--data", "data"], database].concat();
    let subscribe = json!({"method": "POST", "uri": erp.url("/subscribe"), "body": "@listCallbackUrl()"});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    let mut pay = erp.action("/pay");
    pay["inputs"]["body"] = "@triggerBody()".into();
    let secured = json!({"type": "Request", "runtimeConfiguration": {"secureData": {"properties": ["outputs"]}}});
    server.publish("w", &triggered_by(secured, sequence([("Note", compose(1)), ("Ask", hook), ("Pay", pay)]))).await;
    let run = server.invoke("w", &json!("card")).await.run();
    server.run_when("w", &run, |run| run["waitingFor"].to_string().contains("callback")).await;
    for number in 0..20 {
        server.post("/queues/in/messages", &json!(number)).await.expect(201);
    }
    let link = server.action("w", &run, "Note").await["outputsLink"]["uri"].as_str().unwrap().to_owned();
    let [trigger, callback, link] = [server.trigger_url("w").await, erp.called("/subscribe").await.body, link]
        .map(|address| address.replace(&server.base, ""));

    let first_key = fs::read_to_string(server.path("data/secret-key")).unwrap();
    assert!(printed(&server, &with_store("rotate-key"), 1).await.contains("stop "));
    server.terminate();
    server.exited().await;
    for _ in 0..2 {
        assert!(printed(&server, &with_store("rotate-key"), 0).await.contains("secret-key-until-"));
    }
    // As if the last rotation had been cut short after its commit.
    fs::rename(server.path("data/secret-key"), server.path("data/secret-key-next")).unwrap();
    server.write("data/secret-key", &first_key);
    assert!(printed(&server, &with_store("verify"), 1).await.contains("is not the one"));
    printed(&server, &with_store("rotate-key"), 0).await;
    printed(&server, &with_store("verify"), 0).await;

    server.launch().await;
    server.anonymous(Method::GET, &link).reply().await.expect(401);
    server.anonymous(Method::POST, &callback).reply().await.expect(200);
    assert_eq!(erp.called("/pay").await.body, "card");
    server.anonymous(Method::POST, &trigger).reply().await.expect(202);
    assert_eq!(server.list("/queues/in/messages").await.len(), 20);
    assert_eq!(server.list(&path::versions("w")).await.len(), 1);
}

#[tokio::test]
async fn the_key_of_a_sqlite_store_is_rotated() {
    rotate_under_an_open_run(&[]).await;
}

#[tokio::test]
async fn the_key_of_a_postgres_store_is_rotated() {
    rotate_under_an_open_run(&["--database", &Postgres::start().url]).await;
}

#[tokio::test]
async fn a_key_in_a_variable_is_rotated_and_nothing_in_the_store_is_left_under_the_old_one() {
    let server = Millrace::stopped().variable("MILLRACE_SECRET_KEY", Some("old")).flags(&["--project", "project"]);
    assert!(server.cli(&["init", "project"]).await.status.success());
    let mut server = server.launched().await;
    server.post("/queues/unread/messages", &json!(1)).await.expect(201);
    server.terminate();
    server.exited().await;
    // A backup has no free pages, in which old values may linger.
    let old_header = &engine::Keyring::new("old").seal(b"")[..5];
    let sealed_with_old = async |file: &str| {
        printed(&server, &["backup", file, "--data", "data"], 0).await;
        fs::read(server.path(file)).unwrap().windows(5).filter(|bytes| *bytes == old_header).count()
    };
    assert!(sealed_with_old("before").await > 30);

    let mut rotate = server.command(&["rotate-key", "--data", "data"]);
    let refusal = rotate.env("MILLRACE_SECRET_KEY", "old").output().unwrap();
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("MILLRACE_NEW_SECRET_KEY"));
    assert!(rotate.env("MILLRACE_NEW_SECRET_KEY", "new").output().unwrap().status.success());
    assert_eq!(sealed_with_old("after").await, 0);
    server.variable("MILLRACE_SECRET_KEY", Some("new")).launched().await.get("/workflows/order-intake").await;
}
