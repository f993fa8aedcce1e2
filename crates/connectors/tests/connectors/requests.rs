use engine::connector::Purpose;
use serde_json::json;

use crate::mock::{Mock, raw};
use crate::support::{get, http};

#[tokio::test]
async fn queries_are_escaped_and_added_to_those_of_the_address() {
    let mock = Mock::ok().await;
    let queries = json!({"q": "a b&c=é", "$top": 5, "empty": ""});
    http(json!({"method": "delete", "uri": format!("{}/a?fixed=1", mock.url), "queries": queries})).succeeds().await;
    assert_eq!(mock.targets(), ["DELETE /a?fixed=1&q=a%20b%26c%3D%C3%A9&%24top=5&empty="]);
}

#[tokio::test]
async fn the_headers_that_azure_drops_are_dropped() {
    let mock = Mock::ok().await;
    let headers = json!({
        "Host": "other", "Origin": "x", "Content-Length": "99", "Cookie": "dropped=1", "Accept-Language": "de",
        "Accept": "text/csv", "Accept-Version": "2", "X-Count": 4,
    });
    get(&mock.url).input("headers", headers).input("cookie", json!("kept=1")).succeeds().await;
    let seen = &mock.seen()[0];
    let names =
        ["host", "origin", "content-length", "cookie", "accept-language", "accept", "accept-version", "x-count"];
    let expected = [Some(mock.host()), None, None, Some("kept=1"), None, Some("text/csv"), Some("2"), Some("4")];
    assert_eq!(names.map(|name| seen.header(name)), expected);
}

#[tokio::test]
async fn tracking_headers_can_be_suppressed_but_the_idempotency_key_stays() {
    let mock = Mock::ok().await;
    get(&mock.url).succeeds().await;
    get(&mock.url).option("SuppressWorkflowHeaders").succeeds().await;
    let names = ["x-ms-workflow-name", "x-ms-workflow-operation-name", "x-ms-client-tracking-id", "idempotency-key"];
    let seen = mock.seen();
    assert_eq!(names.map(|name| seen[0].header(name)), ["orders", "Send", "Zo%C3%AB 7", "key-1"].map(Some));
    assert_eq!(names.map(|name| seen[1].header(name)), [None, None, None, Some("key-1")]);
}

#[tokio::test]
async fn the_idempotency_key_is_the_workflows_own_if_it_has_one_and_differs_when_unsubscribing() {
    let mock = Mock::ok().await;
    get(&mock.url).input("headers", json!({"idempotency-KEY": "mine"})).succeeds().await;
    get(&mock.url).with(|call| call.purpose = Purpose::Unsubscribe).succeeds().await;
    let seen = mock.seen();
    assert_eq!(seen[0].headers.get_all("idempotency-key").iter().collect::<Vec<_>>(), ["mine"]);
    assert_eq!(seen[1].header("idempotency-key"), Some("key-1-unsubscribe"));
}

#[tokio::test]
async fn a_body_is_sent_as_its_type_asks() {
    let envelope = json!({"$content-type": "application/pdf", "$content": "JVBERi0x"});
    for (body, headers, content_type, sent) in [
        (json!({"n": 2}), json!({}), Some("application/json; charset=utf-8"), r#"{"n":2}"#),
        (json!("héllo"), json!({}), Some("text/plain; charset=utf-8"), "héllo"),
        (json!("<a/>"), json!({"content-type": "application/xml"}), Some("application/xml"), "<a/>"),
        (envelope, json!({}), Some("application/pdf"), "%PDF-1"),
        (json!(null), json!({}), None, ""),
    ] {
        let mock = Mock::ok().await;
        http(json!({"method": "POST", "uri": mock.url, "headers": headers, "body": body})).succeeds().await;
        let seen = &mock.seen()[0];
        assert_eq!((seen.header("content-type"), &seen.body[..]), (content_type, sent.as_bytes()));
        assert_eq!(seen.header("content-length"), Some(&*sent.len().to_string()));
    }
}

#[tokio::test]
async fn bad_inputs_are_named_and_nothing_is_sent() {
    let mock = Mock::ok().await;
    for (name, value, expected) in [
        ("method", json!(null), "'method' is missing"),
        ("method", json!("GET /"), "not an HTTP method"),
        ("uri", json!("/relative"), "not an absolute address"),
        ("uri", json!(mock.url.replace("http", "ftp")), "http:// or https://"),
        ("queries", json!({"q": "x".repeat(20_000)}), "16384 characters"),
        ("headers", json!("text"), "'headers' must be an object"),
        ("headers", json!({"a b": "c"}), "'a b' is not a valid header name"),
        ("headers", json!({"X-Note": "one\r\nX-Other: two"}), "'x-note' holds a line break"),
        ("authentication", json!({"type": "Digest"}), "ManagedServiceIdentity"),
    ] {
        let message = get(&mock.url).input(name, value).fails("InvalidRequestInputs").await;
        assert!(message.contains(expected), "{message}");
    }
    assert!(mock.seen().is_empty());
}

#[tokio::test]
async fn calls_in_a_row_share_a_connection() {
    let mock = Mock::ok().await;
    let case = get(&mock.url);
    for _ in 0..10 {
        case.succeeds().await;
    }
    let seen = mock.seen();
    assert!(seen.iter().all(|request| request.peer == seen[0].peer));
}

#[tokio::test]
async fn header_names_keep_their_case_both_ways() {
    let (url, head) =
        raw("HTTP/1.1 204 Done: X\r\nX-RateLimit-ID: 1\r\nx-lower: 2\r\nX-RATELIMIT-ID: 3\r\netag: 4\r\n\r\n").await;
    let headers = json!({"SOAPAction": "urn:x", "apikey": "k", "x-twice": "1", "X-TWICE": "2", "Connection": "close"});
    let outputs = get(url).input("headers", headers).succeeds().await;
    assert_eq!(outputs["headers"], json!({"X-RateLimit-ID": "1,3", "x-lower": "2", "ETag": "4"}));
    let head = head.await.unwrap();
    for line in ["SOAPAction: urn:x", "apikey: k", "X-TWICE: 2", "x-ms-workflow-name: orders", "Idempotency-Key: key-1"]
    {
        assert!(head.lines().any(|sent| sent == line), "{line} in {head}");
    }
}

#[tokio::test]
async fn a_user_in_the_address_is_sent_as_basic_authentication() {
    let mock = Mock::ok().await;
    get(format!("http://me:p%40ss@{}/a#part", mock.host())).succeeds().await;
    let seen = &mock.seen()[0];
    assert_eq!((seen.header("authorization"), seen.header("host")), (Some("Basic bWU6cEBzcw=="), Some(mock.host())));
    assert_eq!(seen.target, "/a");
}

#[tokio::test]
async fn text_is_not_sent_under_a_charset_that_it_is_not_in() {
    let mock = Mock::ok().await;
    let case = http(json!({"method": "POST", "uri": mock.url, "body": "Müller"}));
    let reply = case.input("headers", json!({"Content-Type": "text/plain; charset=ibm850"})).done().await;
    assert!(reply.error.unwrap().message.contains("'ibm850' is not known") && mock.seen().is_empty());
}
