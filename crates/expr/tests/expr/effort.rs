use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use expr::effort::Limit;
use expr::{Schema, Value};
use serde_json::json;

use crate::support::evaluate;

fn large_body() -> Value {
    Value::object([("rows", Value::array((0..30_000).map(Value::Integer))), ("text", "x".repeat(1 << 20).into())])
}

#[test]
fn an_evaluation_is_brief_unless_it_reads_or_makes_much() {
    for (expression, is_brief) in [
        ("add(1, 2)", true),
        ("triggerBody().rows[29999]", true),
        ("length(triggerBody().rows)", true),
        ("last(triggerBody().rows)", true),
        ("contains(triggerBody().rows, -1)", false),
        ("length(triggerBody().text)", false),
        ("length(range(0, 100000))", false),
        ("empty(replace(string(range(0, 500)), ',', string(range(0, 500))))", false),
        ("triggerBody()", false),
    ] {
        let whole = evaluate(expression, large_body());
        assert!(whole.is_ok(), "{expression}: {whole:?}");
        assert_eq!(
            Limit::Brief.attempt(|| evaluate(expression, large_body())),
            is_brief.then_some(whole),
            "{expression}"
        );
    }
}

#[test]
fn an_evaluation_ends_as_soon_as_it_is_stopped_and_the_next_is_not_affected() {
    let asked = Arc::new(AtomicUsize::new(0));
    let counted = asked.clone();
    let limit = Limit::Until(Arc::new(move || counted.fetch_add(1, Ordering::Relaxed) == 100));
    let search = "nthIndexOf(triggerBody().text, 'xx', 5000)";
    assert_eq!(limit.attempt(|| evaluate(search, large_body())), None);
    assert_eq!(asked.load(Ordering::Relaxed), 101);
    assert_eq!(evaluate(search, large_body()), Ok(Value::Integer(4999)));
}

#[test]
fn a_schema_check_is_brief_only_if_it_does_little_and_can_be_stopped() {
    let rows = |count| Value::array((0..count).map(|row| Value::object([("row", Value::Integer(row))])));
    let banned = json!({"items": {"not": {"enum": Vec::from_iter((1..=500).map(|row| json!({"row": -row})))}}});
    for (schema, value, is_brief) in [
        (&banned, rows(2), true),
        (&banned, rows(500), false),
        (&json!({}), large_body(), false),
        (&json!({"pattern": "^a+$"}), "aa".into(), true),
        (&json!({"pattern": "^(a+)+\\1$"}), "aa".into(), false),
    ] {
        let compiled = Schema::new(schema).unwrap();
        assert_eq!(compiled.violations(&value), []);
        assert_eq!(Limit::Brief.attempt(|| compiled.violations(&value)), is_brief.then(Vec::new), "{schema}");
    }

    let (schema, asked) = (Schema::new(&banned).unwrap(), Arc::new(AtomicUsize::new(0)));
    let counted = asked.clone();
    let limit = Limit::Until(Arc::new(move || counted.fetch_add(1, Ordering::Relaxed) == 100));
    assert_eq!(limit.attempt(|| assert_ne!(schema.violations(&rows(500)), [])), None);
    assert_eq!(asked.load(Ordering::Relaxed), 101);
    assert_eq!(schema.violations(&rows(500)), []);
}
