//! Runs on the real worker: commits, waits, children, cancelling and draining.

use std::time::Duration;

use engine::{Configuration, Error};
use expr::Value;
use serde_json::{Value as Json, json};
use store::JournalSpan;
use wdl::Status::{self, Cancelled, Failed, Succeeded};

use crate::fixture::*;
use crate::simulator::key;

fn stateless(workflow: Json) -> Json {
    with(workflow, "kind", json!("Stateless"))
}

#[tokio::test]
async fn pure_actions_and_a_response_cost_one_commit_and_each_has_its_record() {
    let fixture = Fixture::new().await;
    let actions =
        chain(json!({"A": compose(1), "B": compose("@add(outputs('A'), 1)"), "Reply": respond("@outputs('B')")}));
    fixture.publish("sum", &workflow(actions)).await;
    let (run, answer) = fixture.ask("sum", json!({})).await;
    assert_eq!(answer.body, Some(Value::Integer(2)));
    assert_eq!(fixture.engine.archive.run(run).await.unwrap().status, Succeeded);
    assert_eq!(fixture.store.journal(run, JournalSpan::Whole).await.unwrap().len(), 1);
    assert_eq!(fixture.outputs(run, "A").await, 1);
}

#[tokio::test]
async fn a_stateless_run_records_nothing_unless_its_history_is_switched_on() {
    let fixture = Fixture::new().await;
    fixture
        .publish("quick", &stateless(workflow(chain(json!({"Reply": respond("hi"), "Later": http("later")})))))
        .await;
    let (run, _) = fixture.ask("quick", json!({})).await;
    assert_eq!(fixture.backend.uris(), ["later"], "the answer is held back until the end");
    assert!(matches!(fixture.engine.archive.run(run).await, Err(Error::NoRun)));

    let app_settings = [("Workflows.quick.OperationOptions".into(), "WithStatelessRunHistory".into())].into();
    fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
    let (run, _) = fixture.ask("quick", json!({})).await;
    assert_eq!(fixture.action(run, "Later", &[]).await.status, Succeeded);
}

#[tokio::test]
async fn a_call_is_on_disk_before_it_is_made_and_its_run_keeps_its_version() {
    let fixture = Fixture::new().await;
    let saying = |word| {
        workflow(chain(json!({"Call": with(http("slow"), "inputs/body", json!("@guid()")), "Say": compose(word)})))
    };
    fixture.publish("orders", &saying("old")).await;
    fixture.backend.set("slow", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("slow", 1).await;
    assert_eq!(
        fixture.action(run, "Call", &[]).await.inputs.unwrap().value,
        fixture.backend.calls_to("slow")[0].inputs
    );

    fixture.publish("orders", &saying("new")).await;
    fixture.backend.heal();
    fixture.ended(run).await;
    assert_eq!(fixture.outputs(run, "Say").await, "old");
}

#[tokio::test]
async fn retries_keep_their_key_and_their_replies() {
    let fixture = Fixture::new().await;
    let policy = json!({"type": "fixed", "count": 2, "interval": "PT1H"});
    fixture.publish("orders", &workflow(json!({"Call": with(http("down"), "inputs/retryPolicy", policy)}))).await;
    fixture.backend.set("down", Rule::Status(503));
    let run = fixture.run("orders", json!({}), Failed).await;
    let calls = fixture.backend.calls_to("down");
    assert_eq!(calls.iter().map(key).collect::<Vec<_>>(), [key(&calls[0]); 3]);
    let attempts = fixture.action(run, "Call", &[]).await.attempts;
    assert_eq!(attempts.iter().map(|attempt| &*attempt.code).collect::<Vec<_>>(), ["ServiceUnavailable"; 2]);
}

#[tokio::test]
async fn a_long_wait_has_a_reason_and_no_owner_and_cancelling_reaches_children() {
    let fixture = Fixture::new().await;
    let sleeper =
        |first: Json| workflow(chain(json!({"First": first, "Sleep": wait(1, "Day"), "Never": http("never")})));
    fixture.publish("answers", &sleeper(respond("early"))).await;
    fixture
        .publish(
            "silent",
            &with(sleeper(compose(1)), "definition/actions/Reply", after(respond(1), "Never", &["Succeeded"])),
        )
        .await;
    fixture.publish("parent", &workflow(chain(json!({"A": call_child("answers"), "B": call_child("silent")})))).await;

    let parent = fixture.start("parent", json!({})).await;
    let is_released = |run: &store::Run| run.worker.is_none() && run.waiting_for.is_some();
    let waiting = fixture
        .until(parent, |run| is_released(run) && run.waiting_for.as_deref() == Some("the child workflow silent"))
        .await;
    assert_eq!(waiting.status, Status::Running);
    let children = fixture.store.called_by(&[parent], 10).await.unwrap();
    assert_eq!(children.len(), 2);
    assert_eq!(fixture.until(children[1], is_released).await.waiting_for.unwrap(), "the delay of Sleep");

    fixture.engine.worker.cancel(parent, "ada", None).await.unwrap();
    for run in [parent, children[0], children[1]] {
        assert_eq!(fixture.ended(run).await.status, Cancelled);
    }
    assert_eq!(fixture.action(children[1], "Sleep", &[]).await.status, Cancelled);
    assert_eq!(
        fixture.engine.worker.cancel(parent, "ada", None).await.unwrap_err().code(),
        "WorkflowRunCanNotBeCancelled"
    );
    assert!(fixture.backend.uris().is_empty());
}

#[tokio::test]
async fn a_parent_that_has_left_memory_gets_its_childs_answer() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &workflow(chain(json!({"Work": http("work"), "Reply": respond("done")})))).await;
    fixture.publish("parent", &workflow(json!({"Call": call_child("child")}))).await;
    fixture.backend.set("work", Rule::Hang);
    let parent = fixture.start("parent", json!({})).await;
    fixture.until(parent, |run| run.worker.is_none()).await;
    fixture.backend.heal();
    assert_eq!(fixture.ended(parent).await.status, Succeeded);
    assert_eq!(fixture.outputs(parent, "Call").await["body"], "done");
}

#[tokio::test]
async fn a_draft_runs_as_a_test_and_so_do_its_children() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &workflow(json!({"Reply": respond(1)}))).await;
    let draft = workflow(json!({"Call": call_child("child")})).to_string();
    let firing = engine::Firing { outputs: expr::Object::default().into(), ..Default::default() };
    let draft = fixture.engine.publisher.save_draft("unpublished", &draft, "admin").await.unwrap();
    let run = fixture.ended(fixture.engine.worker.test(draft, firing).await.unwrap()).await;
    assert_eq!((run.status, run.is_test, run.version_number), (Succeeded, true, None));
    assert!(fixture.ended(fixture.action(run.id, "Call", &[]).await.children[0].0).await.is_test);
    assert!(fixture.engine.workflows.get("unpublished").is_none());
}

#[tokio::test]
async fn children_nest_in_every_pairing() {
    let fixture = Fixture::new().await;
    let adding = |child| workflow(chain(json!({"Call": call_child(child), "Reply": respond("@add(body('Call'), 1)")})));
    fixture.publish("d", &stateless(workflow(json!({"Reply": respond("@triggerBody()")})))).await;
    fixture.publish("c", &stateless(adding("d"))).await;
    fixture.publish("b", &adding("c")).await;
    fixture.publish("a", &adding("b")).await;
    assert_eq!(fixture.ask("a", json!(10)).await.1.body, Some(Value::Integer(13)));

    let hasty = workflow(chain(json!({"Call": call_child("a"), "Reply": respond("@outputs('Call').statusCode")})));
    fixture.publish("hasty", &stateless(hasty)).await;
    assert_eq!(fixture.ask("hasty", json!(1)).await.1.body, Some(Value::Integer(202)));
}

#[tokio::test]
async fn recursion_stops_at_its_cap_and_is_not_multiplied_by_retries() {
    let fixture = Fixture::new().await;
    let again = with(call_child("again"), "inputs/retryPolicy", json!({"type": "default"}));
    let recursive = workflow(chain(json!({"Count": http("count"), "Again": again, "Reply": respond(1)})));
    for (lives, kind) in [(1, "Stateful"), (2, "Stateless")] {
        fixture.publish("again", &with(recursive.clone(), "kind", json!(kind))).await;
        let (_, answer) = fixture.ask("again", json!({})).await;
        assert!(answer.status == 502 && answer.too_deep);
        assert_eq!(fixture.backend.uris().len(), lives * (engine::sequencer::MAX_DEPTH as usize + 1));
    }
}

#[tokio::test]
async fn a_full_queue_refuses_triggers_and_waiting_parents() {
    let fixture = Fixture::new().await;
    let reply = with(respond(1), "operationOptions", json!("Asynchronous"));
    let limited = workflow(chain(json!({"Work": http("work"), "Reply": reply})));
    let limits = json!({"concurrency": {"runs": 1, "maximumWaitingRuns": 11}});
    fixture.publish("limited", &with(limited, "definition/triggers/manual/runtimeConfiguration", limits)).await;
    fixture.publish("parent", &workflow(json!({"Call": call_child("limited")}))).await;
    fixture.backend.set("work", Rule::Hang);
    let mut accepted = Vec::new();
    for _ in 0..12 {
        accepted.push(fixture.start("limited", json!({})).await);
    }
    assert!(matches!(fixture.fire("limited", json!({})).await, Err(Error::TooManyRuns)));
    let parent = fixture.run("parent", json!({}), Failed).await;
    assert_eq!(fixture.outputs(parent, "Call").await["statusCode"], 429);

    fixture.engine.worker.cancel(accepted[5], "ada", None).await.unwrap();
    assert_eq!(fixture.ended(accepted[5]).await.status, Cancelled);
    fixture.backend.heal();
    fixture.ended(accepted[11]).await;
    assert_eq!(fixture.backend.uris().len(), 11);
}

#[tokio::test]
async fn a_webhook_sleeps_until_its_callback_and_unsubscribes_however_it_ends() {
    let fixture = Fixture::new().await;
    let hook = json!({"type": "HttpWebhook", "inputs": {
        "subscribe": {"method": "POST", "uri": "subscribe", "body": "@listCallbackUrl()"},
        "unsubscribe": {"method": "POST", "uri": "unsubscribe", "body": "@action().outputs.subscribe.body"},
    }});
    fixture.publish("hooked", &workflow(json!({"Hook": hook}))).await;
    let asleep = async || {
        let run = fixture.start("hooked", json!({})).await;
        fixture
            .until(run, |run| run.worker.is_none() && run.waiting_for.as_deref() == Some("a callback to Hook"))
            .await
            .id
    };
    let (called, cancelled) = tokio::join!(asleep(), asleep());

    let call_back =
        || fixture.engine.worker.call_back(called, "Hook", &[], Value::object([("body", "approved".into())]));
    call_back().await.unwrap();
    assert_eq!(fixture.ended(called).await.status, Succeeded);
    assert_eq!(fixture.outputs(called, "Hook").await, json!({"body": "approved"}));
    assert_eq!(call_back().await.unwrap_err().code(), "ActionNotWaiting");
    fixture.backend.reached("unsubscribe", 1).await;
    let unsubscribed = fixture.backend.calls_to("unsubscribe").remove(0).inputs;
    assert_eq!(unsubscribed.get("body"), Some(&format!("callback/{called}/Hook/[]").into()));

    fixture.engine.worker.cancel(cancelled, "ada", None).await.unwrap();
    fixture.backend.reached("unsubscribe", 2).await;
}

#[tokio::test]
async fn a_drain_lets_a_call_end_and_hands_the_run_over_before_the_next() {
    let mut fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(chain(json!({"First": http("first"), "Second": http("second")})))).await;
    fixture.backend.set("first", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("first", 1).await;

    let heal = async {
        fixture.engine.worker.stopped().await;
        assert!(matches!(fixture.fire("orders", json!({})).await, Err(Error::Draining)));
        fixture.backend.heal();
    };
    patiently(async { tokio::join!(fixture.engine.worker.drain(Duration::from_secs(600)), heal) }).await;
    assert_eq!(fixture.backend.uris(), ["first"]);
    fixture.restart(Duration::ZERO).await;
    assert_eq!(fixture.ended(run).await.status, Succeeded);
    assert_eq!(fixture.backend.uris(), ["first", "second"]);
}

#[tokio::test]
async fn a_call_cut_off_by_the_deadline_is_made_again_with_the_same_inputs_and_key() {
    let mut fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(json!({"Call": with(http("slow"), "inputs/body", json!("@guid()"))}))).await;
    fixture.backend.set("slow", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("slow", 1).await;
    fixture.restart(Duration::ZERO).await;
    fixture.backend.reached("slow", 2).await;
    fixture.backend.heal();
    assert_eq!(fixture.ended(run).await.status, Succeeded);
    let calls = fixture.backend.calls_to("slow");
    assert_eq!((key(&calls[0]), &calls[0].inputs), (key(&calls[1]), &calls[1].inputs));
}

#[tokio::test]
async fn a_run_that_outlasts_its_time_limit_times_out() {
    let fixture = Fixture::new().await;
    let host = json!({"extensions": {"workflow": {"settings": {"Runtime.Backend.FlowRunTimeout": "00:00:01"}}}});
    fixture.configure(Configuration { host: Some(host.to_string()), ..Configuration::default() }).await;
    fixture.publish("slow", &workflow(json!({"Sleep": wait(1, "Day")}))).await;
    let run = fixture.run("slow", json!({}), Status::TimedOut).await;
    assert!(fixture.ended(run).await.cause.unwrap().message.contains("FlowRunTimeout"));
}

#[tokio::test]
async fn results_are_readable_after_their_loop_and_tracked_properties_are_kept() {
    let fixture = Fixture::new().await;
    let tracked = with(compose("@mul(item(), 2)"), "trackedProperties", json!({"twice": "@action().outputs"}));
    fixture
        .publish(
            "loop",
            &workflow(chain(json!({
                "Each": {"type": "Foreach", "foreach": [1, 2, 3], "actions": {"Twice": tracked}},
                "All": compose(json!(["@outputs('Twice')", "@result('Each')[0].repetitionCount"])),
            }))),
        )
        .await;
    let run = fixture.run("loop", json!({}), Succeeded).await;
    assert_eq!(fixture.outputs(run, "All").await, json!([[2, 4, 6], 3]));
    assert_eq!(Json::from(&fixture.action(run, "Twice", &[2]).await.tracked.unwrap().value), json!({"twice": 6}));
}
