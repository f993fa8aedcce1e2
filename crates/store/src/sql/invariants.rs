//! What must hold in any store, whenever it is looked at.

use super::dialect::Connection;
use super::scalar;
use crate::Result;

const IS_OPEN: &str = "EXISTS (SELECT 1 FROM open_runs WHERE run_id = own.run_id)";
const NO_RUN: &str = "NOT EXISTS (SELECT 1 FROM runs WHERE run_id = own.run_id)";
const WORKING: &str = "(SELECT worker_id FROM workers WHERE NOT is_lost AND state IN ('Active', 'Draining'))";

/// Each rule that is broken, with how often. The connection must be in a transaction that sees one moment.
pub async fn broken(connection: &mut Connection) -> Result<Vec<String>> {
    let mut broken = Vec::new();
    for (fault, table, condition) in rules() {
        let count = scalar::<i64>(format!("SELECT count(*) FROM {table} AS own WHERE {condition}"));
        let count = count.fetch_one(&mut *connection).await?;
        broken.extend((count > 0).then(|| format!("{fault}: {count}")));
    }
    Ok(broken)
}

/// What each counts, in which table, and by which condition.
fn rules() -> Vec<(&'static str, &'static str, String)> {
    let journals =
        "(SELECT run_id, count(*) AS entries, max(sequence) - min(sequence) AS span FROM journal GROUP BY run_id)";
    vec![
        (
            "runs that have not ended, and that no worker would take",
            "runs",
            format!("ended_at IS NULL AND NOT {IS_OPEN}"),
        ),
        ("runs that have ended, and are still open", "runs", format!("ended_at IS NOT NULL AND {IS_OPEN}")),
        ("open runs that are not stored", "open_runs", format!("worker_id IS NULL AND {NO_RUN}")),
        (
            "open runs that nothing will wake",
            "open_runs",
            "worker_id IS NULL AND wake_at IS NULL AND NOT queued".into(),
        ),
        (
            "runs held by a worker that has gone",
            "open_runs",
            format!("worker_id IS NOT NULL AND worker_id NOT IN {WORKING}"),
        ),
        ("runs without their version", "runs", "version_id NOT IN (SELECT version_id FROM versions)".into()),
        ("runs without a journal", "runs", "NOT EXISTS (SELECT 1 FROM journal WHERE run_id = own.run_id)".into()),
        ("journals with a gap", journals, "entries <> span + 1".into()),
        ("journals without their run", journals, NO_RUN.into()),
        ("journal indexes without their run", "journal_indexes", NO_RUN.into()),
        ("pages of a journal index without their run", "journal_index_pages", NO_RUN.into()),
        ("large values that are missing", "run_blobs", "NOT EXISTS (SELECT 1 FROM blobs WHERE hash = own.hash)".into()),
        (
            "large values that lack their parts",
            "blobs",
            "length(data) = 0 AND NOT EXISTS (SELECT 1 FROM blob_uploads WHERE hash = own.hash)".into(),
        ),
        ("large values that no run uses", "blobs", "NOT EXISTS (SELECT 1 FROM run_blobs WHERE hash = own.hash)".into()),
        ("gate slots of runs that have ended", "tickets", format!("worker_id IS NULL AND NOT {IS_OPEN}")),
        (
            "gate slots of a worker that has gone",
            "tickets",
            format!("worker_id IS NOT NULL AND worker_id NOT IN {WORKING}"),
        ),
        ("gate slots of calls that are set aside", "tickets", "is_set_aside AND granted_at IS NOT NULL".into()),
        (
            "calls at a gate that are withheld by no worker",
            "tickets",
            "is_withheld AND run_id IN (SELECT run_id FROM open_runs WHERE worker_id IS NULL)".into(),
        ),
        ("messages without their queue", "messages", "queue_id NOT IN (SELECT queue_id FROM queues)".into()),
        ("messages whose lock would never end", "messages", "is_locked AND locked_until IS NULL".into()),
    ]
}
