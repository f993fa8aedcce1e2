use serde_json::{Value, json};
use wdl::{Environment, Position, Severity};

use crate::support::{
    after, assert_clean, assert_one, assert_refused, assert_warned, call, compose, foreach, hourly, http, initialize,
    problems, response, scope, stateless, triggered, until, with, workflow,
};

/// A workflow of one action, named `A`.
fn only(action: Value) -> Value {
    workflow(json!({"A": action}))
}

fn started_by(trigger: Value) -> Value {
    triggered(trigger, json!({}))
}

fn request(pointer: &str, value: Value) -> Value {
    with(json!({"type": "Request"}), pointer, value)
}

#[test]
fn every_problem_comes_at_once_in_the_order_of_the_text() {
    let text = r#"{"definition": {"triggers": {"manual": {"type": "Request"}}, "actions": {
  "Reply": {"type": "Response", "inputs": {"statusCode": 200, "body": "@body('Get_ordr')"},
            "runAfter": {"Get_order": ["Succeeded"]}},
  "Box": {"type": "Scope", "actions": {"a/b": {"type": "Compsoe"}}},
  "Get_order": {"type": "Http", "inputs": {"method": "GET"}}
}}}"#;
    let found = wdl::compile(text, &Environment::default()).problems;
    let place = |line, column| Some(Position { line, column });
    let found: Vec<_> =
        found.iter().map(|p| (p.position, p.action.as_deref().unwrap(), &*p.pointer, &*p.message)).collect();
    let expected = [
        (
            place(2, 63),
            "Reply",
            "/definition/actions/Reply/inputs/body",
            "There is no action 'Get_ordr'. Did you mean 'Get_order'?",
        ),
        (
            place(4, 48),
            "a/b",
            "/definition/actions/Box/actions/a~1b/type",
            "There is no action type 'Compsoe'. Did you mean 'Compose'?",
        ),
        (place(5, 33), "Get_order", "/definition/actions/Get_order/inputs/uri", "'Get_order' needs 'uri'."),
    ];
    assert_eq!(found, expected);
}

#[test]
fn names_must_differ() {
    let twice = json!({"A": compose(1), "Box": scope(json!({"a": compose(1), "B": after("a", compose(1))}))});
    assert_refused(workflow(twice), "/actions/Box/actions/a", "Another action");
    let repeated = r#"{"triggers": {"m": {"type": "Request"}}, "actions": {"A": {}, "A": {"type": "Scope"}}}"#;
    let found = wdl::compile(repeated, &Environment::default()).problems;
    assert_eq!(found.iter().map(|p| (&*p.code, &*p.pointer)).collect::<Vec<_>>(), [("RepeatedKey", "/actions/A")]);
}

#[test]
fn run_after_names_siblings_without_a_cycle() {
    let beside_box = |run_after| {
        workflow(json!({"Box": scope(json!({"In": compose(1)})), "A": with(compose(1), "/runAfter", run_after)}))
    };
    for (name, words) in
        [("A", "itself"), ("In", "another scope"), ("Bax", "Did you mean 'Box'"), ("manual", "the trigger")]
    {
        assert_refused(beside_box(json!({name: ["Succeeded"]})), &format!("/actions/A/runAfter/{name}"), words);
    }
    assert_refused(beside_box(json!({"Box": []})), "/actions/A/runAfter/Box", "list of statuses");
    assert_refused(beside_box(json!({"Box": ["Cancelled"]})), "/actions/A/runAfter/Box/0", "Cancelled");
    assert_refused(beside_box(json!(["Box"])), "/actions/A/runAfter", "object");
    assert_refused(
        workflow(json!({"A": after("B", compose(1)), "B": after("A", compose(1))})),
        "/actions/A/runAfter",
        "'A', 'B'",
    );
}

#[test]
fn only_what_has_surely_ended_can_be_read() {
    let reading = |target: &str| {
        let test = json!({"type": "If", "expression": "@true", "actions": {"A": compose(format!("@outputs('{target}')"))},
            "else": {"actions": {"Else": compose(1)}}});
        let first = scope(json!({"Deep": compose(1)}));
        workflow(
            json!({"First": first, "Next": after("First", compose(1)), "Beside": compose(1), "Test": after("Next", test)}),
        )
    };
    ["First", "deep", "Next"].into_iter().for_each(|target| assert_clean(reading(target)));
    for (target, words) in [("Beside", "run after"), ("Else", "run after"), ("Test", "holds"), ("A", "its own")] {
        assert_refused(reading(target), "/actions/Test/actions/A/inputs", words);
    }
    assert_refused(
        started_by(request("/splitOn", json!("@variables('n')"))),
        "/triggers/manual/splitOn",
        "No variable",
    );
}

#[test]
fn some_expressions_look_back_on_their_own_action() {
    assert_clean(only(until("@equals(outputs('In'), iterationIndexes('A'))", json!({"In": compose(1)}))));
    assert_clean(only(with(compose(1), "/trackedProperties/n", json!("@outputs('A')"))));
    assert_clean(with(only(compose(1)), "/definition/outputs/n/value", json!("@outputs('A')")));
    assert_refused(only(foreach("@outputs('In')", json!({"In": compose(1)}))), "/actions/A/foreach", "run after");
}

#[test]
fn a_loop_is_read_from_inside() {
    assert_clean(only(foreach("@item()", json!({"In": compose("@items('a')")}))));
    assert_refused(only(foreach("@items('A')", json!({}))), "/actions/A/foreach", "from inside");
    assert_refused(
        only(until("@true", json!({"In": compose("@items('A')")}))),
        "/actions/A/actions/In/inputs",
        "not a Foreach",
    );
    let later = json!({"A": until("@true", json!({})), "B": after("A", compose("@iterationIndexes('A')"))});
    assert_refused(workflow(later), "/actions/B/inputs", "from inside");
}

#[test]
fn functions_are_checked_as_strictly_as_they_are_sure_to_be_called() {
    assert_refused(only(compose("@toLowr('A')")), "/actions/A/inputs", "Did you mean 'toLower'?");
    assert_refused(
        only(json!({"type": "If", "expression": {"equal": [1, 1]}})),
        "/actions/A/expression/equal",
        "'equals'",
    );
    assert_warned(only(compose("@if(true, 1, round(1))")), "/actions/A/inputs", "no function 'round'");
    assert_warned(only(compose("@add(1)")), "/actions/A/inputs", "add(left, right)");
    assert_refused(only(compose(json!({"@odata.id": 1}))), "/actions/A/inputs/@odata.id", "can't be read");
}

#[test]
fn variables_are_initialized_once_at_the_top_before_use() {
    let set = |name: &str, value: &str| json!({"type": "SetVariable", "inputs": {"name": name, "value": value}});
    let then = |action| workflow(json!({"Init": initialize("count"), "A": after("Init", action)}));
    assert_refused(then(initialize("COUNT")), "/actions/A/inputs/variables/0/name", "twice");
    assert_refused(then(scope(json!({"B": initialize("b")}))), "/actions/A/actions/B", "top level");
    assert_refused(then(set("cuont", "1")), "/actions/A/inputs/name", "Did you mean 'count'?");
    assert_refused(then(set("count", "@variables('Count')")), "/actions/A/inputs/value", "which it sets");
    assert_refused(workflow(json!({"Init": initialize("n"), "A": set("n", "@1")})), "/actions/A/inputs/name", "'Init'");
    assert_refused(
        workflow(json!({"Init": initialize("n"), "A": compose("@variables('n')")})),
        "/actions/A/inputs",
        "'Init'",
    );
    let untyped = with(initialize("n"), "/inputs/variables/0/type", json!("date"));
    assert_refused(only(untyped), "/actions/A/inputs/variables/0/type", "one of");
}

#[test]
fn a_run_neither_answers_nor_ends_inside_a_loop() {
    let terminate = json!({"type": "Terminate", "inputs": {"runStatus": "Cancelled"}});
    for action in [response(), terminate.clone()] {
        assert_clean(only(scope(json!({"B": action}))));
        let deep = json!({"Box": scope(json!({"B": action}))});
        for around in [foreach("@range(0, 1)", deep.clone()), until("@true", deep)] {
            assert_refused(only(around), "/actions/A/actions/Box/actions/B", "inside a loop");
        }
    }
    assert_refused(only(with(terminate, "/inputs/runError/code", json!("x"))), "/actions/A/inputs/runError", "Failed");
}

#[test]
fn containers_and_waits_need_their_parts() {
    let switch = |on: &str, second: Value| {
        only(json!({"type": "Switch", "expression": on, "cases": {"X": {"case": "a"}, "Y": {"case": second}}}))
    };
    assert_clean(switch("@triggerBody()", json!("A")));
    assert_refused(switch("fixed", json!("b")), "/actions/A/expression", "fixed value");
    assert_refused(switch("@triggerBody()", json!("a")), "/actions/A/cases/Y/case", "earlier case");
    assert_refused(only(with(until("@true", json!({})), "/limit", json!({}))), "/actions/A/limit", "needs a 'limit'");
    assert_refused(only(json!({"type": "Wait", "inputs": {"interval": {"count": 1}}})), "/actions/A/inputs", "'unit'");
    assert_refused(only(json!({"type": "Expression", "kind": "Soon"})), "/actions/A/kind", "CurrentTime");
}

#[test]
fn a_response_needs_a_caller_who_can_wait() {
    let limited = request("/runtimeConfiguration/concurrency/runs", json!(1));
    assert_refused(triggered(hourly(), json!({"A": response()})), "/actions/A", "no caller");
    assert_refused(triggered(limited.clone(), json!({"A": response()})), "/actions/A", "Asynchronous");
    assert_clean(triggered(limited, json!({"A": with(response(), "/operationOptions", json!("asynchronous"))})));
    assert_warned(
        triggered(request("/splitOn", json!("@triggerBody()")), json!({"A": response()})),
        "/actions/A",
        "202",
    );
    let typed = |kind: &str| with(response(), "/inputs/schema/type", json!(kind));
    assert_clean(workflow(json!({"A": typed("object"), "B": typed("object"), "C": response()})));
    assert_refused(
        workflow(json!({"A": typed("object"), "B": typed("array")})),
        "/actions/B/inputs/schema",
        "'A' also",
    );
}

#[test]
fn options_and_concurrency_must_suit_each_other() {
    let each = |repetitions: u32| {
        with(foreach("@range(0, 1)", json!({})), "/runtimeConfiguration/concurrency/repetitions", json!(repetitions))
    };
    let repetitions = "/actions/A/runtimeConfiguration/concurrency/repetitions";
    assert_clean(only(each(50)));
    assert_refused(only(each(51)), repetitions, "1 to 50");
    assert_refused(only(each(0)), repetitions, "1 to 50");
    assert_refused(only(with(each(1), "/operationOptions", json!("Sequential"))), repetitions, "Sequential");
    assert_refused(
        only(with(compose(1), "/operationOptions", json!("Sequential"))),
        "/actions/A/operationOptions",
        "no operation option",
    );
    let runs = |runs: u32| request("/runtimeConfiguration/concurrency/runs", json!(runs));
    let pointer = "/triggers/manual/runtimeConfiguration/concurrency/runs";
    assert_refused(started_by(runs(101)), pointer, "1 to 100");
    assert_refused(started_by(with(runs(1), "/operationOptions", json!("SingleInstance"))), pointer, "SingleInstance");
}

#[test]
fn triggers_are_checked_as_far_as_they_are_literal() {
    let recurring = |key: &str, value: Value| with(hourly(), &format!("/recurrence/{key}"), value);
    assert_refused(
        started_by(request("/inputs/relativePath", json!("a"))),
        "/triggers/manual/inputs/relativePath",
        "'method'",
    );
    assert_refused(started_by(json!({"type": "Recurrence"})), "/triggers/manual/recurrence", "'frequency'");
    assert_clean(started_by(recurring("interval", json!("@parameters('region')"))));
    let half_computed = with(recurring("frequency", json!("@parameters('region')")), "/recurrence/interval", json!(0));
    assert_refused(started_by(half_computed), "/triggers/manual/recurrence", "'interval'");
    assert_refused(started_by(request("/conditions", json!(["@true"]))), "/triggers/manual/conditions", "'expression'");
}

#[test]
fn retry_policies_keep_to_the_limits_of_their_kind() {
    let retrying = |count: Value, interval: &str| {
        only(with(http("GET"), "/inputs/retryPolicy", json!({"type": "Fixed", "count": count, "interval": interval})))
    };
    let at = |key: &str| format!("/actions/A/inputs/retryPolicy{key}");
    assert_clean(retrying(json!(90), "P1D"));
    assert_clean(stateless(retrying(json!("@int('2')"), "PT1S")));
    assert_refused(retrying(json!(91), "PT5S"), &at("/count"), "1 to 90");
    assert_refused(retrying(json!("@int('2')"), "PT4S"), &at("/interval"), "from PT5S");
    assert_refused(stateless(retrying(json!(1), "PT61S")), &at("/interval"), "to PT1M");
    assert_refused(retrying(json!(1), "5s"), &at(""), "ISO 8601");
    let mut lenient = Environment::default();
    lenient.host.max_retry_count = 91;
    assert!(wdl::compile(&retrying(json!(91), "PT5S").to_string(), &lenient).is_valid());
}

#[test]
fn a_lone_file_only_warns_of_what_a_project_would_settle() {
    let file = workflow(json!({"A": call("chlid"), "B": compose("@parameters('regoin')")}));
    let alone = wdl::compile(&file.to_string(), &Environment::default());
    assert!(alone.is_runnable() && alone.problems.len() == 2);
    let in_project: Vec<_> = problems(&file).into_iter().filter(wdl::Problem::is_error).map(|p| p.message).collect();
    assert!(in_project[0].ends_with("Did you mean 'child'?") && in_project[1].ends_with("Did you mean 'region'?"));
    assert_refused(only(call("@{triggerBody()}")), "/actions/A/inputs/host/workflow/id", "not computed");
}

#[test]
fn each_limit_allows_its_figure_and_no_more() {
    fn many(count: usize, each: impl Fn(usize) -> Value) -> Value {
        (0..count).map(|index| (format!("N{index}"), each(index))).collect()
    }
    fn section(key: &str, count: usize, each: Value) -> Value {
        with(workflow(json!({})), &format!("/definition/{key}"), many(count, |_| each.clone()))
    }
    type Sized = fn(usize) -> Value;
    let limits: [(usize, Sized); 2] = [
        (8192, |n| only(compose(format!("@'{}'", "é".repeat(n - 2))))),
        (5000, |n| only(with(until("@true", json!({})), "/limit/count", n.into()))),
    ];
    let only_in_azure: [(usize, Sized); 10] = [
        (500, |n| workflow(many(n, |_| compose(1)))),
        (250, |n| workflow(many(n, |index| initialize(&format!("v{index}"))))),
        (8, |n| only((0..n).fold(compose(1), |inner, level| scope(json!({format!("S{level}"): inner}))))),
        (80, |n| workflow(json!({"é".repeat(n): compose(1)}))),
        (16_000, |n| only(with(compose(1), "/trackedProperties/a", "x".repeat(n - 8).into()))),
        (10, |n| section("triggers", n, json!({"type": "Request"}))),
        (25, |n| {
            only(
                json!({"type": "Switch", "expression": "@triggerBody()", "cases": many(n, |case| json!({"case": case}))}),
            )
        }),
        (256, |n| only(with(compose(1), "/description", "é".repeat(n).into()))),
        (50, |n| section("parameters", n, json!({"type": "Int"}))),
        (10, |n| section("outputs", n, json!({"value": 1}))),
    ];
    for (is_error, limits) in [(true, &limits[..]), (false, &only_in_azure[..])] {
        for (most, sized) in limits {
            assert_clean(sized(*most));
            let found = problems(&sized(most + 1));
            let [one] = &found[..] else { panic!("{found:?}") };
            assert!(one.is_error() == is_error && one.message.contains(&most.to_string()), "{one}");
        }
    }
    let is_refused = |n| problems(&workflow(json!({"é".repeat(n): compose(1)}))).iter().any(wdl::Problem::is_error);
    assert_eq!([400, 401].map(is_refused), [false, true]);
}

#[test]
fn stateless_workflows_can_do_less() {
    assert_refused(stateless(started_by(hourly())), "/triggers/manual/type", "Make it Stateful");
    assert_refused(
        stateless(started_by(request("/splitOn", json!("@triggerBody()")))),
        "/triggers/manual/splitOn",
        "splitOn",
    );
    assert_refused(
        stateless(only(with(until("@true", json!({})), "/limit/count", json!(101)))),
        "/actions/A/limit/count",
        "1 to 100",
    );
    let wait = json!({"type": "Wait", "inputs": {"until": {"timestamp": "@utcNow()"}}});
    assert_warned(stateless(only(wait)), "/actions/A/type", "stateless");
}

#[test]
fn a_slip_that_would_leak_or_call_for_real_is_refused() {
    let configured = |key: &str, value: Value| only(with(http("GET"), &format!("/runtimeConfiguration/{key}"), value));
    let at = |path: &str| format!("/actions/A/runtimeConfiguration/{path}");
    assert_refused(
        configured("secureData", json!({"properties": ["input"]})),
        &at("secureData/properties"),
        "'inputs'",
    );
    assert_refused(
        configured("staticResult", json!({"name": "X", "staticResultOptions": "Enabled"})),
        &at("staticResult/name"),
        "no entry",
    );
    assert_clean(configured("staticResult", json!({"name": "X", "staticResultOptions": "Disabled"})));
}

#[test]
fn what_has_no_effect_is_warned_of() {
    let preserving = with(http("GET"), "/operationOptions", json!("PreserveHttpContent"));
    assert_warned(only(preserving), "/actions/A/operationOptions", "doesn't honour");
    assert_warned(only(with(http("GET"), "/retryPolicy", json!({}))), "/actions/A/retryPolicy", "inside 'inputs'");
    assert_warned(only(with(compose(1), "/runAftr", json!({}))), "/actions/A/runAftr", "Did you mean 'runAfter'?");
    let misspelt = with(compose(1), "/metadata/millrace/chekpoint", json!(true));
    assert_warned(only(misspelt), "/actions/A/metadata/millrace/chekpoint", "'checkpoint'");
}

#[test]
fn what_millrace_cannot_run_is_valid_and_named() {
    let configuration =
        json!({"serviceProviderId": "/serviceProviders/serviceBus", "operationId": "closeQueueSession"});
    let send = json!({"type": "ServiceProvider", "inputs": {"serviceProviderConfiguration": configuration}});
    assert_one(Severity::Unsupported, only(send), "/actions/A/type", "ServiceProvider (serviceBus closeQueueSession)");
    let agent = json!({"type": "Agent", "tools": {"Tool": {"actions": {"In": compose("@agentParameters('x')")}}}});
    assert_one(Severity::Unsupported, only(agent), "/actions/A/type", "Agent");
    let conversation = triggered(request("/kind", json!("Agent")), json!({"A": after("manual", compose(1))}));
    assert_one(Severity::Unsupported, conversation, "/triggers/manual/type", "Request (Agent)");
}
