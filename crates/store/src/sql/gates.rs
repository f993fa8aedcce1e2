use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use sqlx::Row;
use wdl::{GateSettings, Rate};

use super::workers::WORKING;
use super::{DbRow, SqlStore, Write, microseconds, query, query_as, scalar, signals, tickets};
use super::{time, time_if_any, workflows};
use crate::{
    CallKey, Change, Gate, GateId, GateMinute, Gates, Precondition, QueuePlace, Result, RunId, Ticket, WorkerId,
};

/// A condition on a row of `gates`.
pub const IS_PAUSED: &str = "(is_paused OR slots = 0)";
const NEXT_REVISION: &str = "(SELECT number + 1 FROM revision)";
const SELECT_TICKETS: &str = "SELECT tickets.*, name FROM tickets LEFT JOIN workflows USING (workflow_id)";

#[async_trait]
impl Gates for SqlStore {
    async fn gates(&self) -> Result<Vec<Gate>> {
        let own = "FROM tickets WHERE gate_id = gates.gate_id AND granted_at";
        let select = query(format!(
            "SELECT *, (SELECT count(*) {own} IS NOT NULL) AS held, (SELECT count(*) {own} IS NULL) AS waiting,
                    (SELECT min(requested_at) {own} IS NULL) AS waiting_since, {IS_PAUSED} AS lets_none_pass
             FROM gates ORDER BY name_key"
        ));
        select.fetch_all(&self.readers).await?.iter().map(gate_from).collect()
    }

    async fn save_gate(&self, name: &str, settings: &GateSettings, precondition: &Precondition) -> Result<bool> {
        let (mut write, rate) = (self.writer.begin().await?, settings.rate.as_ref());
        let is_new = find(&mut write, name, precondition).await?.is_none();
        query(format!(
            "INSERT INTO gates (name, name_key, slots, last_slots, rate_count, rate_per, rate_period, hosts, revision)
             VALUES ($1, $2, $3, nullif($3, 0), $4, $5, $6, $7, {NEXT_REVISION})
             ON CONFLICT (name_key) DO UPDATE
             SET slots = $3, last_slots = coalesce(excluded.last_slots, gates.last_slots), rate_count = $4,
                 rate_per = $5, rate_period = $6, hosts = $7, due_at = NULL, revision = excluded.revision"
        ))
        .bind(name)
        .bind(name.to_lowercase())
        .bind(i64::from(settings.limit))
        .bind(rate.map(|rate| i64::from(rate.count)))
        .bind(rate.map(|rate| &rate.per))
        .bind(rate.and_then(Rate::period).map(microseconds))
        .bind(settings.hosts.join(" "))
        .execute(write.db())
        .await?;
        tickets::grant_everywhere(&mut write).await?;
        workflows::commit_revision(write).await?;
        Ok(is_new)
    }

    async fn pause_gate(&self, name: &str, precondition: &Precondition) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let Some(gate) = find(&mut write, name, precondition).await? else { return Ok(false) };
        query("UPDATE gates SET is_paused = true WHERE gate_id = $1").bind(gate.0).execute(write.db()).await?;
        tickets::grant_everywhere(&mut write).await?;
        write.commit().await?;
        Ok(true)
    }

    async fn resume_gate(&self, name: &str, limit: Option<u32>, precondition: &Precondition) -> Result<bool> {
        const LIMIT: &str = "coalesce($2, last_slots)";
        let mut write = self.writer.begin().await?;
        let Some(gate) = find(&mut write, name, precondition).await? else { return Ok(false) };
        let resume = query(format!(
            "UPDATE gates SET is_paused = false, slots = {LIMIT}, last_slots = {LIMIT},
                              revision = CASE WHEN slots = {LIMIT} THEN revision ELSE {NEXT_REVISION} END
             WHERE gate_id = $1 AND {LIMIT} > 0"
        ));
        if resume.bind(gate.0).bind(limit.map(i64::from)).execute(write.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        tickets::grant_everywhere(&mut write).await?;
        workflows::commit_revision(write).await?;
        Ok(true)
    }

    async fn delete_gate(&self, name: &str, most_waiting: u64, precondition: &Precondition) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let Some(gate) = find(&mut write, name, precondition).await? else { return Ok(false) };
        let waiters = query_as("SELECT run_id, worker_id FROM tickets WHERE gate_id = $1 AND granted_at IS NULL");
        let mut waiters: Vec<(i64, Option<i64>)> = waiters.bind(gate.0).fetch_all(write.db()).await?;
        if waiters.len() as u64 > most_waiting {
            return Ok(false);
        }
        waiters.sort_unstable();
        waiters.dedup();
        signals::nudge(&mut write, &waiters).await?;
        for table in ["tickets", "gate_passes", "gate_minutes", "gates"] {
            query(format!("DELETE FROM {table} WHERE gate_id = $1")).bind(gate.0).execute(write.db()).await?;
        }
        tickets::grant_everywhere(&mut write).await?;
        write.note(Change::Gates);
        workflows::commit_revision(write).await?;
        Ok(true)
    }

    async fn note_calls_counted(&self, worker: WorkerId, revision: i64) -> Result<()> {
        let mut write = self.writer.begin().await?;
        let update = query("UPDATE workers SET counted_revision = $2 WHERE worker_id = $1");
        update.bind(worker.0).bind(revision).execute(write.db()).await?;
        write.commit_noting(Change::Workers).await
    }

    async fn are_calls_counted(&self, revision: i64) -> Result<bool> {
        let select = scalar(format!("SELECT count(*) = 0 FROM workers WHERE {WORKING} AND counted_revision < $1"));
        Ok(select.bind(revision).fetch_one(&self.readers).await?)
    }

    async fn tickets_at(&self, gate: GateId, limit: u32) -> Result<Vec<Ticket>> {
        let first = |granted: &str| {
            format!(
                "SELECT * FROM ({SELECT_TICKETS} WHERE gate_id = $1 AND granted_at {granted} ORDER BY ticket_id LIMIT $2) AS head"
            )
        };
        let select = query(format!("{} UNION ALL {}", first("IS NOT NULL"), first("IS NULL")));
        select.bind(gate.0).bind(i64::from(limit)).fetch_all(&self.readers).await?.iter().map(ticket_from).collect()
    }

    async fn tickets_of(&self, run: RunId) -> Result<Vec<Ticket>> {
        let select = query(format!("{SELECT_TICKETS} WHERE run_id = $1 ORDER BY ticket_id")).bind(run.0);
        select.fetch_all(&self.readers).await?.iter().map(ticket_from).collect()
    }

    async fn place_in_queue(&self, run: RunId) -> Result<Option<QueuePlace>> {
        let select = query_as(
            "SELECT name, (SELECT count(*) FROM tickets
                           WHERE gate_id = own.gate_id AND granted_at IS NULL AND ticket_id <= own.ticket_id)
             FROM tickets AS own JOIN gates USING (gate_id)
             WHERE run_id = $1 AND granted_at IS NULL ORDER BY ticket_id LIMIT 1",
        );
        let row: Option<(String, i64)> = select.bind(run.0).fetch_optional(&self.readers).await?;
        Ok(row.map(|(gate, place)| QueuePlace { gate, place: place as u64 }))
    }

    async fn gate_use(&self, gate: GateId, since: Timestamp) -> Result<Vec<GateMinute>> {
        let select = query_as(
            "SELECT started_at, passes, total_wait, longest_wait, most_held FROM gate_minutes
             WHERE gate_id = $1 AND started_at >= $2 ORDER BY started_at",
        );
        let rows: Vec<(i64, i64, i64, i64, i64)> =
            select.bind(gate.0).bind(since.as_microsecond()).fetch_all(&self.readers).await?;
        let minutes = rows.into_iter().map(|(start, passes, total, longest, most_held)| {
            let [total_wait, longest_wait] = [total, longest].map(|wait| Duration::from_micros(wait as u64));
            Ok(GateMinute {
                start: time(start)?,
                passes: passes as u64,
                total_wait,
                longest_wait,
                most_held: most_held as u64,
            })
        });
        minutes.collect()
    }
}

/// Fails unless the gate, or its absence, meets the precondition.
async fn find(write: &mut Write, name: &str, precondition: &Precondition) -> Result<Option<GateId>> {
    let select = query_as("SELECT gate_id, revision FROM gates WHERE name_key = $1").bind(name.to_lowercase());
    let found: Option<(i64, i64)> = select.fetch_optional(write.db()).await?;
    precondition.check(&format!("gate '{name}'"), found.map(|(_, revision)| revision.to_string()).as_deref())?;
    Ok(found.map(|(gate, _)| GateId(gate)))
}

fn gate_from(row: &DbRow) -> Result<Gate> {
    let rate = row.try_get::<Option<i64>, _>("rate_count")?.zip(row.try_get::<Option<String>, _>("rate_per")?);
    Ok(Gate {
        id: GateId(row.try_get("gate_id")?),
        name: row.try_get("name")?,
        settings: GateSettings {
            limit: row.try_get::<i64, _>("slots")? as u32,
            rate: rate.map(|(count, per)| Rate { count: count as u32, per }),
            hosts: row.try_get::<&str, _>("hosts")?.split_whitespace().map(str::to_owned).collect(),
        },
        etag: row.try_get::<i64, _>("revision")?.to_string(),
        is_paused: row.try_get("lets_none_pass")?,
        last_limit: row.try_get::<Option<i64>, _>("last_slots")?.map(|slots| slots as u32),
        held: row.try_get::<i64, _>("held")? as u64,
        waiting: row.try_get::<i64, _>("waiting")? as u64,
        waiting_since: time_if_any(row.try_get("waiting_since")?)?,
    })
}

fn ticket_from(row: &DbRow) -> Result<Ticket> {
    let indexes = row.try_get::<&str, _>("indexes")?.split_whitespace().filter_map(|index| index.parse().ok());
    Ok(Ticket {
        gate: GateId(row.try_get("gate_id")?),
        run: RunId(row.try_get("run_id")?),
        workflow_name: row.try_get("name")?,
        is_recorded: row.try_get::<Option<i64>, _>("worker_id")?.is_none(),
        call: CallKey { action: row.try_get("action")?, indexes: indexes.collect() },
        requested_at: time(row.try_get("requested_at")?)?,
        granted_at: time_if_any(row.try_get("granted_at")?)?,
        is_set_aside: row.try_get("is_set_aside")?,
    })
}
