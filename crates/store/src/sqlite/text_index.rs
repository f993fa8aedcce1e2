//! The text of ended runs, in FTS5's trigram index.
//!
//! The index only proposes candidates, whose text is then checked. Asking it for every trigram of a search would be
//! exact, but `order-10482` would then read the list of all the runs with `ord`, with `rde`, and so on.

use std::collections::BTreeSet;

use sqlx::{QueryBuilder, SqliteConnection, SqlitePool};
use wdl::Status;

use super::dialect::AMONG_IDS;
use super::sql::matching::Scope;
use crate::search::TRIGRAM;
use crate::{Result, RunFilter};

/// Its `rowid` is the run's id.
pub const INDEX: &str = "run_search";
/// Before a query from [`candidates`].
pub const MATCHES: &str = "run_search MATCH";

/// Of a search's trigrams, how many are weighed and how many of the rarest are asked for.
const TRIGRAMS_WEIGHED: usize = 32;
const TRIGRAMS_ASKED: usize = 3;
/// A trigram is the rarer, the further back it takes to find it this many times.
const WEIGHING_DEPTH: usize = 2000;

/// A trigram for each filter that could otherwise discard most candidates of a common text, one look-up at a time.
/// Each has a capital letter, which text never has. [`facets`] asks for the same ones.
const FACETS: &str =
    "'W' || char(0x10000 + workflow_id % 0x100000) || 'WV' || char(0x10000 + version_id % 0x100000) || 'V'
                      || substr(status, 1, 3)";

/// This and the next are for the runs whose ids are bound, while their text is in `run_text`.
pub fn addition() -> Option<String> {
    Some(format!(
        "INSERT INTO run_search (rowid, text, facets)
         SELECT run_id, text, {FACETS} FROM run_text CROSS JOIN runs USING (run_id) WHERE run_text.run_id {AMONG_IDS}"
    ))
}

pub fn removal() -> Option<String> {
    Some(format!("DELETE FROM run_search WHERE rowid IN (SELECT run_id FROM run_text WHERE run_id {AMONG_IDS})"))
}

/// Rewrites a little of the index without its removed runs. False when no part has enough of them.
pub async fn compact(connection: &mut SqliteConnection) -> Result<bool> {
    let changes = || sqlx::query_scalar::<_, i64>("SELECT total_changes()");
    let before = changes().fetch_one(&mut *connection).await?;
    sqlx::query("INSERT INTO run_search (run_search, rank) VALUES ('merge', 64)").execute(&mut *connection).await?;
    // The command itself counts as one change.
    Ok(changes().fetch_one(connection).await? - before > 1)
}

pub async fn candidates(
    readers: &SqlitePool,
    needle: &str,
    filter: &RunFilter,
    scope: Scope,
) -> Result<Option<String>> {
    let trigrams = rarest_trigrams(readers, needle).await?;
    Ok(facets(filter, scope).map(|facets| [trigrams, facets].concat().join(" AND ")))
}

async fn rarest_trigrams(readers: &SqlitePool, needle: &str) -> Result<Vec<String>> {
    let characters: Vec<char> = needle.chars().collect();
    let trigrams = characters.windows(TRIGRAM).step_by(characters.len().div_ceil(TRIGRAMS_WEIGHED));
    let quoted: BTreeSet<String> =
        trigrams.map(|trigram| format!("\"{}\"", String::from_iter(trigram).replace('"', "\"\""))).collect();
    if quoted.len() <= TRIGRAMS_ASKED {
        return Ok(quoted.into_iter().collect());
    }
    let mut query = QueryBuilder::new("SELECT column1 FROM (");
    query.push_values(quoted, |mut row, trigram| _ = row.push_bind(trigram));
    query.push(format_args!(
        ") ORDER BY (SELECT rowid FROM run_search WHERE run_search MATCH column1
                     ORDER BY rowid DESC LIMIT 1 OFFSET {WEIGHING_DEPTH})
         LIMIT {TRIGRAMS_ASKED}"
    ));
    Ok(query.build_query_scalar().fetch_all(readers).await?)
}

/// None when the filter admits no ended run.
fn facets(filter: &RunFilter, scope: Scope) -> Option<Vec<String>> {
    let of_id = |letter: char, id: i64| {
        Some(format!("\"{letter}{}{letter}\"", char::from_u32(0x10000 + (id % 0x100000) as u32)?))
    };
    let ended = Status::ALL.into_iter().filter(|status| status.is_final() && filter.admits(*status));
    let statuses: Vec<&str> = ended.map(|status| &status.as_str()[..TRIGRAM]).collect();
    let facets = [
        scope.version.and_then(|id| of_id('V', id)).or(scope.workflow.and_then(|id| of_id('W', id))),
        filter.narrows_status().then(|| format!("({})", statuses.join(" OR "))),
    ];
    (!statuses.is_empty()).then(|| facets.into_iter().flatten().collect())
}
