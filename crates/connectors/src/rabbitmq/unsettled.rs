//! A delivery that has yet to be settled. Only the channel that got it can settle it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use engine::connector::Receipt;
use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use lapin::types::ShortString;
use lapin::{Acker, Channel};
use tokio::runtime::Handle;

use super::failures::{Count, Failures};

/// Without it, a short outage of a back end would use up a message's deliveries.
const PAUSE_BEFORE_REQUEUE: Duration = Duration::from_secs(3);

/// It keeps its channel open, and goes back to its queue when dropped.
pub struct Unsettled {
    acker: Acker,
    channel: Channel,
    count: Count,
    failures: Arc<Failures>,
    _window_share: Arc<()>,
    runtime: Handle,
}

impl Unsettled {
    pub fn new(acker: Acker, channel: Channel, failures: Arc<Failures>, window_share: Arc<()>) -> Self {
        let count = Count::default();
        Self { acker, channel, count, failures, _window_share: window_share, runtime: Handle::current() }
    }

    /// How often the message has failed before.
    pub fn recall_failures(&mut self, queue: &ShortString, delivery: &Delivery) -> u32 {
        self.count = self.failures.take(queue, delivery);
        self.count.failures
    }

    /// False if the channel has closed, in which case the broker delivers the message again.
    pub async fn complete(self) -> bool {
        matches!(self.acker.ack(Default::default()).await, Ok(true))
    }

    /// Counts as a failure of the message. False as for [`Self::complete`].
    pub async fn reject(mut self, requeue: bool) -> bool {
        if requeue {
            self.count.failures += 1;
            self.failures.remember(self.count);
        }
        matches!(self.acker.reject(BasicRejectOptions { requeue }).await, Ok(true))
    }

    /// The pause is on a task of its own, so that it holds up no other message.
    pub fn requeue_later(self) {
        tokio::spawn(async move {
            tokio::time::sleep(PAUSE_BEFORE_REQUEUE).await;
            self.reject(true).await;
        });
    }
}

#[async_trait]
impl Receipt for Unsettled {
    async fn accept(self: Box<Self>) {
        self.complete().await;
    }

    async fn abandon(self: Box<Self>) {
        self.requeue_later();
    }
}

impl Drop for Unsettled {
    fn drop(&mut self) {
        if self.acker.usable() {
            self.failures.remember(self.count);
            let (acker, channel) = (self.acker.clone(), self.channel.clone());
            self.runtime.spawn(async move {
                _ = acker.reject(BasicRejectOptions { requeue: true }).await;
                drop(channel);
            });
        }
    }
}
