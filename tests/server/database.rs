//! The ways of reaching PostgreSQL, and of losing it.

use std::process::Command;

use serde_json::json;

use crate::harness::{Line, Loss, Millrace, Mock, PgBouncer, Postgres, Sendable};
use crate::harness::{compose, eventually, respond, sequence, workflow};

const SHORT_LEASE: &[&str] = &["--lease-time", "9s"];

async fn serving(worker: Millrace) -> Millrace {
    let worker = worker.launched().await;
    worker.publish("w", &workflow(sequence([("Note", compose("€")), ("Answer", respond("@outputs('Note')"))]))).await;
    takes_a_run(&worker).await;
    worker
}

async fn takes_a_run(worker: &Millrace) {
    let run = worker.invoke("w", &json!({})).await.expect(200).run();
    assert_eq!(worker.ended("w", &run).await["status"], "Succeeded");
}

#[track_caller]
fn says(log: &str, text: &str) {
    assert!(log.contains(text), "no '{text}' in {log}");
}

/// Gives its log.
async fn refused(mut worker: Millrace) -> String {
    worker.spawn();
    assert!(!worker.exited().await.success());
    worker.log()
}

/// The sessions that hold a worker's presence lock.
fn presences(postgres: &Postgres) -> String {
    postgres.execute(
        "SELECT string_agg(pid::text, ' ') FROM pg_locks JOIN workers ON presence = classid::bigint << 32 | objid::bigint
         WHERE locktype = 'advisory' AND mode = 'ShareLock'",
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_worker_s_listener_and_presence_come_back_after_its_connections_go_silent() {
    let postgres = Postgres::shared();
    let line = Line::to(&postgres).await;
    let worker = Postgres::worker_at(&line.url, "w0").flags(SHORT_LEASE).flags(&["--project", "project"]);
    let pulse = json!({"Jobs.BackgroundJobs.DispatchingWorkersPulseInterval": "01:00:00"});
    worker.write("project/host.json", json!({"extensions": {"workflow": {"settings": pulse}}}));
    let (worker, erp) = (worker.launched().await, Mock::start().await);
    worker.publish("w", &workflow(sequence([("Call", erp.action("/"))]))).await;
    let (_never, before) = (erp.hold().await, presences(&postgres));
    let run = worker.invoke("w", &json!({})).await.run();
    erp.called("/").await;

    line.go_silent();
    worker.logged("a connection to the database is lost").await;
    worker.logged("listening to the database again").await;
    let is_replaced = async || Some(presences(&postgres)).filter(|now| !now.is_empty() && !now.contains(&before));
    eventually("a new session alone to hold the lock", is_replaced).await;
    says(&refused(postgres.worker("w0")).await, "a live worker is named 'w0'");
    // With no pulse, only a notification tells it of a cancellation at another worker.
    let other = postgres.worker("w1").launched().await;
    other.post(&format!("{}/cancel", api::path::run("w", &run)), &json!({})).await;
    assert_eq!(other.ended("w", &run).await["status"], "Cancelled");
    assert_eq!(erp.calls("/").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_whose_write_goes_silent_is_refused_and_the_next_is_served() {
    let postgres = Postgres::shared();
    let line = Line::to(&postgres).await;
    let worker = serving(Postgres::worker_at(&line.url, "w0").flags(SHORT_LEASE)).await;
    line.lose(Loss::Silence, "order-17");
    let request = worker.http.post(worker.trigger_url("w").await).header("x-ms-client-tracking-id", "order-17");
    request.reply().await.expect_error(503, "StoreUnavailable");
    worker.readiness_is(200).await;
    takes_a_run(&worker).await;
    assert_eq!(worker.list("/runs").await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_statement_that_is_only_slow_is_waited_for_even_through_pgbouncer() {
    let postgres = Postgres::shared();
    let pooler = PgBouncer::before(&postgres);
    let worker = serving(Postgres::worker_at(&pooler.url, "w0").flags(&["--lease-time", "6s"])).await;
    postgres.execute(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(5); RETURN NULL; END';
         CREATE TRIGGER dawdle AFTER INSERT ON runs EXECUTE FUNCTION dawdle()",
    );
    takes_a_run(&worker).await;
    assert!(!worker.log().contains("is lost"), "{}", worker.log());
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_and_commands_work_through_pgbouncer() {
    let postgres = Postgres::shared();
    let pooler = PgBouncer::before(&postgres);
    let mut first = serving(Postgres::worker_at(&pooler.url, "w0").flags(&["--lease-time", "1h"])).await;
    takes_a_run(&Postgres::worker_at(&pooler.url, "w1").launched().await).await;
    says(&refused(Postgres::worker_at(&pooler.url, "w0")).await, "a live worker is named 'w0'");

    // The pooler keeps the dead worker's sessions, but not its lock, so the name is free long before the lease ends.
    first.kill();
    eventually("the locks to be freed", async || presences(&postgres).is_empty().then_some(())).await;
    first.launch().await;
    takes_a_run(&first).await;
    assert!(first.cli(&["backup", "backup.db", "--database", &pooler.url]).await.status.success());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_is_not_ready_while_the_database_is_down_read_only_or_out_of_space() {
    let postgres = Postgres::start();
    let worker = serving(postgres.worker("w0")).await;
    let address = worker.trigger_url("w").await;
    let is_refused = async || worker.http.post(&address).reply().await.expect_error(503, "StoreUnavailable");
    let recovers = async || {
        worker.readiness_is(200).await;
        takes_a_run(&worker).await;
    };

    postgres.crash();
    worker.readiness_is(503).await;
    is_refused().await;
    worker.anonymous(reqwest::Method::GET, "/healthz").reply().await.expect(200);
    postgres.recover();
    recovers().await;

    let set_read_only = |value| {
        postgres.execute(&format!("ALTER SYSTEM SET default_transaction_read_only = {value}"));
        postgres.execute("SELECT pg_reload_conf()");
    };
    set_read_only("on");
    worker.readiness_is(503).await;
    is_refused().await;
    set_read_only("off");
    recovers().await;

    // As on a full disk, rows can be changed in place but not added.
    postgres.execute(
        "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER no_space BEFORE INSERT ON runs EXECUTE FUNCTION no_space();
         CREATE TRIGGER no_space BEFORE INSERT ON properties EXECUTE FUNCTION no_space()",
    );
    is_refused().await;
    worker.readiness_is(503).await;
    postgres.execute("DROP FUNCTION no_space CASCADE");
    recovers().await;
}

async fn catch_up(standby: &Postgres, primary: &Postgres) {
    let written = primary.execute("SELECT pg_current_wal_lsn()");
    let is_there =
        async || (standby.execute(&format!("SELECT pg_last_wal_replay_lsn() >= '{written}'")) == "t").then_some(());
    eventually("the standby to catch up", is_there).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn of_several_hosts_the_one_that_takes_writes_is_used_before_and_after_a_failover() {
    let (primary, gone, erp) = (Postgres::start(), Postgres::start(), Mock::start().await);
    let standby = primary.standby();
    gone.crash();
    primary.execute("ALTER SYSTEM SET synchronous_standby_names = '*'");
    primary.execute("SELECT pg_reload_conf()");
    let url = |hosts: &[&Postgres]| {
        let hosts: Vec<&str> = hosts.iter().map(|host| host.address()).collect();
        format!("postgres://millrace@{}/postgres?target_session_attrs=read-write", hosts.join(","))
    };
    let log = refused(Postgres::worker_at(&url(&[&gone, &standby]), "w0")).await;
    says(&log, &format!("{}: it is read-only", standby.address()));
    says(&log, &format!("{}: error communicating with database: Connection refused", gone.address()));

    let worker = serving(Postgres::worker_at(&url(&[&gone, &standby, &primary]), "w0")).await;
    worker.publish("call", &workflow(sequence([("Call", erp.action("/"))]))).await;
    let (held, run) = (erp.hold().await, worker.invoke("call", &json!({})).await.run());
    catch_up(&standby, &primary).await;
    assert!(worker.cli(&["backup", "backup.db", "--database", &standby.url]).await.status.success());
    primary.crash();
    worker.readiness_is(503).await;
    standby.execute("SELECT pg_promote()");
    drop(held);
    worker.readiness_is(200).await;
    assert_eq!((&worker.ended("call", &run).await["status"], erp.calls("/").len()), (&json!("Succeeded"), 1));

    let ports = [&gone, &standby].map(|host| host.address().split_once(':').unwrap().1).join(",");
    let by_parameters = format!("postgres:///postgres?user=millrace&host=127.0.0.1,127.0.0.1&port={ports}");
    takes_a_run(&Postgres::worker_at(&by_parameters, "w1").launched().await).await;
    says(&refused(Postgres::worker_at(&format!("{by_parameters},1"), "w2")).await, "differ in length");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_that_is_ahead_of_a_promoted_replica_exits_and_leaves_the_store_sound() {
    let (primary, erp) = (Postgres::start(), Mock::start().await);
    let (standby, last) = (primary.standby(), Mock::start().await);
    let url = format!("postgres://millrace@{},{}/postgres", primary.address(), standby.address());
    let mut worker = Postgres::worker_at(&url, "w0").launched().await;
    worker.publish("w", &workflow(sequence([("First", erp.action("/")), ("Last", last.action("/"))]))).await;
    let (first_held, last_held) = (erp.hold().await, last.hold().await);
    let run = worker.invoke("w", &json!({})).await.run();
    catch_up(&standby, &primary).await;
    standby.crash();
    drop(first_held);
    last.called("/").await;
    primary.crash();
    standby.recover();
    standby.execute("SELECT pg_promote()");
    drop(last_held);

    assert!(!worker.exited().await.success());
    says(&worker.log(), "the database has lost writes that it had confirmed");
    worker.launch().await;
    assert_eq!(worker.ended("w", &run).await["status"], "Succeeded");
    let [before, again] = erp.calls("/").try_into().unwrap();
    assert_eq!(before.headers["idempotency-key"], again.headers["idempotency-key"]);
    let mut verify = worker.command(&["verify", "--database", &url]);
    let verdict = verify.env("MILLRACE_SECRET_KEY", Postgres::SECRET_KEY).output().unwrap();
    assert!(verdict.status.success(), "{verdict:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_root_certificate_is_checked_as_psql_checks_it() {
    let (postgres, other) = (Postgres::start(), Postgres::start());
    let [own, others] = [&postgres, &other].map(|server| server.path("server.crt").display().to_string());
    // Each time, the system trusts the authority of the server's certificate. That must count for nothing.
    let agrees_with_psql = async |mode: &str, roots: &str, system: &str, is_trusted: bool| {
        let url = format!("{}?sslmode={mode}&sslrootcert={roots}", postgres.url);
        assert_eq!(Postgres::accepts(&url), is_trusted, "psql at {url}");
        let worker = Postgres::worker_at(&url, &fastrand::u32(..).to_string()).variable("SSL_CERT_FILE", Some(system));
        if is_trusted { _ = serving(worker).await } else { says(&refused(worker).await, "invalid peer certificate") }
    };
    agrees_with_psql("require", &own, &own, true).await;
    agrees_with_psql("require", &others, &own, false).await;

    let authority = other.path("server.key").display().to_string();
    let mut sign = Command::new("openssl");
    sign.args(["req", "-x509", "-subj", "/CN=db.invalid", "-addext", "basicConstraints=CA:FALSE", "-key"]);
    sign.arg(postgres.path("server.key")).args(["-CA", &others, "-CAkey", &authority, "-out"]);
    assert!(sign.arg(postgres.path("signed.crt")).status().unwrap().success());
    postgres.execute("ALTER SYSTEM SET ssl_cert_file = 'signed.crt'");
    postgres.crash();
    postgres.recover();
    for mode in ["require", "verify-ca"] {
        agrees_with_psql(mode, &others, &others, true).await;
        agrees_with_psql(mode, &own, &others, false).await;
    }
    agrees_with_psql("verify-full", &others, &others, false).await;
    says(&refused(postgres.worker("w0").variable("PGSSLROOTCERT", Some(&own))).await, "invalid peer certificate");
    says(&refused(postgres.worker("w0").variable("PGSSLROOTCERT", Some("absent.crt"))).await, "cannot read absent.crt");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_is_not_utf_8_is_refused_and_left_empty() {
    let postgres = Postgres::shared();
    for encoding in ["LATIN1", "SQL_ASCII"] {
        postgres.execute(&format!(r#"CREATE DATABASE "{encoding}" ENCODING '{encoding}' TEMPLATE template0"#));
        let url = format!("postgres://millrace@{}/{encoding}", postgres.address());
        says(&refused(Postgres::worker_at(&url, "w0")).await, &format!("its encoding is {encoding}, and must be UTF8"));
        let backup = Millrace::stopped().cli(&["backup", "backup.db", "--database", &url]).await;
        says(&String::from_utf8_lossy(&backup.stderr), "there is no store");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_is_not_ready_while_its_tables_are_locked() {
    let postgres = Postgres::shared();
    let worker = serving(postgres.worker("w0")).await;
    let lock = "DO $$ BEGIN LOCK runs; PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN END $$";
    let holder = postgres.execute_meanwhile(lock);
    eventually("the lock", async || (postgres.sleepers("count(*)") == "1").then_some(())).await;

    let freed = async {
        worker.readiness_is(503).await;
        postgres.sleepers("pg_cancel_backend(pid)");
    };
    tokio::join!(async { worker.invoke("w", &json!({})).await }, freed);
    assert!(holder.wait_with_output().unwrap().status.success());
    worker.readiness_is(200).await;
    takes_a_run(&worker).await;
}
