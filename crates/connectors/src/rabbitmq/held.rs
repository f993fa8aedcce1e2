//! The peek-locked messages that wait in this worker for their workflows to settle them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{LocalLock, Parameters, Receipt, Reply};
use expr::Value;
use tokio::task::AbortHandle;

use super::Error;
use super::unsettled::Unsettled;

/// How the consumer tags of a trigger that settles its own messages begin.
pub const SELF_SETTLING: &str = "millrace-receive";
/// Under the 30 minutes after which a broker, by default, closes the channel with all its other deliveries.
const LOCK_DURATION: Duration = Duration::from_mins(25);
const SETTLEMENTS_REMEMBERED: usize = 100_000;

/// A consumer tag and a delivery tag.
type Tags = (String, u64);

#[derive(Default)]
pub struct Held(Mutex<Locks>);

#[derive(Default)]
struct Locks {
    open: HashMap<Tags, Lock>,
    settled: VecDeque<Tags>,
}

struct Lock {
    delivery: Unsettled,
    /// The task that ends the lock.
    expiry: AbortHandle,
    /// See [`LocalLock::held_by`].
    _token: Arc<()>,
}

/// The engine's receipt for a message that its workflow settles.
pub struct PeekLock {
    held: Arc<Held>,
    /// Taken once the message is its run's to settle.
    tags: Option<Tags>,
    lock: LocalLock,
}

#[async_trait]
impl Receipt for PeekLock {
    async fn accept(mut self: Box<Self>) {
        self.tags = None;
    }

    async fn abandon(mut self: Box<Self>) {
        if let Some(delivery) = self.tags.take().and_then(|tags| self.held.unlock(&tags)) {
            delivery.requeue_later();
        }
    }

    fn lock(&self) -> Option<LocalLock> {
        Some(self.lock.clone())
    }
}

impl Drop for PeekLock {
    fn drop(&mut self) {
        if let Some(tags) = &self.tags {
            self.held.unlock(tags);
        }
    }
}

impl Held {
    pub fn keep(self: &Arc<Self>, tags: Tags, delivery: Unsettled) -> PeekLock {
        let (held, expired, token) = (self.clone(), tags.clone(), Arc::default());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(LOCK_DURATION).await;
            held.unlock(&expired).into_iter().for_each(Unsettled::requeue_later);
        });
        let receipt = PeekLock { held: self.clone(), tags: Some(tags.clone()), lock: LocalLock::held_by(&token) };
        self.0.lock().unwrap().open.insert(tags, Lock { delivery, expiry: expiry.abort_handle(), _token: token });
        receipt
    }

    fn unlock(&self, tags: &Tags) -> Option<Unsettled> {
        let Lock { delivery, expiry, .. } = self.0.lock().unwrap().open.remove(tags)?;
        expiry.abort();
        Some(delivery)
    }

    /// The action `completeMessage`.
    pub async fn settle(&self, parameters: Parameters<'_>) -> Result<Reply, Error> {
        parameters.required("deliveryTag")?;
        let tags = (parameters.required_text("consumerTag")?, parameters.count("deliveryTag")?.unwrap_or_default());
        let requeue = parameters.flag("requeueOnReject")?.unwrap_or_default();
        let rejects = match parameters.required_text("acknowledgement")?.to_ascii_lowercase().as_str() {
            "complete" => false,
            "reject" => true,
            _ => return Err(Error::invalid_inputs("'acknowledgement' must be Complete or Reject.")),
        };
        let done = Reply::succeeded(Value::Object(Arc::default()));
        let Some(delivery) = self.unlock(&tags) else {
            let is_settled = tags.0.starts_with(SELF_SETTLING) || self.0.lock().unwrap().settled.contains(&tags);
            return if is_settled { Ok(Reply { code: "NothingToSettle".into(), ..done }) } else { Err(lock_lost()) };
        };
        let is_sent = if rejects { delivery.reject(requeue).await } else { delivery.complete().await };
        if !is_sent {
            return Err(lock_lost());
        }
        let settled = &mut self.0.lock().unwrap().settled;
        settled.truncate(SETTLEMENTS_REMEMBERED - 1);
        settled.push_front(tags);
        Ok(done)
    }
}

fn lock_lost() -> Error {
    let message = "This worker doesn't hold the message: its lock has ended, the connection was lost, or another \
                   worker received it. Unless it was settled before that, the broker delivers it again.";
    Error::fatal("MessageLockLost", message)
}
