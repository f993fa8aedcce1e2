//! The text of ended runs, which `pg_trgm` indexes where the server has it.

use super::dialect::Readers;
use super::sql::matching::Scope;
use crate::{Result, RunFilter};

/// Its `rowid` is the run's id.
pub const INDEX: &str = "(SELECT run_id AS rowid, text FROM run_text) AS run_search";
/// Before a query from [`candidates`].
pub const MATCHES: &str = "run_search.text LIKE";

/// The index is on `run_text` itself, so it needs no upkeep.
pub fn addition() -> Option<String> {
    None
}

pub fn removal() -> Option<String> {
    None
}

pub async fn candidates(_: &Readers, needle: &str, _: &RunFilter, _: Scope) -> Result<Option<String>> {
    Ok(Some(format!("%{}%", needle.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))))
}
