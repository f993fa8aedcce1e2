//! Keeps runs findable by text. Ended runs are in a trigram index; open runs, whose text still grows, are scanned.

use super::many_rows::insert;
use super::{AMONG_IDS, Write, text_index};
use crate::search::text_of;
use crate::{Result, RunWrite};

/// False when the writes have no text.
pub async fn add(write: &mut Write, runs: &[&RunWrite]) -> Result<bool> {
    let texts: Vec<(&RunWrite, String)> = runs.iter().filter_map(|run| Some((*run, text_of(run)?))).collect();
    insert(write, "INSERT INTO open_run_text (run_id, text) ", &texts, |row, (run, text)| {
        row.push_bind(run.run.0).push_bind(text);
    })
    .await?;
    Ok(!texts.is_empty())
}

/// Moves into the index the text of the ended runs whose ids are bound.
pub fn indexing() -> impl Iterator<Item = String> {
    let gather = format!(
        "INSERT INTO run_text (run_id, text)
         SELECT run_id, string_agg(text, '') FROM open_run_text WHERE run_id {AMONG_IDS} GROUP BY run_id"
    );
    let clear = format!("DELETE FROM open_run_text WHERE run_id {AMONG_IDS}");
    [gather, clear].into_iter().chain(text_index::addition())
}
