use std::sync::Arc;

use jiff::Timestamp;
use store::*;
use wdl::Status;

use crate::bulk::create;
use crate::fixture::{Fixture, change};
use crate::past_runs::{OPERATOR, minutes_ago};

const DAY: i64 = 24 * 60;

async fn prune(fixture: &Fixture, expired: Expired) -> u64 {
    fixture.store.prune(expired, 100).await.unwrap()
}

fn runs_older_than(fixture: &Fixture, minutes: i64) -> ExpiredRuns {
    ExpiredRuns { workflow: fixture.workflow.id, ended_before: minutes_ago(minutes), after: None, limit: 100 }
}

/// Says how many it removed.
pub async fn prune_runs(fixture: &Fixture, minutes: i64) -> u64 {
    fixture.store.prune_runs(runs_older_than(fixture, minutes)).await.unwrap().map_or(0, |pruned| pruned.removed)
}

fn blob(byte: u8, length: usize) -> Blob {
    Blob { hash: [byte; 32], data: vec![byte; length].into() }
}

async fn store_with(fixture: &Fixture, minutes: i64, blobs: &[Blob]) -> RunId {
    let mut past = fixture.past(minutes);
    past.write.blobs = blobs.to_vec();
    past.store().await
}

#[tokio::test]
async fn only_the_workflows_runs_that_ended_before_the_cut_off_go_a_batch_at_a_time() {
    let fixture = Fixture::new().await;
    let invoices = fixture.publish("invoices", None).await;
    let open = fixture.past(900).open(None).store().await;
    let other = fixture.past(800).of(&invoices).store().await;
    let mut past = fixture.past(700);
    let (started_at, ended_at) = (minutes_ago(700), minutes_ago(1));
    past.write.state = Some(RunState::Ended(Ending { status: Status::Succeeded, started_at, ended_at, cause: None }));
    let ended_lately = past.store().await;
    let expired = [fixture.past(62).tracking("A-104").store().await, fixture.past(61).store().await];
    let young = fixture.past(55).store().await;

    let page = ExpiredRuns { limit: 1, ..runs_older_than(&fixture, 60) };
    for removed in [Some(1), Some(1), None] {
        assert_eq!(fixture.store.prune_runs(page).await.unwrap().map(|pruned| pruned.removed), removed);
    }
    assert_eq!(fixture.list(RunFilter::default()).await, [young, ended_lately, other, open]);
    assert_eq!(fixture.store.journal(expired[0], JournalSpan::Whole).await.unwrap(), []);
}

#[tokio::test]
async fn a_run_that_needs_attention_stays_with_the_children_that_its_resume_needs() {
    let fixture = Fixture::new().await;
    let top = fixture.past(99).failed("Call", "BadGateway").store().await;
    let child = fixture.past(98).called_by(top, "Call").failed("Call", "BadGateway").store().await;
    let stopped = fixture.past(97).called_by(child, "Notify").ended(Status::Cancelled, None).store().await;
    let mended = fixture.past(96).resubmit_of(child).store().await;
    fixture.past(95).called_by(top, "Earlier").store().await;
    fixture.past(94).failed("Call", "BadGateway").with(|run| run.is_test = true).store().await;
    assert_eq!(prune_runs(&fixture, 60).await, 2);
    assert_eq!(fixture.list(RunFilter::default()).await, [mended, stopped, child, top]);

    // It failed before it got to the children, which are still those of the first run.
    let again = fixture.past(93).resubmit_of(top).failed("Prepare", "BadGateway").store().await;
    assert_eq!(prune_runs(&fixture, 60).await, 1);
    assert_eq!(prune_runs(&fixture, 60).await, 0);
    assert_eq!(fixture.list(RunFilter::default()).await, [again, mended, stopped, child]);

    assert!(fixture.store.dismiss(again, OPERATOR).await.unwrap());
    assert_eq!(prune_runs(&fixture, 60).await, 4);
}

#[tokio::test]
async fn a_page_looks_at_no_more_kept_runs_than_its_limit_and_the_next_goes_on_behind_them() {
    let fixture = Fixture::new().await;
    fixture.past(99).failed("Call", "BadGateway").store().await;
    let last = fixture.past(98).failed("Call", "BadGateway").store().await;
    let succeeded = fixture.past(97).store().await;
    let page = ExpiredRuns { limit: 2, ..runs_older_than(&fixture, 60) };
    assert_eq!(fixture.store.prune_runs(page).await.unwrap(), Some(Pruned { removed: 0, kept: 2, last }));
    let next = fixture.store.prune_runs(ExpiredRuns { after: Some(last), ..page }).await.unwrap();
    assert_eq!(next, Some(Pruned { removed: 1, kept: 0, last: succeeded }));
}

#[tokio::test]
async fn a_large_value_stays_while_a_kept_run_uses_it() {
    let fixture = Fixture::new().await;
    let [shared, unshared] = [blob(1, 10), blob(2, 10)];
    store_with(&fixture, 90, &[shared.clone(), unshared.clone()]).await;
    store_with(&fixture, 80, std::slice::from_ref(&unshared)).await;
    store_with(&fixture, 30, std::slice::from_ref(&shared)).await;

    assert_eq!(prune_runs(&fixture, 60).await, 2);
    assert_eq!(fixture.store.blob(&unshared.hash).await.unwrap(), None);
    assert_eq!(fixture.store.blob(&shared.hash).await.unwrap().as_ref(), Some(&shared));
    prune_runs(&fixture, 10).await;
    assert_eq!(fixture.store.blob(&shared.hash).await.unwrap(), None);
}

#[tokio::test]
async fn the_file_shrinks_while_the_store_is_open() {
    let fixture = Fixture::on(None).await;
    let size_after_shrinking = async || {
        while fixture.store.shrink().await.unwrap() {}
        fixture.folder.path().join("millrace.db").metadata().unwrap().len()
    };
    let when_empty = size_after_shrinking().await;
    store_with(&fixture, 90, &[blob(1, 3_000_000)]).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut searchable = fixture.past(80);
    searchable.write.tracked = (0..50).map(|_| (0..1000).map(|_| random.alphanumeric()).collect()).collect();
    searchable.store().await;
    assert!(size_after_shrinking().await > 3_000_000);
    prune_runs(&fixture, 60).await;
    assert!(size_after_shrinking().await < when_empty + 50_000);
}

#[tokio::test]
async fn old_counts_leave_the_overview() {
    let fixture = Fixture::new().await;
    fixture.past(5 * DAY).store().await;
    fixture.past(5).store().await;
    prune(&fixture, Expired::Totals { workflow: fixture.workflow.id, before: minutes_ago(DAY) }).await;
    for days in [7, 30] {
        let overview = fixture.store.overview(None, Window::covering(minutes_ago(days * DAY), None)).await.unwrap();
        assert_eq!(overview.activity[0].durations.runs, 1);
    }
}

#[tokio::test]
async fn old_trigger_history_goes() {
    let fixture = Fixture::new().await;
    let workflow = fixture.workflow.id;
    let misses = [61, 55].map(|minutes| Miss {
        id: RunId::earliest_at(minutes_ago(minutes)),
        status: Status::Skipped,
        code: "Nothing".into(),
        reason: "The poll found nothing.".into(),
        scheduled_at: None,
    });
    let trigger =
        Some(TriggerWrite { workflow, trigger: "poll".into(), cursor: None, misses: misses.into(), takes: vec![] });
    fixture.store.commit(Arc::new(Commit { trigger, ..Commit::default() })).await.unwrap();
    for (minutes, removed) in [(62, 0), (60, 1), (0, 1)] {
        assert_eq!(prune(&fixture, Expired::TriggerMisses { workflow, before: minutes_ago(minutes) }).await, removed);
    }
}

#[tokio::test]
async fn an_operation_goes_only_once_it_has_ended() {
    let fixture = Fixture::new().await;
    let open = create(&fixture, None, &[(RunId(1), Outcome::Pending)]).await;
    let ended = create(&fixture, None, &[1, 2, 3].map(|run| (RunId(run), Outcome::Done { new_run: None }))).await;
    assert_eq!(prune(&fixture, Expired::Operations { ended_before: minutes_ago(1) }).await, 0);
    while fixture.store.prune(Expired::Operations { ended_before: Timestamp::MAX }, 2).await.unwrap() > 0 {}
    assert_eq!(fixture.store.operation(ended).await.unwrap(), None);
    assert_eq!(fixture.store.operation(open).await.unwrap().unwrap().pending(), 1);
}

#[tokio::test]
async fn a_draft_stays_while_it_is_new_or_a_run_began_on_it() {
    let fixture = Fixture::new().await;
    let content = change("orders", None, "draft").version.unwrap();
    let save = async || fixture.store.save_draft(&fixture.workflow.identity, &content, &[]).await.unwrap();
    let (unused, used) = (save().await, save().await);
    fixture.past(0).with(|run| run.version = used).store().await;

    assert_eq!(prune(&fixture, Expired::Drafts { saved_before: minutes_ago(60) }).await, 0);
    assert_eq!(prune(&fixture, Expired::Drafts { saved_before: Timestamp::MAX }).await, 1);
    assert_eq!(fixture.store.version(unused).await.unwrap(), None);
}

#[tokio::test]
async fn a_value_of_several_rows_comes_back_whole_and_can_be_stored_again_once_pruned() {
    let fixture = Fixture::new().await;
    let data: Vec<u8> = [1, 2, 3]
        .into_iter()
        .zip([32 << 20, 32 << 20, 5])
        .map(|(byte, size)| vec![byte; size])
        .collect::<Vec<_>>()
        .concat();
    let long = [Blob { hash: [7; 32], data: data.into() }];
    for _ in 0..2 {
        store_with(&fixture, 90, &long).await;
        store_with(&fixture, 80, &long).await;
        assert!(fixture.store.blob(&long[0].hash).await.unwrap().as_ref() == long.first());
        assert_eq!(prune_runs(&fixture, 60).await, 2);
    }
}
