use std::time::Duration;

use axum::response::{AppendHeaders, IntoResponse};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::json;
use tokio::net::{TcpListener, TcpSocket};
use wdl::Status;

use crate::mock::{Mock, answer, json_answer};
use crate::support::{get, message, outputs};

#[tokio::test]
async fn outputs_hold_the_status_the_headers_and_the_decoded_body() {
    let rows = json!({"rows": vec![7; 500]});
    let tagged = (AppendHeaders([("x-tag", "a"), ("x-tag", "b")]), json_answer(201, rows.clone())).into_response();
    let mock = Mock::sequence([tagged, answer(204, &[], "")]).await;
    let reply = get(&mock.url).done().await;
    let created = outputs(&reply);
    assert_eq!((&*reply.code, &created["statusCode"], &created["body"]), ("Created", &json!(201), &rows));
    assert_eq!(reply.outputs.unwrap().get("headers").unwrap().get("X-Tag"), Some(&"a,b".into()));
    assert_eq!(get(&mock.url).succeeds().await.get("body"), None);
}

#[tokio::test]
async fn a_client_error_is_final_and_keeps_its_outputs() {
    let mock = Mock::sequence([json_answer(404, json!({"why": "gone"}))]).await;
    let reply = get(&mock.url).done().await;
    assert_eq!((reply.status, &*reply.code, &reply.error), (Status::Failed, "NotFound", &None));
    assert_eq!(outputs(&reply)["body"], json!({"why": "gone"}));
}

#[tokio::test]
async fn passing_trouble_is_retryable_after_the_wait_asked_for() {
    let past = DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::UNIX_EPOCH).unwrap();
    for (status, retry_after, seconds) in [
        (408, "", None),
        (429, "7", Some(7)),
        (500, "soon", None),
        (502, &*past, Some(0)),
        (503, "Sun Nov  6 08:49:37 2044", Some(86_400)),
        (503, "Sunday, 06-Nov-94 08:49:37 GMT", Some(0)),
        (503, "9999999999", Some(86_400)),
    ] {
        let mock = Mock::sequence([answer(status, &[("retry-after", retry_after)], "")]).await;
        let (reply, after) = get(&mock.url).retryable().await;
        assert_eq!((&outputs(&reply)["statusCode"], after), (&json!(status), seconds.map(Duration::from_secs)));
    }
}

#[tokio::test]
async fn malformed_json_fails_a_success_but_does_not_hide_an_error_status() {
    let mock =
        Mock::sequence([200, 502].map(|status| answer(status, &[("content-type", "application/json")], "<p>"))).await;
    let reply = get(&mock.url).done().await;
    assert_eq!((reply.status, &*reply.code, &outputs(&reply)["body"]), (Status::Failed, "BadRequest", &json!("<p>")));
    assert_eq!(&*get(&mock.url).retryable().await.0.code, "BadGateway");
}

#[tokio::test]
async fn a_redirect_is_not_followed_and_fails_with_its_address() {
    let mock = Mock::sequence([answer(307, &[("location", "/moved")], "")]).await;
    let reply = get(&mock.url).done().await;
    assert!(message(&reply, &reply.code).contains("redirect"));
    assert_eq!((&outputs(&reply)["headers"]["Location"], mock.seen().len()), (&json!("/moved"), 1));
}

#[tokio::test]
async fn the_size_limit_counts_decompressed_bytes() {
    let mock = Mock::start(|_| answer(200, &[], &"a".repeat(100_000))).await;
    let limited = |size| get(&mock.url).host(|host| host.http.max_content_size = size);
    assert!(limited(99_999).fails("ContentTooLarge").await.contains("HttpOperation.MaxContentSize"));
    assert!(mock.seen()[0].header("accept-encoding").unwrap().contains("gzip"));
    limited(100_000).succeeds().await;
    assert!(limited(3).input("body", json!("four")).fails("ContentTooLarge").await.contains("request"));
}

#[tokio::test]
async fn silence_times_out() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let case = get(format!("http://{}", silent.local_addr().unwrap()));
    let by_action = case.clone().configured(json!({"requestOptions": {"timeout": "PT0.05S"}}));
    for case in [by_action, case.host(|host| host.http.request_timeout = Duration::from_millis(50))] {
        assert!(message(&case.retryable().await.0, "RequestTimedOut").contains("50ms"));
    }
}

#[tokio::test]
async fn a_refused_connection_is_retryable_and_names_only_the_origin() {
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap();
    let (reply, _) = get(format!("http://me:hidden@{address}/hidden?sig=hidden")).retryable().await;
    let message = message(&reply, "ConnectionFailed");
    assert!(message.contains(&address.to_string()) && !message.contains("hidden"), "{message}");
    assert_eq!(reply.outputs, None);
}
