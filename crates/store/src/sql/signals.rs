//! News for runs: a row each, until the commit that acts on it.

use std::collections::HashSet;

use super::many_rows::{insert, with_values};
use super::{AMONG_IDS, Write, id_list, now, query, query_as, scalar};
use crate::{Change, Result, RunWrite, Signal, SignalId};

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

/// Sends each signal to its run, and to all the open runs under it.
pub async fn cascade(write: &mut Write, signals: &[&Signal]) -> Result<()> {
    for signal in signals {
        let statement = scalar(
            "WITH RECURSIVE tree (run_id) AS (
                 SELECT CAST($1 AS BIGINT)
                 UNION ALL SELECT runs.run_id FROM tree JOIN runs ON runs.caller_run_id = tree.run_id)
             SELECT run_id FROM tree WHERE EXISTS (SELECT 1 FROM open_runs WHERE run_id = tree.run_id)",
        );
        let open: Vec<i64> = statement.bind(signal.run.0).fetch_all(write.db()).await?;
        send_cascading(write, open.into_iter().map(|run| (run, &signal.body[..])).collect()).await?;
    }
    Ok(())
}

/// A run may start a child before it has read a cascading signal, and then end without reading it at all.
pub async fn pass_to_new_children(write: &mut Write, runs: &[&RunWrite]) -> Result<()> {
    let open = runs.iter().filter(|run| run.ending().is_none());
    let children: Vec<_> = open.filter_map(|run| Some((run.run.0, run.new_run()?.caller.as_ref()?.run.0))).collect();
    if children.is_empty() {
        return Ok(());
    }
    let statement = query_as(format!("SELECT run_id, body FROM signals WHERE run_id {AMONG_IDS} AND cascades"));
    let callers = id_list(children.iter().map(|(_, caller)| *caller));
    let unread: Vec<(i64, Vec<u8>)> = statement.bind(callers).fetch_all(write.db()).await?;
    let passed_on = unread.iter().flat_map(|(run, body)| {
        children.iter().filter(move |(_, caller)| caller == run).map(|(child, _)| (*child, &body[..]))
    });
    send_cascading(write, passed_on.collect()).await
}

async fn send_cascading(write: &mut Write, signals: Vec<(i64, &[u8])>) -> Result<()> {
    insert(write, "INSERT INTO signals (run_id, body, cascades) ", &signals, |row, (run, body)| {
        row.push_bind(run).push_bind(*body).push("true");
    })
    .await?;
    wake(write, signals.iter().map(|(run, _)| *run).collect()).await.map(drop)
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
