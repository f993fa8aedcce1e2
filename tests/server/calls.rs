//! What goes over the wire when a workflow calls or is called.

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{Millrace, Mock, Sendable, compose, respond, sequence, triggered_by, workflow};

/// Sends a request with these very header lines, and gives all of the answer.
async fn send(server: &Millrace, method: &str, url: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(server.base.trim_start_matches("http://")).await.unwrap();
    let target = url.replace(&server.base, "");
    let request = format!("{method} {target} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n{headers}\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn header_names_keep_their_case_in_a_trigger_and_a_response() {
    let server = Millrace::start().await;
    let mut answer = respond("@triggerOutputs().headers");
    answer["inputs"]["headers"] = json!({"X-Order-ID": "1", "apikey": "2"});
    server.publish("w", &workflow(sequence([("Answer", answer)]))).await;
    let headers = "X-Tenant-Id: north\r\nX-Request-Id: 7\r\nlowerCamel: 8\r\naccept: */*\r\n";
    let answer = send(&server, "POST", &server.trigger_url("w").await, headers).await;
    let seen = r#""X-Tenant-Id":"north","X-Request-Id":"7","lowerCamel":"8","Accept":"*/*""#;
    for expected in ["\nX-Order-ID: 1\r", "\napikey: 2\r", seen] {
        assert!(answer.contains(expected), "{expected} in {answer}");
    }
}

#[tokio::test]
async fn contains_finds_a_header_in_any_case_but_no_other_key() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let found = respond(json!([
        "@contains(triggerOutputs()?['headers'], 'X-Tenant-Id')",
        "@contains(trigger().outputs.headers, 'X-TENANT-ID')",
        "@contains(outputs('Call').headers, 'date')",
        "@contains(triggerOutputs().headers, 'X-Other')",
        "@contains(triggerOutputs().body.headers, 'A')",
    ]));
    server.publish("w", &workflow(sequence([("Call", mock.action("/")), ("Answer", found)]))).await;
    let request = server.http.post(server.trigger_url("w").await).header("x-tenant-id", "north");
    let reply = request.json(&json!({"headers": {"a": 1}})).reply().await;
    assert_eq!(reply.json(), json!([true, true, true, false, false]));
}

#[tokio::test]
async fn a_probe_does_not_complete_a_webhook_action() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe"), "body": "@listCallbackUrl()"});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    server.publish("w", &workflow(sequence([("Ask", hook)]))).await;
    let run = server.invoke("w", &json!({})).await.run();
    let callback = mock.called("/subscribe").await.body;
    for (method, status) in [("HEAD", 200), ("OPTIONS", 200), ("TRACE", 405)] {
        assert!(send(&server, method, &callback, "").await.starts_with(&format!("HTTP/1.1 {status}")));
    }
    for header in ["Sec-Purpose: prefetch;prerender", "Purpose: prefetch", "X-Purpose: preview", "X-moz: Prefetch"] {
        assert!(
            send(&server, "GET", &callback, &format!("{header}\r\n")).await.starts_with("HTTP/1.1 403"),
            "{header}"
        );
    }
    send(&server, "GET", &callback, "X-Approver: Ada\r\n").await;
    server.ended("w", &run).await;
    let outputs = server.content(&server.action("w", &run, "Ask").await["outputsLink"]).await;
    assert_eq!(outputs["headers"]["X-Approver"], "Ada");
}

#[tokio::test]
async fn a_probe_starts_a_run_only_where_the_trigger_takes_its_method() {
    let (server, mock) = (Millrace::start().await, Mock::start().await);
    let subscribe = json!({"method": "POST", "uri": mock.url("/subscribe")});
    let hook = json!({"type": "HttpWebhook", "inputs": {"subscribe": subscribe, "unsubscribe": {}}});
    let request = |inputs| json!({"type": "Request", "kind": "Http", "inputs": inputs});
    for (name, trigger, method, starts) in [
        ("a", request(json!({})), Method::HEAD, false),
        ("b", request(json!({})), Method::OPTIONS, true),
        ("c", request(json!({"method": "HEAD"})), Method::HEAD, true),
        ("d", hook.clone(), Method::HEAD, false),
        ("e", hook, Method::OPTIONS, false),
    ] {
        server.publish(name, &triggered_by(trigger, sequence([("Note", compose(1))]))).await;
        let reply = server.http.request(method, server.trigger_url(name).await).reply().await;
        assert_eq!(reply.status, if starts { 202 } else { 200 });
        assert_eq!(server.list(&api::path::runs(name)).await.len(), usize::from(starts));
    }
}

#[tokio::test]
async fn a_prefetch_starts_no_run_and_the_click_that_follows_does() {
    let server = Millrace::start().await;
    server.publish("w", &workflow(sequence([("Note", compose(1))]))).await;
    let link = server.trigger_url("w").await;
    let refusal = server.http.get(&link).header("sec-purpose", "prefetch").reply().await;
    assert_eq!(refusal.header("cache-control"), "no-store");
    refusal.expect_error(403, "PrefetchRefused");
    server.http.get(&link).header("purpose", "billing").reply().await.expect(202);
    assert_eq!(server.list(&api::path::runs("w")).await.len(), 1);
}

#[tokio::test]
async fn only_a_body_from_an_action_is_uploaded_in_chunks() {
    let (server, mock) = (Millrace::stopped().flags(&["--project", "project"]), Mock::start().await);
    let settings = json!({"Runtime.Backend.HttpOperation.MaxContentSize": 200});
    server.write("project/host.json", json!({"extensions": {"workflow": {"settings": settings}}}));
    let upload = |body: &str| {
        let inputs = json!({"method": "PUT", "uri": mock.url("/files"), "body": body});
        json!({"type": "Http", "inputs": inputs, "runtimeConfiguration": {"contentTransfer": {"transferMode": "Chunked"}}})
    };
    let long = "x".repeat(300);
    let steps = [("Make", compose(&*long)), ("Passed", upload("@outputs('Make')")), ("Written", upload(&long))];
    server.write("project/w/workflow.json", workflow(sequence(steps)));
    mock.locate("/files", &mock.url("/parts"));
    let server = server.launched().await;
    let run = server.invoke("w", &json!({})).await.run();
    server.ended("w", &run).await;
    assert_eq!(mock.calls("/parts").into_iter().map(|call| call.body).collect::<String>(), long);
    assert_eq!(server.action("w", &run, "Written").await["error"]["code"], "ContentTooLarge");
}

#[tokio::test]
async fn a_proxy_gets_plain_calls_whole_and_is_asked_for_a_tunnel_for_others() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    // Loopback is never proxied, so the proxy's own port is called by another of this machine's addresses.
    let (address, host) = (proxy.local_addr().unwrap(), format!("0.0.0.0:{}", proxy.local_addr().unwrap().port()));
    let server = Millrace::stopped().flags(&["--allow-host", &host]);
    let server = server.variable("ALL_PROXY", Some(&format!("http://me:pw@{address}"))).launched().await;
    let call = |scheme| json!({"type": "Http", "inputs": {"method": "GET", "uri": format!("{scheme}://{host}/a")}});
    server.publish("w", &workflow(sequence([("Plain", call("http")), ("Secure", call("https"))]))).await;
    server.invoke("w", &json!({})).await;
    for first_line in [format!("GET http://{host}/a "), format!("CONNECT {host} ")] {
        let (mut stream, mut head) = (BufReader::new(proxy.accept().await.unwrap().0), String::new());
        while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        assert!(head.starts_with(&first_line) && head.contains(": Basic bWU6cHc="), "{head}");
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").await.unwrap();
    }
}
