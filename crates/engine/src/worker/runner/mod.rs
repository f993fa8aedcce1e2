//! Drives one run while it is in memory: step the sequencer, commit, then act.

mod footprint;
mod run_slot;
mod stepping;
mod turn;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use store::{CallingAction, Commit, Committed, PendingEntry, RunWrite, SignalId, TicketWrite, TriggerWrite};
use tokio::sync::{Notify, oneshot};
use wdl::plan::Kind;
use wdl::{Interruption, Status};

use super::force_fail::force_fail;
use super::indexing::Backlog;
use super::jobs::Jobs;
use super::trial::Trial;
use super::{Busy, Callback, Phase, Work, Worker, census, locked, tickets};
use crate::Result;
use crate::connector::LocalLock;
use crate::enqueuer::Recorder;
use crate::record::{Answer, ReplyTo};
use crate::sequencer::{Effect, Sequencer};
use footprint::Footprint;
use turn::{SLICE, Turn};

/// A run with nothing to do for longer than this leaves memory.
const LONG_WAIT: Duration = Duration::from_secs(2);
pub const PAUSE_AFTER_STORE_FAULT: Duration = Duration::from_secs(1);

pub struct Runner {
    worker: Busy,
    sequencer: Sequencer,
    /// What the run adds to the worker's load.
    bytes: usize,
    /// Absent for a run that keeps no history.
    recorder: Option<Recorder>,
    caller: Option<oneshot::Sender<Answer>>,
    /// Told how the run ended.
    pub on_end: Option<oneshot::Sender<Status>>,
    pub trial: Option<Trial>,
    /// For a stateless child: the nearest call above it that is recorded, which its own children are stored under.
    pub stands_in_for: Option<CallingAction>,
    /// On the message that it, or a run above it, was started for.
    pub lock: Option<LocalLock>,
    backlog: Backlog,
    jobs: Jobs,
    long_step: Option<stepping::LongStep>,
    footprint: Footprint,
    mailbox: Option<Arc<Notify>>,
    consumed: Vec<SignalId>,
    /// It has waited in memory for a signal, and none came.
    waited_in_vain: bool,
    /// A child whose answer a caller on this worker is waiting for, by way of its parents.
    is_awaited: bool,
    /// The store has been told of calls at gates that this worker won't make.
    has_withheld_tickets: bool,
    /// From its first call on.
    census: Option<census::Part>,
    /// It keeps no history, and is among those that count as cut short if the worker stops.
    is_at_risk: bool,
}

impl Runner {
    /// Boxed, since each future that it passed through would otherwise hold, and move, a copy.
    pub fn new(
        worker: &Worker,
        mut sequencer: Sequencer,
        recorder: Option<Recorder>,
        caller: Option<oneshot::Sender<Answer>>,
    ) -> Box<Self> {
        let (run, version) = (sequencer.state().run, &sequencer.state().version);
        if version.program.actions.iter().any(|action| action.is_webhook())
            && let Some(workflow) = worker.workflows.get(&version.workflow_name)
        {
            let (url, keyring) = (worker.callback_url.clone(), worker.keyring.clone());
            sequencer.set_callback_urls(Box::new(move |action, indexes| {
                url(&keyring, &workflow, Callback::Action { run, action, indexes })
            }));
        }
        if sequencer.evaluates_in_changes() {
            sequencer.set_offload(stepping::offload(worker.clone(), run, sequencer.step_deadline()));
        }
        if worker.stand_in.is_some() {
            sequencer.ignore_gates();
        }
        Box::new(Self {
            bytes: worker.add_load(&sequencer.state().version, &sequencer.state().start),
            worker: worker.busy_with(Work::Run),
            footprint: Footprint::of(recorder.as_ref()),
            backlog: recorder.as_ref().map(Backlog::of).unwrap_or_default(),
            sequencer,
            recorder,
            caller,
            on_end: None,
            trial: None,
            stands_in_for: None,
            lock: None,
            jobs: Jobs::default(),
            long_step: None,
            mailbox: None,
            consumed: Vec::new(),
            waited_in_vain: false,
            is_awaited: false,
            has_withheld_tickets: false,
            census: None,
            is_at_risk: false,
        })
    }

    /// Takes a new run through its first commit, and leaves the rest to a task of its own.
    pub async fn begin(mut self: Box<Self>, trigger: Option<TriggerWrite>) -> Result<Committed> {
        // A message or an occurrence that crashed the worker before it was on disk would come again, and for ever.
        let steps = if trigger.is_some() && self.recorder.is_some() { 0 } else { SLICE };
        let mut turn = self.take_turn(steps).await;
        turn.commit.trigger = trigger;
        // A run that is over already needs no task: if the caller hangs up, nothing is left undone.
        if turn.leaves_memory
            && turn.unsubscribes.is_empty()
            && turn.effects.iter().all(|effect| matches!(effect, Effect::Answer(_)))
            && self.sequencer.is_finished()
        {
            // Freed now, they are still in this core's cache.
            self.sequencer.forget_results();
            self.recorder = None;
            return self.commit_and_act(turn).await;
        }
        let ((accept, accepted), audit_entry) = (oneshot::channel(), PendingEntry::current());
        tokio::spawn(async move {
            let leaves_memory = turn.leaves_memory;
            let committed = PendingEntry::scope(audit_entry, self.commit_and_act(turn)).await;
            let goes_on = !leaves_memory && matches!(committed, Ok(Committed::Done { .. }));
            // The run is on disk whether or not the caller is still there to hear it.
            let _ = accept.send(committed);
            if goes_on && self.wait().await {
                self.drive().await;
            }
        });
        accepted.await.map_err(crate::Error::damaged)?
    }

    /// Goes on with a run that was rebuilt. Its signals come first, so that a cancelled run does nothing more.
    pub async fn carry_on(mut self: Box<Self>, is_home: bool) {
        self.is_awaited = is_home && matches!(self.sequencer.state().start.reply_to, ReplyTo::Parent(_));
        if is_home {
            self.lock = self.worker.live.local_locks.of(self.sequencer.state().run);
        }
        self.open_mailbox();
        self.read_news(!self.worker.workflows.settings().gates.is_empty()).await;
        self.drive().await;
    }

    pub async fn drive(mut self: Box<Self>) {
        loop {
            let mut turn = self.take_turn(SLICE).await;
            let (commit, leaves_memory) = (Arc::new(std::mem::take(&mut turn.commit)), turn.leaves_memory);
            if turn.is_bookkeeping {
                self.act(std::mem::take(&mut turn));
            }
            if !self.commit_in_the_end(commit.clone()).await {
                return;
            }
            self.trial.take_if(|_| commit.runs.iter().any(RunWrite::is_progress));
            drop(commit);
            if turn.is_index_due {
                self.backlog.caught_up().await;
            }
            self.act(turn);
            if leaves_memory || !self.wait().await {
                return;
            }
        }
    }

    /// Whether the run could go on elsewhere with nobody the worse for it.
    fn is_movable(&self) -> bool {
        self.recorder.is_some() && self.caller.is_none() && self.sequencer.state().program().plan.kind == Kind::Stateful
    }

    fn held_lock(&self) -> Option<&LocalLock> {
        self.lock.as_ref().filter(|lock| lock.is_held())
    }

    /// Whether this worker is the run's home, and so must be the one to claim it again.
    fn stays_here(&self) -> bool {
        self.is_awaited || self.held_lock().is_some()
    }

    /// The sequencer is told at the start of each turn, so that the answer holds for all of it.
    fn should_hand_over(&self) -> bool {
        self.is_movable() && !self.stays_here() && self.worker.is_draining()
    }

    async fn commit_and_act(&mut self, mut turn: Turn) -> Result<Committed> {
        let committed = self.commit(Arc::new(std::mem::take(&mut turn.commit))).await?;
        if matches!(committed, Committed::Done { .. }) {
            self.act(turn);
        }
        Ok(committed)
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed> {
        if commit.is_empty() {
            return Ok(Committed::Done { refused: Vec::new() });
        }
        self.worker.commit(commit).await
    }

    /// An accepted run outlasts a fault of the store, such as a full disk. False when the run is no longer this worker's.
    async fn commit_in_the_end(&self, commit: Arc<Commit>) -> bool {
        let run = self.sequencer.state().run;
        while self.worker.phase() < Phase::Drained {
            match self.commit(commit.clone()).await {
                Ok(committed) => return matches!(committed, Committed::Done { .. }),
                Err(error) => tracing::error!(%run, %error, "cannot record the run's progress; trying again"),
            }
            tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
        }
        false
    }

    fn act(&mut self, turn: Turn) {
        // A call that is recorded but not made is made by the run's next owner.
        let makes_calls = !turn.leaves_memory && self.worker.phase() < Phase::Drained;
        for effect in turn.effects {
            match effect {
                Effect::Call(place, call) if makes_calls => self.call(place, *call),
                Effect::Answer(answer) => _ = self.caller.take().map(|caller| caller.send(answer)),
                Effect::Call(..)
                | Effect::CallChild(..)
                | Effect::CancelChild(_)
                | Effect::Abandon(_)
                | Effect::Unsubscribe(_) => {}
            }
        }
        turn.unsubscribes.into_iter().for_each(|stored| self.worker.unsubscribe(stored));
        for child in turn.stateless_children.into_iter().filter(|_| makes_calls) {
            self.run_child(child);
        }
        if turn.is_index_due {
            self.backlog.index(Worker::clone(&self.worker), self.sequencer.state().run);
        }
        if let Some(ending) = &turn.ending {
            let state = self.sequencer.state();
            self.worker.metrics.run_ended(&state.version.workflow_name, state.run, ending);
            if self.lock.is_some() {
                self.worker.live.local_locks.remove(state.run);
            }
            self.on_end.take().map(|waiter| waiter.send(ending.status));
        }
    }

    /// After a panic: a fault of Millrace's own, which rebuilding the run would only repeat.
    fn give_up(&self) {
        let (worker, state, fence) =
            (self.worker.busy(), self.sequencer.state(), self.recorder.as_ref().map(Recorder::fence));
        let returned = TicketWrite { is_last: true, ..tickets::write_of(state, Some(worker.id), Vec::new()) };
        tokio::spawn(async move {
            let (run, message) = (returned.run, "Millrace failed while running the workflow. Its log says why.");
            let ended = match fence {
                Some(fence) => force_fail(&worker, run, fence, "InternalError", message).await,
                None => worker.commit(Commit { tickets: Some(returned), ..Commit::default() }).await.map(drop),
            };
            ended.unwrap_or_else(|error| tracing::error!(%run, %error, "cannot end the run"));
        });
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if std::thread::panicking() && tokio::runtime::Handle::try_current().is_ok() {
            self.give_up();
            self.worker.forget_stateless_run(self.sequencer.state().run);
        } else if self.is_at_risk {
            // Short of a drain's end, a run stops only when the store refuses its worker.
            let why = if self.worker.phase() < Phase::Drained { Interruption::Lost } else { Interruption::Drained };
            self.worker.cut_short(self.sequencer.state().run, why);
        }
        self.worker.remove_load(&self.sequencer.state().version, self.bytes);
        let Some(own) = &self.mailbox else { return };
        let (run, mut mailboxes) = (self.sequencer.state().run, locked(&self.worker.live.mailboxes));
        // The run may have been claimed again already.
        if mailboxes.get(&run).is_some_and(|mailbox| Arc::ptr_eq(mailbox, own)) {
            mailboxes.remove(&run);
        }
    }
}
