//! Resuming a loop on a version where it has been mended.

use engine::resubmit::{Corrections, GivenResult};
use engine::{ResumeFrom, VersionChoice};
use serde_json::{Value as Json, json};
use store::RunId;
use wdl::Status::{Failed, Succeeded};

use crate::fixture::*;
use crate::resubmit::{from, listed, on};
use crate::simulator::key;

fn latest() -> engine::Resubmit {
    on(VersionChoice::Latest, ResumeFrom::Failure)
}

fn looping(body: Json) -> Json {
    let each = for_each("@triggerBody()", body);
    workflow(chain(json!({"Sent": variable("sent", "array"), "Each": each, "All": compose("@variables('sent')")})))
}

/// Item c of a, b, c and d has failed at `send/c`, which stays broken.
async fn failed_item(body: Json) -> (Fixture, RunId) {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &looping(body)).await;
    fixture.backend.set("send/c", Rule::Status(400));
    let run = fixture.run("orders", json!(["a", "b", "c", "d"]), Failed).await;
    (fixture, run)
}

fn keep(value: &str) -> Json {
    change("AppendToArrayVariable", "sent", value)
}

#[tokio::test]
async fn items_that_succeeded_stay_whole_whatever_has_changed_in_the_loop() {
    let mended = [
        json!({"Send": http("mended/@{item()}"), "Keep": keep("@item()")}),
        json!({"Shape": compose(1), "Send": http("mended/@{item()}"), "Renamed": keep("@item()")}),
        json!({"Box": {"type": "Scope", "actions": chain(json!({"Send": http("mended/@{item()}"), "Keep": keep("@item()")}))}}),
        json!({"Inner": for_each("@createArray(1)", json!({"Send": http("mended/@{items('Each')}")})), "Keep": keep("@item()")}),
    ];
    for body in mended {
        let (fixture, failed) = failed_item(json!({"Send": http("send/@{item()}"), "Keep": keep("@item()")})).await;
        fixture.publish("orders", &looping(body)).await;
        let preview = fixture.preview(failed, latest()).await;
        let kept: Vec<_> = preview.kept_items.iter().map(|kept| (&*kept.action, &*kept.version, kept.count)).collect();
        assert_eq!((kept, listed(&preview)), (vec![("Each", "1", 3)], vec![]));

        let resumed = fixture.resubmitted(failed, latest(), Succeeded).await.id;
        assert_eq!(fixture.backend.uris()[4..], ["mended/c"]);
        assert_eq!(fixture.outputs(resumed, "All").await, json!(["a", "b", "d", "c"]));
    }
}

#[tokio::test]
async fn a_second_resume_still_knows_which_version_did_each_item() {
    let (fixture, failed) = failed_item(json!({"Send": http("send/@{item()}"), "Keep": keep("@item()")})).await;
    fixture.publish("orders", &looping(json!({"Send": http("send/@{item()}"), "Renamed": keep("@item()")}))).await;
    let again = fixture.resubmitted(failed, latest(), Failed).await.id;
    fixture.publish("orders", &looping(json!({"Send": http("mended/@{item()}"), "Last": keep("@item()")}))).await;
    let kept = fixture.preview(again, latest()).await.kept_items;
    assert_eq!((kept.len(), &*kept[0].version, kept[0].count), (1, "1", 3));
    let resumed = fixture.resubmitted(again, latest(), Succeeded).await.id;
    assert_eq!(fixture.outputs(resumed, "All").await, json!(["a", "b", "d", "c"]));
}

#[tokio::test]
async fn a_mended_step_before_the_failure_runs_again_in_the_failed_item() {
    let body = |address: &str| json!({"Log": http("log/@{item()}"), "Address": compose(address), "Send": http("@outputs('Address')")});
    let (fixture, failed) = failed_item(body("send/@{item()}")).await;
    fixture.publish("orders", &looping(body("mended/@{item()}"))).await;
    fixture.resubmitted(failed, latest(), Succeeded).await;
    assert_eq!(fixture.backend.uris()[8..], ["mended/c"]);
}

#[tokio::test]
async fn a_mended_call_that_had_succeeded_is_repeated_only_when_asked() {
    let body = |look_up: &str| json!({"Look_up": http(look_up), "Send": http("send/@{item()}")});
    let (fixture, failed) = failed_item(body("old/@{item()}")).await;
    fixture.publish("orders", &looping(body("new/@{item()}"))).await;
    fixture.backend.heal();
    let (code, message) = fixture.refusal(failed, latest()).await;
    assert!(code == "ActionChanged" && message.contains("'Look_up'") && message.contains("failed items"), "{message}");

    let asked = || on(VersionChoice::Latest, ResumeFrom::ActionsInFailedItems(vec!["Look_up".into()]));
    assert_eq!(listed(&fixture.preview(failed, asked()).await), ["Look_up"]);
    fixture.resubmitted(failed, asked(), Succeeded).await;
    assert_eq!(fixture.backend.uris()[8..], ["new/c", "send/c"]);
}

#[tokio::test]
async fn another_retry_policy_time_out_or_gate_is_no_change_of_result() {
    let fixture = Fixture::new().await;
    let calls = |reserve: Json| workflow(chain(json!({"Reserve": reserve, "Charge": http("charge")})));
    fixture.publish("orders", &calls(http("reserve"))).await;
    let failed = fixture.failed_at("charge", Rule::Status(503), json!({})).await;
    let tuned = with(http("reserve"), "inputs/retryPolicy", json!({"type": "fixed", "count": 2, "interval": "PT9S"}));
    let tuned = with(with(tuned, "limit/timeout", json!("PT1M")), "metadata/millrace/gate", json!("erp"));
    fixture.publish("orders", &calls(tuned)).await;
    fixture.resubmitted(failed, latest(), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["reserve", "charge", "charge"]);
}

#[tokio::test]
async fn a_renamed_call_is_listed_since_it_may_be_the_same() {
    let (fixture, failed) = failed_item(json!({"Send": http("send/@{item()}")})).await;
    fixture.publish("orders", &looping(json!({"Post": http("send/@{item()}")}))).await;
    assert_eq!(listed(&fixture.preview(failed, from(ResumeFrom::Trigger)).await), ["Send ×3 (Renamed)"]);
}

#[tokio::test]
async fn a_resumed_item_reads_its_variables_as_it_left_them() {
    let mut fixture = Fixture::new().await;
    let body = json!({
        "Note": change("SetVariable", "item", "@item()"),
        "Count": change("IncrementVariable", "line", 1),
        "Send": http("send/@{variables('item')}@{variables('line')}"),
        "Add": change("IncrementVariable", "line", 10),
        "Pause": wait(1, "Second"),
        "Confirm": http("confirm/@{variables('item')}@{variables('line')}"),
    });
    let actions = json!({
        "Item": variable("item", "string"), "Line": variable("line", "integer"),
        "Each": for_each("@triggerBody()", body), "Last": compose("@variables('line')"),
    });
    fixture.publish("orders", &workflow(chain(actions))).await;
    ["send/a1", "send/c13"].iter().for_each(|uri| fixture.backend.set(uri, Rule::Status(400)));
    let failed = fixture.run("orders", json!(["a", "b", "c"]), Failed).await;
    fixture.backend.heal();
    fixture.backend.set("confirm/a11", Rule::Status(400));
    let again = fixture.engine.operator.resubmit(failed, &from(ResumeFrom::Safe)).await.unwrap();
    fixture.backend.reached("send/a1", 2).await;
    fixture.restart(std::time::Duration::from_secs(30)).await;
    assert_eq!(fixture.ended(again).await.status, Failed);
    fixture.backend.heal();
    let last = fixture.resubmitted(again, from(ResumeFrom::Safe), Succeeded).await.id;
    assert_eq!(fixture.backend.uris()[4..], ["send/a1", "confirm/a11", "send/c13", "confirm/c23", "confirm/a11"]);
    assert_eq!(fixture.outputs(last, "Last").await, 33);
}

/// Long enough for its copy to have snapshots, between which large values go into variables.
#[tokio::test]
async fn a_long_loop_with_large_values_is_resumed_with_its_variables_and_its_history() {
    let fixture = Fixture::new().await;
    let large = format!("@if(equals(mod(item(), 500), 0), concat(item(), '{}'), 'small')", ".".repeat(4000));
    let body = json!({
        "Part": compose(large),
        "Text": compose(format!("@concat({})", ["outputs('Part')"; 10].join(", "))),
        "Keep": keep("@outputs('Text')"),
        "Check": compose("@div(1, sub(item(), 1700))"),
        "Last": keep("@outputs('Check')"),
    });
    fixture.publish("orders", &looping(body)).await;
    let failed = fixture.run("orders", json!(Vec::from_iter(0..3000)), Failed).await;

    let result = GivenResult { action: "Check".into(), indexes: None, outputs: "given".into() };
    let corrections = Corrections { results: vec![result], ..Corrections::default() };
    let resumed = fixture.resubmitted(failed, engine::Resubmit { corrections, ..latest() }, Succeeded).await.id;
    let all = fixture.outputs(resumed, "All").await;
    let all = all.as_array().unwrap();
    let large = all.iter().filter(|kept| kept.as_str().is_some_and(|text| text.len() > 40_000));
    assert_eq!((all.len(), large.count(), &all[5999]), (6000, 6, &json!("given")));

    let history = fixture.engine.archive.whole_history(resumed).await.unwrap();
    let text = engine::Place { action: history.version.plan().action_id("Text").unwrap(), indexes: vec![2500] };
    let text = history.action(&text).unwrap();
    assert!(text.reused && text.outputs.unwrap().value.as_str().unwrap().starts_with("2500..."));
}

#[tokio::test]
async fn items_that_failed_alike_each_keep_their_key_or_get_their_own_result() {
    let fixture = Fixture::new().await;
    fixture
        .publish("orders", &looping(json!({"Send": http("send/@{item()}"), "Keep": keep("@outputs('Send')")})))
        .await;
    ["send/b", "send/c", "send/d"].iter().for_each(|uri| fixture.backend.set(uri, Rule::NoReply));
    let failed = fixture.run("orders", json!(["a", "b", "c", "d"]), Failed).await;
    fixture.backend.heal();

    let outputs = expr::Value::object([("body", "given".into())]);
    let results = vec![GivenResult { action: "Send".into(), indexes: Some(vec![2]), outputs }];
    let request = || {
        let corrections = Corrections { results: results.clone(), ..Corrections::default() };
        engine::Resubmit { corrections, ..latest() }
    };
    assert_eq!(listed(&fixture.preview(failed, request()).await), ["Send ×2 (Unanswered)"]);
    let resumed = fixture.resubmitted(failed, request(), Succeeded).await.id;
    assert_eq!(fixture.backend.uris()[4..], ["send/b", "send/d"]);
    assert_eq!(fixture.outputs(resumed, "All").await[2]["body"], "given");
    for calls in ["send/b", "send/d"].map(|uri| fixture.backend.calls_to(uri)) {
        assert_eq!(key(&calls[1]), key(&calls[0]));
    }
}
