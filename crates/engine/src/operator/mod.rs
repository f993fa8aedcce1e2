//! What operators do to runs after the fact, and the chores that go with it: dismissals, bulk operations, the trees
//! of related runs, counts of stateless runs, refused calls, and retention.

mod bulk;
mod dispositions;
mod driver;
mod gates;
mod retention;
mod selection;
mod survey;

pub use bulk::{BulkAction, BulkOperation, BulkRequest};
pub use retention::InvalidRetention;
pub use selection::Selection;
pub use survey::{Count, Repeats};

use crate::Engine;

#[derive(Default)]
pub(crate) struct State {
    drivers: driver::Drivers,
}

/// Starts the chores, which end when the engine closes.
pub(crate) fn start(engine: &Engine) {
    tokio::spawn(driver::supervise(engine.clone()));
    tokio::spawn(retention::keep_pruning(engine.clone()));
}
