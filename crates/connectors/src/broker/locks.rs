//! The peek-locked messages that wait in this worker for their workflows to settle them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{LocalLock, Outcome, Receipt, Reply};
use tokio::task::AbortHandle;

use super::{LOCK_LOST, Unsettled, nothing_to_settle};
use crate::error::Error;

/// Under the 30 minutes after which RabbitMQ, by default, closes the channel with all its other deliveries.
const LOCK_DURATION: Duration = Duration::from_mins(25);
const SETTLEMENTS_REMEMBERED: usize = 100_000;

/// The locks, each under a token that no other message ever has. A lock keeps its message's runs on this worker.
pub struct Locks<M> {
    open: Mutex<HashMap<String, Lock<M>>>,
    settled: Mutex<VecDeque<String>>,
}

struct Lock<M> {
    message: M,
    /// The task that ends the lock.
    expiry: AbortHandle,
    /// See [`LocalLock::held_by`].
    _holder: Arc<()>,
}

/// The engine's receipt for a message that its workflow settles.
pub struct PeekLock<M: Unsettled> {
    locks: Arc<Locks<M>>,
    /// Taken once the message is its run's to settle.
    token: Option<String>,
    lock: LocalLock,
}

#[async_trait]
impl<M: Unsettled> Receipt for PeekLock<M> {
    async fn accept(mut self: Box<Self>) {
        self.token = None;
    }

    async fn abandon(mut self: Box<Self>) {
        self.token.take().and_then(|token| self.locks.unlock(&token)).into_iter().for_each(M::requeue_later);
    }

    fn lock(&self) -> Option<LocalLock> {
        Some(self.lock.clone())
    }
}

impl<M: Unsettled> Drop for PeekLock<M> {
    fn drop(&mut self) {
        if let Some(token) = &self.token {
            self.locks.unlock(token);
        }
    }
}

impl<M> Default for Locks<M> {
    fn default() -> Self {
        Self { open: Mutex::default(), settled: Mutex::default() }
    }
}

impl<M: Unsettled> Locks<M> {
    pub fn lock(self: &Arc<Self>, token: String, message: M) -> PeekLock<M> {
        let (locks, expired, holder) = (self.clone(), token.clone(), Arc::default());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(LOCK_DURATION).await;
            locks.unlock(&expired).into_iter().for_each(M::requeue_later);
        });
        let receipt = PeekLock { locks: self.clone(), token: Some(token.clone()), lock: LocalLock::held_by(&holder) };
        self.open.lock().unwrap().insert(token, Lock { message, expiry: expiry.abort_handle(), _holder: holder });
        receipt
    }

    fn unlock(&self, token: &str) -> Option<M> {
        let Lock { message, expiry, .. } = self.open.lock().unwrap().remove(token)?;
        expiry.abort();
        Some(message)
    }

    /// Settles a message by one of [`Unsettled`]'s methods, and answers with `done`. Doing so again is no failure.
    pub async fn settle<F>(&self, token: String, done: Reply, how: impl FnOnce(M) -> F) -> Result<Outcome, Error>
    where
        F: Future<Output = bool>,
    {
        let Some(message) = self.unlock(&token) else {
            let is_settled = self.settled.lock().unwrap().contains(&token);
            return if is_settled { Ok(nothing_to_settle(done)) } else { Err(lock_lost()) };
        };
        if !how(message).await {
            return Err(lock_lost());
        }
        let mut settled = self.settled.lock().unwrap();
        settled.truncate(SETTLEMENTS_REMEMBERED - 1);
        settled.push_front(token);
        Ok(Outcome::Done(done))
    }
}

fn lock_lost() -> Error {
    let message = "This worker doesn't hold the message: its lock has ended, the connection was lost, or another \
                   worker received it. Unless it was settled before that, the broker delivers it again.";
    Error::fatal(LOCK_LOST, message)
}
