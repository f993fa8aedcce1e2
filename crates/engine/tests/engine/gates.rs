use std::time::Duration;

use engine::{Configuration, Error};
use serde_json::{Value as Json, json};
use store::{Precondition, RunId};
use wdl::{GateSettings, Status};

use crate::fixture::{Fixture, Rule, call_child, chain, http, patiently, respond, with, workflow};

const ANY: &Precondition = &Precondition::NONE;
const LONG: Duration = Duration::from_secs(600);
const ERP: &str = "http://erp:8080/orders";

fn through(gate: &str, action: Json) -> Json {
    with(action, "metadata/millrace/gate", json!(gate))
}

impl Fixture {
    async fn set_gate(&self, name: &str, settings: Json) {
        self.engine.operator.save_gate(name, &GateSettings::from_value(&settings).unwrap(), ANY).await.unwrap();
    }

    async fn gate_shows(&self, name: &str, held: u64, waiting: u64) {
        let mut changes = self.store.changes();
        while self.engine.operator.gate(name).await.map(|gate| (gate.held, gate.waiting)).unwrap() != (held, waiting) {
            patiently(changes.next()).await;
        }
    }

    async fn all_end_as(&self, runs: &[RunId], status: Status) {
        for run in runs {
            assert_eq!(self.ended(*run).await.status, status);
        }
    }
}

#[tokio::test]
async fn a_gate_holds_calls_by_name_and_by_host_in_both_kinds_of_workflow() {
    let fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 2, "hosts": ["ERP:8080"]})).await;
    fixture.publish("named", &workflow(json!({"Send": through("Erp", http("named"))}))).await;
    fixture.publish("elsewhere", &workflow(json!({"Send": http("http://erp:9090/")}))).await;
    let by_host = workflow(chain(json!({"Send": http(ERP), "Answer": respond("done")})));
    fixture.publish("stateless", &with(by_host, "kind", json!("Stateless"))).await;
    fixture.backend.set("named", Rule::Hang);

    let runs = [fixture.start("named", json!(1)).await, fixture.start("named", json!(2)).await];
    fixture.backend.reached("named", 2).await;
    let answer = fixture.fire("stateless", json!(3)).await.unwrap().answer.unwrap();
    fixture.gate_shows("erp", 2, 1).await;
    fixture.run("elsewhere", json!(4), Status::Succeeded).await;
    assert_eq!(fixture.backend.calls_to(ERP).len(), 0);

    fixture.backend.heal();
    assert_eq!(patiently(answer).await.unwrap().status, 200);
    fixture.all_end_as(&runs, Status::Succeeded).await;
    fixture.gate_shows("erp", 0, 0).await;
}

#[tokio::test]
async fn runs_at_a_paused_gate_leave_memory_and_pass_in_order_after_a_restart() {
    let mut fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 0})).await;
    fixture.publish("orders", &workflow(json!({"Send": through("erp", http("@triggerBody()"))}))).await;
    let mut runs = Vec::new();
    for uri in ["a", "b", "c"] {
        runs.push(fixture.start("orders", json!(uri)).await);
    }
    let asleep = fixture.until(runs[2], |run| run.worker.is_none()).await;
    assert_eq!(asleep.waiting_for.as_deref(), Some("a slot at the gate erp"));

    fixture.restart(Duration::ZERO).await;
    fixture.set_gate("erp", json!({"limit": 1})).await;
    fixture.all_end_as(&runs, Status::Succeeded).await;
    assert_eq!(fixture.backend.uris(), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_slot_is_freed_by_failure_time_out_cancellation_and_a_back_off() {
    let fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 1})).await;
    let send = || through("erp", http("@triggerBody()"));
    let patient = with(send(), "inputs/retryPolicy", json!({"type": "fixed", "count": 1, "interval": "PT1H"}));
    for (name, action) in
        [("plain", send()), ("hasty", with(send(), "limit/timeout", json!("PT1S"))), ("patient", patient)]
    {
        fixture.publish(name, &workflow(json!({"Send": action}))).await;
    }
    fixture.backend.set("hang", Rule::Hang);
    fixture.backend.set("broken", Rule::NoReply);

    fixture.run("plain", json!("broken"), Status::Failed).await;
    fixture.run("hasty", json!("hang"), Status::Failed).await;
    let backing_off = fixture.start("patient", json!("broken")).await;
    fixture.until(backing_off, |run| run.waiting_for.as_deref() == Some("a retry of Send")).await;
    let (holder, waiter) = (fixture.start("plain", json!("hang")).await, fixture.start("plain", json!("never")).await);
    fixture.gate_shows("erp", 1, 1).await;
    for run in [waiter, holder] {
        fixture.engine.worker.cancel(run, "ada", None).await.unwrap();
        fixture.all_end_as(&[run], Status::Cancelled).await;
    }
    fixture.gate_shows("erp", 0, 0).await;
    assert_eq!(fixture.backend.calls_to("never").len(), 0);
}

#[tokio::test]
async fn a_slot_is_held_through_polling_and_a_hand_over() {
    let mut fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 1})).await;
    fixture.publish("orders", &workflow(json!({"Send": through("erp", http("@triggerBody()"))}))).await;
    fixture.backend.set("slow", Rule::Pending);
    let runs = [fixture.start("orders", json!("slow")).await, fixture.start("orders", json!("next")).await];
    fixture.backend.reached("slow", 2).await;

    fixture.restart(Duration::ZERO).await;
    fixture.backend.reached("slow", fixture.backend.uris().len() + 2).await;
    fixture.gate_shows("erp", 1, 1).await;
    assert_eq!(fixture.backend.calls_to("next").len(), 0);
    fixture.backend.heal();
    fixture.all_end_as(&runs, Status::Succeeded).await;
}

#[tokio::test]
async fn two_gates_on_a_call_and_a_parent_with_its_child_do_not_deadlock() {
    let fixture = Fixture::new().await;
    fixture.set_gate("a", json!({"limit": 1, "hosts": ["a"]})).await;
    fixture.set_gate("b", json!({"limit": 1, "hosts": ["b"]})).await;
    let crossed = json!({"One": through("a", http("http://b/")), "Other": through("b", http("http://a/"))});
    fixture.publish("crossed", &workflow(crossed)).await;
    let child = chain(json!({"One": http("http://a/"), "Other": http("http://b/"), "Answer": respond("done")}));
    fixture.publish("child", &workflow(child)).await;
    let parent = json!({"One": through("a", call_child("child")), "Other": through("b", call_child("child"))});
    fixture.publish("parent", &workflow(parent)).await;

    let mut runs = Vec::new();
    for name in ["crossed", "parent"].repeat(5) {
        runs.push(fixture.start(name, json!({})).await);
    }
    fixture.all_end_as(&runs, Status::Succeeded).await;
    fixture.gate_shows("a", 0, 0).await;
    fixture.gate_shows("b", 0, 0).await;
}

#[tokio::test]
async fn calls_that_a_rate_holds_back_pass_when_it_allows() {
    let fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 9, "rate": {"count": 2, "per": "300ms"}})).await;
    let each = json!({"type": "Foreach", "foreach": "@range(0, 5)", "actions": {"Send": through("erp", http(ERP))}});
    fixture.publish("orders", &workflow(json!({"Each": each}))).await;
    fixture.run("orders", json!({}), Status::Succeeded).await;
    assert_eq!(fixture.backend.calls_to(ERP).len(), 5);
}

#[tokio::test]
async fn a_gate_that_is_unknown_or_deleted_fails_those_that_name_it() {
    let fixture = Fixture::new().await;
    fixture.publish("named", &workflow(json!({"Send": through("erp", http("named"))}))).await;
    fixture.publish("by host", &workflow(json!({"Send": http(ERP)}))).await;
    let unknown = fixture.run("named", json!({}), Status::Failed).await;

    fixture.set_gate("erp", json!({"limit": 0, "hosts": ["erp"]})).await;
    let (named, by_host) = (fixture.start("named", json!({})).await, fixture.start("by host", json!({})).await);
    let refusal = fixture.engine.operator.delete_gate("erp", 0, ANY).await;
    assert!(matches!(refusal, Err(Error::Conflict { code: "GateHasWaiters", .. })));
    fixture.engine.operator.delete_gate("erp", u64::MAX, ANY).await.unwrap();

    fixture.all_end_as(&[by_host], Status::Succeeded).await;
    for run in [unknown, named] {
        assert_eq!(fixture.ended(run).await.cause.unwrap().code, "GateNotFound");
    }
    assert_eq!(fixture.backend.uris(), [ERP]);
}

#[tokio::test]
async fn a_declared_gate_keeps_an_operator_s_limit_until_its_entry_changes() {
    let fixture = Fixture::new().await;
    let limit_once_declared = async |limit: u32| {
        let host = json!({"extensions": {"millrace": {"gates": {"erp": {"limit": limit}}}}});
        fixture.configure(Configuration { host: Some(host.to_string()), ..Configuration::default() }).await;
        fixture.engine.operator.gate("erp").await.unwrap().settings.limit
    };
    assert_eq!(limit_once_declared(4).await, 4);
    fixture.set_gate("erp", json!({"limit": 0})).await;
    assert_eq!(limit_once_declared(4).await, 0);
    assert_eq!(limit_once_declared(5).await, 5);
}

#[tokio::test]
async fn a_run_that_is_being_handed_over_leaves_its_slots_to_others_until_the_drain_is_called_off() {
    let fixture = Fixture::new().await;
    fixture.set_gate("erp", json!({"limit": 1})).await;
    let send = || json!({"Send": through("erp", http("@item()"))});
    let each = |actions| json!({"type": "Foreach", "foreach": "@triggerBody()", "actions": actions});
    fixture.publish("busy", &workflow(json!({"Slow": http("slow"), "Each": each(send())}))).await;
    let stateless = workflow(chain(json!({"Each": each(send()), "Answer": respond("done")})));
    fixture.publish("stateless", &with(stateless, "kind", json!("Stateless"))).await;
    fixture.backend.set("slow", Rule::Hang);
    fixture.backend.set("a", Rule::Hang);
    let busy = fixture.start("busy", json!(["a", "b", "c"])).await;
    fixture.backend.reached("a", 1).await;
    let answer = fixture.fire("stateless", json!(["caller"])).await.unwrap().answer.unwrap();
    fixture.gate_shows("erp", 1, 3).await;

    fixture.engine.operator.drain_worker("test", LONG, ANY).await.unwrap();
    fixture.backend.set("a", Rule::Status(200));
    assert_eq!(patiently(answer).await.unwrap().status, 200);
    fixture.gate_shows("erp", 0, 2).await;

    fixture.engine.operator.activate_worker("test", ANY).await.unwrap();
    fixture.backend.reached("c", 1).await;
    fixture.backend.heal();
    fixture.all_end_as(&[busy], Status::Succeeded).await;
    assert_eq!(
        fixture.backend.uris().into_iter().filter(|uri| uri != "slow").collect::<Vec<_>>(),
        ["a", "caller", "b", "c"]
    );
}

#[tokio::test]
async fn a_new_gate_counts_work_that_is_being_polled() {
    let fixture = Fixture::new().await;
    fixture.publish("orders", &workflow(json!({"Send": http("@triggerBody()")}))).await;
    fixture.backend.set(ERP, Rule::Pending);
    let polling = fixture.start("orders", json!(ERP)).await;
    fixture.backend.reached(ERP, 2).await;

    fixture.set_gate("erp", json!({"limit": 1, "hosts": ["erp"]})).await;
    let next = fixture.start("orders", json!("http://erp/next")).await;
    fixture.gate_shows("erp", 1, 1).await;
    assert_eq!(fixture.backend.calls_to("http://erp/next").len(), 0);
    fixture.backend.heal();
    fixture.all_end_as(&[polling, next], Status::Succeeded).await;
    fixture.gate_shows("erp", 0, 0).await;
}
