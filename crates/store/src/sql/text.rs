//! Keeps runs findable by text. Ended runs are in a trigram index; open runs, whose text still grows, are scanned.

use super::many_rows::insert;
use super::{AMONG_IDS, Write, id_list, query, text_index, together};
use crate::search::text_of;
use crate::{Result, RunWrite};

pub async fn index(write: &mut Write, runs: &[&RunWrite]) -> Result<()> {
    let texts: Vec<(&RunWrite, String)> = runs.iter().filter_map(|run| Some((*run, text_of(run)?))).collect();
    insert(write, "INSERT INTO open_run_text (run_id, text) ", &texts, |row, (run, text)| {
        row.push_bind(run.run.0).push_bind(text);
    })
    .await?;

    let with_text = texts.iter().map(|(run, _)| *run);
    let with_past = runs.iter().copied().filter(|run| run.new_run().is_none());
    let ended = with_text.chain(with_past).filter(|run| run.ending().is_some());
    let ended: Vec<i64> = ended.map(|run| run.run.0).collect();
    if !ended.is_empty() {
        let ended = id_list(ended);
        let gather = format!(
            "INSERT INTO run_text (run_id, text)
             SELECT run_id, string_agg(text, '') FROM open_run_text WHERE run_id {AMONG_IDS} GROUP BY run_id"
        );
        let clear = format!("DELETE FROM open_run_text WHERE run_id {AMONG_IDS}");
        for statement in together([gather, clear].into_iter().chain(text_index::addition()).collect()) {
            query(statement).bind(&ended).execute(write.db()).await?;
        }
    }
    Ok(())
}
