use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use serde_json::json;
use wdl::plan::Kind;

use crate::mock::{Mock, answer};
use crate::odd_replies::gzip;
use crate::support::{Case, get, http, outputs};

fn upload(mock: &Mock) -> Case {
    http(json!({"method": "POST", "uri": mock.url})).uploading("0123456789")
}

fn ready() -> Response {
    answer(200, &[("location", "/upload"), ("x-ms-chunk-size", "4")], "")
}

fn part(range: &str, body: &str) -> Response {
    answer(206, &[("content-range", range), ("content-type", "application/json"), ("etag", "\"v1\"")], body)
}

#[tokio::test]
async fn an_upload_follows_the_sizes_and_ranges_that_the_server_gives() {
    let mock = Mock::sequence([
        ready(),
        answer(200, &[("range", "bytes=0-2")], ""),
        answer(200, &[("range", "bytes=0-6"), ("x-ms-chunk-size", "2")], ""),
        answer(200, &[], ""),
        answer(201, &[("range", "bytes=0-9")], "stored"),
    ])
    .await;
    assert_eq!(upload(&mock).succeeds().await["body"], "stored");
    let seen = mock.seen();
    let announced = ["x-ms-transfer-mode", "x-ms-content-length", "content-length"].map(|name| seen[0].header(name));
    assert_eq!(announced, ["chunked", "10", "0"].map(Some));
    let chunks =
        seen[1..].iter().map(|seen| (seen.header("content-range").unwrap(), str::from_utf8(&seen.body).unwrap()));
    let expected = [("bytes=0-3/10", "0123"), ("bytes=3-6/10", "3456"), ("bytes=7-8/10", "78"), ("bytes=9-9/10", "9")];
    assert_eq!(chunks.collect::<Vec<_>>(), expected);
    assert_eq!(mock.targets()[1], "PATCH /upload");
    assert_eq!(seen[1].header("content-type"), Some("text/plain; charset=utf-8"));
}

#[tokio::test]
async fn an_upload_that_does_not_arrive_does_not_succeed() {
    let mock = Mock::ok().await;
    assert!(upload(&mock).fails("InvalidProtocolResponse").await.contains("the body was not sent"));

    let mock = Mock::sequence([answer(201, &[("location", "/records/7")], "")]).await;
    upload(&mock).fails("InvalidProtocolResponse").await;

    let stuck = || answer(200, &[("range", "bytes=0-3")], "");
    let mock = Mock::sequence([ready(), stuck(), stuck(), ready(), answer(500, &[], "")]).await;
    assert!(upload(&mock).fails("InvalidProtocolResponse").await.contains("byte 4"));
    assert_eq!(outputs(&upload(&mock).retryable().await.0)["statusCode"], 500);
}

#[tokio::test]
async fn only_a_large_body_from_an_earlier_action_goes_in_chunks() {
    let mock = Mock::start(|seen| answer(200, &[("location", "/upload")], &seen.body.len().to_string())).await;
    let sized =
        |size: usize| upload(&mock).input("body", json!("x".repeat(size))).host(|host| *host = Default::default());
    let (whole, large) = (30 << 20, sized((30 << 20) + 1));
    for (case, size) in [
        (sized(10), 10),
        (sized(whole), whole),
        (large.clone().with(|call| Arc::make_mut(&mut call.settings).body_reads_an_action = false), whole + 1),
        (large.clone().with(|call| call.origin.kind = Kind::Stateless), whole + 1),
        (large.clone().configured(json!({})), whole + 1),
    ] {
        assert_eq!(case.succeeds().await["body"], size.to_string());
    }
    large.succeeds().await;
    assert_eq!(mock.targets()[4..], ["POST /", "POST /", "PATCH /upload", "PATCH /upload"]);
}

#[tokio::test]
async fn a_chunked_download_may_pass_the_size_limit_up_to_a_gigabyte() {
    let whole = |headers| answer(200, headers, "012345678");
    let ranged = || whole(&[("accept-ranges", "bytes")]);
    let too_large = part("bytes 0-0/1073741825", "[");
    let mock =
        Mock::sequence([part("bytes 0-4/9", "[1,2,"), part("bytes 5-8/9", "3,4]"), ranged(), whole(&[]), too_large])
            .await;
    let case = get(&mock.url).chunked().host(|host| host.http.max_content_size = 8);
    assert_eq!(case.succeeds().await["body"], json!([1, 2, 3, 4]));
    assert_eq!(case.succeeds().await["body"], "012345678");
    assert!(case.fails("ContentTooLarge").await.contains("MaxContentSize"));
    assert!(case.fails("ContentTooLarge").await.contains("1073741824 bytes"));
}

#[tokio::test]
async fn a_part_that_was_not_asked_for_never_passes_for_the_whole() {
    let mock = Mock::sequence([part("bytes 0-1/*", "12"), part("bytes 4-5/9", "42"), part("items 0-0/9", "[1]")]).await;
    get(&mock.url).fails("InvalidProtocolResponse").await;
    get(&mock.url).fails("InvalidProtocolResponse").await;
    get(&mock.url).succeeds().await;
}

#[tokio::test]
async fn the_parts_of_a_compressed_body_are_joined_before_it_is_decompressed() {
    let packed = gzip(b"whole");
    let parts = [0..9, 9..packed.len()].map(|range| {
        let described = format!("bytes {}-{}/{}", range.start, range.end - 1, packed.len());
        let head = answer(206, &[("content-range", &described), ("content-encoding", "gzip")], "").into_parts().0;
        (head, packed[range].to_vec()).into_response()
    });
    assert_eq!(get(&Mock::sequence(parts).await.url).succeeds().await["body"], "whole");
}

#[tokio::test]
async fn a_partial_download_is_completed_and_then_decoded() {
    let mock =
        Mock::sequence([part("bytes 0-3/9", "[1,2"), part("bytes=4-7/9", ",3,4"), part("bytes 8-8/9", "]")]).await;
    let outputs = get(&mock.url).input("headers", json!({"Range": "bytes=0-3"})).succeeds().await;
    assert_eq!((&outputs["statusCode"], &outputs["body"]), (&json!(200), &json!([1, 2, 3, 4])));
    let seen = mock.seen();
    assert_eq!(
        seen.iter().map(|seen| seen.header("range").unwrap()).collect::<Vec<_>>(),
        ["bytes=0-3", "bytes=4-7", "bytes=8-8"]
    );
    assert_eq!(seen[1].header("if-range"), Some("\"v1\""));
}

#[tokio::test]
async fn a_download_is_never_pieced_together_wrongly() {
    let start = || part("bytes 0-3/9", "[1,2");
    let mock = Mock::sequence([start(), start(), start(), answer(200, &[], "changed"), start()]).await;
    get(&mock.url).fails("InvalidProtocolResponse").await;
    assert_eq!(get(&mock.url).succeeds().await["body"], "changed");
    get(&mock.url).host(|host| host.http.max_content_size = 8).fails("ContentTooLarge").await;
}

#[tokio::test]
async fn a_range_from_the_middle_is_left_as_it_is() {
    let mock = Mock::sequence([part("bytes 4-5/9", "42")]).await;
    let outputs = get(&mock.url).input("headers", json!({"Range": "bytes=4-5"})).succeeds().await;
    assert_eq!((&outputs["statusCode"], &outputs["body"]), (&json!(206), &json!(42)));
}
