//! What an operator or a project does to queues.

use std::sync::Arc;

use store::{Commit, Committed, MessageId, Precondition, Queue, Receipt};
use wdl::queue::QueueSettings;

use super::{Letter, Queues, Timing, check_name};
use crate::{Error, Result, Settings};

impl Queues {
    pub async fn named(&self, name: &str) -> Result<Queue> {
        self.store.queue(name).await?.ok_or_else(|| Error::NoQueue(name.to_owned()))
    }

    /// True if the queue is new. Locks that are out keep their time.
    pub async fn save(&self, name: &str, settings: QueueSettings, precondition: &Precondition) -> Result<bool> {
        check_name(name)?;
        Ok(self.store.save_queue(name, Some(settings), precondition).await?)
    }

    /// Deletes it with its messages. False, with nothing done, if one of them was sent after `newest`.
    pub async fn delete(&self, name: &str, newest: MessageId, precondition: &Precondition) -> Result<bool> {
        let queue = self.named(name).await?;
        Ok(self.store.delete_queue(&queue.name, newest, precondition).await?)
    }

    /// Answers once the message is on disk, with the receipt. False, with nothing sent, if the receipt's key is taken.
    pub async fn send(&self, to: &str, letter: &Letter, timing: Timing, receipt: Option<Receipt>) -> Result<bool> {
        let queue_changes = vec![self.prepare_send(to, letter, timing)?.into_change()];
        let commit = Commit { queue_changes, receipt: receipt.map(Box::new), ..Commit::default() };
        Ok(self.store.commit(Arc::new(commit)).await? != Committed::Stale)
    }

    /// An entry of `host.json` that is as it was leaves its queue alone, so that an operator's change outlasts a restart.
    pub(crate) async fn declare(&self, new: &Settings, old: &Settings) -> Result<()> {
        for (name, settings) in &new.host.queues {
            if old.host.queues.get(name) != Some(settings) || self.store.queue(name).await?.is_none() {
                self.save(name, *settings, &Precondition::NONE).await?;
            }
        }
        Ok(())
    }
}
