//! Choosing the messages to deliver.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use store::{Commit, Committed, Message, MessageId, Queue, RunId, SubQueue, Take};
use wdl::plan::Kind;

use super::{Opened, Queues, check_name, new_id};
use crate::time::after;
use crate::{Error, Result};

const DEAD_LETTERS: &str = "/$deadletterqueue";

/// A queue or a subscription, or the dead letters of one.
#[derive(Debug, Clone)]
pub struct Inbox {
    name: String,
    sub_queue: SubQueue,
}

/// What a delivery does to its message.
#[derive(Debug, Clone, Copy)]
pub enum Hold {
    /// Locks it for the queue's lock duration, for a run of this kind to settle.
    Lock(Kind),
    /// Locks it for a stateless run that may take this long.
    WhileRunning(Duration),
    Consume,
}

#[derive(Debug, Clone)]
pub struct Received {
    pub opened: Opened,
    pub take: Take,
}

impl Inbox {
    /// As in Service Bus, a path that ends in `/$DeadLetterQueue` means the dead letters.
    pub fn at(path: &str) -> Result<Self> {
        let (name, sub_queue) = match path.to_ascii_lowercase().strip_suffix(DEAD_LETTERS) {
            Some(queue) => (&path[..queue.len()], SubQueue::Dead),
            None => (path, SubQueue::Active),
        };
        check_name(name).map(|()| Self { name: name.to_owned(), sub_queue })
    }

    /// The queue whose messages it gives. None for dead letters.
    pub fn queue(&self) -> Option<&str> {
        (self.sub_queue == SubQueue::Active).then_some(&self.name)
    }
}

impl Queues {
    /// The next messages. They are not delivered until their takes are committed.
    pub async fn prepare_delivery(&self, inbox: &Inbox, limit: u32, hold: Hold) -> Result<Vec<Received>> {
        let queue = self.made_on_first_use(&inbox.name).await?;
        let ready = self.store.ready_messages(queue.id, inbox.sub_queue, limit).await?;
        ready.into_iter().map(|message| self.received(message, &queue, hold)).collect()
    }

    /// Locks the next messages for a run that is under way.
    pub async fn fetch(&self, inbox: &Inbox, limit: u32, run: RunId, kind: Kind) -> Result<Vec<Received>> {
        let queue = self.made_on_first_use(&inbox.name).await?;
        if inbox.queue().is_some() && !queue.was_fetched_from {
            self.store.note_fetch(queue.id).await?;
        }
        let _turn = self.fetching.lock().await;
        loop {
            let received = self.prepare_delivery(inbox, limit, Hold::Lock(kind)).await?;
            if received.is_empty() || self.lock_for(run, &received).await? {
                return Ok(received);
            }
            // Another worker has taken one of them, or this worker has lost its lease.
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// None unless the queue has such a deferred message, and it is free.
    pub async fn fetch_deferred(
        &self,
        inbox: &Inbox,
        id: MessageId,
        run: RunId,
        kind: Kind,
    ) -> Result<Option<Received>> {
        let queue = self.made_on_first_use(&inbox.name).await?;
        let is_free = |found: &Message| {
            found.queue == queue.id && found.sub_queue == SubQueue::Deferred && found.locked_until.is_none()
        };
        let Some(message) = self.store.message(id).await?.filter(is_free) else { return Ok(None) };
        let received = self.received(message, &queue, Hold::Lock(kind))?;
        Ok(self.lock_for(run, std::slice::from_ref(&received)).await?.then_some(received))
    }

    async fn lock_for(&self, run: RunId, received: &[Received]) -> Result<bool> {
        let takes = received.iter().map(|received| Take { holder: Some(run), ..received.take.clone() }).collect();
        let committed = self.store.commit(Arc::new(Commit { takes, ..Commit::default() })).await?;
        Ok(matches!(committed, Committed::Done { .. }))
    }

    async fn made_on_first_use(&self, name: &str) -> Result<Queue> {
        if let Some(queue) = self.store.queue(name).await? {
            return Ok(queue);
        }
        self.store.save_queue(name, None, &store::Precondition::NONE).await?;
        self.store.queue(name).await?.ok_or_else(|| Error::NoQueue(name.to_owned()))
    }

    fn received(&self, message: Message, queue: &Queue, hold: Hold) -> Result<Received> {
        let (extra, is_stateless) = match hold {
            Hold::Lock(kind) => (Duration::ZERO, kind == Kind::Stateless),
            Hold::WhileRunning(longest) => (longest, true),
            Hold::Consume => (Duration::ZERO, false),
        };
        let take = Take {
            message: message.id,
            revision: message.revision,
            token: new_id(),
            until: after(Timestamp::now(), queue.settings.lock_duration.saturating_add(extra)),
            sub_queue: message.sub_queue,
            holder: None,
            unrecorded_on: is_stateless.then_some(self.worker),
            consumes: matches!(hold, Hold::Consume),
        };
        Ok(Received { opened: self.open(message)?, take })
    }
}
