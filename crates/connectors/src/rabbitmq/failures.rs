//! How often each message has failed. A classic queue counts no deliveries and gives a message no lasting id, so the
//! count is kept here, by the message's content.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use lapin::message::Delivery;
use lapin::types::{AMQPValue, ShortString};

/// A quorum queue's own count of a message's earlier deliveries.
pub const DELIVERY_COUNT: &str = "x-delivery-count";
/// Another consumer may get a message that was given back, and its count is then never asked for.
const REMEMBERED: usize = 10_000;

/// The counts of the messages that are on their way back. Messages that are alike have one each.
#[derive(Default)]
pub struct Failures(Mutex<VecDeque<Count>>);

#[derive(Clone, Copy, Default)]
pub struct Count {
    fingerprint: u64,
    pub failures: u32,
}

impl Failures {
    /// Reads the whole body.
    pub fn take(&self, queue: &ShortString, delivery: &Delivery) -> Count {
        let (mut hasher, id) = (DefaultHasher::new(), delivery.properties.message_id().as_ref());
        (queue.as_str(), id.map(ShortString::as_str), &delivery.data).hash(&mut hasher);
        let fingerprint = hasher.finish();
        if !delivery.redelivered {
            return Count { fingerprint, failures: 0 };
        }
        let mut counts = self.0.lock().unwrap();
        let position = counts.iter().position(|count| count.fingerprint == fingerprint);
        let own = position.and_then(|position| counts.remove(position)).unwrap_or_default();
        Count { fingerprint, failures: own.failures.max(counted_by_broker(delivery).unwrap_or_default()) }
    }

    /// Before the message goes back to its queue.
    pub fn remember(&self, count: Count) {
        if count.failures > 0 {
            let mut counts = self.0.lock().unwrap();
            counts.truncate(REMEMBERED - 1);
            counts.push_front(count);
        }
    }
}

fn counted_by_broker(delivery: &Delivery) -> Option<u32> {
    match delivery.properties.headers().as_ref()?.inner().get(DELIVERY_COUNT)? {
        AMQPValue::LongLongInt(count) => (*count).try_into().ok(),
        _ => None,
    }
}
