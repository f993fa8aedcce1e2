use jiff::Timestamp;
use store::*;
use wdl::Status;

use crate::fixture::Fixture;
use crate::past_runs::{OPERATOR, cause, ending, minutes_ago};

fn filter(change: impl FnOnce(&mut RunFilter)) -> RunFilter {
    let mut filter = RunFilter::default();
    change(&mut filter);
    filter
}

#[tokio::test]
async fn each_filter_narrows_the_list_with_and_without_a_search() {
    let fixture = Fixture::new().await;
    let second_version = fixture.publish("orders", fixture.workflow.version).await;
    let invoices = fixture.publish("Invoices", None).await;
    let past = |minutes| fixture.past(minutes).tracking("batch-7");
    let succeeded = past(70).store().await;
    let dismissed = past(60).failed("Reserve", "503").store().await;
    let timed_out = past(50).of(&invoices).ended(Status::TimedOut, cause("Send", "Slow", "")).store().await;
    let cancelled = past(40).of(&second_version).ended(Status::Cancelled, None).store().await;
    let waiting = past(30).open(Some("a delay")).store().await;
    let running = past(20).of(&invoices).open(None).resubmit_of(succeeded).store().await;
    assert!(fixture.store.dismiss(dismissed, OPERATOR).await.unwrap());

    let cases = [
        (filter(|_| ()), vec![running, waiting, cancelled, timed_out, dismissed, succeeded]),
        (filter(|f| f.workflow = Some("INVOICES".into())), vec![running, timed_out]),
        (filter(|f| f.workflow = Some("unknown".into())), vec![]),
        (filter(|f| (f.workflow, f.version) = (Some("orders".into()), Some(2))), vec![cancelled]),
        (filter(|f| (f.workflow, f.version) = (Some("orders".into()), Some(3))), vec![]),
        (filter(|f| f.statuses = vec![Status::Succeeded]), vec![succeeded]),
        (filter(|f| f.statuses = vec![Status::Running, Status::Failed]), vec![running, waiting, dismissed]),
        (filter(|f| f.disposition = Some(Some(DispositionKind::Dismissed))), vec![dismissed]),
        (filter(|f| f.disposition = Some(Some(DispositionKind::Resubmitted))), vec![succeeded]),
        (filter(|f| f.disposition = Some(None)), vec![running, waiting, cancelled, timed_out]),
        (filter(|f| f.failed_action = Some("Send".into())), vec![timed_out]),
        (filter(|f| f.error_code = Some("503".into())), vec![dismissed]),
        (filter(|f| f.waiting_for = Some("a delay".into())), vec![waiting]),
        (filter(|f| f.open = true), vec![running, waiting]),
        (filter(|f| f.attention = true), vec![timed_out]),
        (filter(|f| (f.attention, f.open) = (true, true)), vec![]),
        (filter(|f| (f.since, f.until) = (Some(dismissed.time()), Some(cancelled.time()))), vec![timed_out, dismissed]),
        (filter(|f| (f.since, f.until) = (Some(Timestamp::MAX), Some(Timestamp::MIN))), vec![]),
    ];
    for (filter, expected) in cases {
        let searching = RunFilter { search: Some("batch".into()), ..filter.clone() };
        for filter in [filter, searching] {
            assert_eq!(fixture.list(filter.clone()).await, expected, "{filter:?}");
        }
    }
}

#[tokio::test]
async fn pages_follow_each_other_while_new_runs_arrive() {
    let fixture = Fixture::new().await;
    let mut runs = Vec::new();
    for minutes in 1..=5 {
        let past = fixture.past(minutes).tracking("batch-7");
        runs.push(if minutes % 2 == 0 { past.open(None) } else { past }.store().await);
    }
    fixture.past(0).tracking("batch-7").store().await;
    for filter in [RunFilter::default(), filter(|f| f.search = Some("batch".into()))] {
        let page = fixture.store.list_runs(&filter, Some(runs[0]), 3).await.unwrap();
        assert_eq!(page.iter().map(|listed| listed.run.id).collect::<Vec<_>>(), runs[1..4]);
    }
}

#[tokio::test]
async fn a_resubmit_that_fails_takes_its_parents_place() {
    let fixture = Fixture::new().await;
    let original = fixture.past(9).failed("Reserve", "503").store().await;
    assert_eq!(fixture.needing_attention().await, [original]);

    let resubmit = fixture.past(5).failed("Reserve", "503").resubmit_of(original).store().await;
    assert_eq!(fixture.needing_attention().await, [resubmit]);
    let listed = fixture.store.listed_runs(&[original]).await.unwrap().remove(0);
    assert_eq!((listed.run.status, listed.needs_attention), (Status::Failed, false));
    assert_eq!(listed.resubmits, [(resubmit, Status::Failed)]);
}

#[tokio::test]
async fn tests_of_drafts_need_no_attention() {
    let fixture = Fixture::new().await;
    fixture.past(1).failed("Reserve", "503").with(|run| run.is_test = true).store().await;
    assert_eq!(fixture.needing_attention().await, []);
}

#[tokio::test]
async fn only_an_unhandled_failure_can_be_dismissed_and_only_a_dismissal_undone() {
    let fixture = Fixture::new().await;
    let failed = fixture.past(9).failed("Reserve", "503").store().await;
    let resubmitted = fixture.past(8).failed("Reserve", "503").store().await;
    let succeeded = fixture.past(7).resubmit_of(resubmitted).store().await;
    for run in [resubmitted, succeeded] {
        assert!(!fixture.store.dismiss(run, OPERATOR).await.unwrap());
        assert!(!fixture.store.undo_dismissal(run).await.unwrap());
    }

    assert!(fixture.store.dismiss(failed, OPERATOR).await.unwrap());
    let disposition = fixture.run(failed).await.dismissed.unwrap();
    assert_eq!((&*disposition.by, disposition.note.as_deref()), (OPERATOR.by, OPERATOR.note));
    assert_eq!(fixture.needing_attention().await, []);

    assert!(fixture.store.undo_dismissal(failed).await.unwrap());
    assert_eq!(fixture.needing_attention().await, [failed]);
}

#[tokio::test]
async fn a_failed_child_is_shown_under_the_caller_that_it_failed() {
    let fixture = Fixture::new().await;
    let caller = fixture.past(9).open(None).store().await;
    let handled = fixture.past(8).failed("Ask", "404").called_by(caller, "Look_up").store().await;
    let early = fixture.past(7).failed("Post", "503").called_by(caller, "Ship").store().await;
    let late = fixture.past(6).open(None).called_by(caller, "Ship").store().await;
    fixture.past(5).called_by(caller, "Ship").store().await;
    assert_eq!(fixture.needing_attention().await, [early, handled]);

    for (run, action) in [(caller, "Ship"), (late, "Post")] {
        let end = ending(Status::Failed, minutes_ago(0), cause(action, "503", ""));
        fixture.write(fixture.update(run, Fence::default(), 1, Some(end))).await;
    }
    assert_eq!(fixture.needing_attention().await, [handled, caller]);
    let listed = fixture.store.listed_runs(&[caller, handled]).await.unwrap().remove(1);
    assert_eq!(listed.failed_children.iter().map(|child| child.id).collect::<Vec<_>>(), [early, late]);
    assert_eq!(listed.failed_child_count, 2);
}

#[tokio::test]
async fn many_changes_reach_a_reader_as_one() {
    let fixture = Fixture::new().await;
    let mut changes = fixture.store.changes();
    assert_eq!(changes.next().await.unwrap(), Change::SHOWN);

    fixture.past(2).store().await;
    fixture.past(1).store().await;
    assert_eq!(changes.next().await.unwrap(), [Change::Runs]);
    fixture.publish("invoices", None).await;
    assert_eq!(changes.next().await.unwrap(), [Change::Workflows]);
}
