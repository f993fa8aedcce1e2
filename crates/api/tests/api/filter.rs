use api::filter::{DispositionFilter, Filter};
use serde_json::json;
use wdl::Status;

#[test]
fn a_filter_survives_a_query_string_and_json() {
    let filter = Filter {
        workflow: Some("orders".into()),
        version: Some(3),
        status: vec![Status::Failed, Status::TimedOut],
        disposition: Some(DispositionFilter::None),
        action: Some("Reserve stock".into()),
        code: Some("503".into()),
        waiting_for: Some("a delay".into()),
        since: Some("2025-01-31T08:00:00Z".parse().unwrap()),
        until: Some("2025-02-01T08:00:00.5Z".parse().unwrap()),
        q: Some("A-10482".into()),
        attention: true,
        open: true,
    };
    let mut from_query = Filter::default();
    for (name, value) in filter.pairs() {
        from_query.set(name, &value).unwrap();
    }
    assert_eq!(from_query, filter);
    assert_eq!(serde_json::from_value::<Filter>(json!(filter)).unwrap(), filter);
}

#[test]
fn a_mistake_in_a_bulk_filter_is_refused_since_it_would_select_too_much() {
    let cases = [
        (json!({"workflw": "orders"}), "There is no filter 'workflw'"),
        (json!({"workflow": ""}), "'workflow' is empty"),
        (json!({"workflow": null}), "'workflow' is empty"),
        (json!({"status": []}), "'status' is empty"),
        (json!({"status": "Broken"}), "'status' takes any of Running"),
        (json!({"since": "yesterday"}), "'since' takes a time"),
        (json!({"q": ["a", "b"]}), "'q' takes a single value"),
    ];
    for (filter, expected) in cases {
        let error = serde_json::from_value::<Filter>(filter).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
