//! How often each message has failed. A broker may count no deliveries and give a message no lasting id, so the
//! count is kept here, by the message's content.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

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
    /// The count of the message with this `content`. If it was delivered before, `counted` is the broker's count, or 0.
    pub fn take(&self, content: impl Hash, counted: Option<u32>) -> Count {
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let fingerprint = hasher.finish();
        let Some(counted) = counted else { return Count { fingerprint, failures: 0 } };
        let mut counts = self.0.lock().unwrap();
        let position = counts.iter().position(|count| count.fingerprint == fingerprint);
        let own = position.and_then(|position| counts.remove(position)).unwrap_or_default();
        Count { fingerprint, failures: own.failures.max(counted) }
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
