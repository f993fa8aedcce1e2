use async_trait::async_trait;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection, SqliteExecutor};

use super::bulk_insert::insert;
use super::{SqliteStore, begin, id_list, monitor, now, status, time};
use crate::{
    Bulk, Change, Dismissal, DispositionKind, Error, NewOperation, Operation, OperationId, Outcome, OutcomeKind,
    OutcomePage, Reason, Result, RunFilter, RunId, RunOutcome, Standing,
};

#[async_trait]
impl Bulk for SqliteStore {
    async fn matching_runs(&self, filter: &RunFilter, limit: usize) -> Result<Vec<RunId>> {
        self.ids_of(self.matching(filter, limit).await?).await
    }

    async fn standings(&self, runs: &[RunId]) -> Result<Vec<Standing>> {
        let query = sqlx::query(
            "SELECT run_id, status, disposition = 'Dismissed' AS dismissed, caller_run_id FROM runs NOT INDEXED
             WHERE run_id IN (SELECT value FROM json_each(?))",
        );
        let rows = query.bind(id_list(runs.iter().map(|run| run.0))).fetch_all(&self.readers).await?;
        rows.iter().map(standing_from).collect()
    }

    async fn create_operation(&self, new: NewOperation<'_>) -> Result<OperationId> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        if let Some(key) = new.key
            && let Some(first) = operation_with_key(&mut *transaction, key).await?
        {
            return Ok(first);
        }
        let query = sqlx::query_scalar(
            "INSERT INTO operations (idempotency_key, request, started_at, total) VALUES (?, ?, ?, ?)
             RETURNING operation_id",
        );
        let query = query.bind(new.key).bind(new.request).bind(now()).bind(new.runs.len() as i64);
        let operation = OperationId(query.fetch_one(&mut *transaction).await?);
        let head = "INSERT INTO operation_runs (operation_id, run_id, outcome, code, message) ";
        insert(&mut transaction, head, new.runs, |row, (run, outcome)| {
            row.push_bind(operation.0).push_bind(run.0).push_bind(name(outcome.kind()));
            row.push_bind(outcome.reason().map(|reason| &reason.code));
            row.push_bind(outcome.reason().map(|reason| &reason.message));
        })
        .await?;
        let kinds: Vec<OutcomeKind> = new.runs.iter().map(|(_, outcome)| outcome.kind()).collect();
        advance(&mut transaction, operation, &kinds).await?;
        transaction.commit().await?;
        self.changes.announce(Change::Operations);
        Ok(operation)
    }

    async fn operation_with_key(&self, key: &str) -> Result<Option<OperationId>> {
        operation_with_key(&self.readers, key).await
    }

    async fn operation(&self, operation: OperationId) -> Result<Option<Operation>> {
        let query = sqlx::query("SELECT * FROM operations WHERE operation_id = ?").bind(operation.0);
        query.fetch_optional(&self.readers).await?.as_ref().map(operation_from).transpose()
    }

    async fn operations(&self, ended: usize) -> Result<Vec<Operation>> {
        let query = sqlx::query(
            "SELECT * FROM operations ORDER BY ended_at IS NOT NULL, operation_id DESC
             LIMIT ? + (SELECT count(*) FROM operations WHERE ended_at IS NULL)",
        );
        query.bind(ended as i64).fetch_all(&self.readers).await?.iter().map(operation_from).collect()
    }

    async fn outcomes(&self, operation: OperationId, page: OutcomePage) -> Result<Vec<RunOutcome>> {
        let query = sqlx::query(
            "SELECT operation_runs.*, workflows.name AS workflow_name
             FROM operation_runs LEFT JOIN runs USING (run_id) LEFT JOIN workflows USING (workflow_id)
             WHERE operation_id = ? AND run_id >= ? AND outcome = coalesce(?, outcome) ORDER BY run_id LIMIT ?",
        );
        let first = page.after.map_or(i64::MIN, |run| run.0.saturating_add(1));
        let query = query.bind(operation.0).bind(first).bind(page.kind.map(name)).bind(page.limit as i64);
        query.fetch_all(&self.readers).await?.iter().map(run_outcome_from).collect()
    }

    async fn record_outcomes(&self, operation: OperationId, outcomes: &[(RunId, Outcome)]) -> Result<()> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        record(&mut transaction, operation, outcomes).await?;
        transaction.commit().await?;
        self.changes.announce(Change::Operations);
        Ok(())
    }

    async fn dismiss_selected(&self, operation: OperationId, runs: &[RunId], dismissal: Dismissal<'_>) -> Result<()> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        let dismissed = monitor::dismiss(&mut *transaction, runs, dismissal).await?;
        let outcomes: Vec<_> = dismissed.into_iter().map(|run| (run, Outcome::Done { new_run: None })).collect();
        record(&mut transaction, operation, &outcomes).await?;
        transaction.commit().await?;
        self.changes.announce(Change::Runs);
        self.changes.announce(Change::Operations);
        Ok(())
    }

    async fn stop_operation(&self, operation: OperationId) -> Result<()> {
        let query = sqlx::query("UPDATE operations SET ended_at = ? WHERE operation_id = ? AND ended_at IS NULL");
        query.bind(now()).bind(operation.0).execute(&mut *self.writer().await).await?;
        self.changes.announce(Change::Operations);
        Ok(())
    }
}

async fn operation_with_key(database: impl SqliteExecutor<'_>, key: &str) -> Result<Option<OperationId>> {
    let query = sqlx::query_scalar("SELECT operation_id FROM operations WHERE idempotency_key = ?").bind(key);
    Ok(query.fetch_optional(database).await?.map(OperationId))
}

async fn record(
    connection: &mut SqliteConnection,
    operation: OperationId,
    outcomes: &[(RunId, Outcome)],
) -> Result<()> {
    let mut recorded = Vec::new();
    for (run, outcome) in outcomes {
        let updated = sqlx::query(
            "UPDATE operation_runs SET outcome = ?, code = ?, message = ?, new_run_id = ?
             WHERE operation_id = ? AND run_id = ? AND outcome = 'Pending'",
        )
        .bind(name(outcome.kind()))
        .bind(outcome.reason().map(|reason| &reason.code))
        .bind(outcome.reason().map(|reason| &reason.message))
        .bind(outcome.new_run().map(|run| run.0))
        .bind(operation.0)
        .bind(run.0)
        .execute(&mut *connection)
        .await?;
        if updated.rows_affected() > 0 {
            recorded.push(outcome.kind());
        }
    }
    advance(connection, operation, &recorded).await
}

/// Adds new outcomes to an operation's counts, and ends it if they are its last.
async fn advance(connection: &mut SqliteConnection, operation: OperationId, outcomes: &[OutcomeKind]) -> Result<()> {
    let count = |kind| outcomes.iter().filter(|outcome| **outcome == kind).count() as i64;
    sqlx::query(
        "UPDATE operations SET done = done + ?2, skipped = skipped + ?3, refused = refused + ?4 WHERE operation_id = ?1;
         UPDATE operations SET ended_at = ?5
         WHERE operation_id = ?1 AND ended_at IS NULL AND done + skipped + refused = total",
    )
    .bind(operation.0)
    .bind(count(OutcomeKind::Done))
    .bind(count(OutcomeKind::Skipped))
    .bind(count(OutcomeKind::Refused))
    .bind(now())
    .execute(connection)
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

fn standing_from(row: &SqliteRow) -> Result<Standing> {
    let kind = |dismissed| if dismissed { DispositionKind::Dismissed } else { DispositionKind::Resubmitted };
    Ok(Standing {
        run: RunId(row.try_get("run_id")?),
        status: status(row.try_get("status")?)?,
        disposition: row.try_get::<Option<bool>, _>("dismissed")?.map(kind),
        caller: row.try_get::<Option<i64>, _>("caller_run_id")?.map(RunId),
    })
}

fn operation_from(row: &SqliteRow) -> Result<Operation> {
    Ok(Operation {
        id: OperationId(row.try_get("operation_id")?),
        request: row.try_get("request")?,
        started_at: time(row.try_get("started_at")?)?,
        ended_at: row.try_get::<Option<i64>, _>("ended_at")?.map(time).transpose()?,
        total: row.try_get("total")?,
        done: row.try_get("done")?,
        skipped: row.try_get("skipped")?,
        refused: row.try_get("refused")?,
    })
}

fn run_outcome_from(row: &SqliteRow) -> Result<RunOutcome> {
    let reason = || Result::<_>::Ok(Reason { code: row.try_get("code")?, message: row.try_get("message")? });
    let outcome = match row.try_get("outcome")? {
        "Pending" => Outcome::Pending,
        "Done" => Outcome::Done { new_run: row.try_get::<Option<i64>, _>("new_run_id")?.map(RunId) },
        "Skipped" => Outcome::Skipped(reason()?),
        "Refused" => Outcome::Refused(reason()?),
        other => return Err(Error::Corrupt(format!("the outcome '{other}'"))),
    };
    Ok(RunOutcome { run: RunId(row.try_get("run_id")?), workflow_name: row.try_get("workflow_name")?, outcome })
}
