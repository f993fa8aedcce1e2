//! What an operator or a project does to queues.

use store::Queue;
use wdl::queue::QueueSettings;

use super::{Letter, Queues, Timing, check_name};
use crate::{Error, Result, Settings};

impl Queues {
    pub async fn named(&self, name: &str) -> Result<Queue> {
        self.store.queue(name).await?.ok_or_else(|| Error::NoQueue(name.to_owned()))
    }

    /// True if the queue is new. Locks that are out keep their time.
    pub async fn save(&self, name: &str, settings: QueueSettings) -> Result<bool> {
        check_name(name)?;
        Ok(self.store.save_queue(name, Some(settings)).await?)
    }

    pub async fn delete(&self, name: &str, force: bool) -> Result<()> {
        let queue = self.named(name).await?;
        if self.store.delete_queue(queue.id, force).await? {
            return Ok(());
        }
        let message = format!("The queue '{}' holds messages. Add ?force=true to delete them with it.", queue.name);
        Err(Error::conflict("QueueNotEmpty", message))
    }

    /// Answers once the message is on disk.
    pub async fn send(&self, to: &str, letter: &Letter, timing: Timing) -> Result<()> {
        self.commit(vec![self.prepare_send(to, letter, timing)?]).await
    }

    /// An entry of `host.json` that is as it was leaves its queue alone, so that an operator's change outlasts a restart.
    pub(crate) async fn declare(&self, new: &Settings, old: &Settings) -> Result<()> {
        for (name, settings) in &new.host.queues {
            if old.host.queues.get(name) != Some(settings) || self.store.queue(name).await?.is_none() {
                self.save(name, *settings).await?;
            }
        }
        Ok(())
    }
}
