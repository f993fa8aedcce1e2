//! Finding the lock that an action means.

use std::sync::Arc;

use jiff::Timestamp;
use store::{Commit, Lock, LockKey, QueueChange, RunId, SettledBy, Settlement};

use super::{DeadNote, Queues};
use crate::time::after;
use crate::{Result, StagedWrite};

#[derive(Debug, Clone)]
pub enum Which {
    LockToken(String),
    /// Among the messages that the run, or a run that called it, holds.
    MessageId(String),
}

#[derive(Debug, Clone)]
pub enum Settle {
    Complete,
    Abandon,
    Defer,
    DeadLetter(DeadNote),
    Renew,
}

#[derive(Debug, Clone)]
pub enum Settled {
    Prepared(StagedWrite),
    /// The run is a resubmit, and an ancestor of it has settled the message.
    Already,
    LockLost,
}

impl Queues {
    pub async fn prepare_settlement(&self, run: RunId, which: Which, how: Settle) -> Result<Settled> {
        let key = match which {
            Which::LockToken(token) => LockKey::Token(token),
            Which::MessageId(id) => LockKey::IdDigest(self.digest_of(&id)),
        };
        let locks = self.store.locks(&key).await?;
        let mut acting = Some(run);
        while let Some(run) = acting {
            if let Some(lock) = locks.iter().find(|lock| matches!(key, LockKey::Token(_)) || lock.holder == Some(run)) {
                return Ok(Settled::Prepared(StagedWrite::new(self.settlement(lock, &how))));
            }
            if self.store.settled_by(run, &key).await? == Some(SettledBy::Ancestor) {
                return Ok(Settled::Already);
            }
            acting = self.store.run(run).await?.and_then(|row| row.caller).map(|caller| caller.run);
        }
        Ok(Settled::LockLost)
    }

    /// For the messages of a stateless run that has ended.
    pub async fn settle_all(&self, tokens: Vec<String>, how: Settlement) -> Result<()> {
        self.commit(tokens.into_iter().map(|token| QueueChange::Settle { token, how: how.clone() }).collect()).await
    }

    async fn commit(&self, queue_changes: Vec<QueueChange>) -> Result<()> {
        self.store.commit(Arc::new(Commit { queue_changes, ..Commit::default() })).await?;
        Ok(())
    }

    fn settlement(&self, lock: &Lock, how: &Settle) -> QueueChange {
        let how = match how {
            Settle::Complete => Settlement::Complete,
            Settle::Abandon => Settlement::Abandon,
            Settle::Defer => Settlement::Defer,
            Settle::DeadLetter(note) => Settlement::DeadLetter { note: self.seal_note(note) },
            Settle::Renew => Settlement::Renew { until: after(Timestamp::now(), lock.lock_duration) },
        };
        QueueChange::Settle { token: lock.token.clone(), how }
    }
}
