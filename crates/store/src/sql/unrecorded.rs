//! The runs without history that workers have in memory. Only their number is stored, so that a crash can be counted.

use wdl::Status;

use super::many_rows::insert;
use super::workers::WORKING;
use super::{SqlStore, Write, query, query_as, rollup, scalar, time};
use crate::{Change, Cohort, Durations, LostRuns, Result, UnrecordedKey, VersionId, WorkerId, WorkflowId};

pub async fn note_open(store: &SqlStore, worker: WorkerId, open: &[(Cohort, u64)]) -> Result<bool> {
    let mut write = store.writer.begin().await?;
    let name = scalar::<String>(format!("SELECT name FROM workers WHERE worker_id = $1 AND {WORKING}"));
    let Some(name) = name.bind(worker.0).fetch_optional(write.db()).await? else { return Ok(false) };
    query("DELETE FROM open_unrecorded WHERE worker_id = $1").bind(worker.0).execute(write.db()).await?;
    let head = "INSERT INTO open_unrecorded (worker_id, worker_name, workflow_id, version_id, started_at, runs) ";
    insert(&mut write, head, open, |row, (cohort, runs)| {
        row.push_bind(worker.0).push_bind(name.clone()).push_bind(cohort.workflow.0).push_bind(cohort.version.0);
        row.push_bind(cohort.started_at.as_microsecond()).push_bind(runs.cast_signed());
    })
    .await?;
    write.commit_noting(Change::Workers).await?;
    Ok(true)
}

pub async fn abandon(write: &mut Write, worker: WorkerId) -> Result<()> {
    query("UPDATE open_unrecorded SET worker_id = NULL WHERE worker_id = $1")
        .bind(worker.0)
        .execute(write.db())
        .await?;
    Ok(())
}

pub async fn count_lost(store: &SqlStore, code: &str) -> Result<Vec<LostRuns>> {
    const LOST: &str = "FROM open_unrecorded WHERE worker_id IS NULL";
    if !scalar::<bool>(format!("SELECT count(*) > 0 {LOST}")).fetch_one(&store.readers).await? {
        return Ok(Vec::new());
    }
    let (mut write, mut lost) = (store.writer.begin().await?, Vec::new());
    let delete = query_as::<(String, String, i64, i64, i64, i64)>(format!(
        "DELETE {LOST} RETURNING worker_name, (SELECT name FROM workflows WHERE workflow_id = open_unrecorded.workflow_id),
                                 workflow_id, version_id, started_at, runs"
    ));
    for (worker_name, workflow_name, workflow, version, started_at, runs) in delete.fetch_all(write.db()).await? {
        let key = UnrecordedKey {
            workflow: WorkflowId(workflow),
            version: VersionId(version),
            started_at: time(started_at)?,
            status: Status::Failed,
            failed_action: None,
            error_code: Some(code.to_owned()),
        };
        let runs = runs as u64;
        rollup::count_unrecorded(&mut write, &key, Durations { runs, ..Durations::default() }).await?;
        lost.push(LostRuns { worker_name, workflow_name, runs });
    }
    write.commit_noting(Change::Runs).await?;
    Ok(lost)
}
