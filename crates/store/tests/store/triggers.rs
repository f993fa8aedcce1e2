use std::sync::Arc;

use jiff::Timestamp;
use store::*;
use wdl::Status;

use crate::fixture::{Fixture, ended};

async fn write(fixture: &Fixture, trigger: &str, cursor: Option<Cursor>, misses: Vec<Miss>) -> Committed {
    let write = TriggerWrite { workflow: fixture.workflow.id, trigger: trigger.into(), cursor, misses, takes: vec![] };
    fixture.store.commit(Arc::new(Commit { trigger: Some(write), ..Commit::default() })).await.unwrap()
}

async fn miss(fixture: &Fixture, trigger: &str, status: Status) -> RunId {
    let id = fixture.ids.next(Timestamp::now());
    let miss = Miss { id, status, code: "Code".into(), reason: "Why.".into(), scheduled_at: None };
    write(fixture, trigger, None, vec![miss]).await;
    id
}

#[tokio::test]
async fn history_interleaves_one_triggers_runs_and_misses() {
    let fixture = Fixture::new().await;
    let first = fixture.start(ended(Status::Failed)).await;
    let skipped = miss(&fixture, "manual", Status::Skipped).await;
    miss(&fixture, "other", Status::Skipped).await;
    let second = fixture.start(fixture.held()).await;
    let failed = miss(&fixture, "manual", Status::Failed).await;

    let all = HistoryQuery::newest(fixture.workflow.id, "manual", 10);
    let older = HistoryQuery { ids: RunId(0)..failed, limit: 2, ..all.clone() };
    let only = |status| HistoryQuery { status: Some(status), ..all.clone() };
    for (query, expected) in [
        (all.clone(), vec![failed, second, skipped, first]),
        (older, vec![second, skipped]),
        (only(Status::Succeeded), vec![second, first]),
        (only(Status::Skipped), vec![skipped]),
        (HistoryQuery { trigger: "other", ..only(Status::Succeeded) }, vec![]),
    ] {
        let entries = fixture.store.trigger_history(&query).await.unwrap();
        assert_eq!(entries.iter().map(HistoryEntry::id).collect::<Vec<_>>(), expected, "{query:?}");
    }
    assert_eq!(fixture.store.open_run_count(fixture.workflow.id).await.unwrap(), 1);
}

#[tokio::test]
async fn a_cursor_is_moved_or_removed_only_by_one_who_has_seen_it() {
    let fixture = Fixture::new().await;
    let (store, workflow) = (&fixture.store, fixture.workflow.id);
    let cursor = |revision| Some(Cursor { revision, state: vec![revision as u8] });
    write(&fixture, "tick", cursor(1), vec![]).await;
    write(&fixture, "tick", cursor(2), vec![]).await;
    assert_eq!(write(&fixture, "tick", cursor(2), vec![]).await, Committed::Stale);

    store.remove_cursor(workflow, "tick", 1).await.unwrap();
    assert_eq!(store.trigger_cursor(workflow, "tick").await.unwrap(), cursor(2));
    assert_eq!(store.triggers_with_cursors().await.unwrap(), [(workflow, "tick".into())]);
    store.remove_cursor(workflow, "tick", 2).await.unwrap();
    assert_eq!(store.triggers_with_cursors().await.unwrap(), []);
}

#[tokio::test]
async fn the_newest_refusals_of_each_code_are_kept_and_the_rest_counted_until_they_expire() {
    let fixture = Fixture::new().await;
    let (store, workflow) = (&fixture.store, fixture.workflow.id);
    let refuse = async |code: &str, count| {
        let (mut refusals, mut ids) = (Refusals::default(), Vec::new());
        for _ in 0..count {
            let id = fixture.ids.next(Timestamp::now());
            let (status, code, reason) = (Status::Failed, code.into(), "Nul \0".into());
            refusals.add(Refusal { id, status, code, reason, calls: 1, first_at: id.time() });
            ids.push(id);
        }
        let key = RefusalKey { workflow, trigger: "manual".into(), code: code.into() };
        store.add_refusals([(key, refusals)].into()).await.unwrap();
        ids
    };
    let skipped = miss(&fixture, "manual", Status::Skipped).await;
    let (rare, early, late) = (refuse("Rare", 1).await, refuse("Flood", 100).await, refuse("Flood", 5).await);

    let query = HistoryQuery::newest(workflow, "manual", 100);
    let entries = store.trigger_history(&query).await.unwrap();
    let oldest_first = [&[skipped][..], &rare, &early[105 - Refusals::KEPT..], &late].concat();
    assert_eq!(entries.iter().rev().map(HistoryEntry::id).collect::<Vec<_>>(), oldest_first);
    let HistoryEntry::Refused(oldest) = &entries[Refusals::KEPT - 1] else { panic!("{entries:?}") };
    assert_eq!((oldest.calls, oldest.first_at), (106 - Refusals::KEPT as u64, early[0].time()));

    let before = Timestamp::now() + jiff::SignedDuration::from_mins(1);
    store.prune(Expired::TriggerMisses { workflow, before }, 100).await.unwrap();
    assert_eq!(store.trigger_history(&query).await.unwrap(), []);
}
