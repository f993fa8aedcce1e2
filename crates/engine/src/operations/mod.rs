//! What operators do to runs after the fact, and the chores that go with it: dismissals, bulk operations, the trees
//! of related runs, counts of stateless runs, refused calls, and retention.

mod bulk;
mod dispositions;
mod driver;
mod refusals;
mod retention;
mod selection;
mod survey;
mod tallies;
mod trees;

pub use bulk::{BulkAction, BulkOperation, BulkRequest};
pub(crate) use refusals::is_called;
pub use retention::InvalidRetention;
pub use selection::Selection;
pub use survey::{Count, Repeats};
pub(crate) use tallies::minute_of;
pub use trees::{Tree, TreeNode};

use crate::Engine;

#[derive(Default)]
pub(crate) struct State {
    drivers: driver::Drivers,
    refusals: refusals::Unstored,
    tallies: tallies::Tallies,
}

/// Starts the chores, which end when the engine closes.
pub(crate) fn start(engine: &Engine) {
    tokio::spawn(driver::supervise(engine.clone()));
    tokio::spawn(refusals::keep_flushing(engine.clone()));
    tokio::spawn(retention::keep_pruning(engine.clone()));
    tokio::spawn(tallies::keep_flushing(engine.clone()));
}
