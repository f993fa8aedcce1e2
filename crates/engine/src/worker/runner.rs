//! Drives one run while it is in memory: step the sequencer, commit, then act.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use store::{Commit, Committed, Ending, RunState, RunWrite, SignalId, TriggerWrite, WorkerId};
use tokio::sync::{Notify, oneshot};
use wdl::Status;
use wdl::plan::Kind;

use super::children::{ChildStart, StatelessChild};
use super::jobs::Jobs;
use super::recorder::Recorder;
use super::{Busy, Callback, Engine, Phase, Work, locked, now, tickets};
use crate::Result;
use crate::journal::{decode_signal, encode_signal};
use crate::record::{Answer, Caller, Place, Record, Signal};
use crate::sequencer::{Effect, Event, Sequencer, TicketChange, after};

/// How many steps a run takes before it commits and lets others have the thread.
const SLICE: usize = 4096;
/// A run with nothing to do for longer than this leaves memory.
const LONG_WAIT: Duration = Duration::from_secs(2);
pub const PAUSE_AFTER_STORE_FAULT: Duration = Duration::from_secs(1);

pub struct Runner {
    engine: Busy,
    sequencer: Sequencer,
    /// Absent for a run that keeps no history.
    recorder: Option<Recorder>,
    caller: Option<oneshot::Sender<Answer>>,
    jobs: Jobs,
    mailbox: Option<Arc<Notify>>,
    consumed: Vec<SignalId>,
    /// It has waited in memory for a signal, and none came.
    waited_in_vain: bool,
    /// A child whose answer a caller on this worker is waiting for, by way of its parents.
    is_awaited: bool,
    /// A call has been left to the run's next owner, so there must be one, even if the drain is called off.
    has_withheld_call: bool,
}

/// One turn's commit, and what may be done once it is on disk.
#[derive(Default)]
struct Turn {
    commit: Commit,
    effects: Vec<Effect>,
    stateless_children: Vec<StatelessChild>,
    leaves_memory: bool,
}

impl Runner {
    pub fn new(
        engine: &Engine,
        mut sequencer: Sequencer,
        recorder: Option<Recorder>,
        caller: Option<oneshot::Sender<Answer>>,
    ) -> Self {
        let (run, version) = (sequencer.state().run, &sequencer.state().version);
        if version.program.actions.iter().any(|action| action.is_webhook())
            && let Some(workflow) = engine.workflow(&version.workflow_name)
        {
            let (url, keyring) = (engine.shared.callback_url.clone(), engine.keyring().clone());
            sequencer.set_callback_urls(Box::new(move |action, indexes| {
                url(&keyring, &workflow, Callback::Action { run, action, indexes })
            }));
        }
        if engine.shared.stand_in.is_some() {
            sequencer.ignore_gates();
        }
        sequencer.state().version.runs_in_memory.fetch_add(1, Ordering::Relaxed);
        Self {
            engine: engine.busy_with(Work::Run),
            sequencer,
            recorder,
            caller,
            jobs: Jobs::default(),
            mailbox: None,
            consumed: Vec::new(),
            waited_in_vain: false,
            is_awaited: false,
            has_withheld_call: false,
        }
    }

    /// Takes a new run through its first commit, and leaves the rest to a task of its own.
    pub async fn begin(mut self, trigger: Option<TriggerWrite>) -> Result<Committed> {
        let mut turn = self.take_turn().await;
        turn.commit.trigger = trigger;
        // A run that is over already needs no task: if the caller hangs up, nothing is left undone.
        if turn.leaves_memory
            && turn.effects.iter().all(|effect| matches!(effect, Effect::Answer(_)))
            && self.sequencer.is_finished()
        {
            return self.commit_and_act(turn).await;
        }
        let (accept, accepted) = oneshot::channel();
        tokio::spawn(async move {
            let leaves_memory = turn.leaves_memory;
            let committed = self.commit_and_act(turn).await;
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
    pub async fn carry_on(mut self, is_home: bool) {
        self.is_awaited = is_home && matches!(self.sequencer.state().start.caller, Caller::Parent(_));
        self.open_mailbox();
        self.read_news(!self.engine.settings().gates.is_empty()).await;
        self.drive().await;
    }

    pub async fn drive(mut self) {
        loop {
            let mut turn = self.take_turn().await;
            let leaves_memory = turn.leaves_memory;
            if !self.commit_in_the_end(Arc::new(std::mem::take(&mut turn.commit))).await {
                return;
            }
            self.act(turn);
            if leaves_memory || !self.wait().await {
                return;
            }
        }
    }

    async fn take_turn(&mut self) -> Turn {
        self.sequencer.set_settings(self.engine.settings());
        self.caller.take_if(|caller| caller.is_closed());
        self.sequencer.set_caller_waits(self.caller.is_some());
        let (mut turn, mut records, mut steps) = (Turn::default(), Vec::new(), 0..SLICE);
        let mut tickets = Vec::new();
        loop {
            while steps.next().is_some() && self.sequencer.step(now()) {}
            let mut output = self.sequencer.take_output();
            if records.is_empty() {
                records = output.records
            } else {
                records.append(&mut output.records)
            }
            tickets.append(&mut output.tickets);
            let mut events = Vec::new();
            for effect in output.effects {
                self.prepare(effect, &mut turn, &mut events).await;
            }
            if events.is_empty() {
                break;
            }
            events.into_iter().for_each(|event| self.sequencer.handle(event, now()));
        }
        let state = self.next_state(&turn);
        turn.leaves_memory = matches!(state, Some(RunState::Ended(_) | RunState::Released { .. }));
        self.add_tickets(&mut turn, tickets);
        self.add_own_write(&mut turn, &records, state).await;
        turn
    }

    /// Moves into the commit whatever an effect writes: a child run, or a signal to another run.
    async fn prepare(&mut self, effect: Effect, turn: &mut Turn, events: &mut Vec<Event>) {
        let (state, home) = (self.sequencer.state(), self.home());
        let call = match &effect {
            Effect::Call(place, call) => Some((place, &call.inputs)),
            Effect::CallChild(place, call) => Some((place, &call.inputs.value)),
            _ => None,
        };
        if let Some((place, inputs)) = call {
            // It may have been stopped in the very turn that began it.
            if !state.slot(place).is_active() {
                return;
            }
            let (workflow, action) = (&state.version.workflow_name, &state.program().actions[place.action].name);
            if let Some(reply) = self.engine.shared.stand_in.as_ref().and_then(|reply| reply(workflow, action, inputs))
            {
                return events.push(Event::Concluded(place.clone(), reply));
            }
        }
        let mut signal = |run, signal| turn.commit.signals.push(encode_signal(run, &signal, self.engine.keyring()));
        match (effect, state.start.caller) {
            (Effect::CancelChild(child), _) => signal(child, Signal::Cancel),
            // Before the commit, which may give the call's slot at a gate to another.
            (Effect::Abandon(place), _) => self.jobs.abandon(&place),
            (Effect::Answer(answer), Caller::Parent(parent)) => {
                self.is_awaited = false;
                signal(parent, Signal::ChildAnswered { child: state.run, answer })
            }
            (Effect::CallChild(place, call), _) => {
                let home = home.filter(|_| call.waits);
                match self.engine.start_child(state, self.recorder.is_some(), place, call).await {
                    ChildStart::Stateless(child) => turn.stateless_children.push(child),
                    ChildStart::Stored { writes, news } => {
                        turn.commit.runs.extend(writes.into_iter().map(|write| RunWrite { home, ..write }));
                        events.extend(news);
                    }
                }
            }
            (effect, _) => turn.effects.push(effect),
        }
    }

    /// Whether the run could go on elsewhere with nobody the worse for it.
    fn is_movable(&self) -> bool {
        self.recorder.is_some() && self.caller.is_none() && self.sequencer.state().program().plan.kind == Kind::Stateful
    }

    fn is_handing_over(&self) -> bool {
        self.has_withheld_call || (self.is_movable() && !self.is_awaited && self.engine.is_draining())
    }

    /// This worker, while someone on it waits for the run's answer.
    fn home(&self) -> Option<WorkerId> {
        (self.is_awaited || self.caller.is_some()).then_some(self.engine.shared.worker)
    }

    fn add_tickets(&mut self, turn: &mut Turn, changes: Vec<(Place, TicketChange)>) {
        let unrecorded_on = self.recorder.is_none().then_some(self.engine.shared.worker);
        // A run with no row has a mailbox only if it has been to a gate.
        let has_news = self.mailbox.is_some() && (!self.consumed.is_empty() || self.sequencer.is_finished());
        if changes.is_empty() && !(unrecorded_on.is_some() && has_news) {
            return;
        }
        let mut write = tickets::write_of(self.sequencer.state(), unrecorded_on, changes);
        if unrecorded_on.is_some() {
            write.consumed = std::mem::take(&mut self.consumed);
        }
        turn.commit.tickets = Some(write);
        self.open_mailbox();
    }

    fn next_state(&self, turn: &Turn) -> Option<RunState> {
        let state = self.sequencer.state();
        if let Some(finish) = &state.finish {
            let (status, started_at, cause) = (finish.status, state.start.at, state.cause_summary());
            return Some(RunState::Ended(Ending { status, started_at, ended_at: finish.at, cause }));
        }
        let recorder = self.recorder.as_ref()?;
        let (waiting_for, wake_at) = (self.sequencer.waiting_for(), self.sequencer.wakes_at());
        if self.is_handing_over() && self.jobs.is_empty() {
            return Some(RunState::Released { wake_at: now(), waiting_for });
        }
        let answers_now = turn.effects.iter().any(|effect| matches!(effect, Effect::Answer(_)));
        let is_free = self.is_movable() || (answers_now && state.program().plan.kind == Kind::Stateful);
        let waits_long = wake_at > after(now(), LONG_WAIT) && (self.waited_in_vain || !self.sequencer.expects_signal());
        if is_free && waiting_for.is_some() && waits_long {
            return Some(RunState::Released { wake_at, waiting_for });
        }
        let is_news = recorder.is_news(waiting_for.as_deref());
        is_news.then_some(RunState::Held { worker: self.engine.shared.worker, waiting_for })
    }

    async fn add_own_write(&mut self, turn: &mut Turn, records: &[Record], next: Option<RunState>) {
        let state = self.sequencer.state();
        let Some(recorder) = &mut self.recorder else {
            if let Some(RunState::Ended(ending)) = &next {
                self.engine.note_stateless_end(&state.version, ending);
            }
            return;
        };
        if records.is_empty() && next.is_none() && self.consumed.is_empty() && turn.commit.tickets.is_none() {
            return;
        }
        let mut write = recorder.write(state.run, &state.version, records, next);
        write.consumed = std::mem::take(&mut self.consumed);
        write.home = self.is_awaited.then_some(self.engine.shared.worker);
        recorder.snapshot_if_due(state, &mut write);
        turn.commit.runs.push(write);

        // Those that it no longer waits for, such as a child that has answered and goes on.
        if state.finish.as_ref().is_some_and(|finish| finish.status == Status::Cancelled && state.terminate().is_none())
        {
            let children = self.engine.store().open_children(state.run).await.unwrap_or_default();
            turn.commit
                .signals
                .extend(children.iter().map(|child| encode_signal(*child, &Signal::Cancel, self.engine.keyring())));
        }
        if !turn.leaves_memory {
            self.open_mailbox();
        }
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
        self.engine.commit(commit).await
    }

    /// An accepted run outlasts a fault of the store, such as a full disk. False when the run is no longer this worker's.
    async fn commit_in_the_end(&self, commit: Arc<Commit>) -> bool {
        let run = self.sequencer.state().run;
        while self.engine.phase() < Phase::Drained {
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
        let makes_calls = !turn.leaves_memory && !self.is_handing_over();
        let has_calls = !turn.stateless_children.is_empty() || turn.effects.iter().any(|effect| matches!(effect, Effect::Call(..)));
        self.has_withheld_call |= has_calls && !makes_calls;
        for effect in turn.effects {
            match effect {
                Effect::Call(place, call) if makes_calls => self.jobs.call(&self.engine, place, *call),
                Effect::Unsubscribe(call) => super::jobs::unsubscribe(self.engine.busy(), *call),
                Effect::Answer(answer) => _ = self.caller.take().map(|caller| caller.send(answer)),
                Effect::Call(..) | Effect::CallChild(..) | Effect::CancelChild(_) | Effect::Abandon(_) => {}
            }
        }
        for child in turn.stateless_children.into_iter().filter(|_| makes_calls) {
            self.jobs.spawn(child.place.clone(), child.run(self.engine.busy()));
        }
    }

    /// Until there is something to do. False when the worker has stopped.
    async fn wait(&mut self) -> bool {
        let until_timer = Duration::try_from(self.sequencer.wakes_at().duration_since(now())).unwrap_or_default();
        let lingers = self.is_movable() && self.jobs.is_empty() && !self.waited_in_vain;
        // A timer can't see the wall clock jump, so a long one is checked now and then.
        let pause = until_timer.min(if lingers { LONG_WAIT / 2 } else { Duration::from_mins(1) });
        let was_draining = self.engine.is_draining();
        let is_news = |phase: Phase| phase >= Phase::Drained || (phase >= Phase::Draining) != was_draining;
        let hands_over = self.is_handing_over() && self.jobs.is_empty();
        let (mailbox, caller) = (&self.mailbox, &mut self.caller);
        let signalled =
            async { if let Some(mailbox) = mailbox { mailbox.notified().await } else { std::future::pending().await } };
        let caller_left =
            async { if let Some(caller) = caller { caller.closed().await } else { std::future::pending().await } };
        let timer = async {
            if pause.is_zero() || hands_over { tokio::task::yield_now().await } else { tokio::time::sleep(pause).await }
        };

        self.waited_in_vain = false;
        tokio::select! {
            biased;
            () = signalled => self.read_news(false).await,
            Some(event) = self.jobs.next() => self.sequencer.handle(event, now()),
            () = caller_left => self.caller_left(),
            () = timer => self.waited_in_vain = lingers && !pause.is_zero(),
            phase = self.engine.phase_is(is_news) => return phase < Phase::Drained,
        }
        while let Some(event) = self.jobs.ready() {
            self.sequencer.handle(event, now());
        }
        true
    }

    /// A stateless child lives only for its parent.
    fn caller_left(&mut self) {
        self.caller = None;
        if self.sequencer.state().start.depth > 0 {
            self.sequencer.handle(Event::Signal(Signal::Cancel), now());
        }
    }

    fn open_mailbox(&mut self) {
        if self.mailbox.is_none() {
            let mailbox = self.mailbox.insert(Arc::default());
            locked(&self.engine.shared.mailboxes).insert(self.sequencer.state().run, mailbox.clone());
        }
    }

    async fn read_news(&mut self, with_tickets: bool) {
        while self.engine.phase() < Phase::Drained
            && let Err(error) = self.try_read_news(with_tickets).await
        {
            tracing::error!(run = %self.sequencer.state().run, %error, "cannot read the run's signals; trying again");
            tokio::time::sleep(PAUSE_AFTER_STORE_FAULT).await;
        }
    }

    /// Tickets are read second, so that a grant can't fall between the two and lose its signal.
    async fn try_read_news(&mut self, with_tickets: bool) -> Result<()> {
        let run = self.sequencer.state().run;
        let signals = self.engine.store().signals(run).await?;
        if with_tickets || signals.iter().any(|(_, body)| body.is_empty()) {
            let event = tickets::event_of(self.sequencer.state(), self.engine.store().tickets_of(run).await?);
            self.sequencer.set_settings(self.engine.settings());
            self.sequencer.handle(event, now());
        }
        self.consumed.extend(signals.iter().map(|(id, _)| id));
        for (_, body) in signals.iter().filter(|(_, body)| !body.is_empty()) {
            match decode_signal(body, self.engine.keyring()) {
                Ok(signal) => self.sequencer.handle(Event::Signal(signal), now()),
                Err(error) => tracing::error!(%run, %error, "a signal can't be read, and is dropped"),
            }
        }
        Ok(())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.sequencer.state().version.runs_in_memory.fetch_sub(1, Ordering::Relaxed);
        let Some(own) = &self.mailbox else { return };
        let (run, mut mailboxes) = (self.sequencer.state().run, locked(&self.engine.shared.mailboxes));
        // The run may have been claimed again already.
        if mailboxes.get(&run).is_some_and(|mailbox| Arc::ptr_eq(mailbox, own)) {
            mailboxes.remove(&run);
        }
    }
}
