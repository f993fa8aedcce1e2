use std::time::Duration;

use store::*;
use wdl::Status;

use crate::fixture::Fixture;
use crate::past_runs::{OPERATOR, minutes_ago};

async fn recent(fixture: &Fixture, workflow: &Workflow) -> RecentRuns {
    let mut all = fixture.store.recent_runs(Window::covering(minutes_ago(24 * 60), None)).await.unwrap();
    all.remove(&workflow.id).unwrap_or_default()
}

#[tokio::test]
async fn each_workflow_has_its_own_last_run_and_failures_and_tests_are_left_out() {
    let fixture = Fixture::new().await;
    let (invoices, idle) = (fixture.publish("invoices", None).await, fixture.publish("idle", None).await);
    fixture.past(3 * 24 * 60).failed("Send", "503").store().await;
    let dismissed = fixture.past(50).failed("Send", "503").store().await;
    fixture.store.dismiss(dismissed, OPERATOR).await.unwrap();
    fixture.past(40).ended(Status::TimedOut, None).store().await;
    let last = fixture.past(30).store().await;
    fixture.past(20).failed("Send", "503").with(|run| run.is_test = true).store().await;
    let open = fixture.past(10).of(&invoices).open(None).store().await;

    let last_run = |run: RunId, status| Some(LastRun { id: Some(run), status, started_at: run.time() });
    let orders = RecentRuns { last_run: last_run(last, Status::Succeeded), ended: 3, failed: 2, attention: 2 };
    assert_eq!(recent(&fixture, &fixture.workflow).await, orders);
    let running = RecentRuns { last_run: last_run(open, Status::Running), ..RecentRuns::default() };
    assert_eq!(recent(&fixture, &invoices).await, running);
    assert_eq!(recent(&fixture, &idle).await, RecentRuns::default());
}

#[tokio::test]
async fn a_run_without_history_is_the_last_until_a_stored_one_follows() {
    let fixture = Fixture::new().await;
    let Workflow { id: workflow, version, .. } = fixture.workflow;
    let tally = |started_at, status| {
        let (version, failed_action, error_code) = (version.unwrap(), None, None);
        let key = UnrecordedKey { workflow, version, started_at, status, failed_action, error_code };
        (key, Durations::of_one(Duration::from_millis(2)))
    };
    fixture.past(30).store().await;
    let (earlier, later) = (minutes_ago(20), minutes_ago(10));
    let tallies = [tally(earlier, Status::Cancelled), tally(later, Status::Failed), tally(later, Status::Succeeded)];
    fixture.store.count_unrecorded(&tallies).await.unwrap();
    fixture.past(5).with(|run| run.is_test = true).store().await;

    let RecentRuns { last_run, ended, failed, .. } = recent(&fixture, &fixture.workflow).await;
    assert_eq!((last_run.map(|run| (run.id, run.status)), ended, failed), (Some((None, Status::Failed)), 4, 1));
    let stored = fixture.past(2).store().await;
    assert_eq!(recent(&fixture, &fixture.workflow).await.last_run.unwrap().id, Some(stored));
}
