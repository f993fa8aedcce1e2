//! What operators do: resubmits, dismissals and bulk operations, gates, draining workers, and retention.

mod bulk;
mod dispositions;
mod driver;
mod gates;
mod resubmitting;
mod retention;
mod selection;
mod survey;
mod workers;

use std::sync::Arc;

use store::Store;

pub use bulk::{BulkAction, BulkOperation, BulkRequest};
pub use retention::InvalidRetention;
pub use selection::Selection;
pub use survey::{Count, Repeats};

use crate::{Archive, Planner, Worker, Workflows};

/// Acts on runs, gates and workers for an operator, and prunes history.
#[derive(Clone)]
pub struct Operator {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) workflows: Arc<Workflows>,
    pub(crate) archive: Archive,
    pub(crate) planner: Planner,
    /// This process's, which commits, and says when to lead and when to stop.
    pub(crate) worker: Worker,
    pub(crate) drivers: Arc<driver::Drivers>,
}

impl Operator {
    /// Starts the chores, which end when the worker closes.
    pub(crate) fn start(&self) {
        tokio::spawn(driver::supervise(self.clone()));
        tokio::spawn(retention::keep_pruning(self.clone()));
    }
}
