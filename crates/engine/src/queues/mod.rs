//! Millrace's own queues and topics, apart from any wire format.
//!
//! Nothing here moves a message by itself if a run can do it: a send, a settlement or a trigger's delivery is prepared
//! here, and lands in the commit of the record that tells of it.

mod letter;
mod manage;
mod receiving;
mod settling;
mod takeover;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use store::{Change, Changes, NewMessage, QueueChange, Store, WorkerId};

pub use self::letter::{DeadNote, Letter, Opened};
pub use self::receiving::{Hold, Inbox, Received};
pub use self::settling::{Settle, Settled, Which};
pub(crate) use self::takeover::{held_in, kept_for};
use crate::time::after;
use crate::{Error, Keyring, Result, StagedWrite};

/// The largest body, which is that of Service Bus's Premium tier.
pub const LARGEST_MESSAGE: usize = 100 << 20;

/// A cheap handle, for the connector that serves the queues.
#[derive(Clone)]
pub struct Queues {
    store: Arc<dyn Store>,
    keyring: Arc<Keyring>,
    worker: WorkerId,
    /// Actions that fetch at once would all choose the same messages, and all but one would have to choose again.
    fetching: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Timing {
    /// Absent to send it now.
    pub due_at: Option<Timestamp>,
    /// Counted from when it is due.
    pub time_to_live: Option<Duration>,
}

impl Queues {
    pub(crate) fn new(store: Arc<dyn Store>, keyring: Arc<Keyring>, worker: WorkerId) -> Self {
        Self { store, keyring, worker, fetching: Arc::default() }
    }

    pub fn changes(&self) -> Changes {
        self.store.changes_of(&[Change::Queues])
    }

    /// `to` is a queue or a topic.
    pub fn prepare_send(&self, to: &str, letter: &Letter, timing: Timing) -> Result<StagedWrite> {
        check_name(to)?;
        if letter.body.len() > LARGEST_MESSAGE {
            let message = format!("A message may have {} MB, and no more.", LARGEST_MESSAGE >> 20);
            return Err(Error::bad_request("MessageSizeExceeded", message));
        }
        let now = Timestamp::now();
        let due_at = timing.due_at.map_or(now, |due_at| due_at.max(now));
        Ok(StagedWrite::new(QueueChange::Send(NewMessage {
            to: to.to_owned(),
            due_at,
            expires_at: timing.time_to_live.map(|time| after(due_at, time)),
            is_hidden: false,
            id_digest: self.digest_of(&letter.id),
            content: self.seal(letter),
        })))
    }

    fn digest_of(&self, id: &str) -> [u8; 32] {
        self.keyring.digest("message id", id.as_bytes())
    }
}

fn check_name(name: &str) -> Result<()> {
    wdl::queue::check_name(name).map_err(|message| Error::bad_request("InvalidQueueName", message))
}

/// A new lock token or message id.
pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(crate::keyring::random_bytes()).into_uuid().to_string()
}
