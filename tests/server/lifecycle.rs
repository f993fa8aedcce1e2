use api::path;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Millrace, Mock, Sendable, eventually, sequence, wait_seconds, workflow};

#[tokio::test]
async fn a_run_killed_during_a_wait_ends_with_each_call_made_once() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    let steps = [("First", mock.action("/first")), ("Pause", wait_seconds(5)), ("Second", mock.action("/second"))];
    server.publish("w", &workflow(sequence(steps))).await;
    let run = server.invoke("w", &json!({})).await.expect(202).run();
    let pause = path::action("w", &run, "Pause");
    let is_waiting = async || (server.manage(Method::GET, &pause).reply().await.status == 200).then_some(());
    eventually("the Wait to be recorded", is_waiting).await;

    server.kill();
    assert_eq!(mock.calls("/second").len(), 0, "the kill came after the Wait");
    server.launch().await;

    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    assert_eq!((mock.calls("/first").len(), mock.calls("/second").len()), (1, 1));
}

#[tokio::test]
async fn a_clean_stop_leaves_all_of_the_history_in_the_database_file() {
    let mut server = Millrace::start().await;
    server.publish("w", &workflow(sequence([("Pause", wait_seconds(1))]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    server.ended("w", &run).await;

    server.terminate();
    assert_eq!(server.exited().await.code(), Some(0));
    assert_eq!(server.path("data/millrace.db-wal").metadata().map_or(0, |log| log.len()), 0);
    server.launch().await;
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
}

#[tokio::test]
async fn sigterm_lets_a_call_finish_and_exits_cleanly() {
    let (mut server, mock) = (Millrace::start().await, Mock::start().await);
    let hold = mock.hold().await;
    server.publish("w", &workflow(sequence([("Call", mock.action("/slow"))]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    mock.called("/slow").await;

    server.terminate();
    let is_draining = async || (server.anonymous(Method::GET, "/readyz").reply().await.status == 503).then_some(());
    eventually("the drain to begin", is_draining).await;
    server.anonymous(Method::GET, "/healthz").reply().await.expect(200);
    server.invoke("w", &json!({})).await.expect(503);
    drop(hold);
    assert_eq!(server.exited().await.code(), Some(0));

    server.launch().await;
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    assert_eq!(mock.calls("/slow").len(), 1);
}

#[tokio::test]
async fn a_call_that_outlasts_the_drain_time_is_made_again_with_the_same_key() {
    let mut server = Millrace::stopped().flags(&["--drain-time", "100ms"]).launched().await;
    let mock = Mock::start().await;
    let hold = mock.hold().await;
    server.publish("w", &workflow(sequence([("Call", mock.action("/slow"))]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    mock.called("/slow").await;
    server.terminate();
    assert_eq!(server.exited().await.code(), Some(0));

    drop(hold);
    server.launch().await;
    assert_eq!(server.ended("w", &run).await["status"], "Succeeded");
    let [first, second] = &mock.calls("/slow")[..] else { panic!("expected two calls") };
    assert_eq!(first.headers["idempotency-key"], second.headers["idempotency-key"]);
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why() {
    let server = Millrace::start().await;
    let taken = server.base.trim_start_matches("http://");
    let cases: [(&[&str], &str); 7] = [
        (&["--listen", taken], "cannot listen on"),
        (&["--listen", "0.0.0.0:0", "--no-auth"], "--no-auth is refused"),
        (&["--listen", "127.0.0.1:0", "--data", "data"], "another Millrace process"),
        (&["--listen", "127.0.0.1:0", "--database", "mysql://user:hunter2@127.0.0.1/db"], "must be a postgres:// URL"),
        (&["--listen", "127.0.0.1:0", "--project", "missing"], "cannot read the project folder"),
        (&["--drain-time", "soon"], "a duration such as"),
        (&["--public-url", "https://flows.example/path"], "with no path"),
    ];
    for (flags, cause) in cases {
        let output = server.cli(&[&["serve"], flags].concat()).await;
        let printed = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && printed.contains(cause) && !printed.contains("hunter2"), "{printed}");
    }
}

#[tokio::test]
async fn a_command_does_not_trust_what_a_killed_server_left_behind() {
    let mut server = Millrace::start().await;
    server.kill();
    let output = server.cli(&["sign-in"]).await;
    assert!(String::from_utf8(output.stderr).unwrap().contains("no server is running here"));
}
