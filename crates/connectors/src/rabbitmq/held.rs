//! The deliveries that this worker has yet to settle. Only the channel that got one can settle it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use engine::operation::{Parameters, Receipt, Reply};
use expr::Value;
use lapin::options::BasicRejectOptions;
use lapin::{Acker, Channel};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::Error;

/// How the consumer tags of a trigger that settles its own messages begin.
pub const SELF_SETTLING: &str = "millrace-receive";
/// Under the 30 minutes after which a broker, by default, closes the channel with all its other deliveries.
const LOCK_DURATION: Duration = Duration::from_mins(25);
/// A classic queue counts no deliveries, so a message that always fails would otherwise spin.
const PAUSE_BEFORE_REQUEUE: Duration = Duration::from_secs(3);
const SETTLEMENTS_REMEMBERED: usize = 100_000;

/// A consumer tag and a delivery tag.
type Tags = (String, u64);

/// It keeps its channel open, and goes back to its queue when dropped.
pub struct Unsettled {
    acker: Acker,
    channel: Channel,
    _window_share: Arc<()>,
    runtime: Handle,
}

#[derive(Default)]
pub struct Held(Mutex<Locks>);

#[derive(Default)]
struct Locks {
    /// Each with the task that ends its lock.
    open: HashMap<Tags, (Unsettled, AbortHandle)>,
    settled: VecDeque<Tags>,
}

impl Unsettled {
    pub fn new(acker: Acker, channel: Channel, window_share: Arc<()>) -> Self {
        Self { acker, channel, _window_share: window_share, runtime: Handle::current() }
    }
}

#[async_trait]
impl Receipt for Unsettled {
    async fn accept(self: Box<Self>) {
        // If the channel has closed, the broker delivers the message again.
        _ = self.acker.ack(Default::default()).await;
    }

    async fn abandon(self: Box<Self>) {
        tokio::time::sleep(PAUSE_BEFORE_REQUEUE).await;
        drop(self);
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        if self.acker.usable() {
            let (acker, channel) = (self.acker.clone(), self.channel.clone());
            self.runtime.spawn(async move {
                _ = acker.reject(BasicRejectOptions { requeue: true }).await;
                drop(channel);
            });
        }
    }
}

impl Held {
    pub fn keep(self: &Arc<Self>, tags: Tags, delivery: Unsettled) {
        let (held, expired) = (self.clone(), tags.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(LOCK_DURATION).await;
            held.0.lock().unwrap().open.remove(&expired);
        });
        self.0.lock().unwrap().open.insert(tags, (delivery, expiry.abort_handle()));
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
        let open = self.0.lock().unwrap().open.remove(&tags);
        let Some((delivery, expiry)) = open else {
            let is_settled = tags.0.starts_with(SELF_SETTLING) || self.0.lock().unwrap().settled.contains(&tags);
            return if is_settled { Ok(Reply { code: "NothingToSettle".into(), ..done }) } else { Err(lock_lost()) };
        };
        expiry.abort();
        let sent = match rejects {
            true => delivery.acker.reject(BasicRejectOptions { requeue }).await,
            false => delivery.acker.ack(Default::default()).await,
        };
        if !matches!(sent, Ok(true)) {
            return Err(lock_lost());
        }
        let settled = &mut self.0.lock().unwrap().settled;
        settled.truncate(SETTLEMENTS_REMEMBERED - 1);
        settled.push_front(tags);
        Ok(done)
    }
}

fn lock_lost() -> Error {
    let message = "This worker doesn't hold the message: its lock has ended, the connection was lost, or the run has \
                   moved. Unless it was settled before that, the broker delivers it again.";
    Error::fatal("MessageLockLost", message)
}
