use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use wdl::queue::QueueSettings;

use crate::{MessageId, Precondition, QueueId, Result, RunId, WorkerId};

/// Durable queues. Messages are sent, taken and settled in commits: see [`QueueChange`] and [`Take`].
#[async_trait]
pub trait Queues {
    /// In the order of their names.
    async fn queues(&self) -> Result<Vec<Queue>>;

    /// Names ignore letter case.
    async fn queue(&self, name: &str) -> Result<Option<Queue>>;

    async fn queue_depth(&self, queue: QueueId) -> Result<Depth>;

    /// Makes the queue unless it is there, and gives it the settings, if any. True if it is new.
    async fn save_queue(
        &self,
        name: &str,
        settings: Option<QueueSettings>,
        precondition: &Precondition,
    ) -> Result<bool>;

    async fn note_fetch(&self, queue: QueueId) -> Result<()>;

    /// Deletes it with its messages. False, with nothing done, if one of them was sent after `newest`.
    async fn delete_queue(&self, name: &str, newest: MessageId, precondition: &Precondition) -> Result<bool>;

    /// Those that may be taken now, oldest first. After the first, only as many as fit in a few megabytes.
    async fn ready_messages(&self, queue: QueueId, sub_queue: SubQueue, limit: u32) -> Result<Vec<Message>>;

    /// In the order that it asks for, and as few as [`Self::ready_messages`] gives.
    async fn browse_messages(&self, query: &Browse) -> Result<Vec<Message>>;

    /// The `due_at` and id of the message with this number or, if the query has none such, of the one whose number
    /// comes next in the query's direction.
    async fn nearest_message(&self, query: &Browse, number: MessageId) -> Result<Option<(Timestamp, MessageId)>>;

    async fn message(&self, message: MessageId) -> Result<Option<Message>>;

    /// The locks that have not run out.
    async fn locks(&self, key: &LockKey) -> Result<Vec<Lock>>;

    /// Who in the run's lineage completed or dead-lettered that message.
    async fn settled_by(&self, run: RunId, key: &LockKey) -> Result<Option<SettledBy>>;

    /// Makes dead letters, or the one dead or deferred message that is named, as good as new. Says how many. The
    /// precondition is on [`Depth::dead_letters_etag`], or on that message.
    async fn requeue(&self, queue: QueueId, only: Option<MessageId>, precondition: &Precondition) -> Result<u64>;

    /// False if it is locked or not there.
    async fn discard_message(&self, queue: QueueId, message: MessageId, precondition: &Precondition) -> Result<bool>;

    /// Frees the messages whose locks have run out, and dead-letters those past their time to live. The locks of runs
    /// that other workers hold are left to them, so a dead worker's last until recovery has renewed them.
    async fn tend_messages(&self, worker: WorkerId) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Queue {
    pub id: QueueId,
    pub name: String,
    pub settings: QueueSettings,
    /// An action has asked it for messages.
    pub was_fetched_from: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Depth {
    pub active: u64,
    pub locked: u64,
    pub scheduled: u64,
    pub deferred: u64,
    pub dead_lettered: u64,
    /// Since when the oldest active message has been waiting.
    pub waiting_since: Option<Timestamp>,
    /// The message that was sent last, in whatever state.
    pub newest: Option<MessageId>,
    /// Changes when a dead letter comes or goes.
    pub dead_letters_etag: String,
}

/// The part of its queue that a message is in, locked or not. The `tray` column stores it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SubQueue {
    Active,
    Deferred,
    Dead,
}

/// What a message counts as in a [`Depth`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageState {
    Active,
    Locked,
    Scheduled,
    Deferred,
    DeadLettered,
}

#[derive(Debug, Clone, Copy)]
pub struct Browse {
    pub queue: QueueId,
    pub state: MessageState,
    /// The `due_at` and id of the last message of the page before.
    pub after: Option<(Timestamp, MessageId)>,
    pub newest_first: bool,
    pub limit: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub id: MessageId,
    pub queue: QueueId,
    pub sub_queue: SubQueue,
    pub revision: i64,
    pub due_at: Timestamp,
    pub deliveries: u32,
    pub locked_until: Option<Timestamp>,
    pub holder: Option<RunId>,
    pub dead_reason: Option<String>,
    pub dead_note: Option<Vec<u8>>,
    pub is_hidden: bool,
    pub content: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LockKey {
    Token(String),
    IdDigest([u8; 32]),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lock {
    pub token: String,
    pub holder: Option<RunId>,
    pub lock_duration: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettledBy {
    Itself,
    Ancestor,
}

/// A delivery. Its commit is stale if the message has moved since it was read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Take {
    pub message: MessageId,
    pub revision: i64,
    pub token: String,
    pub until: Timestamp,
    /// Where it lies from now on.
    pub sub_queue: SubQueue,
    pub holder: Option<RunId>,
    /// Set for a stateless holder, whose locks end with this worker.
    pub unrecorded_on: Option<WorkerId>,
    /// The message is deleted instead of locked.
    pub consumes: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum QueueChange {
    Send(NewMessage),
    /// Does nothing once the lock is gone.
    Settle {
        token: String,
        how: Settlement,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewMessage {
    /// The queue of this name gets it, and so does each subscription of the topic of this name. If there is neither, a
    /// queue is made.
    pub to: String,
    pub due_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub is_hidden: bool,
    pub id_digest: [u8; 32],
    pub content: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Settlement {
    Complete,
    Abandon,
    Defer,
    DeadLetter { note: Vec<u8> },
    Renew { until: Timestamp },
}

impl Queue {
    /// Changes with its settings, and when it is deleted and made anew.
    pub fn etag(&self) -> String {
        format!("{}-{}-{}", self.id.0, self.settings.lock_duration.as_micros(), self.settings.max_delivery_count)
    }
}

impl Message {
    /// Changes whenever it is delivered, settled or requeued.
    pub fn etag(&self) -> String {
        self.revision.to_string()
    }
}

impl SubQueue {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Active => "Active",
            Self::Deferred => "Deferred",
            Self::Dead => "Dead",
        }
    }
}
