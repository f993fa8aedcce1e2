use std::sync::Arc;

use jiff::Timestamp;
use store::*;
use wdl::Status;

use crate::bulk::create;
use crate::fixture::{Fixture, change};
use crate::past_runs::minutes_ago;

const DAY: i64 = 24 * 60;

async fn prune(fixture: &Fixture, expired: Expired) -> u64 {
    fixture.store.prune(expired, 100).await.unwrap()
}

pub fn runs_older_than(fixture: &Fixture, minutes: i64) -> Expired {
    Expired::Runs { workflow: fixture.workflow.id, ended_before: minutes_ago(minutes) }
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

    let cut_off = runs_older_than(&fixture, 60);
    for removed in [1, 1, 0] {
        assert_eq!(fixture.store.prune(cut_off, 1).await.unwrap(), removed);
    }
    assert_eq!(fixture.list(RunFilter::default()).await, [young, ended_lately, other, open]);
    assert_eq!(fixture.store.journal(expired[0], JournalSpan::Whole).await.unwrap(), []);
}

#[tokio::test]
async fn a_large_value_stays_while_a_kept_run_uses_it() {
    let fixture = Fixture::new().await;
    let [shared, unshared] = [blob(1, 10), blob(2, 10)];
    store_with(&fixture, 90, &[shared.clone(), unshared.clone()]).await;
    store_with(&fixture, 80, std::slice::from_ref(&unshared)).await;
    store_with(&fixture, 30, std::slice::from_ref(&shared)).await;

    assert_eq!(prune(&fixture, runs_older_than(&fixture, 60)).await, 2);
    assert_eq!(fixture.store.blob(&unshared.hash).await.unwrap(), None);
    assert_eq!(fixture.store.blob(&shared.hash).await.unwrap().as_ref(), Some(&shared));
    prune(&fixture, runs_older_than(&fixture, 10)).await;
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
    prune(&fixture, runs_older_than(&fixture, 60)).await;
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
        assert_eq!(prune(&fixture, runs_older_than(&fixture, 60)).await, 2);
    }
}
