use connectors::{HostRule, check_host, without_link_local};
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
        ("127.0.0.1:5672", "amqp://user:password@127.0.0.1:5672/", true),
        ("erp.example", "amqp://ERP.example:5672/", true),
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

#[test]
fn a_link_local_address_is_refused_unless_it_is_named() {
    for host in ["169.254.0.7", "0xa9fe0007", "[fe80::7]", "[::ffff:169.254.0.7]"] {
        let url = format!("http://{host}/").parse().unwrap();
        assert!(check_host(&[], &url).unwrap_err().message.contains("link-local"), "{host}");
        assert!(check_host(&[host.parse().unwrap()], &url).is_ok(), "{host}");
    }
    assert!(check_host(&[], &"http://10.0.0.7/".parse().unwrap()).is_ok());

    let [barred, other] = ["169.254.0.7:0", "10.0.0.7:0"].map(|socket| socket.parse().unwrap());
    assert_eq!(without_link_local([barred, other]).unwrap(), [other]);
    assert!(without_link_local([barred]).unwrap_err().to_string().contains("link-local"));
}

#[tokio::test]
async fn with_no_rules_a_name_is_looked_up_and_reached() {
    let mock = Mock::ok().await;
    let mut case = get(mock.url.replace("127.0.0.1", "localhost"));
    case.connectors = connectors::all(connectors::Options::default());
    case.succeeds().await;
    assert_eq!(mock.seen().len(), 1);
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
        case.clone().input("method", json!("POST")).uploading("xy"),
        case.input("authentication", oauth(&barred)),
    ] {
        assert!(case.fails("HostNotAllowed").await.contains(&barred.url));
    }
    assert!(barred.seen().is_empty());
}
