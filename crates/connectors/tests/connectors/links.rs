//! 202 polling, pagination and the polling trigger.

use std::time::Duration;

use engine::operation::{Outcome, Purpose};
use serde_json::json;
use wdl::plan::Kind;

use crate::mock::{Mock, answer, json_answer};
use crate::support::{Case, get, http, outputs};

fn with_credentials(case: Case) -> Case {
    case.input("authentication", json!({"type": "Raw", "value": "Token t"})).input("headers", json!({"X-Key": "k"}))
}

#[tokio::test]
async fn a_202_is_polled_until_another_status_comes() {
    let mock = Mock::sequence([
        answer(202, &[("location", "/state"), ("retry-after", "9")], ""),
        answer(202, &[], ""),
        json_answer(200, json!({"rows": 3})),
    ])
    .await;
    let start = with_credentials(http(json!({"method": "POST", "uri": mock.url, "body": {"n": 1}})));
    let (second, first_wait) = start.pending().await;
    let (third, second_wait) = second.pending().await;
    assert_eq!(third.succeeds().await["body"], json!({"rows": 3}));
    assert_eq!([first_wait, second_wait], [9, 5].map(Duration::from_secs));
    assert_eq!(mock.targets(), ["POST /", "GET /state", "GET /state"]);
    let headers = ["authorization", "x-key", "idempotency-key", "content-type"];
    let poll = &mock.seen()[1];
    assert_eq!(headers.map(|name| poll.header(name)), [Some("Token t"), Some("k"), None, None]);
}

#[tokio::test]
async fn a_202_is_final_where_polling_is_off_or_has_no_address() {
    let mock = Mock::start(|seen| answer(202, &[("location", &seen.target[1..])], "")).await;
    let case = get(format!("{}/state", mock.url));
    for case in [
        case.clone().option("DisableAsyncPattern"),
        case.clone().with(|call| call.origin.kind = Kind::Stateless),
        case.with(|call| call.purpose = Purpose::Subscribe),
        get(&mock.url),
    ] {
        assert_eq!(case.succeeds().await["statusCode"], 202);
    }
}

#[tokio::test]
async fn credentials_and_headers_stay_with_their_origin() {
    let other = Mock::start(|_| json_answer(200, json!({"value": []}))).await;
    let moved = || answer(202, &[("location", &other.url)], "");
    let home = Mock::sequence([moved(), json_answer(200, json!({"value": [], "nextLink": other.url})), moved()]).await;
    let case = with_credentials(get(&home.url)).input("cookie", json!("c=1"));
    case.pending().await.0.succeeds().await;
    case.clone().paged(5).succeeds().await;
    case.input("method", json!("PUT")).input("body", json!("x")).chunked().succeeds().await;
    assert_eq!(other.targets(), ["GET /", "GET /", "PATCH /"]);
    for seen in other.seen() {
        assert_eq!(["authorization", "x-key", "cookie"].map(|name| seen.header(name)), [None; 3]);
    }
}

async fn three_pages() -> Mock {
    Mock::start(|seen| match &*seen.target {
        "/" => json_answer(200, json!({"value": [1, 2], "nextLink": "/2"})),
        "/2" => json_answer(200, json!({"value": [3, 4], "@odata.nextLink": "/3"})),
        _ => json_answer(200, json!({"value": [5], "nextLink": null})),
    })
    .await
}

#[tokio::test]
async fn whole_pages_are_joined_until_the_count_or_the_links_end() {
    for (wanted, items, requests) in
        [(2, json!([1, 2]), 1), (3, json!([1, 2, 3, 4]), 2), (99, json!([1, 2, 3, 4, 5]), 3)]
    {
        let mock = three_pages().await;
        assert_eq!(get(&mock.url).paged(wanted).succeeds().await["body"], json!({"value": items}));
        assert_eq!(mock.seen().len(), requests);
    }
}

#[tokio::test]
async fn a_list_is_never_cut_short_in_silence() {
    let mock = three_pages().await;
    get(&mock.url).paged(99).host(|host| host.max_page_count = 3).succeeds().await;
    get(&mock.url).paged(99).host(|host| host.max_page_count = 2).fails("PageCountLimitExceeded").await;
    get(&mock.url).paged(99).host(|host| host.http.max_content_size = 50).fails("ContentTooLarge").await;

    let first = || json_answer(200, json!({"value": [1], "nextLink": "/2"}));
    let mock = Mock::sequence([first(), answer(503, &[], ""), first(), answer(200, &[], "Sign in")]).await;
    assert_eq!(outputs(&get(&mock.url).paged(99).retryable().await.0)["statusCode"], 503);
    get(&mock.url).paged(99).fails("InvalidProtocolResponse").await;
}

#[tokio::test]
async fn a_polling_trigger_fires_on_200_and_follows_location_and_retry_after() {
    let mock = Mock::sequence([
        answer(202, &[("location", "/since/1"), ("retry-after", "30")], ""),
        answer(404, &[("location", "/ignored")], ""),
        answer(200, &[], "news"),
        answer(202, &[], ""),
    ])
    .await;
    let mut case = get(&mock.url).with(|call| call.purpose = Purpose::Poll);
    for expected in [(false, Some(30)), (false, None), (true, None), (false, None)] {
        let Outcome::Polled { fired, state, after, .. } = case.outcome().await else { panic!("not a poll's answer") };
        assert_eq!((fired, after.map(|after| after.as_secs())), expected);
        case.call.state = state;
    }
    assert_eq!(mock.targets(), ["GET /", "GET /since/1", "GET /since/1", "GET /"]);
}
