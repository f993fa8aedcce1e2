//! The monitor's routes: runs across all workflows, and what operators do about them.

mod bulk;
mod charts;
mod dismissals;
mod events;
mod filter;
mod list;
mod operations;
mod relatives;

use axum::Router;

use crate::http::Shared;

pub fn routes() -> Router<Shared> {
    Router::new()
        .merge(bulk::routes())
        .merge(charts::routes())
        .merge(dismissals::routes())
        .merge(events::routes())
        .merge(list::routes())
        .merge(operations::routes())
        .merge(relatives::routes())
}
