//! Where a run's steps are taken. Small ones stay on the async thread, and the rest of a turn goes to a heavy one.
//! A step that is long even there is left for a turn of its own, which can be stopped.

use std::sync::Arc;
use std::time::Duration;

use expr::effort::Limit;
use jiff::Timestamp;
use store::{Change, RunId};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::Runner;
use crate::heavy;
use crate::journal::decode_signal;
use crate::record::{Answer, Signal};
use crate::sequencer::Offload;
use crate::shares::Request;
use crate::time::after;
use crate::worker::{Phase, Worker, now};

/// A turn leaves the async thread once it has had both. Time alone may only mean that the thread was preempted.
const INLINE_TIME: Duration = Duration::from_millis(1);
const INLINE_STEPS: usize = 32;
/// For how long a run takes steps before it commits. Slow steps make large values, which stay in memory until then.
const SLICE_TIME: Duration = Duration::from_millis(200);

/// What is left of a turn.
pub struct Slice {
    steps: usize,
    pub began_at: Timestamp,
    ends_at: Timestamp,
    is_new: bool,
}

/// The thread that a long step is waiting for.
pub struct LongStep {
    pub thread: Request,
    /// The store says that the run is waiting, and must hear otherwise before the step begins.
    is_shown: bool,
}

/// Stops an evaluation when its run is cancelled, out of time, or no longer this worker's.
struct Watch {
    limit: Limit,
    end: oneshot::Sender<()>,
    task: JoinHandle<Option<oneshot::Sender<Answer>>>,
}

impl Slice {
    pub fn new(steps: usize) -> Self {
        let began_at = now();
        Self { steps, began_at, ends_at: after(began_at, SLICE_TIME), is_new: true }
    }

    /// The time of the next step, if there may be one.
    fn next_step(&mut self) -> Option<Timestamp> {
        self.steps = self.steps.checked_sub(1)?;
        Some(now()).filter(|now| *now < self.ends_at)
    }
}

impl Runner {
    /// Steps the sequencer until it has nothing to do, is held up by a long step, or has used up `slice`.
    pub(super) async fn take_steps(&mut self, slice: &mut Slice) {
        if std::mem::take(&mut slice.is_new) && self.long_step.is_some() {
            Box::pin(self.take_long_step(slice)).await;
        }
        if self.step_inline(slice) && Box::pin(self.has_room_for_heavy_steps()).await {
            Box::pin(self.step_off_thread(slice)).await;
        }
    }

    /// Why a run that is held up isn't moving.
    pub(super) fn waiting_for_thread(&self) -> Option<&'static str> {
        self.long_step.as_ref().filter(|step| step.is_shown).map(|_| heavy::THREAD)
    }

    /// True if there is more to do than suits this thread.
    fn step_inline(&mut self, slice: &mut Slice) -> bool {
        let (mut until, mut taken) = (None, 0);
        self.sequencer.set_limit(Limit::Brief);
        while let Some(now) = slice.next_step().filter(|now| self.sequencer.step(*now)) {
            taken += 1;
            if now > *until.get_or_insert_with(|| after(now, INLINE_TIME)) && taken > INLINE_STEPS {
                return true;
            }
        }
        self.sequencer.is_held_up() && self.long_step.is_none()
    }

    async fn step_off_thread(&mut self, slice: &mut Slice) {
        let (workflow, sequencer) = (self.sequencer.state().version.workflow_name.clone(), &mut self.sequencer);
        let (may_retry, time_left) = (self.long_step.is_none(), slice.ends_at.duration_since(now()));
        heavy::run(&workflow, || {
            slice.ends_at = after(now(), time_left.try_into().unwrap_or_default());
            sequencer.set_clock(now);
            if may_retry {
                sequencer.retry();
            }
            while let Some(now) = slice.next_step() {
                sequencer.set_limit(heavy::limit_of(heavy::LONG));
                if !sequencer.step(now) {
                    break;
                }
            }
        })
        .await;
        if self.sequencer.is_held_up() && self.long_step.is_none() {
            let thread = heavy::request_unbounded(&workflow);
            self.long_step = Some(LongStep { is_shown: !thread.is_granted(), thread });
        }
    }

    async fn take_long_step(&mut self, slice: &mut Slice) {
        // Its time may have run out while it waited.
        let is_over = !self.sequencer.is_held_up() || self.sequencer.step_deadline() <= now();
        let Some(step) = self.long_step.as_mut().filter(|_| !is_over) else { return self.long_step = None };
        // What has happened meanwhile is committed first, as the step may never end.
        if !step.thread.is_granted() || std::mem::take(&mut step.is_shown) || self.sequencer.has_output() {
            return;
        }
        // With no call out, it has nothing to tell a new gate, which would otherwise wait for the step.
        self.census.take_if(|_| self.jobs.is_empty());
        let state = self.sequencer.state();
        // A stateless child lives only for its parent.
        let parent = self.caller.take_if(|_| state.start.depth > 0);
        let Watch { limit, end, task } = Watch::start(&self.worker, state.run, self.sequencer.step_deadline(), parent);
        self.sequencer.set_limit(limit);
        self.sequencer.retry();
        heavy::off_thread(|| self.sequencer.step(now()));
        drop(end);
        self.caller = self.caller.take().or(task.await.ok().flatten());
        if self.sequencer.is_held_up() {
            // It was stopped, perhaps by a signal that the run has yet to be told of.
            self.mailbox.iter().for_each(|mailbox| mailbox.notify_one());
            slice.steps = 0;
        } else {
            self.long_step = None;
        }
    }
}

/// Evaluates off the async threads, until the run is cancelled or `deadline` comes.
pub fn offload(worker: Worker, run: RunId, deadline: Timestamp) -> Offload {
    Box::new(move |work| {
        let watch = Watch::start(&worker, run, deadline, None);
        heavy::off_thread(|| watch.limit.attempt(work));
    })
}

impl Watch {
    /// `parent` comes back as the task's result.
    fn start(worker: &Worker, run: RunId, deadline: Timestamp, mut parent: Option<oneshot::Sender<Answer>>) -> Self {
        let (worker, (end, ended)) = (worker.clone(), oneshot::channel());
        // The evaluation is wanted for as long as the task lives, which also ends with the runtime.
        let (evaluation, wanted) = oneshot::channel::<()>();
        let task = tokio::spawn(async move {
            let parent_left = async {
                if let Some(parent) = &mut parent { parent.closed().await } else { std::future::pending().await }
            };
            tokio::select! {
                biased;
                _ = ended => {}
                () = parent_left => {}
                _ = worker.phase_is(|phase| phase >= Phase::Drained) => {}
                () = cancelled_or_late(&worker, run, deadline) => {}
            }
            drop(wanted);
            parent
        });
        Self { limit: Limit::Until(Arc::new(move || evaluation.is_closed())), end, task }
    }
}

async fn cancelled_or_late(worker: &Worker, run: RunId, deadline: Timestamp) {
    let is_cancel = |body: &[u8]| matches!(decode_signal(body, &worker.keyring), Ok(Signal::Cancel(_)));
    let cancelled = async {
        let mut changes = worker.store.changes_of(&[Change::Signals]);
        while worker.heard(&mut changes).await {
            let signals = worker.store.signals(run).await.unwrap_or_default();
            if signals.iter().any(|(_, body)| !body.is_empty() && body.len() < heavy::BRIEF && is_cancel(body)) {
                break;
            }
        }
    };
    let _ = tokio::time::timeout(deadline.duration_since(now()).try_into().unwrap_or_default(), cancelled).await;
}
