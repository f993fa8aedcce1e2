use expr::{Schema, Value, equals};
use serde_json::{Value as Json, json};

use crate::support::Request;

fn holds(case: &Json, result: &Result<Value, expr::Error>) -> bool {
    match (result, case["pattern"].as_str()) {
        (Err(_), _) => case["error"] == true,
        (Ok(value), Some(pattern)) => {
            let schema = Schema::new(&json!({"type": "string", "pattern": format!("^(?:{pattern})$")})).unwrap();
            schema.violations(value).is_empty()
        }
        (Ok(value), None) => case.get("expected").is_some_and(|expected| equals(value, &expected.into())),
    }
}

/// Each line has a `value` to evaluate, perhaps a trigger `body`, and `expected`, `pattern` or `error`.
fn check(cases: &str) {
    let failure = |line: &str| {
        let case: Json = serde_json::from_str(line).unwrap();
        let result = expr::evaluate(&case["value"], &Request(case.get("body").map(Value::from)));
        (!holds(&case, &result)).then(|| format!("{line}\n    gave {:?}", result.map(|value| value.to_json())))
    };
    let failures: Vec<String> = cases.lines().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_conformance_case_holds() {
    check(include_str!("conformance.jsonl"));
}
