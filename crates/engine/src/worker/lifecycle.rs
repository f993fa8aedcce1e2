//! A worker's life: its lease, draining and being activated, and its end.

use std::time::Duration;

use store::{Change, Orders, Precondition, ReleaseReason, Vitals, WorkerState};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::time::{Instant, sleep, timeout};
use wdl::Interruption;

use super::{Work, Worker, locked};
use crate::Result;

/// Heartbeats also carry the figures of the Workers page.
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(5);
pub const DRAINING_HEARTBEAT: Duration = Duration::from_secs(1);
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
const IDLE_CHECK: Duration = Duration::from_millis(20);
/// How long a worker that is ending waits for the database.
const FAREWELL_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Leading,
    Serving,
    Draining,
    /// Draining, and then the process ends. No order changes that.
    Closing,
    /// Runs that are still in memory stop where they are.
    Drained,
    Closed,
}

impl Worker {
    pub(crate) fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    /// True while it takes no new work.
    pub fn is_draining(&self) -> bool {
        self.phase() >= Phase::Draining
    }

    /// Whether it is the one worker that fires schedules, polls, drives bulk operations and prunes.
    pub(crate) fn leads(&self) -> bool {
        self.phase() == Phase::Leading
    }

    pub fn is_closed(&self) -> bool {
        self.phase() == Phase::Closed
    }

    /// Ends when the worker stops taking work.
    pub async fn stopped(&self) {
        self.phase_is(|phase| phase >= Phase::Draining).await;
    }

    /// Ends after [`Self::drain`], or when another worker has taken this one's name.
    pub async fn closed(&self) {
        self.phase_is(|phase| phase == Phase::Closed).await;
    }

    /// Waits until the worker leads. False if it closes first.
    pub(crate) async fn leading(&self) -> bool {
        self.phase_is(|phase| matches!(phase, Phase::Leading | Phase::Closed)).await == Phase::Leading
    }

    pub(crate) async fn phase_is(&self, wanted: impl Fn(Phase) -> bool) -> Phase {
        let mut phases = self.phase.subscribe();
        phases.wait_for(|phase| wanted(*phase)).await.map_or(Phase::Closed, |phase| *phase)
    }

    /// Takes no new work, lets calls in flight end within `time`, releases every run, and closes the worker for good.
    pub async fn drain(&self, time: Duration) {
        let began = Instant::now();
        self.phase.send_modify(|phase| {
            *phase = if *phase >= Phase::Drained { Phase::Closed } else { Phase::Closing };
        });
        // Tells the other workers, so that one of them leads.
        let _ = timeout(time, self.store.order_worker(self.id, Some(time), &Precondition::NONE)).await;
        let time_left = || time.saturating_sub(began.elapsed());
        let idle = async {
            tokio::select! { biased; () = self.idle() => {}, () = self.stay_draining(time_left) => {} }
        };
        if timeout(time_left(), idle).await.is_err() {
            tracing::warn!("the drain time is over; stateful runs' calls still in flight will be made again");
        }
        self.phase.send_replace(Phase::Closed);
        self.cut_all_short(Interruption::Drained);
        let farewell = async {
            self.flush_refusals().await;
            self.flush_tallies().await;
            self.store.release_worker(self.id, ReleaseReason::Exiting).await
        };
        if !matches!(timeout(FAREWELL_TIME, farewell).await, Ok(Ok(()))) {
            tracing::error!("cannot release this worker's runs; they will be taken over when its lease lapses");
        }
    }

    /// Undoes each activation of a closing worker, as gates would give their slots to runs that it will never claim.
    async fn stay_draining(&self, time_left: impl Fn() -> Duration) {
        let mut orders = self.store.changes_of(&[Change::Orders]);
        while self.heard(&mut orders).await {
            if self.own_row().await.ok().flatten().is_some_and(|own| own.state == WorkerState::Active) {
                let _ = self.store.order_worker(self.id, Some(time_left()), &Precondition::NONE).await;
            }
        }
        std::future::pending().await
    }

    async fn own_row(&self) -> Result<Option<store::Worker>> {
        Ok(self.store.workers().await?.into_iter().find(|worker| worker.id == self.id))
    }

    /// Until nothing is in memory, no caller waits for a run that is queued, and no run has a message left to settle here.
    async fn idle(&self) {
        let has_callers = || locked(&self.live.callers).values().any(|caller| !caller.is_closed());
        let has_work = || self.count(Work::Run) + self.count(Work::Chore) > 0;
        while has_work() || has_callers() || self.live.local_locks.is_any_held() {
            sleep(IDLE_CHECK).await;
        }
    }

    /// False if the worker is closing, which no order undoes.
    pub(super) fn enter(&self, next: Phase) -> bool {
        let is_open = |phase: Phase| !matches!(phase, Phase::Closing | Phase::Closed);
        self.phase.send_if_modified(|phase| is_open(*phase) && std::mem::replace(phase, next) != next);
        is_open(self.phase())
    }

    /// Stops every run where it is, and only then gives them up, so that none goes on in two places.
    async fn release_runs(&self, why: ReleaseReason) -> Result<()> {
        if why == ReleaseReason::Rejoining {
            // Before they stop, which would count as the end of a drain.
            self.cut_all_short(Interruption::Lost);
        }
        if self.enter(Phase::Drained) {
            self.cut_all_short(Interruption::Drained);
            locked(&self.live.callers).clear();
            self.live.local_locks.clear();
            while self.count(Work::Run) > 0 {
                sleep(IDLE_CHECK).await;
            }
            self.flush_tallies().await;
            self.store.release_worker(self.id, why).await?;
        }
        Ok(())
    }

    /// Ends when it is time for the next heartbeat.
    async fn obey(&self, orders: Orders, news: impl Future) -> Result<()> {
        let interval = (self.lease_time / 3).min(LONGEST_HEARTBEAT);
        match orders {
            // Its runs have stopped, and giving them up failed.
            Orders::Serve { .. } | Orders::Drain { .. }
                if self.phase() == Phase::Drained && self.holds_runs().await? =>
            {
                return self.release_runs(ReleaseReason::Drained).await;
            }
            Orders::Serve { leads } => _ = self.enter(if leads { Phase::Leading } else { Phase::Serving }),
            Orders::Drain { time_left } if self.enter(Phase::Draining) => {
                return tokio::select! {
                    _ = timeout(time_left, self.idle()) => self.release_runs(ReleaseReason::Drained).await,
                    _ = timeout(interval.min(DRAINING_HEARTBEAT), news) => Ok(()),
                };
            }
            Orders::Rejoin if self.phase() != Phase::Closing => {
                tracing::warn!("this worker's lease lapsed, and others have its runs; it joins them again");
                return self.release_runs(ReleaseReason::Rejoining).await;
            }
            Orders::Quit => _ = self.phase.send_replace(Phase::Closed),
            Orders::Drain { .. } | Orders::Rejoin | Orders::Rest => {}
        }
        let _ = timeout(interval, news).await;
        Ok(())
    }

    async fn holds_runs(&self) -> Result<bool> {
        Ok(self.own_row().await?.is_some_and(|own| own.runs_held > 0))
    }
}

pub async fn keep_lease(worker: Worker) {
    let (mut orders, mut system) = (worker.store.changes_of(&[Change::Orders]), System::new());
    while !worker.is_closed() {
        expr::trim_xml_cache(worker.budget.limit() / 8);
        let vitals = vitals(&mut system, &worker);
        let beat = async {
            let told = worker.store.heartbeat(worker.id, worker.lease_time, vitals).await?;
            worker.obey(told, orders.next()).await
        };
        if let Err(error) = beat.await {
            tracing::error!(%error, "cannot renew this worker's lease");
            sleep((worker.lease_time / 3).min(DRAINING_HEARTBEAT)).await;
        }
    }
}

/// Stores what has gathered in memory: refused calls, and the counts of stateless runs.
pub async fn keep_flushing(worker: Worker) {
    while timeout(FLUSH_INTERVAL, worker.closed()).await.is_err() {
        tokio::join!(worker.flush_refusals(), worker.flush_tallies());
    }
}

fn vitals(system: &mut System, worker: &Worker) -> Vitals {
    let own = sysinfo::Pid::from_u32(std::process::id());
    let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
    let (cpu, memory_bytes) = system.process(own).map_or((0.0, 0), |process| (process.cpu_usage(), process.memory()));
    let (budget_bytes, budget_used_bytes) = (worker.budget.limit() as u64, worker.budget.used() as u64);
    let jobs = worker.jobs_in_flight() as u64;
    Vitals { cpu_percent: cpu.into(), memory_bytes, budget_bytes, budget_used_bytes, jobs }
}
