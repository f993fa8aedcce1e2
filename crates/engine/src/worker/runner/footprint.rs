//! What a run has of the memory budget: counting its state, letting go of large values, and waiting to get them back.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::FutureExt;
use jiff::Timestamp;
use store::Commit;
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::{PAUSE_AFTER_STORE_FAULT, Runner};
use crate::archive::room_for;
use crate::budget::Account;
use crate::connector::Call;
use crate::enqueuer::Recorder;
use crate::heavy::{self, THREAD};
use crate::journal::Swept;
use crate::large::{Large, Loaded};
use crate::record::Place;
use crate::shares::{CORES, Holder, Shares, Slot};
use crate::worker::children::StatelessChild;
use crate::worker::now;
use crate::{Error, Result, Room};

/// A run's state is counted in these units, so that a small run touches nothing that other threads do.
const UNIT: usize = 16 << 10;
/// Less than this is not worth a sweep, or a wait.
const LARGE: usize = 256 << 10;
/// With memory to spare, a run is swept when it has gained this much, or this share of the budget if that is less.
const MOST_UNSWEPT: usize = 64 << 20;
const MOST_UNSWEPT_SHARE: usize = 16;
/// While others wait, a value leaves memory once it has gone unread for this long.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// Steps that have taken less than this together can't have made much, so a run with no journal isn't weighed for them.
const QUICK_STEPS: Duration = Duration::from_micros(500);

/// Held from a turn's heavy steps until what they made has been counted, so that little is made unseen.
static UNCOUNTED: LazyLock<Shares> = LazyLock::new(|| Shares::new(2 * *CORES));

#[derive(Default)]
pub struct Footprint {
    /// Opened by its first call or large value.
    account: Option<Arc<Account>>,
    /// Its state, as of its last turn.
    weight: usize,
    swept: Swept,
    swept_at: Option<Instant>,
    /// The task that waits for room for its next steps, and loads what they lack.
    supply: Option<JoinSet<Result<Supply>>>,
    /// Kept until what those steps make is on disk.
    room_for_steps: Option<Room>,
    uncounted: Option<Slot>,
    scale: Scale,
}

/// Decides when a run with no journal is weighed, so that weighing costs a fixed share of its work.
#[derive(Default)]
struct Scale {
    last_took: Duration,
    steps_since: Duration,
    bytes_since: usize,
}

pub enum Supply {
    Values(Room, Vec<Loaded>),
    Steps(Room),
}

impl Footprint {
    /// A run that was rebuilt starts with the weight of its journal.
    pub fn of(recorder: Option<&Recorder>) -> Self {
        let mut footprint = Self::default();
        footprint.weight = recorder.map_or(0, |recorder| recorder.writer.weight());
        footprint
    }

    /// Until it has its supply, or others need what it could let go of.
    pub async fn news(&mut self) -> Option<Result<Supply>> {
        let (supply, swept_at, could_let_go) = (&mut self.supply, self.swept_at, self.swept.now >= LARGE);
        let Some(account) = self.account.as_ref().filter(|_| could_let_go || supply.is_some()) else {
            return std::future::pending().await;
        };
        let pressure = async {
            tokio::time::sleep_until(swept_at.map_or_else(Instant::now, |at| at + SWEEP_INTERVAL)).await;
            account.pressure().await;
        };
        Box::pin(async move {
            tokio::select! {
                Some(ended) = async { supply.as_mut()?.join_next().await } => {
                    *supply = None;
                    Some(ended.unwrap_or_else(|error| Err(Error::damaged(error))))
                }
                () = pressure, if could_let_go => None,
            }
        })
        .await
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        self.account.iter().for_each(|account| account.set_state(0));
    }
}

impl Runner {
    fn account(&mut self) -> &Arc<Account> {
        let state = self.sequencer.state();
        let open = || Account::new(self.worker.budget.clone(), state.version.workflow_name.clone(), state.start.depth);
        self.footprint.account.get_or_insert_with(open)
    }

    fn room(&mut self) -> Room {
        self.account().room()
    }

    /// While memory is short, a call that was large last time waits for that much room before it is made.
    pub(super) fn call(&mut self, place: Place, call: Call) {
        let last = self.sequencer.state().program().actions[place.action].last_room.load(Ordering::Relaxed);
        let expected = if last > 0 && !self.worker.budget.has_room_for(last) { last } else { 0 };
        let room = self.room();
        self.jobs.call(&self.worker, place, Call { room, ..call }, expected);
    }

    pub(super) fn run_child(&mut self, child: StatelessChild) {
        let (place, running) = (child.place.clone(), self.footprint.account.as_ref().map(Account::running_child));
        let job = child.run(self.worker.busy());
        self.jobs.spawn(place, Box::pin(job.inspect(move |_| drop(running))));
    }

    /// Steps that have made large values in other runs wait while there is no room for those.
    pub(super) async fn has_room_for_heavy_steps(&mut self) -> bool {
        if self.footprint.supply.is_some() || self.sequencer.waits_for_memory() {
            return false;
        }
        let version = self.sequencer.state().version.clone();
        if self.footprint.uncounted.is_none() {
            self.footprint.uncounted = Some(UNCOUNTED.take(Holder::workflow(&version.workflow_name), THREAD).await);
        }
        let (expected, budget) = (version.largest_growth.load(Ordering::Relaxed), &self.worker.budget);
        if expected == 0 || self.footprint.room_for_steps.is_some() || budget.has_room_for(expected) {
            return true;
        }
        let (size, room) = (expected.min(budget.limit() / 4), self.room());
        self.sequencer.set_paused(true);
        self.supply(async move {
            room.hold_ahead(size).await;
            Ok(Supply::Steps(room))
        });
        false
    }

    /// After a turn's steps, and before its commit.
    pub(super) fn count_turn(&mut self, began: Timestamp, commit: &Commit) {
        let blobs = commit.runs.iter().flat_map(|write| &write.blobs);
        let commit_bytes: usize = blobs.map(|blob| blob.data.len()).sum();
        let (before, replies, mut reserved) = (self.footprint.weight, self.jobs.landed.bytes, 0);
        for (action, room) in &self.jobs.landed.rooms {
            self.sequencer.state().program().actions[*action].last_room.store(room.size(), Ordering::Relaxed);
            reserved += room.held();
        }
        // The trigger had its room as it arrived.
        let trigger = if before == 0 { self.bytes } else { 0 };
        let weight = match self.recorder {
            None => self.weigh_if_due(began, replies + trigger),
            Some(_) => self.recorded_weight(),
        };
        let growth = weight.saturating_sub(before + replies + 8 * trigger);
        if growth >= 4 * LARGE {
            self.sequencer.state().version.largest_growth.fetch_max(growth + commit_bytes, Ordering::Relaxed);
        }
        // What the replies became is still covered by their rooms.
        self.count(weight, (weight + 2 * commit_bytes).saturating_sub(reserved).max(before.min(weight)));
        self.footprint.uncounted = None;
    }

    fn recorded_weight(&mut self) -> usize {
        let Some(recorder) = &self.recorder else { return self.footprint.weight };
        self.footprint.swept.now = recorder.writer.resident_weight();
        recorder.writer.weight() + self.sequencer.state().text_weight()
    }

    fn weigh_if_due(&mut self, turn_began: Timestamp, bytes: usize) -> usize {
        let Footprint { scale, weight, .. } = &mut self.footprint;
        if self.sequencer.is_finished() {
            return *weight;
        }
        scale.steps_since += now().duration_since(turn_began).unsigned_abs();
        scale.bytes_since += bytes;
        let is_due = scale.steps_since >= QUICK_STEPS.max(4 * scale.last_took)
            || scale.bytes_since >= LARGE.max(*weight / 4)
            || *weight + bytes > self.worker.budget.limit();
        if !is_due {
            return *weight + bytes;
        }
        let (began, state) = (Instant::now(), self.sequencer.state_mut());
        let weight = state.weigh() + state.text_weight();
        *scale = Scale { last_took: began.elapsed(), ..Scale::default() };
        weight
    }

    fn count(&mut self, weight: usize, counted: usize) {
        self.footprint.weight = weight;
        if counted >= UNIT || self.footprint.account.is_some() {
            self.account().set_state(counted / UNIT * UNIT);
        }
    }

    /// After a commit: lets go of what is now on disk, and sends for what the next step lacks.
    pub(super) async fn settle_memory(&mut self) {
        let rooms = (std::mem::take(&mut self.jobs.landed), self.footprint.room_for_steps.take());
        if self.footprint.swept.now >= LARGE && self.is_sweep_due() {
            Box::pin(self.sweep()).await;
        }
        let weight = self.recorded_weight();
        self.count(weight, weight);
        drop(rooms);
        if self.footprint.weight >= LARGE {
            self.check_fixed_weight();
        }
        if self.footprint.supply.is_none() && self.sequencer.state().stubs.are_wanted() {
            self.send_for(self.sequencer.state().stubs.wanted());
        }
    }

    fn is_sweep_due(&self) -> bool {
        let (Footprint { swept, swept_at, weight, .. }, budget) = (&self.footprint, &self.worker.budget);
        let (gained, rest) = (swept.now.saturating_sub(swept.kept), weight.saturating_sub(swept.now));
        // A sweep walks the rest of the state, so it waits until it may free a fair share.
        let enough = match budget.has_room_for(budget.limit() / 4) {
            true => MOST_UNSWEPT.min(budget.limit() / MOST_UNSWEPT_SHARE).max(rest),
            false => LARGE.max(rest / 4),
        };
        let is_rested = swept_at.is_none_or(|at| at.elapsed() >= SWEEP_INTERVAL);
        gained >= enough || (budget.waiting() > 0 && is_rested) || (gained > 0 && *weight > budget.limit())
    }

    async fn sweep(&mut self) {
        if let Some(recorder) = &mut self.recorder {
            let (state, is_large) = (self.sequencer.state_mut(), self.footprint.weight >= 16 * LARGE);
            let workflow = state.version.workflow_name.clone();
            self.footprint.swept = heavy::run_if(is_large, &workflow, || recorder.writer.sweep(state)).await;
            self.footprint.swept_at = Some(Instant::now());
        }
    }

    /// Fails a run that needs more than the whole budget for what can't leave memory.
    fn check_fixed_weight(&mut self) {
        let fixed = self.recorder.as_ref().map_or(self.footprint.weight, |recorder| {
            recorder.writer.snapshot_weight() + self.footprint.swept.pinned + self.sequencer.state().text_weight()
        });
        self.account().set_fixed(fixed);
        if let Err(error) = self.account().check(0) {
            self.sequencer.fail(error.into());
        }
    }

    fn send_for(&mut self, wanted: Vec<Arc<Large>>) {
        let needed: usize = self.sequencer.state().stubs.needed().map(|large| large.weight).sum();
        let (worker, room, size) = (self.worker.clone(), self.room(), room_for(&wanted));
        let fits = self.account().check(needed + size);
        self.supply(async move {
            fits?;
            room.grow(size).await?;
            loop {
                match worker.archive.load(&wanted).await {
                    Err(Error::Store(error)) => tracing::error!(%error, "cannot load a large value; trying again"),
                    loaded => return Ok(Supply::Values(room, loaded?)),
                }
                tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
            }
        });
    }

    fn supply(&mut self, task: impl Future<Output = Result<Supply>> + Send + 'static) {
        self.footprint.supply.insert(JoinSet::new()).spawn(self.jobs.watch(task));
    }

    pub(super) fn take_supply(&mut self, supply: Option<Result<Supply>>) {
        let Some(supply) = supply else { return };
        self.sequencer.set_paused(false);
        match supply {
            Ok(Supply::Steps(room)) => self.footprint.room_for_steps = Some(room),
            Ok(Supply::Values(_room, loaded)) => {
                self.recorder.iter_mut().for_each(|it| it.writer.bring_back(&loaded, self.sequencer.state_mut()));
                let weight = self.recorded_weight();
                self.count(weight, weight);
            }
            Err(error) => self.sequencer.refuse_load(expr::Failure::new(error.code(), error.to_string())),
        }
    }
}
