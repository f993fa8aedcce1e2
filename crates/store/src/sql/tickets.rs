//! Taking, granting and returning the slots of gates.

use std::collections::{BTreeSet, HashMap};

use sqlx::FromRow;

use super::gates::IS_PAUSED;
use super::set_aside::{self, OF_SAME_CALL};
use super::{AMONG_IDS, GREATEST, Write, id_list, now, query, query_as, scalar, signals, storable};
use crate::window::GRAINS;
use crate::{CallKey, Change, Lane, Result, TicketWrite, WorkerId};

const ONWARD_LANE: i64 = 0;
/// The waiters that may be given a slot at the gate `$1`.
const IN_LINE: &str = "gate_id = $1 AND granted_at IS NULL AND is_set_aside = false";

/// Answers with the gates at which something changed.
pub async fn apply(write: &mut Write, tickets: &TicketWrite) -> Result<Vec<i64>> {
    let (run, worker) = (tickets.run.0, tickets.unrecorded_on.map(|worker| worker.0));
    let mut gates = Vec::new();
    for call in &tickets.left {
        let leave =
            scalar::<i64>("DELETE FROM tickets WHERE run_id = $1 AND action = $2 AND indexes = $3 RETURNING gate_id");
        gates.extend(leave.bind(run).bind(storable(&call.action)).bind(indexes(call)).fetch_all(write.db()).await?);
    }
    for request in &tickets.requested {
        let requested = query(
            "INSERT INTO tickets (gate_id, run_id, action, indexes, workflow_id, worker_id, lane, reaches_out,
                                  requested_at, granted_at)
             SELECT gate_id, $2, $3, $4, $5, $6, $7, $8, $9, $10 FROM gates WHERE gate_id = $1 ON CONFLICT DO NOTHING",
        )
        .bind(request.gate.0)
        .bind(run)
        .bind(storable(&request.call.action))
        .bind(indexes(&request.call))
        .bind(tickets.workflow.0)
        .bind(worker)
        .bind(if let Lane::Depth(depth) = request.lane { i64::from(depth) + 1 } else { ONWARD_LANE })
        .bind(request.reaches_out)
        .bind(now())
        .bind(request.is_in_flight.then(now));
        match requested.execute(write.db()).await?.rows_affected() {
            0 => signals::nudge(write, &[(run, worker)]).await?,
            _ => gates.push(request.gate.0),
        }
    }
    mark(write, "is_kept", run, &tickets.kept).await?;
    if let Some(withheld) = &tickets.withheld {
        query("UPDATE tickets SET is_withheld = false WHERE run_id = $1").bind(run).execute(write.db()).await?;
        mark(write, "is_withheld", run, withheld).await?;
    }
    if tickets.withheld.is_some() || tickets.requested.iter().any(|request| request.lane == Lane::Onward) {
        gates.extend(set_aside::review(write, vec![run]).await?);
    }
    Ok(gates)
}

async fn mark(write: &mut Write, column: &'static str, run: i64, calls: &[CallKey]) -> Result<()> {
    for call in calls {
        let mark =
            query(format!("UPDATE tickets SET {column} = true WHERE run_id = $1 AND action = $2 AND indexes = $3"));
        mark.bind(run).bind(storable(&call.action)).bind(indexes(call)).execute(write.db()).await?;
    }
    Ok(())
}

fn indexes(call: &CallKey) -> String {
    call.indexes.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

/// Frees the slots of a worker's calls. Those that another worker will make again keep their places.
pub async fn abandon(write: &mut Write, worker: WorkerId) -> Result<()> {
    let interrupted = "NOT is_kept AND run_id IN (SELECT run_id FROM open_runs WHERE worker_id = $1)";
    for statement in [
        "DELETE FROM tickets WHERE worker_id = $1".to_owned(),
        format!("UPDATE tickets SET granted_at = NULL, is_withheld = false WHERE {interrupted}"),
    ] {
        query(statement).bind(worker.0).execute(write.db()).await?;
    }
    Ok(())
}

/// After a change of the workers or of a gate, which may bear on any ticket.
pub async fn grant_everywhere(write: &mut Write) -> Result<()> {
    set_aside::review_all(write).await?;
    let gates: Vec<i64> = scalar("SELECT gate_id FROM gates").fetch_all(write.db()).await?;
    grant_at(write, gates).await
}

pub async fn grant_at(write: &mut Write, gates: impl IntoIterator<Item = i64>) -> Result<()> {
    let mut gates = BTreeSet::from_iter(gates);
    while let Some(gate) = gates.pop_first() {
        let granted = grant(write, gate).await?;
        let going_on = granted.iter().filter(|waiter| waiter.has_later_ticket).map(|waiter| waiter.run);
        gates.extend(set_aside::review(write, going_on.collect()).await?);
        write.note(Change::Gates);
    }
    Ok(())
}

struct Waiter {
    ticket: i64,
    run: i64,
    worker: Option<i64>,
    lane: i64,
    reaches_out: bool,
    requested_at: i64,
    /// The call has given back this slot before, and has kept its place at a later gate.
    has_later_ticket: bool,
}

/// The slots that are held at one gate.
#[derive(Default)]
struct Slots {
    limit: i64,
    by_lane: HashMap<i64, i64>,
    reaching_out: i64,
}

impl Slots {
    fn add(&mut self, lane: i64, reaches_out: bool, tickets: i64) {
        *self.by_lane.entry(lane).or_default() += tickets;
        self.reaching_out += if reaches_out { tickets } else { 0 };
    }

    /// First come, first served: nobody passes a waiter of their own lane.
    fn fill(&mut self, mut waiters: Vec<Waiter>, most: i64) -> Vec<Waiter> {
        waiters.sort_by_key(|waiter| waiter.ticket);
        let (mut granted, mut blocked) = (Vec::new(), BTreeSet::new());
        for waiter in waiters {
            let is_full = self.by_lane.get(&waiter.lane).copied().unwrap_or(0) >= self.limit
                || (waiter.reaches_out && self.reaching_out >= self.limit);
            if is_full || granted.len() as i64 >= most || blocked.contains(&waiter.lane) {
                blocked.insert(waiter.lane);
            } else {
                self.add(waiter.lane, waiter.reaches_out, 1);
                granted.push(waiter);
            }
        }
        granted
    }
}

async fn grant(write: &mut Write, gate: i64) -> Result<Vec<Waiter>> {
    let settings = query_as(format!(
        "SELECT CASE WHEN {IS_PAUSED} THEN 0 ELSE slots END, rate_count, rate_period,
                (SELECT max(lane) FROM tickets WHERE {IN_LINE})
         FROM gates WHERE gate_id = $1"
    ));
    let (limit, rate_count, rate_period, last_lane): (i64, Option<i64>, Option<i64>, Option<i64>) =
        settings.bind(gate).fetch_one(write.db()).await?;
    let (now, rate) = (now(), rate_count.zip(rate_period));
    let allowed = match rate {
        Some((count, period)) => count - passes_since(write, gate, now - period).await?,
        None => i64::MAX,
    };

    let mut slots = held(write, gate, limit).await?;
    let waiters = first_waiters(write, gate, last_lane, limit.min(allowed).max(0) + 1).await?;
    let waiting = waiters.len();
    let granted = slots.fill(waiters, allowed);
    if !granted.is_empty() {
        let grant = query(format!("UPDATE tickets SET granted_at = $2 WHERE ticket_id {AMONG_IDS}"));
        grant.bind(id_list(granted.iter().map(|waiter| waiter.ticket))).bind(now).execute(write.db()).await?;
        signals::nudge(write, &granted.iter().map(|waiter| (waiter.run, waiter.worker)).collect::<Vec<_>>()).await?;
        count_use(write, gate, now, &granted, slots.by_lane.values().sum()).await?;
    }
    if let Some((_, period)) = rate {
        let is_held_back = granted.len() < waiting && granted.len() as i64 >= allowed;
        spend_rate(write, gate, (now, granted.len() as i64), is_held_back.then_some(period)).await?;
    }
    Ok(granted)
}

async fn held(write: &mut Write, gate: i64, limit: i64) -> Result<Slots> {
    let groups = query_as(
        "SELECT lane, reaches_out, count(*) FROM tickets WHERE gate_id = $1 AND granted_at IS NOT NULL
         GROUP BY lane, reaches_out",
    );
    let mut slots = Slots { limit, ..Slots::default() };
    for (lane, reaches_out, tickets) in groups.bind(gate).fetch_all(write.db()).await? {
        slots.add(lane, reaches_out, tickets);
    }
    Ok(slots)
}

/// The head of each lane's queue, so that the cost doesn't grow with its length.
async fn first_waiters(write: &mut Write, gate: i64, last_lane: Option<i64>, per_lane: i64) -> Result<Vec<Waiter>> {
    let mut waiters: Vec<Waiter> = Vec::new();
    while waiters.last().map(|waiter| waiter.lane) < last_lane {
        let next_lane = query(format!(
            "SELECT ticket_id, run_id, worker_id, lane, reaches_out, requested_at,
                    EXISTS ({OF_SAME_CALL} AND other.gate_id > $1)
             FROM tickets WHERE {IN_LINE} AND lane = (SELECT min(lane) FROM tickets WHERE {IN_LINE} AND lane > $2)
             ORDER BY ticket_id LIMIT $3"
        ));
        let after = waiters.last().map_or(-1, |waiter| waiter.lane);
        let rows = next_lane.bind(gate).bind(after).bind(per_lane).fetch_all(write.db()).await?;
        for row in &rows {
            let (ticket, run, worker, lane, reaches_out, requested_at, has_later_ticket) = FromRow::from_row(row)?;
            waiters.push(Waiter { ticket, run, worker, lane, reaches_out, requested_at, has_later_ticket });
        }
    }
    Ok(waiters)
}

async fn passes_since(write: &mut Write, gate: i64, since: i64) -> Result<i64> {
    let forget = query("DELETE FROM gate_passes WHERE gate_id = $1 AND passed_at <= $2");
    forget.bind(gate).bind(since).execute(write.db()).await?;
    let count = scalar("SELECT CAST(coalesce(sum(calls), 0) AS BIGINT) FROM gate_passes WHERE gate_id = $1");
    Ok(count.bind(gate).fetch_one(write.db()).await?)
}

/// With a `period`, the gate is due again when its oldest pass is that old.
async fn spend_rate(write: &mut Write, gate: i64, (now, calls): (i64, i64), period: Option<i64>) -> Result<()> {
    if calls > 0 {
        let spend = query("INSERT INTO gate_passes (gate_id, passed_at, calls) VALUES ($1, $2, $3)");
        spend.bind(gate).bind(now).bind(calls).execute(write.db()).await?;
    }
    let due = query(
        "UPDATE gates SET due_at = $2 + (SELECT min(passed_at) FROM gate_passes WHERE gate_id = $1) WHERE gate_id = $1",
    );
    due.bind(gate).bind(period).execute(write.db()).await?;
    if period.is_some() {
        write.note(Change::Work);
    }
    Ok(())
}

async fn count_use(write: &mut Write, gate: i64, now: i64, granted: &[Waiter], held: i64) -> Result<()> {
    let waits: Vec<i64> = granted.iter().map(|waiter| (now - waiter.requested_at).max(0)).collect();
    query(format!(
        "INSERT INTO gate_minutes AS known (gate_id, started_at, passes, total_wait, longest_wait, most_held)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (gate_id, started_at) DO UPDATE
         SET passes = known.passes + $3, total_wait = known.total_wait + $4,
             longest_wait = {GREATEST}(known.longest_wait, $5), most_held = {GREATEST}(known.most_held, $6)"
    ))
    .bind(gate)
    .bind(now - now % GRAINS[0])
    .bind(waits.len() as i64)
    .bind(waits.iter().sum::<i64>())
    .bind(waits.iter().max().copied())
    .bind(held)
    .execute(write.db())
    .await?;
    Ok(())
}
