use async_trait::async_trait;
use sqlx::{Executor, Row};

use super::many_rows::insert;
use super::runs::{caller_from, disposition_from};
use super::{AMONG_IDS, BY_ID, Db, DbRow, SqlStore, Write, id_list, monitor, now, query, scalar};
use super::{status, storable, time, time_if_any};
use crate::{
    Bulk, Change, Dismissal, Error, NewOperation, Operation, OperationId, Outcome, OutcomeKind, OutcomePage, Reason,
    Result, RunFilter, RunId, RunOutcome, Standing, VersionId,
};

#[async_trait]
impl Bulk for SqlStore {
    async fn matching_runs(&self, filter: &RunFilter, limit: usize) -> Result<Vec<RunId>> {
        self.ids_of(self.matching(filter, limit).await?).await
    }

    async fn standings(&self, runs: &[RunId]) -> Result<Vec<Standing>> {
        let statement = query(format!(
            "SELECT run_id, status, disposition, version_id, ended_at, caller_run_id, caller_action, root_run_id
             FROM runs {BY_ID} WHERE run_id {AMONG_IDS}"
        ));
        let rows = statement.bind(id_list(runs.iter().map(|run| run.0))).fetch_all(&self.readers).await?;
        rows.iter().map(standing_from).collect()
    }

    async fn create_operation(&self, new: NewOperation<'_>) -> Result<OperationId> {
        let mut write = self.writer.begin().await?;
        if let Some(key) = new.key
            && let Some(first) = operation_with_key(write.db(), key).await?
        {
            return Ok(first);
        }
        let statement = scalar(
            "INSERT INTO operations (idempotency_key, request, started_at, total) VALUES ($1, $2, $3, $4)
             RETURNING operation_id",
        );
        let statement = statement.bind(new.key).bind(new.request).bind(now()).bind(new.runs.len() as i64);
        let operation = OperationId(statement.fetch_one(write.db()).await?);
        let head = "INSERT INTO operation_runs (operation_id, run_id, outcome, code, message) ";
        insert(&mut write, head, new.runs, |row, (run, outcome)| {
            row.push_bind(operation.0).push_bind(run.0).push_bind(name(outcome.kind()));
            row.push_bind(outcome.reason().map(|reason| &reason.code));
            row.push_bind(outcome.reason().map(|reason| storable(&reason.message)));
        })
        .await?;
        let kinds: Vec<OutcomeKind> = new.runs.iter().map(|(_, outcome)| outcome.kind()).collect();
        advance(&mut write, operation, &kinds).await?;
        write.commit_noting(Change::Operations).await?;
        Ok(operation)
    }

    async fn operation_with_key(&self, key: &str) -> Result<Option<OperationId>> {
        operation_with_key(&self.readers, key).await
    }

    async fn operation(&self, operation: OperationId) -> Result<Option<Operation>> {
        let statement = query("SELECT * FROM operations WHERE operation_id = $1").bind(operation.0);
        statement.fetch_optional(&self.readers).await?.as_ref().map(operation_from).transpose()
    }

    async fn operations(&self, ended: usize) -> Result<Vec<Operation>> {
        let statement = query(
            "SELECT * FROM operations ORDER BY ended_at IS NOT NULL, operation_id DESC
             LIMIT $1 + (SELECT count(*) FROM operations WHERE ended_at IS NULL)",
        );
        statement.bind(ended as i64).fetch_all(&self.readers).await?.iter().map(operation_from).collect()
    }

    async fn outcomes(&self, operation: OperationId, page: OutcomePage) -> Result<Vec<RunOutcome>> {
        let statement = query(
            "SELECT operation_runs.*, workflows.name AS workflow_name
             FROM operation_runs LEFT JOIN runs USING (run_id) LEFT JOIN workflows USING (workflow_id)
             WHERE operation_id = $1 AND run_id >= $2 AND outcome = coalesce($3, outcome) ORDER BY run_id LIMIT $4",
        );
        let first = page.after.map_or(i64::MIN, |run| run.0.saturating_add(1));
        let statement = statement.bind(operation.0).bind(first).bind(page.kind.map(name)).bind(page.limit as i64);
        statement.fetch_all(&self.readers).await?.iter().map(run_outcome_from).collect()
    }

    async fn record_outcomes(&self, operation: OperationId, outcomes: &[(RunId, Outcome)]) -> Result<()> {
        let mut write = self.writer.begin().await?;
        record(&mut write, operation, outcomes).await?;
        write.commit_noting(Change::Operations).await
    }

    async fn set_bulk_crashes(&self, operation: OperationId, crashes: &[(RunId, u32)]) -> Result<()> {
        let mut write = self.writer.begin().await?;
        for alike in crashes.chunk_by(|one, next| one.1 == next.1) {
            let update =
                query(format!("UPDATE operation_runs SET crashes = $3 WHERE operation_id = $2 AND run_id {AMONG_IDS}"));
            let update = update.bind(id_list(alike.iter().map(|(run, _)| run.0))).bind(operation.0);
            update.bind(i64::from(alike[0].1)).execute(write.db()).await?;
        }
        write.commit().await
    }

    async fn dismiss_selected(&self, operation: OperationId, runs: &[RunId], dismissal: Dismissal<'_>) -> Result<()> {
        let mut write = self.writer.begin().await?;
        let dismissed = monitor::dismiss(&mut write, runs, dismissal).await?;
        let outcomes: Vec<_> = dismissed.into_iter().map(|run| (run, Outcome::Done { new_run: None })).collect();
        record(&mut write, operation, &outcomes).await?;
        write.commit_noting(Change::Operations).await
    }

    async fn stop_operation(&self, operation: OperationId) -> Result<()> {
        let mut write = self.writer.begin().await?;
        let stop = query("UPDATE operations SET ended_at = $1 WHERE operation_id = $2 AND ended_at IS NULL");
        stop.bind(now()).bind(operation.0).execute(write.db()).await?;
        write.commit_noting(Change::Operations).await
    }
}

async fn operation_with_key(database: impl Executor<'_, Database = Db>, key: &str) -> Result<Option<OperationId>> {
    let statement = scalar("SELECT operation_id FROM operations WHERE idempotency_key = $1").bind(key);
    Ok(statement.fetch_optional(database).await?.map(OperationId))
}

async fn record(write: &mut Write, operation: OperationId, outcomes: &[(RunId, Outcome)]) -> Result<()> {
    let mut recorded = Vec::new();
    for (run, outcome) in outcomes {
        let updated = query(
            "UPDATE operation_runs SET outcome = $1, code = $2, message = $3, new_run_id = $4
             WHERE operation_id = $5 AND run_id = $6 AND outcome = 'Pending'",
        )
        .bind(name(outcome.kind()))
        .bind(outcome.reason().map(|reason| &reason.code))
        .bind(outcome.reason().map(|reason| storable(&reason.message)))
        .bind(outcome.new_run().map(|run| run.0))
        .bind(operation.0)
        .bind(run.0)
        .execute(write.db())
        .await?;
        if updated.rows_affected() > 0 {
            recorded.push(outcome.kind());
        }
    }
    advance(write, operation, &recorded).await
}

/// Adds new outcomes to an operation's counts, and ends it if they are its last.
async fn advance(write: &mut Write, operation: OperationId, outcomes: &[OutcomeKind]) -> Result<()> {
    let count = |kind| outcomes.iter().filter(|outcome| **outcome == kind).count() as i64;
    query(
        "UPDATE operations SET done = done + $2, skipped = skipped + $3, refused = refused + $4,
             ended_at = coalesce(ended_at, CASE WHEN done + skipped + refused + $2 + $3 + $4 = total THEN $5 END)
         WHERE operation_id = $1",
    )
    .bind(operation.0)
    .bind(count(OutcomeKind::Done))
    .bind(count(OutcomeKind::Skipped))
    .bind(count(OutcomeKind::Refused))
    .bind(now())
    .execute(write.db())
    .await?;
    Ok(())
}

fn name(kind: OutcomeKind) -> &'static str {
    match kind {
        OutcomeKind::Pending => "Pending",
        OutcomeKind::Done => "Done",
        OutcomeKind::Skipped => "Skipped",
        OutcomeKind::Refused => "Refused",
    }
}

fn standing_from(row: &DbRow) -> Result<Standing> {
    Ok(Standing {
        run: RunId(row.try_get("run_id")?),
        status: status(row.try_get("status")?)?,
        disposition: disposition_from(row)?,
        version: VersionId(row.try_get("version_id")?),
        ended_at: time_if_any(row.try_get("ended_at")?)?,
        caller: caller_from(row)?,
        root: row.try_get::<Option<i64>, _>("root_run_id")?.map(RunId),
    })
}

fn operation_from(row: &DbRow) -> Result<Operation> {
    let count = |column: &str| row.try_get(column).map(i64::cast_unsigned);
    Ok(Operation {
        id: OperationId(row.try_get("operation_id")?),
        request: row.try_get("request")?,
        started_at: time(row.try_get("started_at")?)?,
        ended_at: time_if_any(row.try_get("ended_at")?)?,
        total: count("total")?,
        done: count("done")?,
        skipped: count("skipped")?,
        refused: count("refused")?,
    })
}

fn run_outcome_from(row: &DbRow) -> Result<RunOutcome> {
    let reason = || Result::<_>::Ok(Reason { code: row.try_get("code")?, message: row.try_get("message")? });
    let outcome = match row.try_get("outcome")? {
        "Pending" => Outcome::Pending,
        "Done" => Outcome::Done { new_run: row.try_get::<Option<i64>, _>("new_run_id")?.map(RunId) },
        "Skipped" => Outcome::Skipped(reason()?),
        "Refused" => Outcome::Refused(reason()?),
        other => return Err(Error::Corrupt(format!("the outcome '{other}'"))),
    };
    Ok(RunOutcome {
        run: RunId(row.try_get("run_id")?),
        workflow_name: row.try_get("workflow_name")?,
        crashes: row.try_get::<i64, _>("crashes")? as u32,
        outcome,
    })
}
