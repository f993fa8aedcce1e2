//! Resubmitting with a corrected body, or with a result given for an action that failed.

use engine::resubmit::{Correction, Corrections, GivenResult};
use engine::{Resubmit, ResumeFrom};
use expr::Value;
use serde_json::{Value as Json, json};
use store::RunId;
use wdl::Status::{Failed, Succeeded};

use crate::fixture::*;
use crate::resubmit::{from, listed};

fn with_body(body: Json) -> Resubmit {
    Resubmit {
        corrections: Corrections { trigger_body: Some(Value::from(&body)), results: Vec::new() },
        ..from(ResumeFrom::Failure)
    }
}

fn with_result(action: &str, indexes: Option<Vec<u32>>, outputs: Json) -> Resubmit {
    let results = vec![GivenResult { action: action.into(), indexes, outputs: Value::from(&outputs) }];
    Resubmit { corrections: Corrections { trigger_body: None, results }, ..from(ResumeFrom::Safe) }
}

fn order() -> Json {
    let schema = json!({"type": "object", "required": ["lines"]});
    workflow(chain(json!({
        "Parse": {"type": "ParseJson", "inputs": {"content": "@triggerBody()", "schema": schema}},
        "Reference": compose("@concat(guid(), length(triggerBody()?['lines']))"),
        "Charge": with(http("charge"), "inputs/body", json!(["@body('Parse')", "@outputs('Reference')"])),
        "Each": for_each("@body('Parse')['lines']", json!({"Send": with(http("send/@{item()}"), "inputs/body", json!("@outputs('Reference')"))})),
        "Bodies": compose("@body('Send')"),
    })))
}

async fn failed_with(workflow: &Json, body: Json) -> (Fixture, RunId) {
    let fixture = Fixture::new().await;
    fixture.publish("orders", workflow).await;
    fixture.backend.set("send/bad", Rule::Status(400));
    let run = fixture.run("orders", body, Failed).await;
    (fixture, run)
}

#[tokio::test]
async fn a_corrected_body_reaches_the_failed_item_through_the_steps_that_shape_it() {
    let (fixture, failed) = failed_with(&order(), json!({"lines": ["a", "bad", "c"]})).await;
    let corrected = || with_body(json!({"lines": ["a", "b", "c"]}));
    let preview = fixture.preview(failed, corrected()).await;
    let stale = preview.actions.iter().filter(|action| action.read_old_body > 0);
    let stale: Vec<_> = stale.map(|action| (&*action.name, action.read_old_body)).collect();
    assert_eq!((stale, listed(&preview)), (vec![("Reference", 1), ("Charge", 1), ("Send", 2)], vec![]));

    let resumed = fixture.resubmitted(failed, corrected(), Succeeded).await;
    assert_eq!(fixture.backend.uris()[4..], ["send/b"]);
    assert_eq!(fixture.outputs(resumed.id, "Reference").await, fixture.outputs(failed, "Reference").await);
    let [correction] = &Correction::stored_with(&resumed.resubmission.unwrap())[..] else { panic!() };
    let [difference] = &correction.differences[..] else { panic!("{correction:?}") };
    assert_eq!(
        (&*difference.pointer, difference.before.as_deref(), difference.after.as_deref()),
        ("/lines/1", Some("bad"), Some("b"))
    );
}

#[tokio::test]
async fn a_correction_that_would_displace_a_finished_item_or_fail_a_step_is_refused() {
    let (fixture, failed) = failed_with(&order(), json!({"lines": ["a", "bad", "c"]})).await;
    for (body, code, named) in [
        (json!({"lines": ["a", "c"]}), "ItemChanged", "item 3 of 'Each'"),
        (json!({"lines": ["z", "b", "c"]}), "ItemChanged", "item 1 of 'Each'"),
        (json!({"items": []}), "CorrectionFails", "'Parse'"),
    ] {
        let refusal = fixture.refusal(failed, with_body(body)).await;
        assert!(refusal.0 == code && refusal.1.contains(named), "{refusal:?}");
    }
}

#[tokio::test]
async fn a_correction_may_drop_the_last_item_or_add_one() {
    for (lines, calls) in [(json!(["a"]), vec![]), (json!(["a", "b", "c"]), vec!["send/b", "send/c"])] {
        let (fixture, failed) = failed_with(&order(), json!({"lines": ["a", "bad"]})).await;
        fixture.resubmitted(failed, with_body(json!({"lines": lines})), Succeeded).await;
        assert_eq!(fixture.backend.uris()[3..], calls);
    }
}

#[tokio::test]
async fn a_condition_around_the_failure_follows_the_corrected_body() {
    let stop = json!({"type": "Terminate", "inputs": {"runStatus": "Failed"}});
    let check = json!({
        "type": "If", "expression": "@equals(variables('country'), 'SE')",
        "actions": {"Send": http("send/@{variables('country')}")},
        "else": {"actions": chain(json!({"Reject": http("reject"), "Stop": stop}))},
    });
    let country = json!({"type": "InitializeVariable", "inputs": {"variables": [{"name": "country", "type": "string", "value": "@triggerBody()"}]}});
    let (fixture, failed) = failed_with(
        &workflow(chain(json!({"Country": country, "Charge": http("charge"), "Check": check}))),
        json!("Sweden"),
    )
    .await;
    assert_eq!(listed(&fixture.preview(failed, with_body(json!("SE"))).await), [""; 0]);
    fixture.resubmitted(failed, with_body(json!("SE")), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["charge", "reject", "send/SE"]);
}

#[tokio::test]
async fn a_corrected_body_reaches_a_child_whose_effects_are_listed() {
    let fixture = Fixture::new().await;
    let child = json!({"Charge": http("charge"), "Send": http("send/@{triggerBody()}"), "Reply": respond("ok")});
    fixture.publish("child", &workflow(chain(child))).await;
    fixture.publish("orders", &workflow(json!({"Call": call_child("child")}))).await;
    let failed = fixture.failed_at("send/bad", Rule::Status(400), json!("bad")).await;
    assert_eq!(listed(&fixture.preview(failed, with_body(json!("good"))).await), ["Call > Charge"]);

    // To spare the charge, the child is corrected, and its caller resumed.
    let child = fixture.action(failed, "Call", &[]).await.children[0].0;
    fixture.resubmitted(child, with_body(json!("good")), Succeeded).await;
    fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["charge", "send/bad", "send/good"]);
}

#[tokio::test]
async fn a_given_result_stands_in_for_the_failed_action() {
    let (fixture, failed) = failed_with(&order(), json!({"lines": ["bad", "b", "bad"]})).await;
    let calls = fixture.backend.uris().len();
    let half =
        fixture.resubmitted(failed, with_result("Send", Some(vec![2]), json!({"body": "third"})), Failed).await.id;
    let whole = fixture.resubmitted(half, with_result("send", None, json!({"body": "first"})), Succeeded).await.id;
    assert_eq!(fixture.backend.uris()[calls..], ["send/bad"]);
    let bodies = fixture.outputs(whole, "Bodies").await;
    assert_eq!([&bodies[0], &bodies[2]], ["first", "third"]);
    assert_eq!(fixture.action(whole, "Send", &[0]).await.code.as_deref(), Some("ResultGiven"));

    for (action, code) in [("Charge", "ActionDidNotFail"), ("Each", "ActionDidNotFail"), ("Nothing", "ActionNotFound")]
    {
        assert_eq!(fixture.refusal(failed, with_result(action, None, json!({}))).await.0, code);
    }
}

#[tokio::test]
async fn a_secured_body_or_result_stays_hidden() {
    let secure = |node| with(node, "runtimeConfiguration/secureData/properties", json!(["outputs"]));
    let definition = workflow(json!({"Send": secure(http("send/@{triggerBody()}"))}));
    let definition = with(definition, "definition/triggers/manual", secure(json!({"type": "Request"})));
    let (fixture, failed) = failed_with(&definition, json!("bad")).await;
    assert_eq!(fixture.engine.planner.correctable(failed).await.unwrap().body, None);
    assert_eq!(
        fixture.preview(failed, with_body(json!("bad"))).await.corrections.len(),
        1,
        "a right guess isn't confirmed"
    );

    for request in [with_body(json!("marker")), with_result("Send", None, json!("marker"))] {
        let resumed = fixture.resubmitted(failed, request, Succeeded).await;
        let lineage = resumed.resubmission.unwrap().corrections.unwrap();
        assert!(!lineage.contains("marker") && !lineage.contains("bad"), "{lineage}");
        assert!(fixture.engine.archive.history(resumed.id).await.unwrap().start().outputs.is_hidden());
        assert!(fixture.action(resumed.id, "Send", &[]).await.outputs.unwrap().is_hidden());
    }
}

#[tokio::test]
async fn a_step_that_cannot_be_worked_out_again_runs_again_unless_that_repeats_an_effect() {
    for (between, blocking, sent) in [(compose(1), 0, "send/good"), (http("charge"), 1, "send/bad")] {
        let actions = json!({
            "Message": compose(json!({"id": "@guid()", "sku": "@triggerBody()"})),
            "Between": between,
            "Send": http("send/@{outputs('Message')['sku']}"),
        });
        let (fixture, failed) = failed_with(&workflow(chain(actions)), json!("bad")).await;
        fixture.backend.heal();
        let preview = fixture.preview(failed, with_body(json!("good"))).await;
        assert_eq!((preview.actions[0].passes_old_data, listed(&preview)), (blocking, vec![]));
        fixture.resubmitted(failed, with_body(json!("good")), Succeeded).await;
        assert_eq!(fixture.backend.uris().last().unwrap(), sent);
    }
}

#[tokio::test]
async fn a_result_for_a_step_that_reads_secured_data_is_hidden() {
    let trigger = with(json!({"type": "Request"}), "runtimeConfiguration/secureData/properties", json!(["outputs"]));
    let definition =
        with(workflow(json!({"Card": compose("@triggerBody()['card']")})), "definition/triggers/manual", trigger);
    let (fixture, failed) = failed_with(&definition, json!({})).await;
    let resumed = fixture.resubmitted(failed, with_result("Card", None, json!("marker")), Succeeded).await;
    assert!(!resumed.resubmission.unwrap().corrections.unwrap().contains("marker"));
    assert!(fixture.action(resumed.id, "Card", &[]).await.outputs.unwrap().is_hidden());
}

#[tokio::test]
async fn xml_is_corrected_in_the_encoding_that_it_declares() {
    let prolog = r#"<?xml version="1.0" encoding="ISO-8859-1"?>"#;
    let old = expr::content::envelope("application/xml", &[prolog.as_bytes(), b"<a>b\xe4d</a>"].concat());
    let send = http("send/@{replace(xpath(xml(triggerBody()), 'string(/a)'), 'ä', 'a')}");
    let (fixture, failed) = failed_with(&workflow(json!({"Send": send})), Json::from(&old)).await;
    assert_eq!(fixture.engine.planner.correctable(failed).await.unwrap().body.unwrap(), format!("{prolog}<a>bäd</a>"));
    fixture.resubmitted(failed, with_body(json!(format!("{prolog}<a>göd</a>"))), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["send/bad", "send/göd"]);
}
