//! `backup`, `restore` and `verify`, and starts that must be refused.

use std::fs;
use std::process::Output;

use serde_json::json;

use crate::harness::{Millrace, Mock, Postgres, compose, eventually, sequence, workflow};

#[track_caller]
fn succeeded(output: Output) {
    assert!(output.status.success(), "{output:?}");
}

/// Gives all that it printed.
#[track_caller]
fn failed(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Backs up a server that has a run in flight, and finishes that run on a restored copy.
async fn round_trip(original: Millrace, mut copy: Millrace, from: &[&str], to: &[&str]) {
    let (original, erp) = (original.launched().await, Mock::start().await);
    original
        .publish("order", &workflow(sequence([("Note", compose("@triggerBody()")), ("Book", erp.action("/book"))])))
        .await;
    let large = json!("tab\t, line\n and \\N. ".repeat(100_000));
    let finished = original.invoke("order", &large).await.run();
    original.ended("order", &finished).await;
    original.post("/queues/in/messages", &json!("first")).await.expect(201);
    let held = erp.hold().await;
    let open = original.invoke("order", &json!(2)).await.run();

    let file = original.path("backup.db");
    let file = file.to_str().unwrap();
    succeeded(original.cli(&[&["backup", file], from].concat()).await);
    succeeded(original.cli(&[&["verify"], from].concat()).await);
    assert!(failed(original.cli(&[&["backup", file], from].concat()).await).contains("is there already"));
    succeeded(copy.cli(&[&["restore", file], to].concat()).await);
    assert!(failed(copy.cli(&[&["restore", file], to].concat()).await).contains("is not empty"));
    assert!(failed(copy.cli(&[&["verify"], to].concat()).await).contains("secret-key is missing"));

    copy.write("data/secret-key", fs::read_to_string(original.path("data/secret-key")).unwrap());
    succeeded(copy.cli(&[&["verify"], to].concat()).await);
    drop((original, held));
    copy.launch().await;
    assert_eq!(copy.ended("order", &open).await["status"], "Succeeded");
    assert_eq!(copy.content(&copy.action("order", &finished, "Note").await["outputsLink"]).await, large);
    copy.post("/queues/in/messages", &json!("second")).await.expect(201);
    assert_eq!(copy.get("/queues/in").await["properties"]["active"], 2);
    assert_eq!(copy.list(&format!("/runs?q={finished}")).await.len(), 1);
}

#[tokio::test]
async fn a_sqlite_store_is_backed_up_while_it_serves_and_restored() {
    round_trip(Millrace::stopped(), Millrace::stopped(), &["--data", "data"], &["--data", "data"]).await;
}

#[tokio::test]
async fn a_postgres_store_is_backed_up_while_it_serves_and_restored() {
    let (postgres, copy) = (Postgres::shared(), Postgres::shared());
    let [from, to] = [&postgres.url, &copy.url].map(|url| ["--data", "data", "--database", url]);
    round_trip(Millrace::stopped().flags(&from[2..]), Millrace::stopped().flags(&to[2..]), &from, &to).await;

    let server = Millrace::stopped();
    postgres.execute("DELETE FROM blobs; UPDATE open_runs SET worker_id = NULL");
    let faults = failed(server.cli(&[&["verify"], &from[..]].concat()).await);
    assert!(faults.contains("large values that are missing: ") && faults.contains("nothing will wake: 1"), "{faults}");
    succeeded(server.cli(&[&["backup", "backup.db"], &from[..]].concat()).await);
    assert!(failed(server.cli(&["restore", "backup.db"]).await).contains("give --database"));
    postgres.execute("INSERT INTO _sqlx_migrations VALUES (9999, 'to come', now(), true, '', 0)");
    assert!(failed(server.cli(&[&["verify"], &from[..]].concat()).await).contains("newer version"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_backup_leaves_no_file() {
    let postgres = Postgres::start();
    let mut server = postgres.worker("w0").launched().await;
    server.kill();
    // The backup gets as far as this table, and waits there.
    postgres.execute("ALTER SYSTEM SET max_prepared_transactions = 1");
    postgres.crash();
    postgres.recover();
    postgres.execute("BEGIN; LOCK TABLE journal; PREPARE TRANSACTION 'lock'");
    server.write("backups/.millrace-unfinished-before-a-power-cut/lock", "");

    let mut backup = server.command(&["backup", "backups/today.db", "--database", &postgres.url]).spawn().unwrap();
    let is_waiting =
        async || (postgres.execute("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1").then_some(());
    eventually("the backup to be under way", is_waiting).await;
    let files = || fs::read_dir(server.path("backups")).unwrap().count();
    assert_eq!(files(), 1);
    backup.kill().and_then(|()| backup.wait()).unwrap();
    eventually("its file to go", async || (files() == 0).then_some(())).await;
}

#[tokio::test]
async fn a_missing_key_or_a_damaged_store_stops_the_start_and_nothing_is_changed() {
    let mut server = Millrace::start().await;
    server.terminate();
    server.exited().await;
    let (store, key) = (server.path("data/millrace.db"), server.path("data/secret-key"));
    let serve = ["serve", "--data", "data", "--listen", "127.0.0.1:0"];
    succeeded(server.cli(&["backup", "backup.db", "--data", "data"]).await);

    let (before, secret) = (fs::read(&store).unwrap(), fs::read(&key).unwrap());
    fs::remove_file(&key).unwrap();
    assert!(failed(server.cli(&serve).await).contains("put that file back"));
    assert!(!key.exists() && fs::read(&store).unwrap() == before);

    fs::write(&key, secret).unwrap();
    for leftover in ["data/millrace.db-wal", "data/millrace.db-shm"] {
        _ = fs::remove_file(server.path(leftover));
    }
    let whole = fs::read(server.path("backup.db")).unwrap();
    for damaged in [b"not a database, though it has that name. ".repeat(200), whole[..whole.len() / 2].to_vec()] {
        fs::write(&store, &damaged).unwrap();
        assert!(failed(server.cli(&serve).await).contains("millrace restore"));
        assert!(fs::read(&store).unwrap() == damaged);
        assert!(failed(server.cli(&["restore", "data/millrace.db", "--data", "new"]).await).contains("damaged"));
        assert!(!server.path("new/millrace.db").exists());
    }
}

#[tokio::test]
async fn init_writes_a_project_that_is_valid_and_replaces_nothing() {
    let server = Millrace::stopped();
    succeeded(server.cli(&["init", "project"]).await);
    succeeded(server.cli(&["check", "project"]).await);
    assert_eq!(std::fs::read(server.path("project/.gitignore")).unwrap(), b"local.settings.json\n");
    assert!(failed(server.cli(&["init", "project"]).await).contains("is there already"));
    let server = server.flags(&["--project", "project"]).launched().await;
    server.get("/workflows/order-intake").await;
}
