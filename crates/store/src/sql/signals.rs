//! News for runs: a row each, until the commit that acts on it.

use std::collections::HashSet;

use super::many_rows::{insert, with_values};
use super::{AMONG_IDS, Write, id_list, now, query, scalar};
use crate::{Change, Result, Signal, SignalId};

/// A signal for a run that has ended is dropped.
pub async fn send(write: &mut Write, signals: &[&Signal]) -> Result<()> {
    let statement = (
        "WITH sent (run_id, body) AS (",
        ") INSERT INTO signals (run_id, body) SELECT run_id, body FROM sent
           WHERE EXISTS (SELECT 1 FROM open_runs WHERE run_id = sent.run_id)",
    );
    with_values(write, statement, signals, |row, signal| _ = row.push_bind(signal.run.0).push_bind(&signal.body))
        .await?;
    wake(write, signals.iter().map(|signal| signal.run.0).collect()).await.map(drop)
}

/// Tells runs to look at their tickets. A run that has no row comes with the worker that it is on.
/// One that has no owner is only woken, since it reads its tickets when it is rebuilt.
pub async fn nudge(write: &mut Write, runs: &[(i64, Option<i64>)]) -> Result<()> {
    let woken = wake(write, runs.iter().map(|(run, _)| *run).collect()).await?;
    let in_memory: Vec<_> = runs.iter().filter(|(run, _)| !woken.contains(run)).collect();
    insert(write, "INSERT INTO signals (run_id, worker_id, body) ", &in_memory, |row, (run, worker)| {
        row.push_bind(run).push_bind(worker).push_bind(&[0_u8; 0][..]);
    })
    .await
}

/// Answers with those that had no owner.
async fn wake(write: &mut Write, runs: Vec<i64>) -> Result<HashSet<i64>> {
    if runs.is_empty() {
        return Ok(HashSet::new());
    }
    let signalled = runs.len();
    let wake =
        format!("UPDATE open_runs SET wake_at = $2 WHERE run_id {AMONG_IDS} AND worker_id IS NULL RETURNING run_id");
    let woken: Vec<i64> = scalar(wake).bind(id_list(runs)).bind(now()).fetch_all(write.db()).await?;
    if !woken.is_empty() {
        write.note(Change::Work);
    }
    if woken.len() < signalled {
        write.note(Change::Signals);
    }
    Ok(woken.into_iter().collect())
}

pub async fn consume(write: &mut Write, signals: Vec<SignalId>) -> Result<()> {
    if !signals.is_empty() {
        let delete = query(format!("DELETE FROM signals WHERE signal_id {AMONG_IDS}"));
        delete.bind(id_list(signals.iter().map(|signal| signal.0))).execute(write.db()).await?;
    }
    Ok(())
}
