//! Resubmit, resume and lineage, on the real store.

use engine::resubmit::{Preview, RepeatedEffect};
use engine::{Error, Resubmit, ResumeFrom, VersionChoice};
use serde_json::{Value as Json, json};
use store::{DispositionKind, RunId};
use wdl::Status::{self, Failed, Skipped, Succeeded};

use crate::fixture::*;
use crate::simulator::key;

pub fn from(from: ResumeFrom) -> Resubmit {
    Resubmit { from, by: "operator".into(), ..Resubmit::default() }
}

pub fn on(version: VersionChoice, start: ResumeFrom) -> Resubmit {
    Resubmit { version: Some(version), ..from(start) }
}

/// The preview's effects, such as `Call > Charge ×2 (Unanswered)`.
pub fn listed(preview: &Preview) -> Vec<String> {
    let line = |(effect, count): (&RepeatedEffect, &u32)| {
        let path = [&effect.called_by[..], std::slice::from_ref(&effect.action)].concat().join(" > ");
        let count = if *count > 1 { format!(" ×{count}") } else { String::new() };
        let doubt = effect.likelihood.doubt.map(|doubt| format!(" ({doubt:?})")).unwrap_or_default();
        format!("{path}{count}{doubt}{}", if effect.likelihood.needs_failure { " if it fails" } else { "" })
    };
    preview.effects.iter().map(line).collect()
}

impl Fixture {
    pub async fn preview(&self, run: RunId, request: Resubmit) -> Preview {
        self.engine.planner.preview_resubmit(run, &request).await.unwrap()
    }

    pub async fn resubmitted(&self, run: RunId, request: Resubmit, status: Status) -> store::Run {
        let ended = self.ended(self.engine.operator.resubmit(run, &request).await.unwrap()).await;
        assert_eq!(ended.status, status, "{ended:#?}");
        ended
    }

    /// A run that failed because `uri` was down. The back end is well again afterwards.
    pub async fn failed_at(&self, uri: &str, rule: Rule, body: Json) -> RunId {
        self.backend.set(uri, rule);
        let run = self.run("orders", body, Failed).await;
        self.backend.heal();
        run
    }

    pub async fn refusal(&self, run: RunId, request: Resubmit) -> (&'static str, String) {
        match self.engine.operator.resubmit(run, &request).await {
            Err(Error::Conflict { code, message }) => (code, message),
            other => panic!("not refused: {other:?}"),
        }
    }
}

fn three_calls() -> Json {
    workflow(chain(json!({"Reserve": http("reserve"), "Charge": http("charge"), "Ship": http("ship")})))
}

async fn failed_at_charge(workflow: &Json) -> (Fixture, RunId) {
    let fixture = Fixture::new().await;
    fixture.publish("orders", workflow).await;
    let run = fixture.failed_at("charge", Rule::Status(503), json!({})).await;
    (fixture, run)
}

#[tokio::test]
async fn a_resubmit_takes_the_chosen_version_and_records_its_lineage_both_ways() {
    let fixture = Fixture::new().await;
    let saying = |word: &str| workflow(json!({"Say": compose(format!("{word} @{{triggerBody()}}"))}));
    fixture.publish("orders", &saying("one")).await;
    let original = fixture.run("orders", json!("order"), Succeeded).await;
    fixture.publish("orders", &saying("two")).await;
    fixture.publish("orders", &saying("three")).await;

    let choices = [(None, "three"), (Some(VersionChoice::Original), "one"), (Some(VersionChoice::Number(2)), "two")];
    let mut children = Vec::new();
    for (version, word) in choices {
        let run = fixture.resubmitted(original, Resubmit { version, ..from(ResumeFrom::Trigger) }, Succeeded).await;
        assert_eq!(fixture.outputs(run.id, "Say").await, format!("{word} order"));
        children.push(run.id);
    }
    let noted = Resubmit { note: Some("again".into()), ..from(ResumeFrom::Trigger) };
    let lineage = fixture.resubmitted(children[0], noted, Succeeded).await.resubmission.unwrap();
    assert_eq!((lineage.parent, lineage.root), (children[0], original));
    assert_eq!((&*lineage.from, &*lineage.by, lineage.note.as_deref()), ("trigger", "operator", Some("again")));
    assert_eq!(fixture.store.resubmits(original).await.unwrap(), children);
    assert_eq!(fixture.ended(original).await.disposition.unwrap(), DispositionKind::Resubmitted);
    assert_eq!(fixture.refusal(original, on(VersionChoice::Number(9), ResumeFrom::Trigger)).await.0, "NoSuchVersion");
    assert_eq!(fixture.refusal(original, from(ResumeFrom::Failure)).await.0, "NothingFailed");
}

#[tokio::test]
async fn a_resume_reuses_what_succeeded_and_decides_error_handlers_afresh() {
    let alert = after(http("alert"), "Charge", &["Failed"]);
    let (fixture, failed) = failed_at_charge(&with(three_calls(), "definition/actions/Alert", alert)).await;
    let cause = fixture.ended(failed).await.cause.unwrap();
    assert_eq!((cause.action.as_deref(), &*cause.message), (Some("Charge"), "503 ServiceUnavailable"));

    let resumed = fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await.id;
    assert_eq!(fixture.backend.uris(), ["reserve", "charge", "alert", "charge", "ship"]);
    assert!(fixture.action(resumed, "Reserve", &[]).await.reused);
    assert!(!fixture.action(resumed, "Charge", &[]).await.reused);
    assert_eq!(fixture.action(resumed, "Alert", &[]).await.status, Skipped);
    assert_eq!(fixture.ended(failed).await.status, Failed);
}

#[tokio::test]
async fn a_failure_that_was_expected_and_handled_is_not_run_again() {
    let actions = chain(json!({
        "Find": http("find"), "Create": after(http("create"), "Find", &["Failed"]), "Charge": http("charge"),
    }));
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(actions)).await;
    fixture.backend.set("find", Rule::Status(404));
    let failed = fixture.failed_at("charge", Rule::Status(503), json!({})).await;
    fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["find", "create", "charge", "charge"]);
}

#[tokio::test]
async fn a_resume_goes_back_past_a_terminate_to_the_failure_that_it_caught() {
    let stop = json!({"type": "Terminate", "inputs": {"runStatus": "Failed"}});
    let (fixture, failed) = failed_at_charge(&workflow(json!({
        "Try": {"type": "Scope", "actions": three_calls()["definition"]["actions"]},
        "Catch": after(json!({"type": "Scope", "actions": chain(json!({"Log": http("log"), "Stop": stop}))}), "Try", &["Failed"]),
    })))
    .await;
    assert_eq!(fixture.ended(failed).await.cause.unwrap().action.as_deref(), Some("Charge"));
    fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["reserve", "charge", "log", "charge", "ship"]);
}

#[tokio::test]
async fn a_foreach_reruns_only_its_failed_items_and_keeps_only_reused_variable_changes() {
    let body = chain(json!({
        "Send": http("send/@{item()}"),
        "Keep": after(change("AppendToArrayVariable", "sent", "@concat(item(), actions('Send').status)"), "Send", &["Succeeded", "Failed"]),
        "Confirm": after(compose(1), "Send", &["Succeeded"]),
    }));
    let fixture = Fixture::new().await;
    let each =
        json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": body, "operationOptions": "Sequential"});
    let actions = chain(json!({"Sent": variable("sent", "array"), "Each": each, "All": compose("@variables('sent')")}));
    fixture.publish("orders", &workflow(actions)).await;
    fixture.backend.set("send/b", Rule::Status(400));
    let failed = fixture.failed_at("send/d", Rule::Status(400), json!(["a", "b", "c", "d"])).await;

    fixture.backend.set("send/b", Rule::Hang);
    let resumed = fixture.engine.operator.resubmit(failed, &from(ResumeFrom::Failure)).await.unwrap();
    fixture.backend.reached("send/b", 2).await;
    assert_eq!(fixture.backend.calls_to("send/d").len(), 1, "a sequential loop stays sequential");
    fixture.backend.heal();
    assert_eq!(fixture.ended(resumed).await.status, Succeeded);
    assert_eq!(fixture.backend.uris()[4..], ["send/b", "send/d"]);
    assert_eq!(fixture.outputs(resumed, "All").await, json!(["aSucceeded", "cSucceeded", "bSucceeded", "dSucceeded"]));
}

#[tokio::test]
async fn a_resume_can_start_after_the_last_checkpoint_or_at_a_chosen_action() {
    let checkpoint = |uri| with(http(uri), "metadata/millrace/checkpoint", json!(true));
    let (fixture, failed) = failed_at_charge(&workflow(chain(json!({
        "Log": checkpoint("log"), "Reserve": checkpoint("reserve"), "Quote": http("quote"), "Charge": http("charge"),
        "Ship": checkpoint("ship"),
    }))))
    .await;
    fixture.resubmitted(failed, from(ResumeFrom::Checkpoint), Succeeded).await;
    assert_eq!(fixture.backend.uris()[4..], ["quote", "charge", "ship"]);
    fixture.resubmitted(failed, from(ResumeFrom::Actions(vec!["reserve".into()])), Succeeded).await;
    assert_eq!(fixture.backend.uris()[7..], ["reserve", "quote", "charge", "ship"]);
    assert_eq!(fixture.refusal(failed, from(ResumeFrom::Actions(vec!["Ship".into()]))).await.0, "ActionDidNotRun");

    let (fixture, failed) = failed_at_charge(&three_calls()).await;
    assert_eq!(fixture.refusal(failed, from(ResumeFrom::Checkpoint)).await.0, "NoCheckpoint");
}

#[tokio::test]
async fn another_version_reuses_a_result_only_if_its_action_is_unchanged() {
    let region = |name: &str| json!({"type": "String", "defaultValue": name});
    let original = with(three_calls(), "definition/actions/Reserve/inputs/body", json!("@parameters('region')"));
    let original = with(original, "definition/parameters/region", region("north"));
    let (fixture, failed) = failed_at_charge(&original).await;
    let latest = || on(VersionChoice::Latest, ResumeFrom::Failure);

    for (path, value) in [
        ("definition/actions/Reserve/inputs/uri", json!("elsewhere")),
        ("definition/parameters/region", region("south")),
    ] {
        fixture.publish("orders", &with(original.clone(), path, value)).await;
        let (code, message) = fixture.refusal(failed, latest()).await;
        assert!(code == "ActionChanged" && message.contains("'Reserve'"), "{message}");
    }
    let fixed = with(original, "definition/actions/Charge/inputs/uri", json!("fixed"));
    fixture.publish("orders", &with(fixed, "definition/actions/Reserve/description", json!("Holds stock"))).await;
    assert_eq!(fixture.resubmitted(failed, latest(), Succeeded).await.version_number, Some(4));
    assert_eq!(fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await.version_number, Some(1));
    assert_eq!(fixture.backend.uris()[2..], ["fixed", "ship", "charge", "ship"]);
}

#[tokio::test]
async fn a_reused_scope_must_not_have_gained_an_action() {
    let original =
        workflow(chain(json!({"Box": {"type": "Scope", "actions": {"A": compose(1)}}, "Charge": http("charge")})));
    let (fixture, failed) = failed_at_charge(&original).await;
    fixture.publish("orders", &with(original, "definition/actions/Box/actions/B", compose(2))).await;
    let (_, message) = fixture.refusal(failed, on(VersionChoice::Latest, ResumeFrom::Failure)).await;
    assert!(message.contains("'Box'") && message.contains("'B'"), "{message}");
}

#[tokio::test]
async fn a_call_keeps_its_idempotency_key_on_a_resume_only_when_it_got_no_reply() {
    for (rule, start, keeps) in [
        (Rule::NoReply, ResumeFrom::Failure, true),
        (Rule::Status(503), ResumeFrom::Failure, false),
        (Rule::NoReply, ResumeFrom::Trigger, false),
    ] {
        let fixture = Fixture::new().await;
        fixture.publish("orders", &three_calls()).await;
        fixture.backend.set("charge", rule);
        let mut run = fixture.run("orders", json!({}), Failed).await;
        for _ in 0..2 {
            run = fixture.resubmitted(run, from(start.clone()), Failed).await.id;
        }
        let calls = fixture.backend.calls_to("charge");
        assert_eq!([key(&calls[0]) == key(&calls[1]), key(&calls[1]) == key(&calls[2])], [keeps; 2]);
    }
}

#[tokio::test]
async fn a_response_with_no_caller_succeeds_and_what_follows_runs() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(chain(json!({"Reply": respond("thanks"), "Ship": http("ship")})))).await;
    let (first, _) = fixture.ask("orders", json!({})).await;
    fixture.ended(first).await;
    let again = fixture.resubmitted(first, from(ResumeFrom::Trigger), Succeeded).await.id;
    assert_eq!(fixture.action(first, "Reply", &[]).await.code.as_deref(), Some("OK"));
    assert_eq!(fixture.action(again, "Reply", &[]).await.code.as_deref(), Some("NoCallerWaiting"));
    assert_eq!(fixture.backend.uris(), ["ship", "ship"]);
}

#[tokio::test]
async fn a_resubmit_waits_its_turn_behind_a_singleton() {
    let singleton = with(three_calls(), "definition/triggers/manual/operationOptions", json!("SingleInstance"));
    let (fixture, failed) = failed_at_charge(&singleton).await;
    fixture.backend.set("ship", Rule::Hang);
    let active = fixture.start("orders", json!({})).await;
    fixture.backend.reached("ship", 1).await;
    assert_eq!(fixture.refusal(active, from(ResumeFrom::Trigger)).await.0, "RunStillOpen");

    let resumed = fixture.engine.operator.resubmit(failed, &from(ResumeFrom::Failure)).await.unwrap();
    let waiting = fixture.engine.archive.run(resumed).await.unwrap();
    assert!(waiting.status == Status::Waiting && waiting.waiting_for.unwrap().contains("run slot"));
    fixture.backend.heal();
    assert_eq!(fixture.ended(resumed).await.status, Succeeded);
    assert_eq!(fixture.backend.uris()[2..], ["reserve", "charge", "ship", "charge", "ship"]);
}

async fn failed_in_a_grandchild() -> (Fixture, RunId) {
    let fixture = Fixture::new().await;
    let reply = after(respond("shipped"), "Ship", &["Succeeded"]);
    fixture.publish("worker", &with(three_calls(), "definition/actions/Reply", reply)).await;
    let passing_on = |log, child| {
        workflow(chain(json!({"Log": http(log), "Call": call_child(child), "Reply": respond("@body('Call')")})))
    };
    fixture.publish("middle", &passing_on("middle", "worker")).await;
    fixture.publish("orders", &passing_on("top", "middle")).await;
    let failed = fixture.failed_at("charge", Rule::Status(503), json!({"id": 7})).await;
    (fixture, failed)
}

#[tokio::test]
async fn resuming_at_a_workflow_action_resumes_its_child_with_lineage() {
    let (fixture, failed) = failed_in_a_grandchild().await;
    let resumed = fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await.id;
    assert_eq!(fixture.backend.uris(), ["top", "middle", "reserve", "charge", "charge", "ship"]);
    assert_eq!(fixture.outputs(resumed, "Call").await["body"], "shipped");

    let child_of = async |run| fixture.action(run, "Call", &[]).await.children[0].0;
    let child = fixture.ended(child_of(resumed).await).await;
    assert_eq!((child.caller.unwrap().run, child.resubmission.unwrap().parent), (resumed, child_of(failed).await));
}

#[tokio::test]
async fn a_child_that_was_put_right_on_its_own_is_not_run_again() {
    let (fixture, failed) = failed_in_a_grandchild().await;
    let child = fixture.action(failed, "Call", &[]).await.children[0].0;
    fixture.resubmitted(child, from(ResumeFrom::Failure), Succeeded).await;
    let calls = fixture.backend.uris();
    let resumed = fixture.resubmitted(failed, from(ResumeFrom::Failure), Succeeded).await.id;
    assert_eq!(fixture.outputs(resumed, "Call").await["body"], "shipped");
    assert_eq!(fixture.backend.uris(), calls);
}

#[tokio::test]
async fn a_cancelled_run_resumes_where_it_was_stopped() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &three_calls()).await;
    fixture.backend.set("charge", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("charge", 1).await;
    fixture.engine.worker.cancel(run, "ada", None).await.unwrap();
    fixture.ended(run).await;
    fixture.backend.heal();
    fixture.resubmitted(run, from(ResumeFrom::Failure), Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["reserve", "charge", "charge", "ship"]);
}

#[tokio::test]
async fn a_preview_names_what_is_reused_and_which_effects_repeat_and_starts_nothing() {
    let (fixture, failed) = failed_at_charge(&three_calls()).await;
    for (start, expected, repeated) in [
        (ResumeFrom::Trigger, [(0, 1), (0, 1), (0, 1)], vec!["Reserve"]),
        (ResumeFrom::Failure, [(1, 0), (0, 1), (0, 1)], vec![]),
        (ResumeFrom::Safe, [(1, 0), (0, 1), (0, 1)], vec![]),
    ] {
        let preview = fixture.engine.planner.preview_resubmit(failed, &from(start)).await.unwrap();
        assert_eq!(preview.actions.iter().map(|action| (action.reused, action.rerun)).collect::<Vec<_>>(), expected);
        assert_eq!(listed(&preview), repeated);
    }
    assert_eq!(fixture.ended(failed).await.disposition, None);

    let nothing_done = fixture.failed_at("reserve", Rule::Status(400), json!({})).await;
    assert_eq!(fixture.engine.planner.suggested_start(nothing_done).await.unwrap(), ResumeFrom::Trigger);
}

#[tokio::test]
async fn a_double_click_resubmits_once() {
    let (fixture, failed) = failed_at_charge(&three_calls()).await;
    let click = Resubmit { key: Some("click".into()), ..from(ResumeFrom::Failure) };
    let (first, second) = tokio::join!(
        fixture.engine.operator.resubmit(failed, &click),
        fixture.engine.operator.resubmit(failed, &click)
    );
    assert_eq!(first.unwrap(), second.unwrap());
    assert_eq!(
        fixture.refusal(failed, Resubmit { unless_handled: true, ..from(ResumeFrom::Failure) }).await.0,
        "AlreadyHandled"
    );
    assert_eq!(fixture.store.resubmits(failed).await.unwrap().len(), 1);
}
