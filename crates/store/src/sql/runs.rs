use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use sqlx::{Executor, Row};

use super::waiting::WAITING_FOR;
use super::{Db, DbRow, SqlStore, query, query_as, scalar, status, time, time_if_any};
use crate::{
    Blob, BlobHash, CallingAction, Cause, Commit, Committed, Dismissed, DispositionKind, Entry, Handling, JournalSpan,
    Resubmission, Result, Run, RunId, Runs, SignalId, VersionId, WorkflowId,
};

/// What [`run_from`] reads. The joins are outer so that `runs` always drives the query.
pub static SELECT_RUNS: LazyLock<String> = LazyLock::new(|| {
    format!(
        "
    SELECT runs.*, workflows.name AS workflow_name, versions.number AS version_number,
           {} AS waiting_for, workers.name AS worker
    FROM runs
    LEFT JOIN workflows ON workflows.workflow_id = runs.workflow_id
    LEFT JOIN versions ON versions.version_id = runs.version_id
    LEFT JOIN open_runs ON open_runs.run_id = runs.run_id
    LEFT JOIN workers ON workers.worker_id = open_runs.worker_id ",
        *WAITING_FOR
    )
});

#[async_trait]
impl Runs for SqlStore {
    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed> {
        self.writer.status.check_not_stalled()?;
        super::blobs::upload(self, &commit).await.inspect_err(|error| self.writer.note_failure(error))?;
        self.group_commit.commit(commit).await
    }

    async fn run(&self, run: RunId) -> Result<Option<Run>> {
        let statement = query(format!("{} WHERE runs.run_id = $1", *SELECT_RUNS)).bind(run.0);
        statement.fetch_optional(&self.readers).await?.as_ref().map(run_from).transpose()
    }

    async fn resubmitted_with(&self, key: &str) -> Result<Option<RunId>> {
        resubmitted_with(&self.readers, key).await
    }

    async fn resubmits(&self, run: RunId) -> Result<Vec<RunId>> {
        let statement = scalar("SELECT run_id FROM runs WHERE parent_run_id = $1 ORDER BY run_id").bind(run.0);
        Ok(statement.fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }

    async fn journal(&self, run: RunId, span: JournalSpan) -> Result<Vec<Entry>> {
        let rows = query_as(
            "SELECT sequence, is_snapshot, records FROM journal
             WHERE run_id = $1 AND sequence >= coalesce(
                 (SELECT sequence FROM journal WHERE $2 AND run_id = $1 AND is_snapshot ORDER BY sequence DESC LIMIT 1), 0)
             ORDER BY sequence",
        )
        .bind(run.0)
        .bind(span == JournalSpan::SinceSnapshot)
        .fetch_all(&self.readers)
        .await?;
        Ok(rows.into_iter().map(entry_from).collect())
    }

    async fn blobs_of(&self, run: RunId) -> Result<Vec<BlobHash>> {
        let statement = scalar("SELECT hash FROM run_blobs WHERE run_id = $1").bind(run.0);
        let hashes: Vec<Vec<u8>> = statement.fetch_all(&self.readers).await?;
        Ok(hashes.into_iter().filter_map(|hash| hash.try_into().ok()).collect())
    }

    async fn blob(&self, hash: &BlobHash) -> Result<Option<Blob>> {
        super::blobs::read(self, hash).await
    }

    async fn signals(&self, run: RunId) -> Result<Vec<(SignalId, Vec<u8>)>> {
        let statement =
            query_as("SELECT signal_id, body FROM signals WHERE run_id = $1 ORDER BY signal_id").bind(run.0);
        Ok(statement.fetch_all(&self.readers).await?.into_iter().map(|(id, body)| (SignalId(id), body)).collect())
    }
}

pub async fn resubmitted_with(database: impl Executor<'_, Database = Db>, key: &str) -> Result<Option<RunId>> {
    let statement = scalar("SELECT run_id FROM runs WHERE resubmit_key = $1").bind(key);
    Ok(statement.fetch_optional(database).await?.map(RunId))
}

pub async fn handling(database: impl Executor<'_, Database = Db>, run: RunId) -> Result<Option<Handling>> {
    let statement = query(
        "SELECT disposition, (SELECT max(run_id) FROM runs WHERE parent_run_id = $1) AS last_resubmit
         FROM runs WHERE run_id = $1",
    );
    let Some(row) = statement.bind(run.0).fetch_optional(database).await? else { return Ok(None) };
    let last_resubmit = row.try_get::<Option<i64>, _>("last_resubmit")?.map(RunId);
    Ok(Some(Handling { run, disposition: disposition_from(&row)?, last_resubmit }))
}

pub fn entry_from((sequence, is_snapshot, records): (i64, bool, Vec<u8>)) -> Entry {
    Entry { sequence: sequence as u32, is_snapshot, records }
}

pub fn run_from(row: &DbRow) -> Result<Run> {
    Ok(Run {
        id: RunId(row.try_get("run_id")?),
        workflow: WorkflowId(row.try_get("workflow_id")?),
        workflow_name: row.try_get("workflow_name")?,
        version: VersionId(row.try_get("version_id")?),
        version_number: row.try_get::<Option<i64>, _>("version_number")?.map(|number| number as u32),
        status: status(row.try_get("status")?)?,
        started_at: time(row.try_get("started_at")?)?,
        ended_at: time_if_any(row.try_get("ended_at")?)?,
        tracking_id: row.try_get("tracking_id")?,
        is_test: row.try_get("is_test")?,
        trigger: row.try_get("trigger")?,
        scheduled_at: time_if_any(row.try_get("scheduled_at")?)?,
        cause: cause_from(row)?,
        caller: caller_from(row)?,
        failed_caller: row.try_get("failed_caller")?,
        resubmission: resubmission_from(row)?,
        disposition: disposition_from(row)?,
        dismissed: dismissed_from(row)?,
        waiting_for: row.try_get("waiting_for")?,
        worker: row.try_get("worker")?,
    })
}

fn cause_from(row: &DbRow) -> Result<Option<Cause>> {
    let Some(code) = row.try_get("error_code")? else { return Ok(None) };
    Ok(Some(Cause { action: row.try_get("failed_action")?, code, message: row.try_get("error_message")? }))
}

pub fn caller_from(row: &DbRow) -> Result<Option<CallingAction>> {
    let Some(run) = row.try_get("caller_run_id")? else { return Ok(None) };
    Ok(Some(CallingAction { run: RunId(run), action: row.try_get("caller_action")? }))
}

fn resubmission_from(row: &DbRow) -> Result<Option<Resubmission>> {
    let Some(parent) = row.try_get("parent_run_id")? else { return Ok(None) };
    Ok(Some(Resubmission {
        parent: RunId(parent),
        root: RunId(row.try_get("root_run_id")?),
        from: row.try_get("resubmit_from")?,
        by: row.try_get("resubmit_by")?,
        note: row.try_get("resubmit_note")?,
        key: row.try_get("resubmit_key")?,
        corrections: row.try_get("resubmit_corrections")?,
    }))
}

pub fn disposition_from(row: &DbRow) -> Result<Option<DispositionKind>> {
    let kind = |name| if name == "Dismissed" { DispositionKind::Dismissed } else { DispositionKind::Resubmitted };
    Ok(row.try_get::<Option<&str>, _>("disposition")?.map(kind))
}

fn dismissed_from(row: &DbRow) -> Result<Option<Dismissed>> {
    if disposition_from(row)? != Some(DispositionKind::Dismissed) && !row.try_get::<bool, _>("was_dismissed")? {
        return Ok(None);
    }
    Ok(Some(Dismissed {
        by: row.try_get("disposition_by")?,
        at: time(row.try_get("disposition_at")?)?,
        note: row.try_get("disposition_note")?,
    }))
}
