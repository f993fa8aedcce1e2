//! A slot goes only to a call that can be made now. The tickets of other calls are set aside: they keep their places
//! and hold no slot.
//!
//! The verdict is stored, so that finding the next waiter costs the same however many are set aside. A write that
//! changes one of its grounds must review the tickets concerned.

use super::gates::IS_PAUSED;
use super::workers::ACTIVE;
use super::{AMONG_IDS, Write, id_list, query, scalar};
use crate::Result;

/// Selects from the other tickets of the call that a row of `tickets` belongs to, as `other`.
pub const OF_SAME_CALL: &str = "SELECT 1 FROM tickets AS other
    WHERE other.run_id = tickets.run_id AND other.action = tickets.action AND other.indexes = tickets.indexes";

/// Reviews the tickets of some runs. Answers with the gates at which something changed.
pub async fn review(write: &mut Write, runs: Vec<i64>) -> Result<Vec<i64>> {
    if runs.is_empty() {
        return Ok(Vec::new());
    }
    let update = scalar(reviewing(&format!("run_id {AMONG_IDS}"))).bind(id_list(runs));
    let gates: Vec<i64> = update.fetch_all(write.db()).await?;
    if !gates.is_empty() {
        take_back_slots(write).await?;
    }
    Ok(gates)
}

pub async fn review_all(write: &mut Write) -> Result<()> {
    query(reviewing("true")).execute(write.db()).await?;
    take_back_slots(write).await
}

/// None of the grounds holds for a call in flight, so a slot that is taken back is never in use.
fn reviewing(scope: &str) -> String {
    let has_no_worker = format!(
        "NOT EXISTS (SELECT 1 FROM workers WHERE {ACTIVE}) AND EXISTS (
             SELECT 1 FROM open_runs
             WHERE open_runs.run_id = tickets.run_id AND open_runs.worker_id IS NULL AND home IS NULL)"
    );
    let waits_at_earlier_or_paused_gate = format!(
        "EXISTS ({OF_SAME_CALL} AND other.granted_at IS NULL AND other.gate_id <> tickets.gate_id AND (
             other.gate_id < tickets.gate_id OR other.gate_id IN (SELECT gate_id FROM gates WHERE {IS_PAUSED})))"
    );
    format!(
        "UPDATE tickets SET is_set_aside = NOT is_set_aside
         WHERE {scope} AND is_set_aside <> (
             NOT is_kept AND (is_withheld OR ({has_no_worker}) OR {waits_at_earlier_or_paused_gate}))
         RETURNING gate_id"
    )
}

/// A slot that was never used doesn't count against its gate's rate either.
async fn take_back_slots(write: &mut Write) -> Result<()> {
    const UNUSED: &str = "granted_at IS NOT NULL AND is_set_aside";
    let refund = format!(
        "INSERT INTO gate_passes (gate_id, passed_at, calls) SELECT gate_id, granted_at, -1 FROM tickets
         WHERE {UNUSED} AND EXISTS (SELECT 1 FROM gate_passes WHERE gate_id = tickets.gate_id AND passed_at = granted_at)"
    );
    for statement in [refund, format!("UPDATE tickets SET granted_at = NULL WHERE {UNUSED}")] {
        query(statement).execute(write.db()).await?;
    }
    Ok(())
}
