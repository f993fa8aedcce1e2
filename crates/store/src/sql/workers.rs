use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use sqlx::Row;

use super::dialect::{CLOCK, IS_ABSENT};
use super::{DbRow, SqlStore, Write, claims, message_writes, microseconds, now, query, query_as, scalar, tickets};
use super::{time, time_if_any, unrecorded, unsubscribes};
use crate::{Change, Claim, Claimant, Cohort, Error, LostRuns, Orders, Precondition, ReleaseReason, Result, RunId};
use crate::{Vitals, Worker, WorkerId, WorkerState, Workers};

const ALIVE: &str = "NOT is_lost AND state <> 'Exited'";
pub const ACTIVE: &str = "NOT is_lost AND state = 'Active'";
/// Those that may hold runs.
pub const WORKING: &str = "NOT is_lost AND state IN ('Active', 'Draining')";
/// How long a worker that has gone is listed, and the use of a gate.
const GONE_FOR: Duration = Duration::from_hours(1);
const USE_KEPT_FOR: Duration = Duration::from_hours(24);

#[async_trait]
impl Workers for SqlStore {
    async fn register_worker(&self, name: &str, lease: Duration) -> Result<WorkerId> {
        let mut write = self.writer.begin().await?;
        let alive = thought_alive(&mut write).await?;
        // After a restart of the database, others may only be slow to reconnect. A sole worker waits for nobody.
        let is_alone = alive.iter().all(|(.., is_gone)| *is_gone);
        for (other, other_name, is_gone) in alive {
            if other_name == name && !is_gone {
                return Err(Error::NameTaken(other_name));
            } else if other_name == name || is_alone {
                lose(&mut write, WorkerId(other)).await?;
            }
        }
        if is_alone {
            // No run could settle anything while no worker was up.
            message_writes::renew(&mut write, None).await?;
        }
        query("DELETE FROM workers WHERE name = $1").bind(name).execute(write.db()).await?;
        let worker = scalar(format!(
            "INSERT INTO workers (name, version, presence, started_at, heartbeat_at, lease_until, counted_revision)
             VALUES ($1, $2, $3, {CLOCK}, {CLOCK}, {CLOCK} + $4, (SELECT number FROM revision)) RETURNING worker_id"
        ));
        let worker = worker.bind(name).bind(env!("CARGO_PKG_VERSION")).bind(self.writer.link.presence());
        let worker = worker.bind(microseconds(lease)).fetch_one(write.db()).await?;
        commit_orders(write).await?;
        Ok(WorkerId(worker))
    }

    async fn heartbeat(&self, worker: WorkerId, lease: Duration, vitals: Vitals) -> Result<Orders> {
        let mut write = self.writer.begin().await?;
        // One whose own lease has run out may have been cut off together with the others, and judges none of them.
        let lapsed = scalar(format!(
            "SELECT worker_id FROM workers WHERE {ALIVE} AND lease_until <= {CLOCK}
             AND EXISTS (SELECT 1 FROM workers WHERE worker_id = $1 AND lease_until > {CLOCK})"
        ));
        for other in lapsed.bind(worker.0).fetch_all(write.db()).await? {
            lose(&mut write, WorkerId(other)).await?;
        }
        forget_the_past(&mut write).await?;
        super::blobs::forget_unused_uploads(&mut write).await?;
        let row: Option<(String, bool, Option<i64>, Option<i64>)> = query_as(format!(
            "UPDATE workers
             SET heartbeat_at = {CLOCK}, lease_until = {CLOCK} + $2, cpu_percent = $3, memory_bytes = $4, jobs = $5,
                 budget_bytes = $6, budget_used_bytes = $7
             WHERE worker_id = $1
             RETURNING state, is_lost, drain_until - {CLOCK}, (SELECT min(worker_id) FROM workers WHERE {ACTIVE})"
        ))
        .bind(worker.0)
        .bind(microseconds(lease))
        .bind(vitals.cpu_percent)
        .bind(vitals.memory_bytes as i64)
        .bind(vitals.jobs as i64)
        .bind(vitals.budget_bytes as i64)
        .bind(vitals.budget_used_bytes as i64)
        .fetch_optional(write.db())
        .await?;
        write.commit_noting(Change::Workers).await?;
        let Some((state, is_lost, time_left, leader)) = row else { return Ok(Orders::Quit) };
        Ok(match state.as_str() {
            _ if is_lost => Orders::Rejoin,
            "Active" => Orders::Serve { leads: leader == Some(worker.0) },
            "Draining" => Orders::Drain { time_left: Duration::from_micros(time_left.unwrap_or(0).max(0) as u64) },
            _ => Orders::Rest,
        })
    }

    async fn release_worker(&self, worker: WorkerId, why: ReleaseReason) -> Result<()> {
        let mut write = self.writer.begin().await?;
        release(&mut write, worker).await?;
        let change = match why {
            // It may have been activated meanwhile.
            ReleaseReason::Drained => "state = CASE state WHEN 'Draining' THEN 'Drained' ELSE state END",
            ReleaseReason::Rejoining => "is_lost = false",
            ReleaseReason::Exiting => "state = 'Exited', is_lost = false, cpu_percent = 0, memory_bytes = 0",
        };
        let update = query(format!("UPDATE workers SET {change}, jobs = 0 WHERE worker_id = $1"));
        update.bind(worker.0).execute(write.db()).await?;
        commit_orders(write).await
    }

    async fn order_worker(
        &self,
        worker: WorkerId,
        drain_within: Option<Duration>,
        precondition: &Precondition,
    ) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let select =
            query_as::<(String, String)>(format!("SELECT name, {} FROM workers WHERE worker_id = $1", etag_of_row()));
        let Some((name, etag)) = select.bind(worker.0).fetch_optional(write.db()).await? else { return Ok(false) };
        precondition.check(&format!("worker '{name}'"), Some(&etag))?;
        let state = match drain_within {
            Some(_) => "CASE state WHEN 'Drained' THEN state ELSE 'Draining' END",
            None => "'Active'",
        };
        let order = query(format!(
            "UPDATE workers SET state = {state}, drain_until = {CLOCK} + $2, orders = orders + 1
             WHERE worker_id = $1 AND {ALIVE}"
        ));
        let ordered = order.bind(worker.0).bind(drain_within.map(microseconds)).execute(write.db()).await?;
        commit_orders(write).await?;
        Ok(ordered.rows_affected() > 0)
    }

    async fn note_open_unrecorded(&self, worker: WorkerId, open: &[(Cohort, u64)]) -> Result<bool> {
        unrecorded::note_open(self, worker, open).await
    }

    async fn count_lost_unrecorded(&self, code: &str) -> Result<Vec<LostRuns>> {
        unrecorded::count_lost(self, code).await
    }

    async fn workers(&self) -> Result<Vec<Worker>> {
        let select = query(format!(
            "SELECT *, (SELECT count(*) FROM open_runs WHERE worker_id = workers.worker_id) AS runs_held,
                    (SELECT min(worker_id) FROM workers WHERE {ACTIVE}) AS leader, {} AS etag,
                    (SELECT CAST(coalesce(sum(runs), 0) AS BIGINT) FROM open_unrecorded
                     WHERE worker_id = workers.worker_id) AS unrecorded_runs
             FROM workers ORDER BY name",
            etag_of_row()
        ));
        let mut workers = select.fetch_all(&self.readers).await?.iter().map(worker_from).collect::<Result<Vec<_>>>()?;
        workers.sort_by_key(|worker| (worker.state, worker.vitals.jobs + worker.runs_held));
        Ok(workers)
    }

    async fn next_wake(&self, claimant: &Claimant<'_>) -> Result<Option<Timestamp>> {
        claims::next_wake(self, claimant).await
    }

    async fn claim(&self, claimant: &Claimant<'_>) -> Result<Vec<Claim>> {
        claims::claim(self, claimant).await
    }

    async fn set_crashes(&self, run: RunId, crashes: u32) -> Result<()> {
        let mut write = self.writer.begin_for_runs().await?;
        let update = query("UPDATE open_runs SET crashes = $2 WHERE run_id = $1");
        update.bind(run.0).bind(i64::from(crashes)).execute(write.db()).await?;
        write.commit().await
    }

    async fn signalled_runs(&self, worker: WorkerId) -> Result<Vec<RunId>> {
        let select = scalar(
            "SELECT DISTINCT run_id FROM signals
             WHERE coalesce(worker_id, (SELECT worker_id FROM open_runs WHERE run_id = signals.run_id)) = $1",
        );
        Ok(select.bind(worker.0).fetch_all(&self.readers).await?.into_iter().map(RunId).collect())
    }
}

/// [`Worker::etag`], of a row of `workers`.
fn etag_of_row() -> String {
    let is_another_active =
        format!("EXISTS (SELECT 1 FROM workers AS other WHERE {ACTIVE} AND worker_id <> workers.worker_id)");
    format!("(worker_id || '.' || orders || CASE WHEN {ACTIVE} AND NOT {is_another_active} THEN '.1' ELSE '.0' END)")
}

/// Each one's id and name, and whether it has gone after all.
async fn thought_alive(write: &mut Write) -> Result<Vec<(i64, String, bool)>> {
    let alive = format!("SELECT worker_id, name, lease_until <= {CLOCK} OR {IS_ABSENT} FROM workers WHERE {ALIVE}");
    Ok(query_as(alive).fetch_all(write.db()).await?)
}

/// Leaves no worker at all, or fails.
pub async fn dismiss_the_dead(write: &mut Write) -> Result<()> {
    match thought_alive(write).await?.into_iter().find(|(.., is_gone)| !is_gone) {
        Some((_, name, _)) => Err(Error::WorkerRunning(name)),
        None => dismiss_all(write).await,
    }
}

pub async fn dismiss_all(write: &mut Write) -> Result<()> {
    for worker in scalar("DELETE FROM workers RETURNING worker_id").fetch_all(write.db()).await? {
        lose(write, WorkerId(worker)).await?;
    }
    Ok(())
}

/// Its next heartbeat tells it to quit.
pub async fn dismiss_process(write: &mut Write, presence: i64) -> Result<()> {
    let delete = scalar("DELETE FROM workers WHERE presence = $1 RETURNING worker_id").bind(presence);
    for worker in delete.fetch_all(write.db()).await? {
        lose(write, WorkerId(worker)).await?;
    }
    Ok(())
}

/// Which workers are active decides which calls can be made.
async fn commit_orders(mut write: Write) -> Result<()> {
    tickets::grant_everywhere(&mut write).await?;
    write.note(Change::Orders);
    write.commit_noting(Change::Workers).await
}

async fn lose(write: &mut Write, worker: WorkerId) -> Result<()> {
    query("UPDATE workers SET is_lost = true, jobs = 0 WHERE worker_id = $1")
        .bind(worker.0)
        .execute(write.db())
        .await?;
    let blame = query("UPDATE open_runs SET crashes = crashes + 1 WHERE worker_id = $1 AND crashes < $2");
    blame.bind(worker.0).bind(i64::from(Claim::SUSPECT_FROM)).execute(write.db()).await?;
    write.note(Change::Orders);
    release(write, worker).await?;
    tickets::grant_everywhere(write).await
}

async fn release(write: &mut Write, worker: WorkerId) -> Result<()> {
    tickets::abandon(write, worker).await?;
    unrecorded::abandon(write, worker).await?;
    unsubscribes::release(write, worker).await?;
    super::admission::abandon(write, worker).await?;
    message_writes::hand_over(write, worker).await?;
    let release = query("UPDATE open_runs SET worker_id = NULL, wake_at = $2 WHERE worker_id = $1");
    release.bind(worker.0).bind(now()).execute(write.db()).await?;
    for statement in ["UPDATE open_runs SET home = NULL WHERE home = $1", "DELETE FROM signals WHERE worker_id = $1"] {
        query(statement).bind(worker.0).execute(write.db()).await?;
    }
    write.note(Change::Work);
    write.note(Change::Runs);
    Ok(())
}

async fn forget_the_past(write: &mut Write) -> Result<()> {
    for (statement, age) in [
        (format!("DELETE FROM workers WHERE NOT ({ALIVE}) AND heartbeat_at < {CLOCK} - $1"), GONE_FOR),
        (format!("DELETE FROM gate_minutes WHERE started_at < {CLOCK} - $1"), USE_KEPT_FOR),
    ] {
        query(statement).bind(microseconds(age)).execute(write.db()).await?;
    }
    Ok(())
}

fn worker_from(row: &DbRow) -> Result<Worker> {
    let (id, stored_state): (i64, &str) = (row.try_get("worker_id")?, row.try_get("state")?);
    let state = match stored_state {
        _ if row.try_get("is_lost")? => WorkerState::Lost,
        "Active" => WorkerState::Active,
        "Draining" => WorkerState::Draining,
        _ => WorkerState::Drained,
    };
    Ok(Worker {
        id: WorkerId(id),
        name: row.try_get("name")?,
        state,
        has_exited: stored_state == "Exited",
        leads: row.try_get::<Option<i64>, _>("leader")? == Some(id),
        version: row.try_get("version")?,
        started_at: time(row.try_get("started_at")?)?,
        heartbeat_at: time(row.try_get("heartbeat_at")?)?,
        drain_until: time_if_any(row.try_get("drain_until")?)?.filter(|_| state == WorkerState::Draining),
        vitals: Vitals {
            cpu_percent: row.try_get("cpu_percent")?,
            memory_bytes: row.try_get::<i64, _>("memory_bytes")? as u64,
            budget_bytes: row.try_get::<i64, _>("budget_bytes")? as u64,
            budget_used_bytes: row.try_get::<i64, _>("budget_used_bytes")? as u64,
            jobs: row.try_get::<i64, _>("jobs")? as u64,
        },
        runs_held: row.try_get::<i64, _>("runs_held")? as u64,
        unrecorded_runs: row.try_get::<i64, _>("unrecorded_runs")? as u64,
        etag: row.try_get("etag")?,
    })
}
