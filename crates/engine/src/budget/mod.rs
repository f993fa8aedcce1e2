//! The memory budget: whatever grows with its input takes [`Room`] here first, and waits when there is none.
//!
//! `queue` decides who gets room next. `docs/memory.md` has the rules as users see them.

mod account;
mod queue;
mod room;
mod tenants;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytesize::ByteSize;
use expr::{Failure, Text};
use tokio::sync::Notify;

pub(crate) use account::Account;
pub use room::Room;

use queue::Queue;

/// A cheap handle on one worker's budget.
#[derive(Debug, Clone)]
pub struct Budget(Arc<Pool>);

#[derive(Debug, Default)]
struct Pool {
    limit: usize,
    used: AtomicUsize,
    /// The length of the queue, so that returning bytes takes no lock while nobody waits.
    waiting: AtomicUsize,
    next_ticket: AtomicU64,
    queue: Mutex<Queue>,
    /// Tells runs to let go of what they have on disk.
    pressure: Notify,
}

/// One piece of work needs more than the whole budget, so no wait would help.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "It needs at least {} of memory at once, and the worker's whole budget is {} (--memory-budget).",
    ByteSize(*needed as u64),
    ByteSize(*limit as u64)
)]
pub struct OverBudget {
    pub needed: usize,
    pub limit: usize,
}

impl OverBudget {
    pub const CODE: &str = "MemoryBudgetExceeded";
}

impl From<OverBudget> for Failure {
    fn from(error: OverBudget) -> Self {
        Self::new(OverBudget::CODE, error.to_string())
    }
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Pool { limit, next_ticket: AtomicU64::new(1), ..Pool::default() }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Ordering::SeqCst)
    }

    /// How many pieces of work are waiting for room.
    pub fn waiting(&self) -> usize {
        self.0.waiting.load(Ordering::SeqCst)
    }

    /// Waits for room for a reader, such as an HTTP handler. Keep the room for as long as the memory is in use, and
    /// [grow](Room::grow) it when more is needed: a second room could wait for the first.
    pub async fn reserve(&self, bytes: usize) -> Result<Room, OverBudget> {
        let room = self.room();
        room.grow(bytes).await.map(|()| room)
    }

    /// An empty room for a reader.
    pub fn room(&self) -> Room {
        self.room_of(&crate::heavy::NO_WORKFLOW)
    }

    /// An empty room for a workflow's work outside its runs.
    pub fn room_of(&self, workflow: &Text) -> Room {
        Account::new(self.clone(), workflow.clone(), 0).room()
    }

    /// Refuses what could never have room.
    pub fn check(&self, needed: usize) -> Result<(), OverBudget> {
        let limit = self.limit();
        if needed <= limit { Ok(()) } else { Err(OverBudget { needed, limit }) }
    }

    /// Whether that much could be had at once, and by anyone.
    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        self.waiting() == 0 && self.used().saturating_add(bytes) <= self.shared_part()
    }

    /// What is given out to many at once.
    fn shared_part(&self) -> usize {
        self.limit() / 4 * 3
    }

    fn take(&self, bytes: usize) {
        self.0.used.fetch_add(bytes, Ordering::SeqCst);
    }

    fn give_back(&self, bytes: usize) {
        self.0.used.fetch_sub(bytes, Ordering::SeqCst);
        if self.waiting() > 0 {
            self.with_queue(|_| {});
        }
    }

    fn ticket(&self) -> u64 {
        self.0.next_ticket.fetch_add(1, Ordering::Relaxed)
    }

    /// Changes the queue, and then gives room to all who can have it.
    fn with_queue(&self, change: impl FnOnce(&mut Queue)) {
        let mut queue = crate::sync::locked(&self.0.queue);
        change(&mut queue);
        // Before `used` is read, so that bytes which come back meanwhile bring their owner here.
        self.0.waiting.store(queue.len(), Ordering::SeqCst);
        queue.grant(self);
        self.0.waiting.store(queue.len(), Ordering::SeqCst);
    }
}
