//! A reservation of memory, which lasts until it is dropped.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use expr::Text;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::queue::{Pace, Waiter};
use super::{Account, OverBudget};
use crate::shares::{Holder, waiting_for};

/// A room grows in steps of this, and is free until it needs the first. So small values take no lock.
const STEP: usize = 256 << 10;
/// When no memory has come back for this long, those who hold it may be waiting for those who want it.
const STALLED_AFTER: Duration = Duration::from_secs(2);
/// Added to a ticket, it puts a room behind all calls with large inputs.
const ORDINARY: u64 = 1 << 63;

/// Memory that one piece of work may use. Clones share it, and one of them grows it at a time. The default has no limit.
#[derive(Debug, Clone, Default)]
pub struct Room(Option<Arc<Holding>>);

#[derive(Debug)]
pub(super) struct Holding {
    pub account: Arc<Account>,
    wanted: AtomicUsize,
    /// What the budget counts for it.
    pub held: AtomicUsize,
    /// Its place in the queue, drawn when it first needs room and kept when it needs more. Zero until then.
    pub ticket: AtomicU64,
    pub granted: Notify,
    /// If it is a call's.
    back_end: OnceLock<Text>,
}

/// Leaves the queue when a wait ends, or is abandoned.
struct Queued<'a>(&'a Holding);

impl Room {
    pub(super) fn new(account: Arc<Account>) -> Self {
        let (wanted, held, ticket) = (AtomicUsize::new(0), AtomicUsize::new(0), AtomicU64::new(0));
        Self(Some(Arc::new(Holding {
            account,
            wanted,
            held,
            ticket,
            granted: Notify::new(),
            back_end: OnceLock::new(),
        })))
    }

    /// Makes it a call's. One that `copies` large inputs goes first, since its end lets those leave memory.
    pub(crate) fn assign(&self, holder: &Holder, copies: usize) {
        let Some(holding) = &self.0 else { return };
        holder.back_end.iter().for_each(|back_end| _ = holding.back_end.set(back_end.clone()));
        if copies > STEP && holding.ticket() == 0 {
            holding.ticket.store(holding.account.budget.ticket(), Ordering::Relaxed);
        }
    }

    /// What it has been asked to hold.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(0, |holding| holding.wanted.load(Ordering::Relaxed))
    }

    /// What the budget counts for it.
    pub(crate) fn held(&self) -> usize {
        self.0.as_ref().map_or(0, |holding| holding.held())
    }

    /// Whether its run has large values. If not, a call's inputs needn't be measured.
    pub(crate) fn is_of_large_run(&self) -> bool {
        self.0.as_ref().is_some_and(|holding| holding.account.state() >= STEP / 2)
    }

    /// Waits until it has `bytes` more. Dropping the future gives up the wait, and keeps what the room had.
    pub async fn grow(&self, bytes: usize) -> Result<(), OverBudget> {
        self.grow_to(self.size().saturating_add(bytes)).await
    }

    /// Waits until it has `size` in all.
    pub async fn grow_to(&self, size: usize) -> Result<(), OverBudget> {
        self.wait_for(size, Pace::Worker).await
    }

    /// For memory that fills at a caller's pace. It overdraws the budget only as a guest, so give the wait a time limit.
    pub async fn grow_slowly_to(&self, size: usize) -> Result<(), OverBudget> {
        self.wait_for(size, Pace::Caller).await
    }

    /// Waits for room that it will probably be asked for. That is only a guess, so it fails nothing.
    pub(crate) async fn hold_ahead(&self, size: usize) {
        if let Some(holding) = self.0.as_ref().filter(|_| !self.holds(size)) {
            _ = Box::pin(holding.queue_for(size, Pace::Worker)).await;
        }
    }

    /// Whether it has `size` without a wait.
    pub fn holds(&self, size: usize) -> bool {
        size <= STEP || self.0.as_ref().is_none_or(|holding| size <= holding.held())
    }

    async fn wait_for(&self, size: usize, pace: Pace) -> Result<(), OverBudget> {
        let Some(holding) = &self.0 else { return Ok(()) };
        if !self.holds(size) {
            Box::pin(holding.queue_for(size, pace)).await?;
        }
        holding.wanted.fetch_max(size, Ordering::Relaxed);
        Ok(())
    }
}

impl Holding {
    pub fn held(&self) -> usize {
        self.held.load(Ordering::SeqCst)
    }

    pub fn ticket(&self) -> u64 {
        self.ticket.load(Ordering::Relaxed)
    }

    async fn queue_for(self: &Arc<Self>, size: usize, pace: Pace) -> Result<(), OverBudget> {
        self.account.check(size)?;
        let (budget, size) = (&self.account.budget, size.next_multiple_of(STEP));
        if self.ticket() == 0 {
            self.ticket.store(budget.ticket() + ORDINARY, Ordering::Relaxed);
        }
        let holder = Holder { workflow: self.account.workflow.clone(), back_end: self.back_end.get().cloned() };
        budget.with_queue(|queue| queue.join(Waiter { holding: self.clone(), holder, size, pace, is_stalled: false }));
        if self.held() >= size {
            return Ok(());
        }
        let _queued = Queued(self);
        budget.0.pressure.notify_waiters();
        let granted = async {
            while self.held() < size {
                let before = budget.used();
                if timeout(STALLED_AFTER, self.granted.notified()).await.is_err() && budget.used() >= before {
                    budget.with_queue(|queue| queue.mark_stalled(self.ticket()));
                }
            }
        };
        waiting_for("room in the worker's memory budget", granted).await;
        Ok(())
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        if self.held() > 0 {
            let budget = &self.account.budget;
            budget.0.used.fetch_sub(self.held(), Ordering::SeqCst);
            budget.with_queue(|queue| queue.forget(self));
        }
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.account.budget.with_queue(|queue| queue.give_up(self.0.ticket()));
    }
}
