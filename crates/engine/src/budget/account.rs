//! What one run, or one reader, has of the budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::Notify;

use super::{Budget, Room};

#[derive(Debug)]
pub struct Account {
    pub(super) budget: Budget,
    /// How many parent runs are above its run.
    pub(super) depth: u32,
    /// The bytes of the run's state that can't leave memory.
    pub(super) fixed: AtomicUsize,
    /// How many of its rooms are waiting.
    pub(super) waiting: AtomicUsize,
    /// Told when one of its rooms starts or stops waiting.
    pub(super) news: Notify,
}

impl Account {
    pub fn new(budget: Budget, depth: u32) -> Arc<Self> {
        let (fixed, waiting) = (AtomicUsize::new(0), AtomicUsize::new(0));
        Arc::new(Self { budget, depth, fixed, waiting, news: Notify::new() })
    }

    pub fn room(self: &Arc<Self>) -> Room {
        Room::new(self.clone())
    }

    pub(super) fn fixed(&self) -> usize {
        self.fixed.load(Ordering::Relaxed)
    }
}
