//! Puts a batch of checked writes into the tables.

use std::collections::BTreeSet;

use sqlx::SqliteConnection;
use wdl::Status;

use super::admission::{WAITING_FOR_SLOT, admit};
use super::bulk_insert::insert;
use super::{id_list, now};
use crate::{Ending, NewRun, Result, RunId, RunState, RunWrite, Signal};

/// True if the writes leave some run ready to be claimed.
pub async fn apply(connection: &mut SqliteConnection, writes: &[&RunWrite], signals: &[&Signal]) -> Result<bool> {
    let created: Vec<_> = writes.iter().filter_map(|write| Some((*write, write.new_run()?))).collect();
    insert_runs(connection, &created).await?;
    insert_open_runs(connection, &created).await?;
    append_journals(connection, writes).await?;

    let consumed: Vec<i64> = writes.iter().flat_map(|write| &write.consumed).map(|signal| signal.0).collect();
    if !consumed.is_empty() {
        sqlx::query("DELETE FROM signals WHERE signal_id IN (SELECT value FROM json_each(?))")
            .bind(id_list(consumed))
            .execute(&mut *connection)
            .await?;
    }

    let mut wakes = false;
    let mut ended = Vec::new();
    let mut queues_changed = BTreeSet::new();
    for write in writes {
        match (&write.state, write.new_run()) {
            (Some(RunState::Queued { .. }), _) => _ = queues_changed.insert(write.workflow),
            (Some(RunState::Released { .. }), Some(_)) => wakes = true,
            (Some(RunState::Released { wake_at, waiting_for }), None) => {
                release(connection, write.run, wake_at.as_microsecond(), waiting_for.as_deref()).await?;
                wakes = true;
            }
            (Some(RunState::Held { waiting_for, .. }), None) => {
                sqlx::query("UPDATE open_runs SET waiting_for = ? WHERE run_id = ?")
                    .bind(waiting_for)
                    .bind(write.run.0)
                    .execute(&mut *connection)
                    .await?;
            }
            (Some(RunState::Ended(ending)), None) => {
                ended.push((write.run, ending));
                queues_changed.insert(write.workflow);
            }
            _ => {}
        }
    }
    end(connection, &ended).await?;
    for workflow in queues_changed {
        wakes |= admit(connection, workflow).await?;
    }
    for signal in signals {
        wakes |= send(connection, signal).await?;
    }
    Ok(wakes)
}

async fn insert_runs(connection: &mut SqliteConnection, created: &[(&RunWrite, &NewRun)]) -> Result<()> {
    let head = "INSERT INTO runs (run_id, workflow_id, version_id, status, started_at, ended_at, tracking_id, is_test,
                                  trigger, scheduled_at, failed_action, error_code, error_message,
                                  caller_run_id, caller_action) ";
    insert(connection, head, created, |row, (write, new_run)| {
        let status = match &write.state {
            Some(RunState::Ended(ending)) => ending.status,
            Some(RunState::Queued { .. }) => Status::Waiting,
            _ => Status::Running,
        };
        let cause = write.ending().and_then(|ending| ending.cause.as_ref());
        row.push_bind(write.run.0).push_bind(write.workflow.0).push_bind(new_run.version.0);
        row.push_bind(status.as_str()).push_bind(new_run.started_at.as_microsecond());
        row.push_bind(write.ending().map(|ending| ending.ended_at.as_microsecond()));
        row.push_bind(&new_run.tracking_id).push_bind(new_run.is_test);
        row.push_bind(&new_run.trigger).push_bind(new_run.scheduled_at.map(|at| at.as_microsecond()));
        row.push_bind(cause.and_then(|cause| cause.action.as_ref()));
        row.push_bind(cause.map(|cause| &cause.code)).push_bind(cause.map(|cause| &cause.message));
        row.push_bind(new_run.caller.as_ref().map(|caller| caller.run.0));
        row.push_bind(new_run.caller.as_ref().map(|caller| &caller.action));
    })
    .await?;

    for (write, new_run) in created {
        let Some(resubmission) = &new_run.resubmission else { continue };
        sqlx::query(
            "UPDATE runs SET parent_run_id = ?2, root_run_id = ?3, resubmit_from = ?4, resubmit_by = ?5,
                             resubmit_note = ?6, resubmit_key = ?7
             WHERE run_id = ?1;
             UPDATE runs SET disposition = 'Resubmitted', disposition_by = ?5, disposition_note = ?6, disposition_at = ?8
             WHERE run_id = ?2",
        )
        .bind(write.run.0)
        .bind(resubmission.parent.0)
        .bind(resubmission.root.0)
        .bind(&resubmission.from)
        .bind(&resubmission.by)
        .bind(&resubmission.note)
        .bind(&resubmission.key)
        .bind(new_run.started_at.as_microsecond())
        .execute(&mut *connection)
        .await?;
    }
    Ok(())
}

async fn insert_open_runs(connection: &mut SqliteConnection, created: &[(&RunWrite, &NewRun)]) -> Result<()> {
    let open: Vec<&RunWrite> =
        created.iter().map(|(write, _)| *write).filter(|write| write.ending().is_none()).collect();
    let head = "INSERT INTO open_runs (run_id, workflow_id, fence, queued, worker_id, wake_at, waiting_for) ";
    insert(connection, head, &open, |row, write| {
        let (queued, worker, wake_at, waiting_for) = match &write.state {
            Some(RunState::Held { worker, waiting_for }) => (false, Some(worker.0), None, waiting_for.as_deref()),
            Some(RunState::Released { wake_at, waiting_for }) => {
                (false, None, Some(wake_at.as_microsecond()), waiting_for.as_deref())
            }
            Some(RunState::Queued { .. }) => (true, None, None, Some(WAITING_FOR_SLOT)),
            Some(RunState::Ended(_)) | None => (false, None, Some(now()), None),
        };
        row.push_bind(write.run.0).push_bind(write.workflow.0).push("0").push_bind(queued);
        row.push_bind(worker).push_bind(wake_at).push_bind(waiting_for);
    })
    .await
}

async fn append_journals(connection: &mut SqliteConnection, writes: &[&RunWrite]) -> Result<()> {
    let entries: Vec<_> =
        writes.iter().flat_map(|write| write.entries.iter().map(|entry| (write.run, entry))).collect();
    let head = "INSERT INTO journal (run_id, sequence, is_snapshot, records) ";
    insert(connection, head, &entries, |row, (run, entry)| {
        row.push_bind(run.0).push_bind(entry.sequence).push_bind(entry.is_snapshot).push_bind(&entry.records);
    })
    .await?;

    for write in writes {
        for blob in &write.blobs {
            sqlx::query(
                "INSERT OR IGNORE INTO blobs (hash, data) VALUES (?1, ?2);
                 INSERT OR IGNORE INTO run_blobs (run_id, hash) VALUES (?3, ?1)",
            )
            .bind(&blob.hash[..])
            .bind(&blob.data[..])
            .bind(write.run.0)
            .execute(&mut *connection)
            .await?;
        }
    }
    Ok(())
}

/// A signal that the owner hasn't seen makes the run due at once.
async fn release(connection: &mut SqliteConnection, run: RunId, wake_at: i64, waiting_for: Option<&str>) -> Result<()> {
    sqlx::query(
        "UPDATE open_runs
         SET worker_id = NULL, waiting_for = ?2, wake_at = iif(EXISTS (SELECT 1 FROM signals WHERE run_id = ?1), ?4, ?3)
         WHERE run_id = ?1",
    )
    .bind(run.0)
    .bind(waiting_for)
    .bind(wake_at)
    .bind(now())
    .execute(connection)
    .await?;
    Ok(())
}

async fn end(connection: &mut SqliteConnection, ended: &[(RunId, &Ending)]) -> Result<()> {
    if ended.is_empty() {
        return Ok(());
    }
    for (run, ending) in ended {
        let cause = ending.cause.as_ref();
        sqlx::query(
            "UPDATE runs SET status = ?, ended_at = ?, failed_action = ?, error_code = ?, error_message = ?
             WHERE run_id = ?",
        )
        .bind(ending.status.as_str())
        .bind(ending.ended_at.as_microsecond())
        .bind(cause.and_then(|cause| cause.action.as_ref()))
        .bind(cause.map(|cause| &cause.code))
        .bind(cause.map(|cause| &cause.message))
        .bind(run.0)
        .execute(&mut *connection)
        .await?;
    }
    sqlx::query(
        "DELETE FROM open_runs WHERE run_id IN (SELECT value FROM json_each(?1));
         DELETE FROM signals WHERE run_id IN (SELECT value FROM json_each(?1))",
    )
    .bind(id_list(ended.iter().map(|(run, _)| run.0)))
    .execute(connection)
    .await?;
    Ok(())
}

/// True if the signal woke a run that nobody holds.
async fn send(connection: &mut SqliteConnection, signal: &Signal) -> Result<bool> {
    sqlx::query("INSERT INTO signals (run_id, body) SELECT run_id, ? FROM open_runs WHERE run_id = ?")
        .bind(&signal.body)
        .bind(signal.run.0)
        .execute(&mut *connection)
        .await?;
    let woken = sqlx::query("UPDATE open_runs SET wake_at = ? WHERE run_id = ? AND worker_id IS NULL")
        .bind(now())
        .bind(signal.run.0)
        .execute(connection)
        .await?;
    Ok(woken.rows_affected() > 0)
}
