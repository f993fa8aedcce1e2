//! Polling and webhook triggers.

use std::time::Duration;

use engine::Configuration;
use engine::connector::Purpose;
use expr::Value;
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use wdl::Status;

use crate::fixture::{Fixture, Rule, compose, http, patiently, with};
use crate::triggers::{NAME, every, triggered_by};

fn polling(uri: &str) -> Json {
    let retry = json!({"type": "fixed", "count": 2, "interval": "PT5S"});
    let inputs = json!({"method": "GET", "uri": uri, "body": [1, 2], "retryPolicy": retry});
    with(every("Http", "Day"), "inputs", inputs)
}

fn webhook(subscribe: &str) -> Json {
    let body = json!({"url": "@listCallbackUrl()", "nonce": "@guid()"});
    json!({"type": "HttpWebhook", "inputs": {
        "subscribe": {"method": "POST", "uri": subscribe, "body": body},
        "unsubscribe": {"method": "POST", "uri": "leave", "body": "@triggerOutputs().subscribe.body.nonce"},
    }})
}

async fn answering(uri: &str, rule: Rule, trigger: Json, action: Json) -> Fixture {
    let fixture = Fixture::new().await;
    fixture.backend.set(uri, rule);
    fixture.publish(NAME, &triggered_by(trigger, action)).await;
    fixture.engine.triggers.start();
    fixture
}

#[tokio::test]
async fn a_poll_with_news_starts_runs_and_one_without_is_skipped() {
    let split = with(polling("feed"), "splitOn", json!("@triggerBody()"));
    let fixture = answering("feed", Rule::Polled(202, None), split, compose("@triggerBody()")).await;
    let miss = fixture.misses(1).await.remove(0);
    assert_eq!((miss.status, &*miss.code), (Status::Skipped, "Accepted"));

    fixture.backend.set("feed", Rule::Polled(200, None));
    let mut bodies = Vec::new();
    for run in fixture.run_trigger().await {
        bodies.push(fixture.outputs(fixture.ended(run).await.id, "Act").await);
    }
    assert_eq!(bodies, [1, 2]);
}

#[tokio::test]
async fn a_poll_keeps_its_place_and_wait_across_a_restart_but_not_for_another_address() {
    let wait = Duration::from_hours(2);
    let mut fixture = answering("feed", Rule::Polled(200, Some(wait)), polling("feed"), compose(1)).await;
    fixture.runs(1).await;
    fixture.restart_with_triggers().await;
    let next = fixture.next_time().await.unwrap();
    assert!(next <= Timestamp::now() + wait && next > Timestamp::now() + wait / 2);

    fixture.publish(NAME, &triggered_by(with(polling("feed"), "inputs/headers", json!({"a": "b"})), compose(1))).await;
    fixture.run_trigger().await;
    fixture.publish(NAME, &triggered_by(with(polling("feed"), "inputs/queries", json!({"a": "b"})), compose(1))).await;
    fixture.run_trigger().await;
    let states: Vec<_> = fixture.backend.calls_to("feed").into_iter().map(|call| call.state).collect();
    assert_eq!(states, [None, Some(Value::from("further")), None]);
}

#[tokio::test]
async fn a_200_that_starts_no_run_does_not_bring_the_next_poll_forward() {
    let only_if = |trigger, condition: &str| with(trigger, "conditions", json!([{"expression": condition}]));
    let split = |on: &str| with(polling("feed"), "splitOn", json!(on));
    for trigger in [split("@json('[]')"), only_if(polling("feed"), "@false"), only_if(split("@triggerBody()"), "@1")] {
        let rule = Rule::Polled(200, Some(Duration::from_mins(2)));
        let fixture = answering("feed", rule, trigger, compose(1)).await;
        fixture.misses(1).await;
        assert!(fixture.next_time().await.unwrap() > Timestamp::now() + Duration::from_hours(23));
    }
}

#[tokio::test]
async fn a_poll_without_news_can_put_the_next_one_off_but_not_bring_it_forward() {
    for (asked, hours) in [(Duration::from_secs(2), 24), (Duration::from_hours(48), 48)] {
        let fixture = answering("feed", Rule::Polled(202, Some(asked)), polling("feed"), compose(1)).await;
        fixture.misses(1).await;
        let wait = fixture.next_time().await.unwrap().duration_since(Timestamp::now());
        assert_eq!((wait.as_secs_f64() / 3600.0).round(), f64::from(hours));
    }
}

#[tokio::test]
async fn a_condition_compares_the_code_with_a_name_or_a_number() {
    for (condition, fires) in [
        (json!("@or(equals(trigger().code, 200), equals(201, trigger()?['Code']))"), true),
        (json!("@equals(trigger().code, 'Created')"), true),
        (json!("@contains(createArray(200, 201), trigger().code)"), true),
        (json!({"and": [{"less": ["@trigger().code", 300]}]}), true),
        (json!("@equals(trigger().outputs.statusCode, 201)"), true),
        (json!("@not(equals(trigger().code, 201))"), false),
        (json!("@not(equals('trigger code', triggerBody()))"), false),
    ] {
        let trigger = with(polling("feed"), "conditions", json!([{"expression": condition}]));
        let fixture = answering("feed", Rule::Polled(201, None), trigger, compose(1)).await;
        if fires {
            fixture.runs(1).await;
        } else {
            assert_eq!(fixture.misses(1).await[0].status, Status::Skipped);
        }
    }
}

#[tokio::test]
async fn a_failing_poll_is_retried_and_then_recorded_unless_a_condition_wants_it() {
    let fixture = answering("feed", Rule::Status(500), polling("feed"), compose(1)).await;
    let miss = fixture.misses(1).await.remove(0);
    assert_eq!((miss.status, &*miss.code, fixture.backend.uris().len()), (Status::Failed, "InternalServerError", 3));

    for condition in ["@equals(triggerOutputs()?['statusCode'], 500)", "@equals(trigger().code, 'InternalServerError')"]
    {
        let on_failure = with(polling("feed"), "conditions", json!([{"expression": condition}]));
        answering("feed", Rule::Status(500), on_failure, compose(1)).await.runs(1).await;
    }
}

#[tokio::test]
async fn a_single_instance_poll_consumes_nothing_while_a_run_is_open() {
    let single = with(polling("feed"), "operationOptions", json!("SingleInstance"));
    let fixture = Fixture::new().await;
    fixture.backend.set("slow", Rule::Hang);
    fixture.backend.set("feed", Rule::Polled(200, None));
    fixture.publish(NAME, &triggered_by(single, http("slow"))).await;
    assert_eq!(fixture.run_trigger().await, []);
    assert_eq!((fixture.runs(1).await.len(), fixture.backend.calls_to("feed").len()), (1, 1));
}

#[tokio::test]
async fn a_subscription_follows_the_workflow_and_not_the_process() {
    let mut fixture = Fixture::with_trigger(webhook("join"), compose(1)).await;
    fixture.backend.reached("join", 1).await;
    fixture.restart_with_triggers().await;
    fixture.publish(NAME, &triggered_by(webhook("join"), compose(2))).await;
    fixture.run_trigger().await;
    assert_eq!(fixture.backend.uris(), ["join"]);

    fixture.engine.publisher.set_enabled(NAME, false, &store::Precondition::NONE).await.unwrap();
    fixture.backend.reached("leave", 1).await;
    fixture.engine.publisher.set_enabled(NAME, true, &store::Precondition::NONE).await.unwrap();
    fixture.backend.reached("join", 2).await;
    fixture.publish(NAME, &triggered_by(webhook("other"), compose(2))).await;
    fixture.backend.reached("other", 1).await;
    assert_eq!(fixture.backend.uris(), ["join", "leave", "join", "leave", "other"]);

    let (join, leave) = (&fixture.backend.calls_to("join")[0], &fixture.backend.calls_to("leave")[0]);
    let sent = join.inputs.get("body").unwrap();
    assert_eq!((join.purpose, sent.get("url")), (Purpose::Subscribe, Some(&"callback/tick/tick".into())));
    assert_eq!((leave.purpose, leave.inputs.get("body")), (Purpose::Unsubscribe, sent.get("nonce")));
}

#[tokio::test]
async fn a_changed_app_setting_subscribes_again() {
    let fixture = Fixture::new().await;
    fixture.publish(NAME, &triggered_by(webhook("@appsetting('shop')"), compose(1))).await;
    fixture.engine.triggers.start();
    for shop in ["north", "south"] {
        let app_settings = [("shop".into(), shop.into())].into();
        fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
        fixture.backend.reached(shop, 1).await;
    }
    assert_eq!(fixture.backend.uris(), ["north", "leave", "south"]);
}

#[tokio::test]
async fn a_workflow_that_was_deleted_just_before_a_stop_is_unsubscribed_at_the_next_start() {
    let mut fixture = Fixture::with_trigger(webhook("join"), compose(1)).await;
    fixture.backend.reached("join", 1).await;
    fixture.restart(Duration::from_secs(60)).await;
    fixture.engine.publisher.delete(NAME, &store::Precondition::NONE).await.unwrap();
    fixture.engine.triggers.start();
    fixture.backend.reached("leave", 1).await;
    assert_eq!(&*fixture.backend.calls_to("leave")[0].origin.workflow, NAME);
}

#[tokio::test]
async fn failed_subscription_calls_are_retried_recorded_and_can_be_made_again() {
    let fixture = answering("join", Rule::Status(504), webhook("join"), compose(1)).await;
    let miss = fixture.misses(1).await.remove(0);
    assert_eq!((&*miss.reason, fixture.backend.uris().len()), ("The subscribe call was answered with status 504.", 5));

    fixture.backend.heal();
    fixture.run_trigger().await;
    fixture.backend.reached("join", 6).await;
    fixture.backend.set("leave", Rule::Status(404));
    fixture.engine.publisher.set_enabled(NAME, false, &store::Precondition::NONE).await.unwrap();
    assert_eq!(fixture.misses(2).await[1].reason, "The unsubscribe call was answered with status 404.");
}

#[tokio::test]
async fn a_trigger_subscribes_by_itself_once_an_outage_is_over() {
    let fixture = answering("join", Rule::Status(503), webhook("join"), compose(1)).await;
    fixture.misses(1).await;
    fixture.backend.heal();
    fixture.backend.reached("join", 6).await;
    fixture.engine.publisher.set_enabled(NAME, false, &store::Precondition::NONE).await.unwrap();
    fixture.backend.reached("leave", 1).await;
}

#[tokio::test]
async fn a_stateless_single_instance_makes_no_poll_while_a_run_is_open_with_or_without_history() {
    for options in ["None", "WithStatelessRunHistory"] {
        let fixture = Fixture::new().await;
        let app_settings = [(format!("Workflows.{NAME}.OperationOptions"), options.to_owned())].into();
        fixture.configure(Configuration { app_settings, ..Configuration::default() }).await;
        let trigger = with(polling("feed"), "operationOptions", json!("SingleInstance"));
        fixture.backend.set("feed", Rule::Polled(200, None));
        fixture.backend.set("slow", Rule::Hang);
        fixture.publish(NAME, &with(triggered_by(trigger, http("slow")), "kind", json!("Stateless"))).await;
        fixture.engine.triggers.start();
        fixture.backend.reached("slow", 1).await;
        assert_eq!(fixture.run_trigger().await, []);
        assert_eq!(fixture.misses(1).await[0].code, "WorkflowRunInProgress");
        assert_eq!(fixture.backend.calls_to("feed").len(), 1);

        fixture.backend.set("slow", Rule::Status(200));
        patiently(async { while fixture.run_trigger().await.is_empty() {} }).await;
        fixture.backend.reached("slow", 2).await;
    }
}
