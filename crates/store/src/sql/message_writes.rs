//! How messages move: sent, taken and settled in commits, and freed when their locks end.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use super::many_rows::{insert, with_values};
use super::{AMONG_IDS, GREATEST, SqlStore, Write, id_list, microseconds, now, query, query_as, queues, scalar};
use crate::{Change, NewMessage, QueueChange, Result, RunId, Settlement, Take, WorkerId};

/// A settlement is checked against its lock just before its commit, so a lock outlasts its time by this much.
const GRACE: Duration = Duration::from_secs(1);

const UNLOCKED: &str = "is_locked = false, revision = revision + 1,
                        lock_token = NULL, locked_until = NULL, holder = NULL, worker_id = NULL";
const IS_SPENT: &str = "tray <> 'Dead'
                        AND deliveries >= (SELECT max_deliveries FROM queues WHERE queue_id = messages.queue_id)";
/// Reads the worker from `$1` and the time from `$2`. A run that waits for a run slot hasn't had its chance yet.
const HAS_LAPSED: &str = "locked_until <= $2 AND NOT EXISTS (
    SELECT 1 FROM open_runs WHERE run_id = messages.holder AND (queued OR open_runs.worker_id <> $1))";
const HAS_EXPIRED: &str = "expires_at <= $2 AND NOT is_locked";

/// Whether each message is as it was read.
pub async fn are_there(write: &mut Write, takes: &[&Take]) -> Result<bool> {
    let select = query_as(format!("SELECT message_id, revision FROM messages WHERE message_id {AMONG_IDS}"));
    let rows: Vec<(i64, i64)> =
        select.bind(id_list(takes.iter().map(|take| take.message.0))).fetch_all(write.db()).await?;
    let revisions: HashMap<i64, i64> = rows.into_iter().collect();
    Ok(takes.iter().all(|take| revisions.get(&take.message.0) == Some(&take.revision)))
}

pub async fn take(write: &mut Write, takes: &[&Take]) -> Result<()> {
    let (consumed, locked): (Vec<&Take>, Vec<&Take>) = takes.iter().partition(|take| take.consumes);
    if !consumed.is_empty() {
        let delete = query(format!("DELETE FROM messages WHERE message_id {AMONG_IDS}"));
        delete.bind(id_list(consumed.iter().map(|take| take.message.0))).execute(write.db()).await?;
    }
    let statement = (
        "WITH taken (message_id, token, until, tray, holder, worker_id) AS (",
        ") UPDATE messages
           SET is_locked = true, revision = revision + 1, deliveries = deliveries + 1, lock_token = token,
               locked_until = until, tray = taken.tray, holder = taken.holder, worker_id = taken.worker_id
           FROM taken WHERE messages.message_id = taken.message_id",
    );
    write.note(Change::Queues);
    with_values(write, statement, &locked, |row, take| {
        row.push_bind(take.message.0).push_bind(&take.token).push_bind(take.until.as_microsecond());
        row.push_bind(take.sub_queue.as_str()).push_bind(take.holder.map(|run| run.0));
        row.push_bind(take.unrecorded_on.map(|worker| worker.0));
    })
    .await
}

pub async fn apply(write: &mut Write, changes: &[&QueueChange]) -> Result<()> {
    let (mut sent, mut settled, mut completed) = (Vec::new(), Vec::new(), Vec::new());
    for change in changes {
        match change {
            QueueChange::Send(message) => sent.push(message),
            QueueChange::Settle { token, how } => settled.push((token.as_str(), how)),
        }
        write.note(Change::Queues);
    }
    send(write, &sent).await?;
    remember(write, &settled).await?;
    for (token, how) in settled {
        let update = |change: &str| query(format!("UPDATE messages SET {change} WHERE lock_token = $1")).bind(token);
        let statement = match how {
            Settlement::Complete => {
                completed.push(token);
                continue;
            }
            Settlement::Abandon => update(&given_back()),
            Settlement::Defer => update(&format!("{UNLOCKED}, tray = 'Deferred'")),
            Settlement::DeadLetter { note } => {
                update(&format!("{UNLOCKED}, tray = 'Dead', expires_at = NULL, dead_reason = NULL, dead_note = $2"))
                    .bind(note)
            }
            Settlement::Renew { until } => update("locked_until = $2").bind(until.as_microsecond()),
        };
        statement.execute(write.db()).await?;
    }
    let statement =
        ("WITH completed (token) AS (", ") DELETE FROM messages WHERE lock_token IN (SELECT token FROM completed)");
    with_values(write, statement, &completed, |row, token| _ = row.push_bind(*token)).await
}

async fn send(write: &mut Write, messages: &[&NewMessage]) -> Result<()> {
    let (mut receivers, mut copies) = (HashMap::new(), Vec::new());
    for message in messages {
        let queues = match receivers.entry(message.to.as_str()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(receivers_of(write, &message.to).await?),
        };
        copies.extend(queues.iter().map(|queue| (*queue, *message)));
    }
    let head = "INSERT INTO messages (queue_id, due_at, expires_at, is_hidden, id_digest, size, content) ";
    insert(write, head, &copies, |row, (queue, message)| {
        row.push_bind(queue).push_bind(message.due_at.as_microsecond());
        row.push_bind(message.expires_at.map(|at| at.as_microsecond())).push_bind(message.is_hidden);
        row.push_bind(&message.id_digest[..]).push_bind(message.content.len() as i64).push_bind(&message.content);
    })
    .await
}

async fn receivers_of(write: &mut Write, name: &str) -> Result<Vec<i64>> {
    let select = scalar("SELECT queue_id FROM queues WHERE name_key = $1 OR topic_key = $1");
    let known: Vec<i64> = select.bind(queues::key_of(name)).fetch_all(write.db()).await?;
    Ok(if known.is_empty() { Vec::from_iter(queues::create(write, name).await?) } else { known })
}

/// Notes the settlements after which a resubmit has nothing to take over.
async fn remember(write: &mut Write, settled: &[(&str, &Settlement)]) -> Result<()> {
    let is_final = |how: &Settlement| matches!(how, Settlement::Complete | Settlement::DeadLetter { .. });
    let tokens: Vec<&str> = settled.iter().filter(|(_, how)| is_final(how)).map(|(token, _)| *token).collect();
    let statement = (
        "WITH settled (token) AS (",
        ") INSERT INTO settlements (run_id, lock_token, id_digest) SELECT holder, lock_token, id_digest FROM messages
           WHERE lock_token IN (SELECT token FROM settled) AND holder IS NOT NULL AND worker_id IS NULL",
    );
    with_values(write, statement, &tokens, |row, token| _ = row.push_bind(*token)).await
}

pub async fn inherit_settlements(write: &mut Write, run: RunId, parent: RunId) -> Result<()> {
    let copy =
        query("INSERT INTO settlements SELECT $1, lock_token, id_digest, true FROM settlements WHERE run_id = $2");
    copy.bind(run.0).bind(parent.0).execute(write.db()).await?;
    Ok(())
}

fn given_back() -> String {
    format!(
        "{UNLOCKED}, tray = CASE WHEN {IS_SPENT} THEN 'Dead' ELSE tray END,
         dead_reason = CASE WHEN {IS_SPENT} THEN 'MaxDeliveryCountExceeded' ELSE dead_reason END,
         expires_at = CASE WHEN {IS_SPENT} THEN NULL ELSE expires_at END"
    )
}

pub async fn tend(store: &SqlStore, worker: WorkerId) -> Result<()> {
    let time = now() - microseconds(GRACE);
    let any = |condition: &str| format!("EXISTS (SELECT 1 FROM messages WHERE {condition})");
    let is_needed = scalar::<bool>(format!("SELECT {} OR {}", any(HAS_LAPSED), any(HAS_EXPIRED)));
    if !is_needed.bind(worker.0).bind(time).fetch_one(&store.readers).await? {
        return Ok(());
    }
    let mut write = store.writer.begin().await?;
    let expire = "tray = 'Dead', revision = revision + 1, expires_at = NULL, dead_reason = 'TTLExpiredException'";
    for (change, condition) in [(given_back().as_str(), HAS_LAPSED), (expire, HAS_EXPIRED)] {
        let update = query(format!("UPDATE messages SET {change} WHERE {condition}"));
        update.bind(worker.0).bind(time).execute(write.db()).await?;
    }
    write.commit_noting(Change::Queues).await
}

/// Before a worker's runs are released: their locks start afresh, and its stateless runs' locks end.
pub async fn hand_over(write: &mut Write, worker: WorkerId) -> Result<()> {
    let free = query(format!("UPDATE messages SET {} WHERE locked_until IS NOT NULL AND worker_id = $1", given_back()));
    free.bind(worker.0).execute(write.db()).await?;
    write.note(Change::Queues);
    renew(write, Some(worker)).await
}

/// Renews the locks of one worker's runs, or of all open runs.
pub async fn renew(write: &mut Write, held_by: Option<WorkerId>) -> Result<()> {
    let renew = query(format!(
        "UPDATE messages
         SET locked_until = {GREATEST}(locked_until, $2 + (SELECT lock_time FROM queues WHERE queue_id = messages.queue_id))
         WHERE locked_until IS NOT NULL AND EXISTS (
             SELECT 1 FROM open_runs WHERE run_id = messages.holder AND ($1 IS NULL OR open_runs.worker_id = $1))"
    ));
    renew.bind(held_by.map(|worker| worker.0)).bind(now()).execute(write.db()).await?;
    Ok(())
}
