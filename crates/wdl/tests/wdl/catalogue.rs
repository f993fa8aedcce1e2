use serde_json::{Value, json};
use wdl::catalogue::{self, ACTIONS, FUNCTIONS, TRIGGERS};

use crate::support::{problems, triggered, workflow};

#[test]
fn every_entry_and_function_is_found_by_its_own_name() {
    for entry in TRIGGERS.iter() {
        assert_eq!(catalogue::trigger(&entry.type_name.to_uppercase(), entry.kind), Some(entry));
    }
    for entry in ACTIONS.iter() {
        assert_eq!(catalogue::action(&entry.type_name.to_lowercase(), entry.kind), Some(entry));
    }
    for function in FUNCTIONS {
        for name in function.aliases.iter().chain([&function.name]) {
            assert_eq!(catalogue::function(&name.to_uppercase()), Some(function));
        }
    }
}

#[test]
fn a_starter_is_of_its_type_and_lacks_only_what_the_user_must_fill_in() {
    let triggers = TRIGGERS.iter().map(|entry| (entry, true));
    for (entry, is_trigger) in triggers.chain(ACTIONS.iter().map(|entry| (entry, false))).filter(|(e, _)| e.runnable) {
        let starter: Value = serde_json::from_str(entry.starter).unwrap();
        let find = if is_trigger { catalogue::trigger } else { catalogue::action };
        assert_eq!(find(starter["type"].as_str().unwrap(), starter["kind"].as_str()), Some(entry));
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
