//! A delivery that has yet to be settled. Only the channel that got it can settle it.

use std::sync::Arc;

use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use lapin::types::{AMQPValue, ShortString};
use lapin::{Acker, Channel};
use tokio::runtime::Handle;

use crate::broker::{Count, Failures, Unsettled};

/// A quorum queue's own count of a message's earlier deliveries.
pub const DELIVERY_COUNT: &str = "x-delivery-count";

/// It keeps its channel open, and goes back to its queue when dropped.
pub struct Unacked {
    acker: Acker,
    channel: Channel,
    count: Count,
    failures: Arc<Failures>,
    _window_share: Arc<()>,
    runtime: Handle,
}

impl Unacked {
    pub fn new(acker: Acker, channel: Channel, failures: Arc<Failures>, window_share: Arc<()>) -> Self {
        let count = Count::default();
        Self { acker, channel, count, failures, _window_share: window_share, runtime: Handle::current() }
    }

    /// How often the message has failed before. It reads the whole body.
    pub fn recall_failures(&mut self, queue: &ShortString, delivery: &Delivery) -> u32 {
        let id = delivery.properties.message_id().as_ref().map(ShortString::as_str);
        let counted = delivery.redelivered.then(|| counted_by_broker(delivery).unwrap_or_default());
        self.count = self.failures.take((queue.as_str(), id, &delivery.data), counted);
        self.count.failures
    }
}

impl Unsettled for Unacked {
    async fn complete(self) -> bool {
        matches!(self.acker.ack(Default::default()).await, Ok(true))
    }

    async fn reject(mut self, requeue: bool) -> bool {
        if requeue {
            self.count.failures += 1;
            self.failures.remember(self.count);
        }
        matches!(self.acker.reject(BasicRejectOptions { requeue }).await, Ok(true))
    }
}

impl Drop for Unacked {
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

fn counted_by_broker(delivery: &Delivery) -> Option<u32> {
    match delivery.properties.headers().as_ref()?.inner().get(DELIVERY_COUNT)? {
        AMQPValue::LongLongInt(count) => (*count).try_into().ok(),
        _ => None,
    }
}
