//! `rotate-key`.

use std::fs;
use std::time::Duration;

use api::path;
use engine::{KEY_CHECK, Keyring};
use reqwest::Method;
use serde_json::json;
use store::{PostgresStore, SqliteStore, Store};

use crate::harness::{
    Millrace, Mock, Postgres, Sendable, compose, eventually, files_in, noise, sequence, triggered_by, unpacked,
    workflow,
};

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
    server.manage(Method::PUT, &path::draft("w")).body("unfinished").reply().await.expect(200);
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
    for command in ["verify", "serve"] {
        let advice = printed(&server, &with_store(command), 1).await;
        assert!(advice.contains("run it again") && advice.contains("secret-key-next"), "{advice}");
    }
    printed(&server, &with_store("rotate-key"), 0).await;
    printed(&server, &with_store("verify"), 0).await;

    server.launch().await;
    server.anonymous(Method::GET, &link).reply().await.expect(401);
    server.anonymous(Method::POST, &callback).reply().await.expect(200);
    assert_eq!(erp.called("/pay").await.body, "card");
    server.anonymous(Method::POST, &trigger).reply().await.expect(202);
    assert_eq!(server.list("/queues/in/messages").await.len(), 20);
    assert_eq!(server.list(&path::versions("w")).await.len(), 1);
    assert_eq!(server.get(&path::draft("w")).await["content"], "unfinished");
}

#[tokio::test]
async fn the_key_of_a_sqlite_store_is_rotated() {
    rotate_under_an_open_run(&[]).await;
}

#[tokio::test]
async fn the_key_of_a_postgres_store_is_rotated() {
    rotate_under_an_open_run(&["--database", &Postgres::shared().url]).await;
}

#[tokio::test]
async fn a_key_in_a_variable_is_rotated_and_nothing_in_the_store_is_left_under_the_old_one() {
    let server = Millrace::stopped().variable("MILLRACE_SECRET_KEY", Some("old")).flags(&["--project", "project"]);
    assert!(server.cli(&["init", "project"]).await.status.success());
    let mut server = server.launched().await;
    server.post("/queues/unread/messages", &json!(1)).await.expect(201);
    server.manage(Method::PUT, &path::draft("w")).body("unfinished").reply().await.expect(200);
    server.terminate();
    server.exited().await;
    // A backup has no free pages, in which old values may linger.
    let old_header = &Keyring::new("old").seal(b"")[..5];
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

/// Seals a small value, a large one and one in parts, in a run that is long enough to have an index.
async fn rotate_history(postgres: Option<&Postgres>) {
    let database: Vec<&str> = postgres.iter().flat_map(|postgres| ["--database", &postgres.url]).collect();
    let server = Millrace::stopped().flags(&database).variable("MILLRACE_SECRET_KEY", Some("old"));
    let mut server = server.variable("SIGNATURE", Some("a setting's text")).launched().await;
    let signed = |member: &str| compose(format!("@{{triggerBody()['{member}']}} @{{appsetting('SIGNATURE')}}"));
    let each = json!({"type": "Foreach", "foreach": "@range(0, 800)", "actions": {"Item": signed("small")}});
    let steps = [("Small", signed("small")), ("Large", signed("large")), ("Huge", signed("huge")), ("Each", each)];
    server.publish("w", &workflow(sequence(steps))).await;
    let body = json!({"small": "s", "large": noise(40_000), "huge": noise(2 << 20)});
    let run = server.invoke("w", &body).await.run();
    server.ended("w", &run).await;
    let send =
        |server: &Millrace| server.manage(Method::POST, "/queues/in/messages").header("idempotency-key", "1").json(&1);
    let sent = send(&server).reply().await.expect(201).text;
    server.terminate();
    server.exited().await;

    let open = async || match postgres {
        Some(postgres) => {
            Box::new(PostgresStore::open(&postgres.url, Duration::from_mins(1)).await.unwrap()) as Box<dyn Store>
        }
        None => Box::new(SqliteStore::open(&server.path("data")).await.unwrap()),
    };
    let old_header = &Keyring::new("old").seal(b"")[..5];
    let count = |stored: Vec<(String, Vec<u8>)>| -> usize {
        stored.iter().map(|(_, bytes)| bytes.windows(5).filter(|bytes| *bytes == old_header).count()).sum()
    };
    let (store, runs) = (open().await, [run.parse().unwrap()]);
    assert!(count(unpacked(&*store, &runs).await) > 800);

    // PostgreSQL would keep the old rows for someone else's transaction.
    let bystander =
        postgres.map(|postgres| (postgres, postgres.execute_meanwhile("SELECT txid_current(), pg_sleep(600)")));
    if let Some(postgres) = postgres {
        eventually("the transaction", async || (postgres.sleepers("count(*)") == "1").then_some(())).await;
    }

    // It is cut off as soon as the store has its new key.
    let key_check = store.property(KEY_CHECK).await.unwrap().unwrap();
    let keyring = Keyring::open("old", &key_check).unwrap().rotated("new");
    let has_new_key = async { while store.property(KEY_CHECK).await.unwrap().as_ref() == Some(&key_check) {} };
    tokio::select! {
        biased;
        () = has_new_key => {}
        _ = engine::reseal_store(&keyring, &*store) => panic!("the rotation was not cut off"),
    }
    assert!(count(unpacked(&*store, &runs).await) > 0);
    drop(store);

    let mut rotate = server.command(&[&["rotate-key", "--data", "data"], &database[..]].concat());
    rotate.env("MILLRACE_SECRET_KEY", "old").env("MILLRACE_NEW_SECRET_KEY", "new");
    let rotating = tokio::task::spawn_blocking(move || rotate.output().unwrap());
    if let Some((postgres, mut transaction)) = bystander {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_snapshot_xmin%'";
        eventually("its wait", async || (rotating.is_finished() || postgres.execute(waiting) == "1").then_some(()))
            .await;
        postgres.sleepers("pg_cancel_backend(pid)");
        transaction.wait().unwrap();
    }
    let output = rotating.await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let folder = postgres.map_or(server.path("data"), |postgres| {
        postgres.execute("CHECKPOINT");
        postgres.path("base")
    });
    assert_eq!(count(files_in(&folder)), 0);
    assert_eq!(count(unpacked(&*open().await, &runs).await), 0);

    let server = server.variable("MILLRACE_SECRET_KEY", Some("new")).launched().await;
    for (action, member) in [("Small", "small"), ("Large", "large"), ("Huge", "huge")] {
        let outputs = server.content(&server.action("w", &run, action).await["outputsLink"]).await;
        assert!(outputs == format!("{} a setting's text", body[member].as_str().unwrap()), "{action}");
    }
    let last = server.get(&format!("{}/repetitions/000799", path::action("w", &run, "Item"))).await;
    assert_eq!(server.content(&last["properties"]["outputsLink"]).await, "s a setting's text");
    assert_eq!(send(&server).reply().await.expect(201).text, sent);
}

#[tokio::test]
async fn a_rotation_that_was_cut_off_ends_with_nothing_in_sqlite_under_the_old_key() {
    rotate_history(None).await;
}

#[tokio::test]
async fn a_rotation_that_was_cut_off_ends_with_nothing_in_postgres_under_the_old_key() {
    rotate_history(Some(&Postgres::start())).await;
}
