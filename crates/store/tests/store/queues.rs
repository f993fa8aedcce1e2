use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use store::*;
use wdl::Status;
use wdl::queue::QueueSettings;

use crate::fixture::{Fixture, LEASE, ended};

const DONE: Committed = Committed::Done { refused: Vec::new() };

fn in_seconds(seconds: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_secs(seconds)
}

fn letter(to: &str, content: &[u8]) -> NewMessage {
    let (to, content) = (to.into(), content.into());
    NewMessage { to, due_at: in_seconds(0), expires_at: None, is_hidden: false, id_digest: [7; 32], content }
}

fn lock(message: &Message, token: &str, holder: Option<RunId>, seconds: i64) -> Take {
    let Message { id: message, revision, sub_queue, .. } = *message;
    let (token, until) = (token.into(), in_seconds(seconds));
    Take { message, revision, token, until, sub_queue, holder, unrecorded_on: None, consumes: false }
}

fn settle(token: &str, how: Settlement) -> QueueChange {
    QueueChange::Settle { token: token.into(), how }
}

impl Fixture {
    async fn commit(&self, commit: Commit) -> Committed {
        self.store.commit(Arc::new(commit)).await.unwrap()
    }

    async fn change(&self, queue_changes: Vec<QueueChange>) {
        assert_eq!(self.commit(Commit { queue_changes, ..Commit::default() }).await, DONE);
    }

    async fn send(&self, messages: impl IntoIterator<Item = NewMessage>) {
        self.change(messages.into_iter().map(QueueChange::Send).collect()).await;
    }

    async fn take(&self, take: Take) -> Committed {
        self.commit(Commit { takes: vec![take], ..Commit::default() }).await
    }

    async fn queue_id(&self, name: &str) -> QueueId {
        self.store.queue(name).await.unwrap().unwrap().id
    }

    async fn ready(&self, name: &str, sub_queue: SubQueue) -> Vec<Message> {
        self.store.ready_messages(self.queue_id(name).await, sub_queue, 100).await.unwrap()
    }

    async fn first(&self) -> Message {
        self.ready("in", SubQueue::Active).await.remove(0)
    }

    /// Active, locked, scheduled, deferred and dead-lettered.
    async fn depth(&self) -> [u64; 5] {
        let depth = self.store.queue_depth(self.queue_id("in").await).await.unwrap();
        [depth.active, depth.locked, depth.scheduled, depth.deferred, depth.dead_lettered]
    }
}

#[tokio::test]
async fn messages_come_in_order_once_they_are_due_and_an_abandoned_one_keeps_its_place() {
    let fixture = Fixture::new().await;
    let later = NewMessage { due_at: in_seconds(3600), ..letter("IN", b"later") };
    fixture.send([later, letter("in", b"a"), letter("In", b"b")]).await;
    assert_eq!(fixture.depth().await, [2, 0, 1, 0, 0]);
    assert_eq!(fixture.take(lock(&fixture.first().await, "t", None, 60)).await, DONE);
    assert_eq!(fixture.first().await.content, b"b");

    fixture.change(vec![settle("t", Settlement::Abandon)]).await;
    let again = fixture.first().await;
    assert_eq!((again.content.as_slice(), again.deliveries), (&b"a"[..], 1));
}

#[tokio::test]
async fn a_run_and_its_lock_land_together_or_not_at_all() {
    let fixture = Fixture::new().await;
    fixture.send([letter("in", b"a")]).await;
    let message = fixture.first().await;
    let start = async |token| {
        let write = fixture.new_run(fixture.held());
        let (run, takes) = (write.run, vec![lock(&message, token, Some(write.run), 60)]);
        (run, fixture.commit(Commit { runs: vec![write], takes, ..Commit::default() }).await)
    };
    let ((first, won), (second, lost)) = tokio::join!(start("one"), start("two"));
    assert_eq!((won, lost), (DONE, Committed::Stale));
    assert_eq!(fixture.store.run(second).await.unwrap(), None);
    assert_eq!(fixture.store.locks(&LockKey::IdDigest([7; 32])).await.unwrap()[0].holder, Some(first));

    let queue_changes = vec![settle("one", Settlement::Complete), QueueChange::Send(letter("in", b"b"))];
    let fenced_out =
        Commit { runs: vec![fixture.update(first, Fence(9), 1, None)], queue_changes, ..Commit::default() };
    assert_eq!(fixture.commit(fenced_out).await, Committed::Stale);
    assert_eq!(fixture.depth().await, [0, 1, 0, 0, 0]);
}

#[tokio::test]
async fn a_topic_gives_each_subscription_a_copy() {
    let fixture = Fixture::new().await;
    for name in ["news/subscriptions/a", "News/Subscriptions/b", "other/subscriptions/c"] {
        assert!(fixture.store.save_queue(name, None, &Precondition::NONE).await.unwrap());
    }
    fixture.send([letter("NEWS", b"hello")]).await;
    let mut depths = Vec::new();
    for queue in fixture.store.queues().await.unwrap() {
        depths.push(fixture.store.queue_depth(queue.id).await.unwrap().active);
    }
    assert_eq!(depths, [1, 1, 0]);
}

#[tokio::test]
async fn spent_and_expired_messages_become_dead_letters_which_can_be_requeued() {
    let fixture = Fixture::new().await;
    let settings = QueueSettings { max_delivery_count: 2, ..QueueSettings::default() };
    fixture.store.save_queue("in", Some(settings), &Precondition::NONE).await.unwrap();
    fixture.send([letter("in", b"a"), NewMessage { expires_at: Some(in_seconds(-5)), ..letter("in", b"old") }]).await;
    for depth in [[1, 0, 0, 0, 1], [0, 0, 0, 0, 2]] {
        assert_eq!(fixture.take(lock(&fixture.first().await, "t", None, -5)).await, DONE);
        assert_eq!(fixture.store.locks(&LockKey::Token("t".into())).await.unwrap(), []);
        fixture.store.tend_messages(fixture.worker).await.unwrap();
        assert_eq!(fixture.depth().await, depth);
    }
    let reasons: Vec<_> =
        fixture.ready("in", SubQueue::Dead).await.into_iter().filter_map(|dead| dead.dead_reason).collect();
    assert_eq!(reasons, ["MaxDeliveryCountExceeded", "TTLExpiredException"]);

    let queue = fixture.queue_id("in").await;
    assert_eq!(fixture.store.requeue(queue, None, &Precondition::NONE).await.unwrap(), 2);
    assert_eq!((fixture.depth().await, fixture.first().await.deliveries), ([2, 0, 0, 0, 0], 0));
    assert!(!fixture.store.delete_queue("in", MessageId(0), &Precondition::NONE).await.unwrap());
    assert_eq!(fixture.depth().await, [2, 0, 0, 0, 0]);
}

#[tokio::test]
async fn a_lost_workers_locks_are_renewed_before_they_can_lapse() {
    let fixture = Fixture::new().await;
    let other = fixture.store.register_worker("other", LEASE).await.unwrap();
    fixture.send([letter("in", b"stateful"), letter("in", b"stateless")]).await;
    let run = fixture.start(RunState::Held { worker: other, waiting_for: None }).await;
    assert_eq!(fixture.take(lock(&fixture.first().await, "t", Some(run), -5)).await, DONE);
    let stateless = Take { unrecorded_on: Some(other), ..lock(&fixture.first().await, "u", None, 600) };
    assert_eq!(fixture.take(stateless).await, DONE);
    fixture.store.tend_messages(fixture.worker).await.unwrap();
    assert_eq!(fixture.depth().await, [0, 2, 0, 0, 0]);

    fixture.store.heartbeat(other, Duration::ZERO, Vitals::default()).await.unwrap();
    fixture.heartbeat(fixture.worker).await;
    fixture.store.tend_messages(fixture.worker).await.unwrap();
    assert_eq!(fixture.store.locks(&LockKey::Token("t".into())).await.unwrap()[0].holder, Some(run));
    assert_eq!(fixture.first().await.content, b"stateless");
}

#[tokio::test]
async fn a_resubmit_inherits_what_its_parent_settled() {
    let fixture = Fixture::new().await;
    fixture.send([letter("in", b"a")]).await;
    let parent = fixture.start(fixture.held()).await;
    assert_eq!(fixture.take(lock(&fixture.first().await, "t", Some(parent), 60)).await, DONE);
    fixture.change(vec![settle("t", Settlement::Complete)]).await;
    assert_eq!(fixture.depth().await, [0; 5]);

    let mut write = fixture.new_run(ended(Status::Succeeded));
    let Author::Creator(new_run) = &mut write.author else { unreachable!() };
    let (from, by) = ("trigger".into(), "admin".into());
    new_run.resubmission =
        Some(Resubmission { parent, root: parent, from, by, note: None, key: None, corrections: None });
    let child = write.run;
    fixture.write(write).await;
    for (run, key, expected) in [
        (parent, LockKey::Token("t".into()), Some(SettledBy::Itself)),
        (child, LockKey::IdDigest([7; 32]), Some(SettledBy::Ancestor)),
        (child, LockKey::Token("other".into()), None),
    ] {
        assert_eq!(fixture.store.settled_by(run, &key).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn large_messages_are_read_a_few_at_a_time() {
    let fixture = Fixture::new().await;
    fixture.send((0..3).map(|number| letter("in", &vec![number; 9 << 20]))).await;
    let page = fixture.ready("in", SubQueue::Active).await;
    assert_eq!(page.len(), 2);
    let after = Some((page[1].due_at, page[1].id));
    let rest = Browse { queue: page[1].queue, state: MessageState::Active, after, newest_first: false, limit: 100 };
    let rest = fixture.store.browse_messages(&rest).await.unwrap();
    assert_eq!(rest.iter().map(|message| message.content[0]).collect::<Vec<_>>(), [2]);
}

#[tokio::test]
async fn a_queue_is_changed_only_as_it_was_read() {
    let fixture = Fixture::new().await;
    let expired = || NewMessage { expires_at: Some(in_seconds(-5)), ..letter("in", b"old") };
    let expecting = |etag| Precondition { if_match: Some(Etags::OneOf(vec![etag])), if_none_match: None };
    let depth_after_a_death = async || {
        fixture.send([expired()]).await;
        fixture.store.tend_messages(fixture.worker).await.unwrap();
        fixture.store.queue_depth(fixture.queue_id("in").await).await.unwrap()
    };
    let (store, first) = (&fixture.store, depth_after_a_death().await);
    let queue = store.queue("in").await.unwrap().unwrap();
    // As many dead letters as before, but not the same.
    assert!(store.discard_message(queue.id, first.newest.unwrap(), &Precondition::NONE).await.unwrap());
    let second = depth_after_a_death().await;

    let stale = store.requeue(queue.id, None, &expecting(first.dead_letters_etag)).await;
    assert!(matches!(stale, Err(Error::PreconditionFailed(_))), "{stale:?}");
    let dead = store.message(second.newest.unwrap()).await.unwrap().unwrap();
    assert_eq!(store.requeue(queue.id, None, &expecting(second.dead_letters_etag)).await.unwrap(), 1);
    let stale = store.discard_message(queue.id, dead.id, &expecting(dead.etag())).await;
    assert!(matches!(stale, Err(Error::PreconditionFailed(_))), "{stale:?}");

    for (newest_first, found) in [(false, Some(dead.id)), (true, None)] {
        let active = Browse { queue: queue.id, state: MessageState::Active, after: None, newest_first, limit: 9 };
        assert_eq!(store.browse_messages(&active).await.unwrap()[0].id, dead.id);
        assert_eq!(store.nearest_message(&active, first.newest.unwrap()).await.unwrap().map(|(_, id)| id), found);
    }
    assert!(!store.delete_queue("in", first.newest.unwrap(), &expecting(queue.etag())).await.unwrap());
    assert!(store.delete_queue("in", dead.id, &expecting(queue.etag())).await.unwrap());
    assert!(store.save_queue("in", Some(queue.settings), &expecting(queue.etag())).await.is_err());
    assert_eq!(store.queue("in").await.unwrap(), None);
}

#[tokio::test]
async fn a_send_lands_with_its_receipt_or_not_at_all_until_that_expires() {
    let fixture = Fixture::new().await;
    let receipt = Receipt { key_digest: vec![1], request_digest: vec![2], answer: Some(vec![3]) };
    let send = || {
        let queue_changes = vec![QueueChange::Send(letter("in", b"a"))];
        fixture.commit(Commit { queue_changes, receipt: Some(receipt.clone().into()), ..Commit::default() })
    };
    let outcomes = <[_; 2]>::from(tokio::join!(send(), send()));
    assert!(outcomes.contains(&DONE) && outcomes.contains(&Committed::Stale), "{outcomes:?}");
    assert_eq!(fixture.depth().await, [1, 0, 0, 0, 0]);
    assert_eq!(fixture.store.receipt(&[1]).await.unwrap().as_ref(), Some(&receipt));
    for (seconds, removed) in [(-60, 0), (60, 1)] {
        assert_eq!(fixture.store.prune(Expired::Receipts { before: in_seconds(seconds) }, 10).await.unwrap(), removed);
    }
    assert_eq!(send().await, DONE);
}
