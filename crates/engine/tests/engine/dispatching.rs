use std::sync::Arc;
use std::time::Duration;

use engine::{Config, Configuration, Engine, Error, Firing};
use expr::Value;
use serde_json::{Value as Json, json};
use store::{Change, WorkerState};
use wdl::Status;

use crate::fixture::{Fixture, Rule, call_child, chain, config, http, patiently, respond, with, workflow};

const LONG: Duration = Duration::from_secs(600);

impl Fixture {
    async fn set_dispatcher(&self, setting: &str, value: Json) {
        let host = json!({"extensions": {"workflow": {"settings": {format!("Jobs.BackgroundJobs.{setting}"): value}}}});
        self.configure(Configuration { host: Some(host.to_string()), ..Configuration::default() }).await;
    }

    async fn worker_is(&self, state: WorkerState) {
        let mut changes = self.store.changes_of(&[Change::Workers]);
        while self.engine.operator.worker("test").await.unwrap().state != state {
            patiently(changes.next()).await;
        }
    }
}

#[tokio::test]
async fn jobs_in_flight_are_capped_per_core_and_a_flood_holds_up_no_other_workflow() {
    let (fixture, cores) = (Fixture::new().await, std::thread::available_parallelism().unwrap().get());
    fixture.set_dispatcher("NumWorkersPerProcessorCount", json!("1")).await;
    fixture.publish("flood", &workflow(json!({"Send": http("flood")}))).await;
    fixture.publish("quiet", &workflow(json!({"Send": http("quiet")}))).await;
    fixture.backend.set("flood", Rule::Hang);
    for _ in 0..cores * 4 + 20 {
        fixture.start("flood", json!({})).await;
    }
    let share = cores - cores / 4;
    fixture.backend.reached("flood", share).await;
    fixture.run("quiet", json!({}), Status::Succeeded).await;
    assert_eq!(fixture.backend.uris().len(), share + 1);
}

#[tokio::test]
async fn every_run_is_claimed_whatever_its_partition() {
    let fixture = Fixture::new().await;
    fixture.set_dispatcher("NumPartitionsInJobTriggersQueue", json!(4)).await;
    fixture.publish("child", &workflow(json!({"Answer": respond("done")}))).await;
    let each = json!({"type": "Foreach", "foreach": "@range(0, 40)", "actions": {"Call": call_child("child")}});
    fixture.publish("parent", &workflow(json!({"Each": each}))).await;
    fixture.run("parent", json!({}), Status::Succeeded).await;
}

#[tokio::test]
async fn a_workflow_with_too_many_runs_in_memory_turns_callers_away_and_others_do_not() {
    let fixture = Fixture::new().await;
    fixture.set_dispatcher("NumWorkersPerProcessorCount", json!(1)).await;
    fixture.publish("flood", &with(workflow(json!({"Send": http("flood")})), "kind", json!("Stateless"))).await;
    fixture.publish("quiet", &workflow(json!({"Answer": respond("here")}))).await;
    fixture.backend.set("flood", Rule::Hang);
    for _ in 0..4096 {
        fixture.start("flood", json!({})).await;
    }
    assert!(matches!(fixture.fire("flood", json!({})).await, Err(Error::Overloaded)));
    assert_eq!(fixture.ask("quiet", json!({})).await.1.status, 200);
}

#[tokio::test]
async fn large_payloads_fill_a_workflow_until_its_runs_end_and_keep_no_small_one_out() {
    let fixture = Fixture::new().await;
    let large = Value::object([("body", "x".repeat(64 << 20).into())]);
    let fire = async |name: &str| {
        let firing = Firing { outputs: large.clone(), caller_waits: true, ..Firing::default() };
        fixture.engine.worker.fire(&fixture.engine.workflows.get(name).unwrap(), firing).await
    };
    fixture.backend.set("slow", Rule::Hang);
    fixture.publish("quiet", &workflow(json!({"Answer": respond("here")}))).await;
    for name in ["a", "b", "c", "d"] {
        assert_eq!(fixture.ask("quiet", json!({})).await.1.status, 200);
        fixture.publish(name, &with(workflow(json!({"Send": http("slow")})), "kind", json!("Stateless"))).await;
        for _ in 0..4 {
            fire(name).await.unwrap();
        }
        assert!(matches!(fire(name).await, Err(Error::Overloaded)));
    }
    assert!(fixture.engine.worker.budget.used() >= 1 << 30);
    assert_eq!(fixture.ask("quiet", json!({})).await.1.status, 200);

    fixture.backend.heal();
    patiently(async {
        while fire("a").await.is_err() {
            tokio::task::yield_now().await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_draining_worker_runs_the_child_that_a_caller_waits_for() {
    let fixture = Fixture::new().await;
    fixture.publish("child", &workflow(chain(json!({"Send": http("child"), "Answer": respond("done")})))).await;
    let parent = json!({"Send": http("parent"), "Call": call_child("child"), "Answer": respond("@body('Call')")});
    fixture.publish("parent", &workflow(chain(parent))).await;
    fixture.backend.set("parent", Rule::Hang);
    let answer = fixture.fire("parent", json!({})).await.unwrap().answer.unwrap();

    fixture.engine.operator.drain_worker("test", LONG, &store::Precondition::NONE).await.unwrap();
    patiently(fixture.engine.worker.stopped()).await;
    fixture.backend.heal();
    assert_eq!(patiently(answer).await.unwrap().body, Some("done".into()));
    fixture.worker_is(WorkerState::Drained).await;
}

#[tokio::test]
async fn a_call_cut_off_by_the_deadline_is_made_again_on_activation_with_no_retry_spent() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(json!({"Send": http("slow")}))).await;
    fixture.backend.set("slow", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("slow", 1).await;

    fixture.engine.operator.drain_worker("test", Duration::ZERO, &store::Precondition::NONE).await.unwrap();
    fixture.worker_is(WorkerState::Drained).await;
    assert_eq!(fixture.engine.archive.run(run).await.unwrap().worker, None);
    assert!(matches!(fixture.fire("orders", json!({})).await, Err(Error::Draining)));

    fixture.backend.heal();
    fixture.engine.operator.activate_worker("test", &store::Precondition::NONE).await.unwrap();
    assert_eq!(fixture.ended(run).await.status, Status::Succeeded);
    assert_eq!((fixture.backend.uris().len(), fixture.action(run, "Send", &[]).await.attempts.len()), (2, 0));
}

#[tokio::test]
async fn a_drain_that_is_called_off_strands_no_call() {
    let fixture = Fixture::new().await;
    let next = with(http("next"), "runAfter", json!({"First": ["Succeeded"]}));
    fixture.publish("orders", &workflow(json!({"Slow": http("slow"), "First": http("first"), "Next": next}))).await;
    fixture.backend.set("slow", Rule::Hang);
    fixture.backend.set("first", Rule::Hang);
    let run = fixture.start("orders", json!({})).await;
    fixture.backend.reached("first", 1).await;

    fixture.engine.operator.drain_worker("test", LONG, &store::Precondition::NONE).await.unwrap();
    patiently(fixture.engine.worker.stopped()).await;
    let mut changes = fixture.store.changes_of(&[Change::Runs]);
    changes.next().await;
    fixture.backend.set("first", Rule::Status(200));
    patiently(changes.next()).await;
    fixture.engine.operator.activate_worker("test", &store::Precondition::NONE).await.unwrap();
    fixture.backend.heal();
    assert_eq!(fixture.ended(run).await.status, Status::Succeeded);
    assert_eq!(fixture.backend.uris().len(), 3);
}

#[tokio::test]
async fn a_run_that_panics_fails_and_so_does_the_parent_that_waits_for_it() {
    let mut fixture = Fixture::new().await;
    fixture.publish("child", &workflow(chain(json!({"Send": http("erp"), "Answer": respond("done")})))).await;
    fixture.publish("parent", &workflow(json!({"Call": call_child("child")}))).await;
    fixture.engine.worker.drain(LONG).await;
    let faulty = Config {
        stand_in: Some(Arc::new(|workflow, _, _| if workflow == "child" { panic!("a fault") } else { None })),
        ..config(fixture.backend.clone())
    };
    fixture.engine = Engine::open(fixture.store.clone(), faulty).await.unwrap();
    fixture.engine.start();

    let parent = fixture.run("parent", json!({}), Status::Failed).await;
    let child = fixture.store.called_by(&[parent], 1).await.unwrap()[0];
    assert_eq!(fixture.ended(child).await.cause.unwrap().code, "InternalError");
}
