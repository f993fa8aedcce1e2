//! Puts a batch of checked writes into the tables of runs.

use std::borrow::Cow;
use std::collections::BTreeSet;

use sqlx::query_builder::Separated;
use wdl::Status;

use super::admission::{WAITING_FOR_SLOT, admit};
use super::many_rows::{insert, with_values};
use super::{Db, Write, closing, message_writes, now, query, rollup, storable, storable_code, text};
use crate::{Cause, Change, Ending, NewRun, Result, RunId, RunState, RunWrite};

pub async fn apply(write: &mut Write, runs: &[&RunWrite]) -> Result<()> {
    let created: Vec<_> = runs.iter().filter_map(|run| Some((*run, run.new_run()?))).collect();
    insert_runs(write, &created).await?;
    record_lineage(write, &created).await?;
    insert_open_runs(write, &created).await?;
    append_journals(write, runs).await?;

    let (mut held, mut released, mut ended) = (Vec::new(), Vec::new(), Vec::new());
    let mut queues_changed = BTreeSet::new();
    for run in runs {
        match (&run.state, run.new_run()) {
            (Some(RunState::Queued { .. }), _) => _ = queues_changed.insert(run.workflow),
            (Some(RunState::Released { wake_at, waiting_for }), new_run) => {
                released.extend(new_run.is_none().then_some((*run, wake_at.as_microsecond(), waiting_for)));
                write.note(Change::Work);
            }
            (Some(RunState::Held { waiting_for, .. }), None) => held.push((run.run, waiting_for)),
            (Some(RunState::Ended(ending)), None) => ended.push((run.run, ending)),
            _ => {}
        }
    }
    update_held(write, &held).await?;
    release(write, &released).await?;
    end(write, &ended).await?;
    rollup::mark_children_of_failures(write, runs).await?;
    let has_text = text::add(write, runs).await?;
    queues_changed.extend(closing::close(write, runs, has_text).await?);
    for workflow in queues_changed {
        admit(write, workflow).await?;
    }
    Ok(())
}

fn push_cause(row: &mut Separated<'_, Db, &'static str>, cause: Option<&Cause>) {
    row.push_bind(cause.and_then(|cause| cause.action.as_deref()).map(storable));
    row.push_bind(cause.map(|cause| storable_code(&cause.code)));
    row.push_bind(cause.map(|cause| storable(&cause.message)));
}

fn reason(waiting_for: &Option<String>) -> Option<Cow<'_, str>> {
    waiting_for.as_deref().map(storable)
}

async fn insert_runs(write: &mut Write, created: &[(&RunWrite, &NewRun)]) -> Result<()> {
    let head = "INSERT INTO runs (run_id, workflow_id, version_id, status, started_at, ended_at, tracking_id, is_test,
                                  trigger, scheduled_at, failed_action, error_code, error_message,
                                  caller_run_id, caller_action) ";
    insert(write, head, created, |row, (run, new_run)| {
        let status = match &run.state {
            Some(RunState::Ended(ending)) => ending.status,
            Some(RunState::Queued { .. }) => Status::Waiting,
            _ => Status::Running,
        };
        row.push_bind(run.run.0).push_bind(run.workflow.0).push_bind(new_run.version.0);
        row.push_bind(status.as_str()).push_bind(new_run.started_at.as_microsecond());
        row.push_bind(run.ending().map(|ending| ending.ended_at.as_microsecond()));
        row.push_bind(new_run.tracking_id.as_deref().map(storable)).push_bind(new_run.is_test);
        row.push_bind(storable(&new_run.trigger)).push_bind(new_run.scheduled_at.map(|at| at.as_microsecond()));
        push_cause(row, run.ending().and_then(|ending| ending.cause.as_ref()));
        row.push_bind(new_run.caller.as_ref().map(|caller| caller.run.0));
        row.push_bind(new_run.caller.as_ref().map(|caller| storable(&caller.action)));
    })
    .await
}

async fn record_lineage(write: &mut Write, created: &[(&RunWrite, &NewRun)]) -> Result<()> {
    for (run, new_run) in created {
        let Some(resubmission) = &new_run.resubmission else { continue };
        query(
            "UPDATE runs SET parent_run_id = $2, root_run_id = $3, resubmit_from = $4, resubmit_by = $5,
                             resubmit_note = $6, resubmit_key = $7, resubmit_corrections = $8
             WHERE run_id = $1",
        )
        .bind(run.run.0)
        .bind(resubmission.parent.0)
        .bind(resubmission.root.0)
        .bind(&resubmission.from)
        .bind(&resubmission.by)
        .bind(resubmission.note.as_deref().map(storable))
        .bind(&resubmission.key)
        .bind(&resubmission.corrections)
        .execute(write.db())
        .await?;
        query(
            "UPDATE runs SET was_dismissed = was_dismissed OR disposition IS NOT DISTINCT FROM 'Dismissed',
                             disposition = 'Resubmitted'
             WHERE run_id = $1",
        )
        .bind(resubmission.parent.0)
        .execute(write.db())
        .await?;
        message_writes::inherit_settlements(write, run.run, resubmission.parent).await?;
    }
    Ok(())
}

async fn insert_open_runs(write: &mut Write, created: &[(&RunWrite, &NewRun)]) -> Result<()> {
    let open: Vec<&RunWrite> = created.iter().map(|(run, _)| *run).filter(|run| run.ending().is_none()).collect();
    let head = "INSERT INTO open_runs (run_id, workflow_id, fence, queued, worker_id, wake_at, waiting_for, home) ";
    insert(write, head, &open, |row, run| {
        let (queued, worker, wake_at, waiting_for) = match &run.state {
            Some(RunState::Held { worker, waiting_for }) => (false, Some(worker.0), None, reason(waiting_for)),
            Some(RunState::Released { wake_at, waiting_for }) => {
                (false, None, Some(wake_at.as_microsecond()), reason(waiting_for))
            }
            Some(RunState::Queued { .. }) => (true, None, None, Some(WAITING_FOR_SLOT.into())),
            Some(RunState::Ended(_)) | None => (false, None, Some(now()), None),
        };
        row.push_bind(run.run.0).push_bind(run.workflow.0).push("0").push_bind(queued);
        row.push_bind(worker).push_bind(wake_at).push_bind(waiting_for).push_bind(run.home.map(|home| home.0));
    })
    .await
}

async fn append_journals(write: &mut Write, runs: &[&RunWrite]) -> Result<()> {
    let entries: Vec<_> = runs.iter().flat_map(|run| run.entries.iter().map(|entry| (run.run, entry))).collect();
    insert(write, "INSERT INTO journal (run_id, sequence, is_snapshot, records) ", &entries, |row, (run, entry)| {
        row.push_bind(run.0).push_bind(i64::from(entry.sequence));
        row.push_bind(entry.is_snapshot).push_bind(&entry.records);
    })
    .await?;

    for run in runs {
        for blob in &run.blobs {
            if !blob.is_reference() {
                super::blobs::store(write, blob).await?;
            }
            let refer = query("INSERT INTO run_blobs (run_id, hash) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            refer.bind(run.run.0).bind(&blob.hash[..]).execute(write.db()).await?;
        }
    }
    Ok(())
}

async fn update_held(write: &mut Write, held: &[(RunId, &Option<String>)]) -> Result<()> {
    let statement = (
        "WITH held (run_id, waiting_for) AS (",
        ") UPDATE open_runs SET waiting_for = held.waiting_for FROM held WHERE open_runs.run_id = held.run_id",
    );
    with_values(write, statement, held, |row, (run, why)| _ = row.push_bind(run.0).push_bind(reason(why))).await
}

/// A signal that the owner hasn't seen makes the run due at once.
async fn release(write: &mut Write, released: &[(&RunWrite, i64, &Option<String>)]) -> Result<()> {
    let statement = (
        "WITH released (run_id, home, waiting_for, wake_at, released_at) AS (",
        ") UPDATE open_runs
           SET worker_id = NULL, home = released.home, waiting_for = released.waiting_for,
               wake_at = CASE WHEN EXISTS (SELECT 1 FROM signals WHERE run_id = released.run_id)
                              THEN released_at ELSE released.wake_at END
           FROM released WHERE open_runs.run_id = released.run_id",
    );
    with_values(write, statement, released, |row, (run, wake_at, waiting_for)| {
        row.push_bind(run.run.0).push_bind(run.home.map(|home| home.0));
        row.push_bind(reason(waiting_for)).push_bind(wake_at).push_bind(now());
    })
    .await
}

async fn end(write: &mut Write, ended: &[(RunId, &Ending)]) -> Result<()> {
    let statement = (
        "WITH ended (run_id, status, ended_at, action, code, message) AS (",
        ") UPDATE runs SET status = ended.status, ended_at = ended.ended_at,
                           failed_action = action, error_code = code, error_message = message
           FROM ended WHERE runs.run_id = ended.run_id",
    );
    with_values(write, statement, ended, |row, (run, ending)| {
        row.push_bind(run.0).push_bind(ending.status.as_str()).push_bind(ending.ended_at.as_microsecond());
        push_cause(row, ending.cause.as_ref());
    })
    .await
}
