use serde_json::{Value, json};

use crate::support::{
    after, assert_clean, assert_warned, call, compose, foreach, hourly, http, initialize, problems, response, scope,
    stateless, triggered, with, workflow,
};

fn checkpoint(action: Value) -> Value {
    with(action, "/metadata/millrace/checkpoint", json!(true))
}

#[test]
fn an_effect_before_a_step_that_can_fail_wants_a_checkpoint() {
    let exposed =
        json!({"Charge": http("POST"), "Note": after("Charge", compose(1)), "Ship": after("Note", http("GET"))});
    assert_warned(workflow(exposed.clone()), "/actions/Charge", "If 'Ship' fails");
    assert_clean(stateless(workflow(exposed.clone())));
    for marked in ["Charge", "Note"] {
        assert_clean(workflow(with(exposed.clone(), &format!("/{marked}"), checkpoint(exposed[marked].clone()))));
    }
    let too_late = with(exposed.clone(), "/Ship", checkpoint(exposed["Ship"].clone()));
    assert_warned(workflow(too_late), "/actions/Charge", "checkpoint");
}

#[test]
fn a_checkpoint_on_a_scope_covers_only_what_follows_the_scope() {
    let boxed = |inner| workflow(json!({"Box": checkpoint(scope(inner)), "Later": after("Box", http("GET"))}));
    assert_clean(boxed(json!({"Charge": http("POST")})));
    let inner = json!({"Charge": http("POST"), "Ship": after("Charge", http("GET"))});
    assert_warned(boxed(inner), "/actions/Box/actions/Charge", "'Ship'");
}

#[test]
fn no_checkpoint_is_asked_for_where_nothing_would_be_repeated() {
    assert_clean(workflow(json!({"Read": http("get"), "Write": after("Read", http("POST"))})));
    assert_clean(workflow(json!({"Write": http("POST"), "Reply": after("Write", response())})));
    assert_clean(workflow(json!({"Write": http("POST"), "Beside": http("POST")})));
    let handler = with(scope(json!({"Alert": http("POST")})), "/runAfter/Write", json!(["Failed", "TimedOut"]));
    assert_clean(workflow(json!({"Write": http("POST"), "Catch": handler})));
}

#[test]
fn a_timer_that_loops_over_what_it_fetched_is_warned_of() {
    let batch = |items: &str, each: Value| {
        let keep = with(initialize("rows"), "/inputs/variables/0/value", json!("@body('Fetch')"));
        json!({"Fetch": http("GET"), "Keep": after("Fetch", keep), "Each": after("Keep", foreach(items, json!({"Do": each})))})
    };
    for items in ["@body('Fetch')", "@variables('rows')"] {
        assert_warned(triggered(hourly(), batch(items, http("POST"))), "/actions/Each", "all that 'Fetch' fetched");
    }
    assert_clean(workflow(batch("@body('Fetch')", http("POST"))));
    assert_clean(triggered(hourly(), batch("@range(0, 3)", http("POST"))));
    assert_clean(triggered(hourly(), batch("@body('Fetch')", compose(1))));
    assert_clean(triggered(hourly(), batch("@body('Fetch')", call("child"))));
}

#[test]
fn a_credential_typed_in_is_warned_of_and_never_repeated() {
    let cases = [
        ("/authentication/password", "SECRET"),
        ("/headers/authorization", "Bearer SECRET"),
        ("/queries/sig", "SECRET"),
        ("/uri", "https://example.com/?a=1&sig=SECRET"),
        ("/uri", "https://user:SECRET@example.com/"),
    ];
    for (path, text) in cases {
        let calling = |text: &str| workflow(json!({"A": with(http("GET"), &format!("/inputs{path}"), json!(text))}));
        let typed_in = calling(&text.replace("SECRET", "hunter2"));
        assert!(!problems(&typed_in)[0].message.contains("hunter2"));
        assert_warned(typed_in, &format!("/actions/A/inputs{path}"), "credential");
        assert_clean(calling(&text.replace("SECRET", "@{appsetting('key')}")));
    }
    let declaring =
        |kind: &str| with(workflow(json!({})), "/definition/parameters/p", json!({"type": kind, "defaultValue": "x"}));
    assert_warned(declaring("SecureString"), "/parameters/p/defaultValue", "credential");
    assert_clean(declaring("String"));
}
