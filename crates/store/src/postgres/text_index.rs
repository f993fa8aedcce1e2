//! The text of ended runs, which `pg_trgm` indexes where the server has it.

use sqlx::PgPool;

use super::dialect::AMONG_IDS;
use super::sql::matching::Scope;
use crate::{Result, RunFilter};

/// The column of `run_search` that has the run's id.
pub const ID: &str = "document_id";
/// Before a query from [`candidates`].
pub const MATCHES: &str = "run_search.text LIKE";

/// Indexes the runs whose ids are bound.
pub fn add_ended() -> String {
    format!(
        "INSERT INTO run_search (document_id, text)
         SELECT run_id, string_agg(text, '') FROM open_run_text WHERE run_id {AMONG_IDS} GROUP BY run_id"
    )
}

pub async fn candidates(_: &PgPool, needle: &str, _: &RunFilter, _: Scope) -> Result<Option<String>> {
    Ok(Some(format!("%{}%", needle.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))))
}
