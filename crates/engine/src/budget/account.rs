//! What one run, or one reader, has of the budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use expr::Text;

use super::{Budget, OverBudget, Room};

#[derive(Debug)]
pub struct Account {
    pub(super) budget: Budget,
    /// Empty for a reader.
    pub(super) workflow: Text,
    /// How many parent runs are above its run.
    pub(super) depth: u32,
    /// The bytes of the run's state, which are in memory already and so can't wait for room.
    state: AtomicUsize,
    /// Those of them that will stay for as long as the run does.
    fixed: AtomicUsize,
    /// How many of its rooms hold something and want no more, and so will give it back. Stateless children count too.
    pub(super) moving: AtomicUsize,
}

/// A stateless child that is running. It holds a part of its parent's state, which can leave memory when it ends.
pub struct RunningChild(Arc<Account>);

impl Drop for RunningChild {
    fn drop(&mut self) {
        self.0.moving.fetch_sub(1, Ordering::Relaxed);
        self.0.budget.give_back(0);
    }
}

impl Account {
    pub fn new(budget: Budget, workflow: Text, depth: u32) -> Arc<Self> {
        let (state, fixed, moving) = Default::default();
        Arc::new(Self { budget, workflow, depth, state, fixed, moving })
    }

    pub fn room(self: &Arc<Self>) -> Room {
        Room::new(self.clone())
    }

    pub fn running_child(self: &Arc<Self>) -> RunningChild {
        self.moving.fetch_add(1, Ordering::Relaxed);
        RunningChild(self.clone())
    }

    pub fn state(&self) -> usize {
        self.state.load(Ordering::Relaxed)
    }

    pub fn set_state(&self, bytes: usize) {
        let before = self.state.swap(bytes, Ordering::Relaxed);
        match bytes.checked_sub(before) {
            Some(0) => {}
            Some(more) => self.budget.take(more),
            None => self.budget.give_back(before - bytes),
        }
    }

    pub fn set_fixed(&self, bytes: usize) {
        self.fixed.store(bytes, Ordering::Relaxed);
    }

    /// Refuses what its run could never have room for.
    pub fn check(&self, bytes: usize) -> Result<(), OverBudget> {
        self.budget.check(bytes.saturating_add(self.fixed.load(Ordering::Relaxed)))
    }

    /// Whether `bytes` more keep the run itself within the budget, or none of its calls is going to give any back.
    pub(super) fn may_overdraw(&self, bytes: usize) -> bool {
        self.state().saturating_add(bytes) <= self.budget.limit() || self.moving.load(Ordering::Relaxed) == 0
    }

    /// Until someone is waiting for room.
    pub async fn pressure(&self) {
        let wanted = self.budget.0.pressure.notified();
        if self.budget.waiting() == 0 {
            wanted.await;
        }
    }
}
