//! Finding runs by text. Ended runs are in a trigram index; open runs, whose text still grows, are scanned.
//!
//! The index only proposes candidates, whose text is then checked. Asking it for every trigram of a search would be
//! exact, but `order-10482` would then read the list of all the runs with `ord`, with `rde`, and so on.

use std::collections::BTreeSet;

use sqlx::{AssertSqlSafe, QueryBuilder, SqliteConnection, SqlitePool};
use wdl::Status;

use super::bulk_insert::insert;
use super::id_list;
use super::matching::Scope;
use crate::{Result, RunFilter, RunId, RunWrite};

/// How much of each value can be searched.
const MOST_CHARACTERS: usize = 1000;
const TRIGRAM: usize = 3;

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

pub async fn index(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    let texts: Vec<(&RunWrite, String)> = writes.iter().filter_map(|write| Some((*write, text_of(write)?))).collect();
    insert(connection, "INSERT INTO open_run_text (run_id, text) ", &texts, |row, (write, text)| {
        row.push_bind(write.run.0).push_bind(text);
    })
    .await?;

    let with_text = texts.iter().map(|(write, _)| *write);
    let with_past = writes.iter().copied().filter(|write| write.new_run().is_none());
    let ended = with_text.chain(with_past).filter(|write| write.ending().is_some());
    let ended: Vec<i64> = ended.map(|write| write.run.0).collect();
    if !ended.is_empty() {
        let statements = format!(
            "INSERT INTO run_text (run_id, text)
             SELECT run_id, group_concat(text, '') FROM open_run_text
             WHERE run_id IN (SELECT value FROM json_each(?1)) GROUP BY run_id;
             INSERT INTO run_search (rowid, text, facets)
             SELECT run_id, text, {FACETS} FROM run_text CROSS JOIN runs USING (run_id)
             WHERE run_text.run_id IN (SELECT value FROM json_each(?1));
             DELETE FROM open_run_text WHERE run_id IN (SELECT value FROM json_each(?1))"
        );
        sqlx::query(AssertSqlSafe(statements)).bind(id_list(ended)).execute(connection).await?;
    }
    Ok(())
}

/// Rewrites a little of the index without its removed runs. False when no part has enough of them.
pub async fn compact(connection: &mut SqliteConnection) -> Result<bool> {
    let changes = || sqlx::query_scalar::<_, i64>("SELECT total_changes()");
    let before = changes().fetch_one(&mut *connection).await?;
    sqlx::query("INSERT INTO run_search (run_search, rank) VALUES ('merge', 64)").execute(&mut *connection).await?;
    // The command itself counts as one change.
    Ok(changes().fetch_one(connection).await? - before > 1)
}

/// What a write adds to its run's text: each value between line breaks, so that no match spans two.
fn text_of(write: &RunWrite) -> Option<String> {
    let tracking_id = write.new_run().and_then(|new_run| new_run.tracking_id.as_ref());
    let cause = write.ending().and_then(|ending| ending.cause.as_ref());
    let cause = cause.into_iter().flat_map(|cause| cause.action.iter().chain([&cause.code, &cause.message]));
    let values = tracking_id.into_iter().chain(&write.tracked).chain(cause);
    let text = values.fold(String::new(), |text, value| text + "\n" + &fold(value));
    (!text.is_empty()).then(|| text + "\n")
}

fn fold(value: &str) -> String {
    let characters = value.trim().chars().take(MOST_CHARACTERS).flat_map(char::to_lowercase);
    characters.map(|character| if character.is_control() { ' ' } else { character }).collect()
}

pub struct Search {
    /// The run that the text names, if it is a name.
    pub named: Option<RunId>,
    /// What a run's text must contain.
    pub needle: String,
    /// A full-text query that every ended match satisfies. Without one, each run that passes the filter is checked.
    pub candidates: Option<String>,
}

impl Search {
    /// None for a blank text.
    pub fn new(text: &str) -> Option<Self> {
        let folded = Some(fold(text)).filter(|folded| !folded.is_empty())?;
        // Less than a trigram can only be looked up as a whole value.
        let needle = if folded.chars().count() < TRIGRAM { format!("\n{folded}\n") } else { folded };
        Some(Self { named: text.trim().parse().ok(), needle, candidates: None })
    }

    pub async fn use_index(&mut self, readers: &SqlitePool, filter: &RunFilter, scope: Scope) -> Result<()> {
        let trigrams = rarest_trigrams(readers, &self.needle).await?;
        self.candidates = facets(filter, scope).map(|facets| [trigrams, facets].concat().join(" AND "));
        Ok(())
    }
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
