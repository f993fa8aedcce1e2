//! One turn of a run: step the sequencer as far as it goes, and gather what must be committed.

use store::{Commit, Ending, RunState, RunWrite, Unsubscribe, WorkerId};
use wdl::plan::Kind;

use super::stepping::Slice;
use super::{LONG_WAIT, Runner};
use crate::StagedWrite;
use crate::heavy;
use crate::journal::encode_signal;
use crate::record::{Place, Record, ReplyTo, Signal};
use crate::sequencer::{Effect, Event, TicketChange};
use crate::time::after;
use crate::worker::children::{ChildStart, StatelessChild};
use crate::worker::{census, now, tickets};

/// How many steps a run takes before it commits and lets others have the thread.
pub const SLICE: usize = 4096;

/// One turn's commit, and what may be done once it is on disk.
#[derive(Default)]
pub struct Turn {
    pub commit: Commit,
    pub effects: Vec<Effect>,
    pub stateless_children: Vec<StatelessChild>,
    pub unsubscribes: Vec<Unsubscribe>,
    pub leaves_memory: bool,
    /// The commit only says that signals were read and what the run waits for, so no effect need wait for it.
    pub is_bookkeeping: bool,
    pub ending: Option<Ending>,
    /// The count of calls in flight that waits for this commit.
    census: Option<census::Part>,
    pub is_index_due: bool,
}

impl Runner {
    pub(super) async fn take_turn(&mut self, most_steps: usize) -> Turn {
        self.sequencer.set_settings(self.worker.workflows.settings());
        self.caller.take_if(|caller| caller.is_closed());
        self.sequencer.set_caller_waits(self.caller.is_some());
        self.sequencer.set_handing_over(self.should_hand_over());
        let (mut turn, mut records, mut slice) = (Turn::default(), Vec::new(), Slice::new(most_steps));
        let mut tickets = Vec::new();
        loop {
            self.take_steps(&mut slice).await;
            let mut output = self.sequencer.take_output();
            if records.is_empty() {
                records = output.records
            } else {
                records.append(&mut output.records)
            }
            tickets.append(&mut output.tickets);
            turn.commit.queue_changes.extend(output.staged.into_iter().map(StagedWrite::into_change));
            let mut events = Vec::new();
            for effect in output.effects {
                self.prepare(effect, &mut turn, &mut events).await;
            }
            if let Some(call) = output.confirmation {
                events.push(Event::Confirmed(Box::pin(self.worker.confirm(*call)).await));
            }
            if events.is_empty() {
                break;
            }
            events.into_iter().for_each(|event| self.sequencer.handle(event, now()));
        }
        tickets.extend(self.count_calls_in_flight(&mut turn));
        let state = self.next_state(&turn);
        turn.leaves_memory = matches!(state, Some(RunState::Ended(_) | RunState::Released { .. }));
        let withheld = self.withheld_tickets(turn.leaves_memory);
        let changes_tickets = !tickets.is_empty() || withheld.is_some();
        turn.is_bookkeeping = records.is_empty() && !changes_tickets && turn.commit.is_empty() && !turn.leaves_memory;
        if let Some(RunState::Ended(ending)) = &state {
            turn.ending = Some(ending.clone());
        }
        self.add_tickets(&mut turn, tickets, withheld);
        self.add_own_write(&mut turn, &records, state).await;
        self.count_turn(slice.began_at, &turn.commit);
        turn
    }

    /// Moves into the commit whatever an effect writes: a child run, a signal to another run, or a call that outlives its run.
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
            if let Some(reply) = self.worker.stand_in.as_ref().and_then(|reply| reply(workflow, action, inputs)) {
                return events.push(Event::Concluded(place.clone(), reply));
            }
            if let Some(asking) =
                self.sequencer.confirmation_before(&effect).map(|it| Box::pin(self.worker.confirm(it)))
                && let Some(refusal) = asking.await.and_then(|answer| self.sequencer.refusal(place, answer))
            {
                return events.push(refusal);
            }
        }
        let signal = |run, signal| encode_signal(run, &signal, &self.worker.keyring);
        match (effect, state.start.reply_to) {
            (Effect::CancelChild(child), _) => {
                turn.commit.cascades.push(signal(child, Signal::Cancel(state.cancellation.clone())))
            }
            // Before the commit, which may give the call's slot at a gate to another.
            (Effect::Abandon(place), _) => self.jobs.abandon(&place),
            (Effect::Answer(answer), ReplyTo::Parent(parent)) => {
                self.is_awaited = false;
                let is_large = answer.body.as_ref().is_some_and(heavy::is_large);
                let seal = || signal(parent, Signal::ChildAnswered { child: state.run, answer });
                turn.commit.signals.push(heavy::run_if(is_large, &state.version.workflow_name, seal).await);
            }
            (Effect::Unsubscribe(call), _) => {
                let (is_large, seal) = (heavy::is_large(&call.inputs), || self.worker.prepare_unsubscribe(&call));
                let stored = heavy::run_if(is_large, &state.version.workflow_name, seal).await;
                turn.commit.unsubscribes.push(stored.clone());
                turn.unsubscribes.push(stored);
            }
            (Effect::CallChild(place, call), _) => {
                let (home, lock) = (home.filter(|_| call.waits), self.held_lock().cloned());
                match Box::pin(self.worker.start_child(
                    state,
                    self.recorder.is_some(),
                    self.stands_in_for.as_ref(),
                    place,
                    call,
                ))
                .await
                {
                    ChildStart::Stateless(child) => turn.stateless_children.push(*child),
                    ChildStart::Stored { writes, news } => {
                        // Those after the first were stopped beside it, and nobody waits for them.
                        let homes = [home].into_iter().chain(std::iter::repeat(None));
                        for (write, mut home) in writes.into_iter().zip(homes) {
                            // The child may be the one to settle the message.
                            if let Some(lock) = &lock {
                                self.worker.live.local_locks.add(write.run, lock.clone());
                                home = Some(self.worker.id);
                            }
                            turn.commit.runs.push(RunWrite { home, ..write });
                        }
                        events.extend(news);
                    }
                }
            }
            (effect, _) => turn.effects.push(effect),
        }
    }

    /// This worker, while someone on it waits for the run's answer.
    fn home(&self) -> Option<WorkerId> {
        (self.is_awaited || self.caller.is_some()).then_some(self.worker.id)
    }

    /// When the gates have changed, and at the run's first call, since they may have changed during this turn.
    fn count_calls_in_flight(&mut self, turn: &mut Turn) -> Vec<(Place, TicketChange)> {
        let makes_call = || turn.effects.iter().any(|effect| matches!(effect, Effect::Call(..)));
        if !self.census.as_ref().map_or_else(makes_call, census::Part::is_due) {
            return Vec::new();
        }
        turn.census = self.census.replace(self.worker.live.census.join());
        self.sequencer.set_settings(self.worker.workflows.settings());
        self.sequencer.count_calls_in_flight();
        self.sequencer.take_output().tickets
    }

    /// None when the store has nothing to hear. Once the run is released, the store judges who can make its calls.
    fn withheld_tickets(&mut self, leaves_memory: bool) -> Option<Vec<Place>> {
        let withholds = self.sequencer.is_handing_over() && !leaves_memory;
        let places = if withholds { self.sequencer.yield_slots() } else { Vec::new() };
        let had_some = std::mem::replace(&mut self.has_withheld_tickets, !places.is_empty());
        (had_some || self.has_withheld_tickets).then_some(places)
    }

    fn add_tickets(&mut self, turn: &mut Turn, changes: Vec<(Place, TicketChange)>, withheld: Option<Vec<Place>>) {
        let unrecorded_on = self.recorder.is_none().then_some(self.worker.id);
        // A run with no row has a mailbox only if it has been to a gate, or has a run slot.
        let has_news = self.mailbox.is_some() && (!self.consumed.is_empty() || self.sequencer.is_finished());
        if changes.is_empty() && withheld.is_none() && !(unrecorded_on.is_some() && has_news) {
            return;
        }
        let state = self.sequencer.state();
        let mut write = tickets::write_of(state, unrecorded_on, changes);
        write.withheld = withheld.map(|places| places.into_iter().map(|place| tickets::key_of(state, place)).collect());
        if unrecorded_on.is_some() {
            write.consumed = std::mem::take(&mut self.consumed);
        }
        turn.commit.tickets = Some(write);
        self.open_mailbox();
    }

    fn next_state(&self, turn: &Turn) -> Option<RunState> {
        let state = self.sequencer.state();
        if let Some(finish) = &state.finish {
            let (status, started_at) = (finish.status, state.start.at);
            let cause = state.cause_summary().map(|(action, error)| store::Cause {
                action: action.map(str::to_owned),
                code: error.code.to_string(),
                message: error.message.to_string(),
            });
            return Some(RunState::Ended(Ending { status, started_at, ended_at: finish.at, cause }));
        }
        let recorder = self.recorder.as_ref()?;
        let (waiting_for, wake_at) = (self.sequencer.waiting_for(), self.sequencer.wakes_at());
        if self.sequencer.is_handing_over() && self.jobs.is_empty() {
            return Some(RunState::Released { wake_at: now(), waiting_for });
        }
        let answers_now = turn.effects.iter().any(|effect| matches!(effect, Effect::Answer(_)));
        let is_free = self.is_movable() || (answers_now && state.program().plan.kind == Kind::Stateful);
        // In a crowd, a run that lingered for its signal would keep out the child or the call that it waits for.
        let lingers = self.sequencer.expects_signal() && !self.waited_in_vain && !self.worker.is_crowded();
        let waits_long = wake_at > after(now(), LONG_WAIT) && !lingers;
        if is_free && waiting_for.is_some() && waits_long {
            return Some(RunState::Released { wake_at, waiting_for });
        }
        let waiting_for =
            waiting_for.or_else(|| self.waiting_for_thread().or(self.jobs.waiting_for()).map(str::to_owned));
        let is_news = recorder.is_news(waiting_for.as_deref());
        is_news.then_some(RunState::Held { worker: self.worker.id, waiting_for })
    }

    async fn add_own_write(&mut self, turn: &mut Turn, records: &[Record], next: Option<RunState>) {
        let (state, home) = (self.sequencer.state(), self.stays_here().then_some(self.worker.id));
        let Some(recorder) = &mut self.recorder else {
            if let Some(RunState::Ended(ending)) = &next
                && (!std::mem::take(&mut self.is_at_risk) || self.worker.forget_stateless_run(state.run))
            {
                self.worker.note_stateless_end(&state.version, ending);
            }
            return;
        };
        if records.is_empty() && next.is_none() && self.consumed.is_empty() && turn.commit.tickets.is_none() {
            return;
        }
        let workflow = &state.version.workflow_name;
        let encode = || recorder.write(state.run, &state.version, records, next);
        let mut write = heavy::run_if(heavy::are_large(records), workflow, encode).await;
        write.consumed = std::mem::take(&mut self.consumed);
        write.home = home;
        if recorder.is_snapshot_due(state, &self.worker.budget) {
            heavy::run(workflow, || recorder.snapshot(state, &mut write)).await;
        }
        turn.is_index_due = self.backlog.is_due_after(&write, records.len());
        turn.commit.runs.push(write);
        if !turn.leaves_memory {
            self.open_mailbox();
        }
    }
}
