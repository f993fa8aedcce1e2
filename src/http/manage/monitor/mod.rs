//! The monitor's routes: runs across all workflows, and what operators do about them.

mod bulk;
mod charts;
mod dismissals;
mod events;
mod filter;
mod list;
mod operations;
mod relatives;

use crate::http::Route;

pub fn routes() -> Vec<Route> {
    let resources = [
        bulk::routes(),
        charts::routes(),
        dismissals::routes(),
        events::routes(),
        list::routes(),
        operations::routes(),
        relatives::routes(),
    ];
    resources.into_iter().flatten().collect()
}
