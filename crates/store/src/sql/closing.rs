//! What follows when runs end. Under load nearly every batch ends some, so this takes few round trips.

use super::{AMONG_IDS, BY_ID, Write, id_list, rollup, scalar, text, together};
use crate::{Result, RunWrite, WorkflowId};

/// Counts and indexes the runs that have ended, and frees their run slots. Answers with the workflows where others wait
/// for those. `has_text` says whether the batch has added any text.
pub async fn close(write: &mut Write, runs: &[&RunWrite], has_text: bool) -> Result<Vec<WorkflowId>> {
    let ended = || runs.iter().filter(|run| run.ending().is_some());
    if ended().next().is_none() {
        return Ok(Vec::new());
    }
    let were_open = ended().any(|run| run.new_run().is_none());
    let mut statements = vec![rollup::counting()];
    if has_text || were_open {
        statements.extend(text::indexing());
    }
    if were_open {
        statements.push(format!("DELETE FROM open_runs WHERE run_id {AMONG_IDS}"));
        statements.push(format!(
            "SELECT workflow_id FROM (SELECT DISTINCT workflow_id FROM runs {BY_ID} WHERE run_id {AMONG_IDS}) AS ended
             WHERE (SELECT run_id FROM open_runs WHERE workflow_id = ended.workflow_id AND queued = true
                    ORDER BY run_id LIMIT 1) IS NOT NULL"
        ));
    }
    let workflows = for_runs(write, statements, ended().map(|run| run.run.0).collect()).await?;
    Ok(workflows.into_iter().map(WorkflowId).collect())
}

/// Drops the signals and tickets of runs that are over, and answers with the tickets' gates.
pub async fn forget(write: &mut Write, over: Vec<i64>) -> Result<Vec<i64>> {
    if over.is_empty() {
        return Ok(Vec::new());
    }
    let statements = vec![
        format!("DELETE FROM signals WHERE run_id {AMONG_IDS}"),
        format!("DELETE FROM tickets WHERE run_id {AMONG_IDS} RETURNING gate_id"),
    ];
    for_runs(write, statements, over).await
}

/// Each statement takes the runs' ids. Answers with all that they select.
async fn for_runs(write: &mut Write, statements: Vec<String>, runs: Vec<i64>) -> Result<Vec<i64>> {
    let (runs, mut selected) = (id_list(runs), Vec::new());
    for statement in together(statements) {
        selected.extend(scalar::<i64>(statement).bind(&runs).fetch_all(write.db()).await?);
    }
    Ok(selected)
}
