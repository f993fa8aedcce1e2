use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use store::*;
use wdl::Status;

use crate::fixture::{Fixture, LEASE, ended};

fn until_tomorrow() -> RunState {
    let wake_at = Timestamp::now() + SignedDuration::from_hours(24);
    RunState::Released { wake_at, waiting_for: Some("a delay".into()) }
}

async fn signal(fixture: &Fixture, run: RunId) {
    let commit = Commit { signals: vec![Signal { run, body: b"news".to_vec() }], ..Commit::default() };
    fixture.store.commit(Arc::new(commit)).await.unwrap();
}

#[test]
fn run_ids_rise_and_survive_their_names() {
    let ids = RunIds::new(WorkerId(1023));
    let now: Timestamp = "2026-03-01T10:00:00.000007Z".parse().unwrap();
    let [first, same_instant, clock_went_back] = [now, now, now - SignedDuration::from_hours(1)].map(|at| ids.next(at));
    assert!(RunId::earliest_at(now) <= first && first < same_instant && same_instant < clock_went_back);
    assert_eq!(first.time(), now);
    assert_eq!(first.to_string().parse(), Ok(first));
    assert_eq!(first.to_string().to_lowercase().parse(), Ok(first));
    for name in ["", "0123", "ZZZZZZZZZZZZZ", "0000000000000U"] {
        assert_eq!(name.parse::<RunId>(), Err(NotARunName));
    }
}

#[tokio::test]
async fn commits_made_at_once_all_land() {
    let fixture = Arc::new(Fixture::new().await);
    let starts = (0..300).map(|_| {
        let fixture = fixture.clone();
        tokio::spawn(async move { fixture.start(ended(Status::Succeeded)).await })
    });
    for start in starts.collect::<Vec<_>>() {
        let run = start.await.unwrap();
        assert_eq!(fixture.run(run).await.status, Status::Succeeded);
        assert_eq!(fixture.store.journal(run, JournalSpan::Whole).await.unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_worker_whose_lease_lapsed_can_write_nothing() {
    let fixture = Fixture::new().await;
    let frozen = fixture.store.register_worker("frozen", Duration::ZERO).await.unwrap();
    let run = fixture.start(RunState::Held { worker: frozen, waiting_for: None }).await;
    assert_eq!(fixture.claim().await, []);

    assert_eq!(fixture.heartbeat(fixture.worker).await, Orders::Serve { leads: true });
    let late_write = || fixture.update(run, Fence::default(), 1, Some(ended(Status::Failed)));
    assert_eq!(fixture.write(late_write()).await, Committed::Stale);
    assert_eq!(fixture.store.claim(&Claimant::new(frozen, 10)).await.unwrap(), []);
    let claim = fixture.claim().await[0];
    assert_eq!(fixture.write(late_write()).await, Committed::Stale);
    let late_start = fixture.new_run(RunState::Held { worker: frozen, waiting_for: None });
    assert_eq!(fixture.write(late_start).await, Committed::Stale);
    assert_eq!(fixture.heartbeat(frozen).await, Orders::Rejoin);

    fixture.write(fixture.update(run, claim.fence, 1, Some(ended(Status::Succeeded)))).await;
    assert_eq!(fixture.write(fixture.update(run, claim.fence, 2, Some(ended(Status::Failed)))).await, Committed::Stale);
    assert_eq!(fixture.run(run).await.status, Status::Succeeded);
}

#[tokio::test]
async fn a_stale_write_takes_its_new_children_with_it() {
    let fixture = Fixture::new().await;
    let parent = fixture.start(fixture.held()).await;
    let child = fixture.new_run(until_tomorrow());
    let child_id = child.run;
    let commit = Commit { runs: vec![child, fixture.update(parent, Fence(7), 1, None)], ..Commit::default() };
    assert_eq!(fixture.store.commit(Arc::new(commit)).await.unwrap(), Committed::Stale);
    assert_eq!(fixture.store.run(child_id).await.unwrap(), None);
}

#[tokio::test]
async fn a_signal_wakes_a_run_whether_it_comes_before_or_after_the_release() {
    let fixture = Fixture::new().await;
    let asleep = fixture.start(until_tomorrow()).await;
    let awake = fixture.start(fixture.held()).await;
    assert_eq!(fixture.run(asleep).await.waiting_for.as_deref(), Some("a delay"));
    assert_eq!(fixture.claim().await, []);

    signal(&fixture, asleep).await;
    signal(&fixture, awake).await;
    fixture.write(fixture.update(awake, Fence::default(), 1, Some(until_tomorrow()))).await;
    let claims = fixture.claim().await;
    assert_eq!(claims.iter().map(|claim| claim.run).collect::<Vec<_>>(), [asleep, awake]);

    let consumed = vec![fixture.store.signals(asleep).await.unwrap()[0].0];
    fixture.write(RunWrite { consumed, ..fixture.update(asleep, claims[0].fence, 1, Some(until_tomorrow())) }).await;
    assert_eq!(fixture.store.signals(asleep).await.unwrap(), []);
    assert_eq!(fixture.claim().await, []);
}

#[tokio::test]
async fn a_journal_can_be_read_from_its_last_snapshot() {
    let fixture = Fixture::new().await;
    let run = fixture.start(fixture.held()).await;
    for sequence in 1..6 {
        let mut write = fixture.update(run, Fence::default(), sequence, None);
        write.entries[0].is_snapshot = sequence % 2 == 0;
        fixture.write(write).await;
    }
    for (span, expected) in [(JournalSpan::Whole, &[0, 1, 2, 3, 4, 5][..]), (JournalSpan::SinceSnapshot, &[4, 5])] {
        let entries = fixture.store.journal(run, span).await.unwrap();
        assert_eq!(entries.iter().map(|entry| entry.sequence).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn a_resubmit_marks_its_parent_and_its_key_works_once() {
    let fixture = Fixture::new().await;
    let parent = fixture.start(ended(Status::Failed)).await;
    let resubmit = || {
        let mut write = fixture.new_run(until_tomorrow());
        let Author::Creator(new_run) = &mut write.author else { unreachable!() };
        let (from, by, note, key) = ("trigger".into(), "admin".into(), Some("fixed".into()), Some("click".into()));
        new_run.resubmission = Some(Resubmission { parent, root: parent, from, by, note, key, corrections: None });
        write
    };
    let (first, second) = (resubmit(), resubmit());
    let child = first.run;
    let (_, in_the_same_batch) = tokio::join!(fixture.write(first), fixture.write(second));
    assert_eq!(in_the_same_batch, Committed::Repeated(child));
    assert_eq!(fixture.write(resubmit()).await, Committed::Repeated(child));

    assert_eq!(fixture.store.resubmits(parent).await.unwrap(), [child]);
    assert_eq!(fixture.run(child).await.resubmission.unwrap().parent, parent);
    let parent = fixture.run(parent).await;
    assert_eq!((parent.status, parent.disposition.unwrap()), (Status::Failed, DispositionKind::Resubmitted));
}

#[tokio::test]
async fn one_process_has_the_folder_and_the_next_takes_over_its_runs_at_once() {
    let fixture = Fixture::on(None).await;
    let run = fixture.start(fixture.held()).await;
    assert!(matches!(SqliteStore::open(fixture.folder.path()).await, Err(Error::InUse(_))));

    drop(fixture.store);
    let store = SqliteStore::open(fixture.folder.path()).await.unwrap();
    let worker = store.register_worker("one", LEASE).await.unwrap();
    assert_eq!(store.claim(&Claimant::new(worker, 10)).await.unwrap()[0].run, run);
}

#[tokio::test]
async fn a_commit_that_the_database_refuses_leaves_the_rest_of_its_batch_alone() {
    let fixture = Fixture::new().await;
    let run = fixture.start(fixture.held()).await;
    let same_sequence = Commit { runs: vec![fixture.update(run, Fence::default(), 0, None)], ..Commit::default() };
    let (refused, other) = tokio::join!(fixture.store.commit(Arc::new(same_sequence)), fixture.start(fixture.held()));
    assert!(refused.is_err());
    assert_eq!(fixture.run(other).await.status, Status::Running);
}

#[tokio::test]
async fn any_text_can_be_a_run_s_error() {
    let fixture = Fixture::new().await;
    let code: String = std::iter::repeat_with(fastrand::alphanumeric).take(20_000).collect();
    let cause = Some(Cause { action: Some("Send".into()), code: code.clone(), message: "a \0 in it".into() });
    let (started_at, ended_at) = (Timestamp::now(), Timestamp::now());
    let run = fixture.start(RunState::Ended(Ending { status: Status::Failed, started_at, ended_at, cause })).await;
    let stored = fixture.run(run).await.cause.unwrap();
    assert_eq!((stored.code.as_str(), stored.message.as_str()), (&code[..400], "a \u{FFFD} in it"));
}

#[tokio::test]
async fn small_commits_and_heartbeats_pass_a_backlog_of_large_ones() {
    // One value in many parts, and many commits that are large without any.
    for (commits, bytes) in [(1, 40 << 20), (40, 1 << 20)] {
        let fixture = Fixture::new().await;
        let blob = |number: u8| Blob { hash: [number; 32], data: vec![number; bytes].into() };
        let write = |number| fixture.write(RunWrite { blobs: vec![blob(number)], ..fixture.new_run(fixture.held()) });
        let mut large = Box::pin(futures_util::future::join_all((0..commits).map(write)));
        let small = async {
            for _ in 0..3 {
                fixture.start(fixture.held()).await;
                fixture.heartbeat(fixture.worker).await;
            }
        };
        tokio::select! {
            biased;
            _ = &mut large => panic!("the small writes waited for all the large ones"),
            () = small => {}
        }
        large.await;
        assert!(fixture.store.blob(&[0; 32]).await.unwrap() == Some(blob(0)));
    }
}

#[tokio::test]
async fn the_parts_of_a_refused_commit_are_no_value_until_another_commit_uses_them() {
    let fixture = Fixture::new().await;
    let blob = Blob { hash: [1; 32], data: (0..3_000_000).map(|byte| (byte % 251) as u8).collect() };
    let run = fixture.start(fixture.held()).await;
    let write = |fence| RunWrite { blobs: vec![blob.clone()], ..fixture.update(run, fence, 1, None) };
    assert_eq!(fixture.write(write(Fence(99))).await, Committed::Stale);
    assert!(fixture.store.blob(&blob.hash).await.unwrap().is_none());
    fixture.write(write(Fence::default())).await;
    assert!(fixture.store.blob(&blob.hash).await.unwrap() == Some(blob));
}
