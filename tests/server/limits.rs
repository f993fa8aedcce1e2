//! Each limit, passed on a server whose memory is capped. It says which, and goes on serving.

use std::time::Duration;

use api::path;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Millrace, Sendable, compose, eventually, respond, sequence, workflow};

async fn capped(flags: &[&str]) -> Millrace {
    let server = Millrace::stopped().capped().flags(flags).launched().await;
    server.publish("echo", &workflow(sequence([("Reply", respond("@triggerBody()"))]))).await;
    server
}

async fn assert_serves(server: &Millrace) {
    assert_eq!(server.invoke("echo", &json!([1])).await.expect(200).json(), json!([1]));
}

#[track_caller]
fn assert_names(message: &str, words: &str) {
    assert!(message.contains(words), "expected '{words}' in: {message}");
}

/// Gives the error of a run of these actions, and of each of them.
async fn failure(server: &Millrace, actions: Value, body: &Value) -> String {
    server.publish("w", &workflow(actions)).await;
    let run = server.invoke("w", body).await.run();
    assert_eq!(server.ended("w", &run).await["status"], "Failed");
    assert_serves(server).await;
    server
        .list(&path::actions("w", &run))
        .await
        .iter()
        .map(|action| action["properties"]["error"].to_string())
        .collect()
}

#[tokio::test]
async fn a_body_that_is_too_large_too_deep_or_too_many_values_is_refused() {
    let server = capped(&["--memory-budget", "1GiB"]).await;
    let address = server.trigger_url("echo").await;
    let send = async |body: String| {
        server.http.post(&address).header("content-type", "application/json").body(body).reply().await
    };
    let large = send(" ".repeat(101 << 20)).await.expect_error(413, "RequestEntityTooLarge");
    assert_names(&large, "104857600 bytes (Runtime.Backend.HttpOperation.MaxContentSize");
    assert_names(&send("[".repeat(1_000_000)).await.expect_error(400, "InvalidRequestContent"), "more than 100 deep");
    let many = send(format!("[{}0]", "0,".repeat(40_000_000))).await.expect_error(400, "InvalidRequestContent");
    assert_names(&many, "more than 10000000 values");
    assert_serves(&server).await;
}

#[tokio::test]
async fn a_definition_that_is_too_large_or_too_deep_is_refused() {
    let server = capped(&[]).await;
    let many: serde_json::Map<_, _> = (0..2001).map(|number| (format!("A{number}"), compose(1))).collect();
    let deep_json = workflow(json!({"A": compose("DEEP")})).to_string().replace("\"DEEP\"", &"[".repeat(1_000_000));
    for (file, limit) in [
        (workflow(json!({"A": compose("x".repeat(17 << 20))})).to_string(), "the limit is 16777216"),
        (workflow(many.into()).to_string(), "2000"),
        (workflow(json!({"A": compose(format!("@{}1{}", "int(".repeat(1000), ")".repeat(1000)))})).to_string(), "200"),
        (deep_json, "nest"),
    ] {
        let reply = server.manage(Method::PUT, &path::workflow("w")).body(file).reply().await;
        assert_names(&reply.expect_error(400, "InvalidTemplate"), limit);
    }
    assert_serves(&server).await;
}

#[tokio::test]
async fn xml_that_is_too_deep_too_many_tags_or_an_entity_bomb_fails_its_action() {
    let server = capped(&[]).await;
    let entities: String =
        (1..12).map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10))).collect();
    for (text, limit) in [
        ("<a>".repeat(100_000), "depth"),
        (format!("<a>{}</a>", "<b/>".repeat(10_000_000)), "more than 10000000 tags"),
        (format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{entities}]><a>&e11;</a>"), "ntity"),
    ] {
        let actions = sequence([("Read", compose("@json(xml(triggerBody()))"))]);
        assert_names(&failure(&server, actions, &text.into()).await, limit);
    }
}

#[tokio::test]
async fn a_value_that_keeps_growing_fails_its_action() {
    let server = capped(&[]).await;
    let grown = |grow: &str| {
        let mut actions = sequence([("A0", compose("@triggerBody()"))]);
        for step in 1..150 {
            let before = format!("A{}", step - 1);
            let inputs = grow.replace('_', &format!("outputs('{before}')"));
            actions[format!("A{step}")] =
                json!({"type": "Compose", "inputs": inputs, "runAfter": {before: ["Succeeded"]}});
        }
        actions
    };
    for (grow, limit) in [
        ("@concat(_, _, _, _, _, _, _, _, _, _, _)", "longer than 104857600 bytes"),
        ("@createArray(_, _)", "larger than 209715200 bytes"),
        ("@createArray(_)", "more than 112 deep"),
    ] {
        assert_names(&failure(&server, grown(grow), &"x".repeat(1000).into()).await, limit);
    }
}

#[tokio::test]
async fn a_long_loop_and_a_greedy_script_fail_their_action() {
    let server = Millrace::stopped().capped().variable("SCRIPT_TIME_LIMIT_SECONDS", Some("5"));
    let server = server.launched().await;
    server.publish("echo", &workflow(sequence([("Reply", respond("@triggerBody()"))]))).await;
    let script = |code: &str| json!({"type": "JavaScriptCode", "inputs": {"code": code}});
    let each = json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": {"Note": compose(1)}});
    for (action, body, limit) in [
        (each, json!(vec![0; 100_001]), "100000 (Runtime.Backend.FlowDefaultForeachItemsLimit)"),
        (script("for (;;);"), json!({}), "5 s (app setting SCRIPT_TIME_LIMIT_SECONDS)"),
        (
            script("for (const all = [];;) all.push(new ArrayBuffer(1e7));"),
            json!({}),
            "256 MB (app setting SCRIPT_MEMORY",
        ),
        (script("const again = () => again() + 1; again();"), json!({}), "stack"),
    ] {
        assert_names(&failure(&server, sequence([("Try", action)]), &body).await, limit);
    }
}

#[tokio::test]
async fn a_workflow_that_calls_itself_stops_at_the_deepest_level() {
    let server = capped(&[]).await;
    let again = json!({"type": "Workflow", "inputs": {"host": {"workflow": {"id": "w"}}}});
    server.publish("w", &workflow(json!({}))).await;
    failure(&server, sequence([("Again", again), ("Reply", respond(1))]), &json!({})).await;
    let deepest = &server.list(&path::runs("w")).await[0];
    let errors = server.action("w", deepest["name"].as_str().unwrap(), "Again").await["error"].to_string();
    assert_names(&errors, "64");
}

async fn connect(server: &Millrace, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.base.trim_start_matches("http://")).await.unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

/// All that the server says until it closes the connection.
async fn last_words(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut said = Vec::new();
    _ = tokio::time::timeout(Duration::from_secs(60), stream.read_to_end(&mut said))
        .await
        .expect("the server hangs up");
    String::from_utf8(said).unwrap()
}

async fn head_of_call(server: &Millrace, length: usize) -> String {
    let address = server.trigger_url("echo").await.replace(&server.base, "");
    format!("POST {address} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n")
}

#[tokio::test]
async fn a_caller_that_is_silent_stalls_or_drips_is_cut_off() {
    let server = capped(&["--caller-time", "3s"]).await;
    let head = head_of_call(&server, 100_000).await;
    let (silent, half_a_head) = (connect(&server, "").await, connect(&server, &head[..20]).await);
    let stalled = connect(&server, &head).await;
    let (answer, mut drip) = connect(&server, &head).await.into_split();
    tokio::spawn(async move {
        while drip.write_all(b"x").await.is_ok() {
            tokio::time::sleep(Duration::from_millis(700)).await;
        }
    });
    let said = tokio::join!(last_words(silent), last_words(half_a_head), last_words(stalled), last_words(answer));
    assert_eq!([said.0, said.1], ["", ""]);
    for refusal in [said.2, said.3] {
        assert!(refusal.starts_with("HTTP/1.1 408") && refusal.contains("--caller-time"), "{refusal}");
    }
    assert_serves(&server).await;
}

#[tokio::test]
async fn a_caller_that_reads_no_answer_loses_its_connection() {
    let server = capped(&["--caller-time", "3s"]).await;
    let body = "x".repeat(16 << 20);
    let deaf = connect(&server, &(head_of_call(&server, body.len()).await + &body)).await;
    let own_end = format!(":{:04X} 01 ", deaf.local_addr().unwrap().port());
    let is_open = || std::fs::read_to_string("/proc/net/tcp").unwrap().contains(&own_end);
    assert!(is_open());
    eventually("the server's end to close", async || (!is_open()).then_some(())).await;
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so_until_another_closes() {
    let server = Millrace::stopped().flags(&["--max-connections", "2"]).launched().await;
    let ask = "GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
    let idle = [connect(&server, "").await, connect(&server, "").await];
    let refusal = last_words(connect(&server, ask).await).await;
    assert!(
        refusal.starts_with("HTTP/1.1 503") && refusal.contains("2 open connections (--max-connections)"),
        "{refusal}"
    );
    drop(idle);
    eventually("room", async || last_words(connect(&server, ask).await).await.ends_with("ok").then_some(())).await;
}
