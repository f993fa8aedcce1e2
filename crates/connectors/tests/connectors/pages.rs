use axum::response::Response;
use serde_json::{Value, json};

use crate::mock::{Mock, answer, json_answer};
use crate::support::{get, http, message, outputs};

fn page(headers: &[(&'static str, &str)], body: &Value) -> Response {
    answer(200, &[&[("content-type", "application/json")], headers].concat(), &body.to_string())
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
    for later in [answer(304, &[], ""), json_answer(202, json!({"value": []}))] {
        get(&Mock::sequence([first(), later]).await.url).paged(99).fails("InvalidProtocolResponse").await;
    }
}

#[tokio::test]
async fn link_headers_are_followed_and_the_list_keeps_its_shape() {
    let links = r#"</0>; rel=prev; title="a, <b>; rel=next", </2?ids=1,2>; REL="last Next""#;
    let shapes: [fn(&[u8]) -> Value; 3] =
        [|items| json!(items), |items| json!({"value": items}), |items| json!({"total": 3, "items": items})];
    for (shape, joined) in
        shapes.into_iter().zip([json!([1, 2, 3]), json!({"value": [1, 2, 3]}), json!({"items": [1, 2, 3]})])
    {
        let mock = Mock::sequence([
            page(&[("link", links)], &shape(&[1, 2])),
            page(&[("link", "</>; rel=first")], &shape(&[3])),
        ])
        .await;
        assert_eq!(get(&mock.url).paged(99).succeeds().await["body"], joined);
        assert_eq!(mock.targets(), ["GET /", "GET /2?ids=1,2"]);
    }
}

#[tokio::test]
async fn a_shape_that_can_not_be_followed_fails_and_shows_the_page() {
    for (headers, body, fault) in [
        (&[][..], json!({"data": [1], "next": "/2"}), "neither an array"),
        (&[], json!({"d": {"results": [1], "__next": "/2"}}), "neither an array"),
        (&[], json!("text"), "neither an array"),
        (&[], json!({"value": [1], "nextPageToken": "abc"}), "'nextPageToken'"),
        (&[], json!({"value": [1], "nextLink": {"href": "/2"}}), "'nextLink'"),
        (&[], json!({"value": [1], "meta": {"paging": {"next_cursor": "abc"}}}), "'next_cursor'"),
        (&[], json!({"value": [1], "has_more": true}), "'has_more'"),
        (&[], json!({"value": [1], "totalPages": 2}), "'totalPages'"),
        (&[("x-ms-continuation", "abc")], json!({"value": [1]}), "'x-ms-continuation'"),
        (&[("x-total-count", "2")], json!([1]), "'x-total-count'"),
        (&[], json!({"value": [1], "@odata.count": 30}), "'@odata.count'"),
        (&[], json!({"value": [1], "current_page": 1, "last_page": 3}), "'last_page'"),
        (&[], json!({"value": [1], "isLast": false}), "'isLast'"),
        (&[], json!({"value": [1], "IsTruncated": true}), "'IsTruncated'"),
        (&[], json!({"value": [1], "offset": "itr/rec"}), "'offset'"),
        (&[("content-range", "items 0-0/30")], json!([1]), "'Content-Range'"),
        (&[("x-wp-totalpages", "3")], json!([1]), "'x-wp-totalpages'"),
        (&[("x-pagination", r#"{"TotalCount": 30}"#)], json!([1]), "'TotalCount'"),
        (&[("link", "/2; rel=next")], json!([1]), "'Link'"),
        (&[("link", "</>; rel='next'")], json!([1]), "links back"),
        (&[], json!({"value": [1], "links": [{"rel": "next", "href": "/"}]}), "links back"),
        (&[], json!({"value": [1], "nextLink": "/"}), "links back"),
    ] {
        let mock = Mock::sequence([page(headers, &body)]).await;
        let reply = get(&mock.url).paged(99).done().await;
        assert!(message(&reply, "InvalidProtocolResponse").contains(fault), "{reply:?}");
        assert_eq!(outputs(&reply)["body"], body);
    }
}

#[tokio::test]
async fn a_lone_page_that_tells_of_no_more_is_the_whole_list() {
    for body in [
        json!({"value": [1], "@odata.context": "x", "next": null, "total": 1, "totalPages": 1}),
        json!({"value": [1], "cursor": "abc", "hasMore": false}),
        json!({"value": [1], "offset": "0", "count": 1, "lastPage": true, "total": 9}),
    ] {
        let mock = Mock::sequence([page(&[], &body)]).await;
        assert_eq!(get(&mock.url).paged(99).succeeds().await["body"], json!({"value": [1]}));
    }
}

#[tokio::test]
async fn a_post_is_not_repeated_for_a_later_page() {
    let first = json_answer(200, json!({"value": [1], "nextLink": "/2"}));
    let mock = Mock::sequence([answer(503, &[], ""), first, answer(503, &[], "")]).await;
    let case = http(json!({"method": "POST", "uri": mock.url})).paged(99);
    case.retryable().await;
    let reply = case.done().await;
    assert_eq!((&*reply.code, reply.in_doubt), ("ServiceUnavailable", true));
}
