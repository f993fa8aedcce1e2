//! The open runs that stay on this worker, because only it can settle their message.
//!
//! Such a run still leaves memory while it waits. This worker is its home, so no other claims it, and a drain waits for it.

use std::collections::HashMap;
use std::sync::Mutex;

use store::RunId;

use super::locked;
use crate::connector::LocalLock;

#[derive(Default)]
pub struct LocalLocks(Mutex<HashMap<RunId, LocalLock>>);

impl LocalLocks {
    pub fn add(&self, run: RunId, lock: LocalLock) {
        let mut locks = locked(&self.0);
        // A run that has moved on since its lock ended is never removed by name.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| lock.is_held());
        }
        locks.insert(run, lock);
    }

    pub fn of(&self, run: RunId) -> Option<LocalLock> {
        locked(&self.0).get(&run).cloned()
    }

    pub fn remove(&self, run: RunId) {
        locked(&self.0).remove(&run);
    }

    pub fn clear(&self) {
        locked(&self.0).clear();
    }

    pub fn is_any_held(&self) -> bool {
        locked(&self.0).values().any(LocalLock::is_held)
    }
}
