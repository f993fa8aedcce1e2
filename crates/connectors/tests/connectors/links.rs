//! 202 polling and the polling trigger.

use std::time::Duration;

use engine::connector::{Outcome, Purpose};
use serde_json::json;
use wdl::plan::Kind;

use crate::mock::{Mock, answer, json_answer};
use crate::support::{Case, get, http};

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
    let other = Mock::start(|_| answer(200, &[], "")).await;
    let moved = || answer(202, &[("location", &other.url)], "");
    let home = Mock::sequence([moved(), json_answer(200, json!({"value": [], "nextLink": other.url})), moved()]).await;
    let case = with_credentials(get(&home.url)).input("cookie", json!("c=1"));
    case.pending().await.0.succeeds().await;
    case.clone().paged(5).succeeds().await;
    case.input("method", json!("PUT")).uploading("xy").succeeds().await;
    assert_eq!(other.targets(), ["GET /", "GET /", "PATCH /", "PATCH /"]);
    for seen in other.seen() {
        assert_eq!(["authorization", "x-key", "cookie"].map(|name| seen.header(name)), [None; 3]);
    }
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

#[tokio::test]
async fn a_poll_whose_news_can_not_be_read_is_no_answer() {
    let mock = Mock::sequence([answer(200, &[("content-type", "application/json"), ("location", "/on")], "[1,")]).await;
    get(&mock.url).with(|call| call.purpose = Purpose::Poll).fails("InvalidRequestContent").await;
}
