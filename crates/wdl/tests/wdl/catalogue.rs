use serde_json::{Value, json};
use wdl::catalogue::{self, ACTIONS, Entry, FUNCTIONS, TRIGGERS};

use crate::support::{problems, triggered, workflow};

/// Each with whether it is a trigger's.
fn entries() -> impl Iterator<Item = (&'static Entry, bool)> {
    TRIGGERS.iter().map(|entry| (entry, true)).chain(ACTIONS.iter().map(|entry| (entry, false)))
}

fn find(node: &Value, is_trigger: bool) -> Option<&'static Entry> {
    let text = |path: &str| node.pointer(path)?.as_str();
    if is_trigger { catalogue::trigger(text) } else { catalogue::action(text) }
}

#[test]
fn every_entry_and_function_is_found_by_its_own_name() {
    for (entry, is_trigger) in entries() {
        let configuration = entry.provider.zip(entry.operation).map(|(provider, operation)| {
            json!({
                "serviceProviderId": format!("/serviceProviders/{}", provider.id.to_uppercase()),
                "operationId": operation.to_lowercase(),
            })
        });
        let inputs = json!({"serviceProviderConfiguration": configuration});
        let node = json!({"type": entry.type_name.to_uppercase(), "kind": entry.kind, "inputs": inputs});
        assert_eq!(find(&node, is_trigger), Some(entry));
    }
    for function in FUNCTIONS {
        for name in function.aliases.iter().chain([&function.name]) {
            assert_eq!(catalogue::function(&name.to_uppercase()), Some(function));
        }
    }
}

#[test]
fn a_starter_is_of_its_type_and_lacks_only_what_the_user_must_fill_in() {
    for (entry, is_trigger) in entries().filter(|(entry, _)| entry.runnable) {
        let starter: Value = serde_json::from_str(entry.starter).unwrap();
        assert_eq!(find(&starter, is_trigger), Some(entry));
        let file = if is_trigger { triggered(starter, json!({})) } else { workflow(json!({"A": starter})) };
        for problem in problems(&file) {
            assert_eq!(file.pointer(&problem.pointer), Some(&json!("")), "{}: {problem}", entry.title);
        }
    }
}

#[test]
fn arity_follows_from_the_signature() {
    let arity = |name| catalogue::function(name).map(|function| (function.min_arguments, function.max_arguments));
    let expected = [(0, Some(0)), (0, Some(1)), (2, Some(3)), (1, None), (2, None)].map(Some);
    assert_eq!(["item", "utcNow", "substring", "concat", "union"].map(arity), expected);
}
