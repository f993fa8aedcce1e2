use std::time::{Duration, Instant};

use engine::operator::{BulkAction, BulkRequest, Selection};
use engine::{Resubmit, ResumeFrom};
use serde_json::json;
use store::{NewOperation, OperationId, Outcome, OutcomePage, RunId};
use wdl::Status;

use crate::fixture::{Fixture, Rule, call_child, chain, http, patiently, respond, workflow};

fn resubmit(include_handled: bool, include_children: bool) -> BulkRequest {
    let action = BulkAction::Resubmit { from: ResumeFrom::Trigger, version: None, include_handled, include_children };
    BulkRequest { action, by: "ada".into(), note: None, pace: None, revision: None }
}

async fn failed_orders<const N: usize>() -> (Fixture, [RunId; N]) {
    let fixture = Fixture::new().await;
    fixture.backend.set("reserve", Rule::Status(503));
    fixture.publish("orders", &workflow(chain(json!({"Reserve": http("reserve"), "Answer": respond("ok")})))).await;
    let mut runs = [RunId(0); N];
    for run in &mut runs {
        *run = fixture.run("orders", json!({}), Status::Failed).await;
    }
    (fixture, runs)
}

/// Waits for the operation to end.
async fn outcomes(fixture: &Fixture, operation: OperationId) -> Vec<Outcome> {
    let store = &fixture.store;
    let mut changes = store.changes();
    while store.operation(operation).await.unwrap().unwrap().ended_at.is_none() {
        patiently(changes.next()).await;
    }
    let outcomes = store.outcomes(operation, OutcomePage { kind: None, after: None, limit: 100 }).await.unwrap();
    outcomes.into_iter().map(|run| run.outcome).collect()
}

/// Gives each run's reason, oldest run first, or "done".
async fn carry_out(fixture: &Fixture, request: &BulkRequest, runs: &[RunId]) -> Vec<String> {
    let operation = fixture.engine.operator.start_bulk(request, Selection::Runs(runs.into()), None).await.unwrap();
    let code = |outcome: &Outcome| outcome.reason().map_or("done".into(), |reason| reason.code.clone());
    outcomes(fixture, operation).await.iter().map(code).collect()
}

#[tokio::test]
async fn a_run_with_a_disposition_is_resubmitted_only_when_asked() {
    let (fixture, runs) = failed_orders::<2>().await;
    let dismiss = BulkRequest { action: BulkAction::Dismiss, ..resubmit(false, false) };
    assert_eq!(carry_out(&fixture, &dismiss, &runs[..1]).await, ["done"]);
    assert_eq!(carry_out(&fixture, &resubmit(false, false), &runs).await, ["AlreadyDismissed", "done"]);
    assert_eq!(carry_out(&fixture, &dismiss, &runs).await, ["AlreadyDismissed", "AlreadyResubmitted"]);
    assert_eq!(carry_out(&fixture, &resubmit(true, false), &runs).await, ["done", "done"]);
}

#[tokio::test]
async fn a_child_is_skipped_when_a_failed_run_above_it_is_selected() {
    let (fixture, []) = failed_orders().await;
    for (name, child) in [("middle", "orders"), ("top", "middle")] {
        fixture.publish(name, &workflow(chain(json!({"Call": call_child(child), "Answer": respond("ok")})))).await;
    }
    let top = fixture.run("top", json!({}), Status::Failed).await;
    let process = fixture.engine.archive.process(&fixture.ended(top).await).await.unwrap();
    let [_, middle, bottom] = process.nodes.iter().map(|node| node.id).collect::<Vec<_>>()[..] else { panic!() };

    let (plain, with_children) = (resubmit(true, false), resubmit(true, true));
    assert_eq!(carry_out(&fixture, &plain, &[top, middle, bottom]).await, ["done", "ParentSelected", "ParentSelected"]);
    assert_eq!(carry_out(&fixture, &plain, &[top, bottom]).await, ["done", "ParentSelected"]);
    assert_eq!(carry_out(&fixture, &plain, &[bottom]).await, ["done"]);
    assert_eq!(carry_out(&fixture, &with_children, &[top, bottom]).await, ["done", "done"]);
}

#[tokio::test]
async fn a_crash_between_a_resubmit_and_its_outcome_repeats_nothing() {
    let (mut fixture, runs) = failed_orders::<2>().await;
    // The store as such a crash leaves it. The request and the key are spelt out because later versions must read them.
    let request = br#"{"by": "ada", "action": {"Resubmit":
        {"from": "trigger", "version": null, "include_handled": true, "include_children": false}}}"#;
    let new = NewOperation { key: None, request, runs: &runs.map(|run| (run, Outcome::Pending)) };
    let key = Some(format!("operation 1 of {}", runs[0]));
    let unrecorded = Resubmit { by: "ada".into(), key, ..Resubmit::default() };
    let first = fixture.engine.operator.resubmit(runs[0], &unrecorded).await.unwrap();
    let operation = fixture.store.create_operation(new).await.unwrap();

    fixture.restart(Duration::ZERO).await;
    assert_eq!(outcomes(&fixture, operation).await[0], Outcome::Done { new_run: Some(first) });
    for run in runs {
        assert_eq!(fixture.store.resubmits(run).await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_run_that_is_handled_after_the_selection_froze_is_skipped() {
    let (mut fixture, runs) = failed_orders::<2>().await;
    let crawl = BulkRequest { pace: Some(0.001), ..resubmit(false, false) };
    let operation = fixture.engine.operator.start_bulk(&crawl, Selection::Runs(runs.into()), None).await.unwrap();
    fixture.until(runs[0], |run| run.disposition.is_some()).await;
    fixture.engine.operator.dismiss(runs[1], store::Dismissal { by: "bob", note: None }).await.unwrap();

    // Each restart takes up the next run at once.
    let mut changes = fixture.store.changes();
    while fixture.engine.operator.bulk_operation(operation).await.unwrap().unwrap().stored.done == 0 {
        patiently(changes.next()).await;
    }
    fixture.restart(Duration::ZERO).await;
    assert_eq!(outcomes(&fixture, operation).await[1].reason().unwrap().code, "AlreadyDismissed");
}

#[tokio::test]
async fn a_pace_spaces_the_runs_out() {
    let (fixture, runs) = failed_orders::<4>().await;
    let began = Instant::now();
    carry_out(&fixture, &BulkRequest { pace: Some(10.0), ..resubmit(false, false) }, &runs).await;
    assert!(began.elapsed() >= Duration::from_millis(300));
}

#[tokio::test]
async fn a_selection_has_a_limit() {
    let fixture = Fixture::new().await;
    let runs = Selection::Runs((0..=100_000).map(RunId).collect());
    let refusal = fixture.engine.operator.count_selection(&BulkAction::Cancel, runs).await.unwrap_err();
    assert_eq!(refusal.code(), "SelectionTooLarge");
}

#[tokio::test]
async fn of_several_runs_of_one_lineage_only_the_newest_is_resubmitted() {
    let (fixture, [original]) = failed_orders().await;
    let mut runs = vec![original];
    for _ in 0..2 {
        runs.push(
            fixture.ended(fixture.engine.operator.resubmit(original, &Resubmit::default()).await.unwrap()).await.id,
        );
    }
    assert_eq!(
        carry_out(&fixture, &resubmit(true, false), &runs).await,
        ["LaterRunSelected", "LaterRunSelected", "done"]
    );
}
