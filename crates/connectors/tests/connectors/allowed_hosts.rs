use connectors::HostRule;
use serde_json::json;

use crate::authentication::oauth;
use crate::mock::{Mock, answer, json_answer};
use crate::support::get;

#[test]
fn a_rule_matches_its_host_on_any_port_unless_it_names_one() {
    for (rule, url, allowed) in [
        ("erp.example", "https://ERP.example:8443/a", true),
        ("ERP.example", "http://erp.example", true),
        ("erp.example:443", "https://erp.example", true),
        ("erp.example:443", "http://erp.example", false),
        ("erp.example", "http://erp.example.other.example", false),
        ("erp.example", "http://erp.example@other.example", false),
        ("127.0.0.1", "http://localhost", false),
        ("::1", "http://[::1]:80", true),
        ("[::1]", "http://[::1]:80", true),
        ("[::1]:81", "http://[::1]:80", false),
    ] {
        assert_eq!(rule.parse::<HostRule>().unwrap().allows(&url.parse().unwrap()), allowed, "{rule} and {url}");
    }
}

#[test]
fn what_is_not_a_host_is_refused() {
    for rule in ["", "http://erp.example", "erp.example/api", "erp.example:99999", "*.example", "a b"] {
        assert!(rule.parse::<HostRule>().is_err(), "{rule}");
    }
}

#[tokio::test]
async fn no_kind_of_request_reaches_another_host() {
    let barred = Mock::ok().await;
    let moved = || answer(202, &[("location", &barred.url)], "");
    let allowed =
        Mock::sequence([moved(), json_answer(200, json!({"value": [], "nextLink": barred.url})), moved()]).await;
    let case = get(&allowed.url).allowing(allowed.host());
    for case in [
        case.clone().input("uri", json!(barred.url)),
        case.pending().await.0,
        case.clone().paged(1),
        case.clone().input("method", json!("POST")).input("body", json!("x")).chunked(),
        case.input("authentication", oauth(&barred)),
    ] {
        assert!(case.fails("HostNotAllowed").await.contains(&barred.url));
    }
    assert!(barred.seen().is_empty());
}
