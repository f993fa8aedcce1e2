use std::collections::BTreeSet;

use expr::{Compiled, Schema, Value, equals};
use serde_json::{Value as Json, json};

use crate::support::{Request, plan_with};

/// What a Compose action with these inputs gives, or why it is refused or fails.
fn compose(inputs: &Json, body: Option<&Json>) -> Result<Value, String> {
    let plan = plan_with(json!({"type": "Compose", "inputs": inputs}))?;
    let compiled = Compiled::new(&plan.actions[0].inputs, Some(&plan));
    compiled.evaluate(&Request(body.map(Value::from))).map_err(|error| error.to_string())
}

fn holds(case: &Json, result: &Result<Value, String>) -> bool {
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
fn check(cases: &str, default_body: Option<&Json>) {
    let failure = |line: &str| {
        let case: Json = serde_json::from_str(line).unwrap();
        let result = compose(&case["value"], case.get("body").or(default_body));
        (!holds(&case, &result)).then(|| format!("{line}\n    gave {:?}", result.map(|value| value.to_json())))
    };
    let failures: Vec<String> = cases.lines().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn every_conformance_case_holds() {
    check(include_str!("conformance.jsonl"), None);
}

/// These results were computed by .NET 10: number and date formats, locales, zones, XML and XPath.
#[test]
fn results_are_those_of_dotnet() {
    check(include_str!("dotnet.jsonl"), Some(&json!(include_str!("sample.xml"))));
}

#[test]
fn every_runnable_function_of_the_catalogue_has_a_body_and_no_other_does() {
    let listed: BTreeSet<_> = wdl::catalogue::FUNCTIONS.iter().filter(|it| it.runnable).map(|it| it.name).collect();
    assert_eq!(expr::function_names().collect::<BTreeSet<_>>(), listed);
}
