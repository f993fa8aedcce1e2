//! The sequencer: a pure state machine that turns events into records and effects.
//!
//! It does no I/O and has no clock of its own. Whoever drives it must put the records on disk before acting on the effects that
//! came with them. Read `flow` for scheduling, then `inline` and `calls` for what actions do.

mod calls;
mod confirming;
mod containers;
pub(crate) mod credentials;
mod effort;
mod ending;
mod flow;
mod gates;
mod handover;
mod inline;
mod loading;
mod rework;
mod secrets;
mod sent;
mod stop;
mod variables;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use expr::Text;
use ids::{GateId, RunId};
use jiff::Timestamp;

use crate::connector::{Call, Departure, Outcome, Reply};
use crate::record::{Answer, EarlierChild, Payload, Place, Record, ReplyTo, Signal, Start};
use crate::state::{Body, Memory, Scope, State};
use crate::time::after;
use crate::{Settings, StagedWrite, Version};

pub use calls::MAX_DEPTH;
pub use effort::Offload;
use flow::Task;
pub use gates::{Pass, TicketChange};
pub(crate) use inline::RESULT_GIVEN;
pub(crate) use rework::Rework;

/// Gives the address that calls back a webhook action.
pub type CallbackUrls = Box<dyn Fn(&str, &[u32]) -> String + Send + Sync>;

pub struct Sequencer {
    state: State,
    settings: Arc<Settings>,
    now: Timestamp,
    agenda: VecDeque<Task>,
    /// The calls that are out, and the actions that wait for something else.
    active: BTreeMap<Place, Activity>,
    timers: BTreeSet<(Timestamp, Place)>,
    /// The tickets of each call, in the order that it took them.
    passes: BTreeMap<Place, Vec<Pass>>,
    ignores_gates: bool,
    is_handing_over: bool,
    /// The calls that were out when the run's last worker died, and so may have been made already.
    orphaned: BTreeSet<Place>,
    /// Of the last try of each call to a connector.
    departures: BTreeMap<Place, Departure>,
    /// The code that the run succeeds with, once its trigger's connector has agreed.
    unconfirmed: Option<Text>,
    is_paused: bool,
    caller_waits: bool,
    callback_urls: Option<CallbackUrls>,
    effort: effort::Effort,
    sent: sent::Sent,
    output: Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Activity {
    Calling {
        since: Timestamp,
    },
    AtGate(GateId),
    /// The call is due, and is left to the run's next owner.
    Withheld,
    Waiting,
}

#[derive(Debug, Default)]
pub struct Output {
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
    pub tickets: Vec<(Place, TicketChange)>,
    /// The writes that must land in the same commit as the records.
    pub staged: Vec<StagedWrite>,
    /// The run is about to succeed. Answer with [`Event::Confirmed`] before the records are committed.
    pub confirmation: Option<Box<Call>>,
}

#[derive(Debug)]
pub enum Effect {
    /// Answer with [`Event::Returned`].
    Call(Place, Box<Call>),
    /// Answer with [`Event::ChildStarted`] for a stateful child, and with [`Event::ChildAnswered`] unless the child
    /// will send its answer as a signal.
    CallChild(Place, ChildCall),
    /// A call's result is no longer wanted.
    Abandon(Place),
    CancelChild(RunId),
    /// Nothing waits for the result.
    Unsubscribe(Box<Call>),
    Answer(Answer),
}

#[derive(Debug)]
pub struct ChildCall {
    pub workflow: Text,
    pub inputs: Payload,
    /// False when the parent only wants a stateful child to be accepted.
    pub waits: bool,
    /// The child that the action had in the run which this one resubmits.
    pub inherited: Option<EarlierChild>,
    /// The children of the action's earlier tries in this run, newest first.
    pub tried: Vec<RunId>,
}

#[derive(Debug)]
pub enum Event {
    Returned(Place, Outcome),
    /// Ends a call with this reply, whatever it was waiting for.
    Concluded(Place, Reply),
    ChildStarted {
        place: Place,
        run: RunId,
        workflow: Text,
    },
    ChildAnswered(Place, Answer),
    Signal(Signal),
    /// What the trigger's connector said of the run's success, if it answered.
    Confirmed(Option<Outcome>),
    /// The run's tickets, read after its last commit.
    Tickets(Vec<(Place, Pass)>),
}

impl Sequencer {
    pub fn start(run: RunId, version: Arc<Version>, start: Start, settings: Arc<Settings>) -> Self {
        let (now, start) = (start.at, Arc::new(start));
        let mut sequencer = Self::resume(State::new(run, version, start.clone(), Memory::Working), settings, now);
        sequencer.caller_waits = start.reply_to != ReplyTo::Nobody;
        sequencer.output.records.reserve(2 + sequencer.state.program().root_slots);
        sequencer.output.records.push(Record::Started(start));
        sequencer
    }

    /// Goes on from a rebuilt state, whether after a crash, a hand-over, a long wait or a resume.
    pub fn resume(state: State, settings: Arc<Settings>, now: Timestamp) -> Self {
        let mut sequencer = Self {
            caller_waits: matches!(state.start.reply_to, ReplyTo::Polling | ReplyTo::Parent(_)),
            agenda: VecDeque::new(),
            active: BTreeMap::new(),
            timers: BTreeSet::new(),
            passes: BTreeMap::new(),
            ignores_gates: false,
            is_handing_over: false,
            orphaned: BTreeSet::new(),
            departures: BTreeMap::new(),
            unconfirmed: None,
            is_paused: false,
            callback_urls: None,
            effort: Default::default(),
            sent: sent::Sent::of(&state.notes),
            output: Output::default(),
            state,
            settings,
            now,
        };
        if !sequencer.is_finished() {
            sequencer.open(Body::ROOT);
        }
        sequencer
    }

    /// For a run that was just rebuilt after its worker died.
    pub fn doubt_calls_in_flight(&mut self) {
        let is_due =
            |(place, _): &(&Place, &Activity)| self.state.slot(place).wakes_at().is_none_or(|at| at <= self.now);
        self.orphaned = self.active.iter().filter(is_due).map(|(place, _)| place.clone()).collect();
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn set_settings(&mut self, settings: Arc<Settings>) {
        self.settings = settings;
    }

    /// Whether a caller on an open connection is still there.
    pub fn set_caller_waits(&mut self, waits: bool) {
        if self.state.start.reply_to == ReplyTo::Connected {
            self.caller_waits = waits;
        }
    }

    pub fn set_callback_urls(&mut self, urls: CallbackUrls) {
        self.callback_urls = Some(urls);
    }

    /// An event for something that has ended meanwhile is ignored.
    pub fn handle(&mut self, event: Event, now: Timestamp) {
        self.now = now;
        if self.is_finished() {
            return;
        }
        match event {
            Event::Returned(place, outcome) => self.call_returned(place, outcome),
            Event::Concluded(place, reply) => self.conclude(place, reply),
            Event::ChildStarted { place, run, workflow } => self.child_started(place, run, workflow),
            Event::ChildAnswered(place, answer) => self.child_answered(place, answer),
            Event::Signal(signal) => self.receive(signal),
            Event::Confirmed(outcome) => self.finish_as_confirmed(outcome),
            Event::Tickets(tickets) => self.tickets_read(tickets),
        }
    }

    /// Does one piece of work, whose cost doesn't grow with the run's length. False when there is none to do by `now`.
    pub fn step(&mut self, now: Timestamp) -> bool {
        self.now = now;
        if self.is_finished() {
            return false;
        }
        if now >= self.deadline() {
            self.time_out();
        } else if self.time_out_step() {
            return true;
        } else if !self.waits_for_memory()
            && let Some(task) = self.next_task()
        {
            self.perform(task);
            if self.state.stubs.exist && !self.state.stubs.are_wanted() {
                self.state.stubs.end_step();
            }
        } else if self.timers.first().is_some_and(|(at, _)| *at <= now) {
            self.timers.pop_first().into_iter().for_each(|(at, place)| self.timer_fired(at, place));
        } else {
            return false;
        }
        true
    }

    pub fn take_output(&mut self) -> Output {
        std::mem::take(&mut self.output)
    }

    /// Once the run has finished, and its records have been taken.
    pub fn forget_results(&mut self) {
        self.state.forget_results();
    }

    pub fn is_finished(&self) -> bool {
        self.state.finish.is_some()
    }

    /// When [`Self::step`] next has work, if no event comes first.
    pub fn wakes_at(&self) -> Timestamp {
        let is_idle = self.agenda.is_empty() || self.is_held_up() || self.waits_for_memory();
        let timer = if is_idle { self.timers.first().map(|(at, _)| *at) } else { Some(self.now) };
        timer.map_or(self.step_deadline(), |timer| timer.min(self.step_deadline()))
    }

    /// Why the run isn't moving, when it has no call out and nothing to do.
    pub fn waiting_for(&self) -> Option<String> {
        if !self.agenda.is_empty() || self.active.values().any(|activity| matches!(activity, Activity::Calling { .. }))
        {
            return None;
        }
        if let Some(gate) = self.gates_ahead().next() {
            return Some(format!("a slot at the gate {}", self.settings.gates.name_of(gate)?));
        }
        if self.active.values().any(|activity| *activity == Activity::Withheld) {
            return Some("an active worker".to_owned());
        }
        let place = self.active.keys().next()?;
        self.state.slot(place).waiting_for(&self.state.program().actions[place.action].name)
    }

    /// Whether a child's answer, a callback or a slot may come at any moment.
    pub fn expects_signal(&self) -> bool {
        self.gates_ahead().next().is_some()
            || self.active.keys().any(|place| self.state.slot(place).wakes_at().is_none())
    }

    fn gates_ahead(&self) -> impl Iterator<Item = GateId> {
        self.active
            .values()
            .filter_map(|activity| if let Activity::AtGate(gate) = activity { Some(*gate) } else { None })
    }

    fn next_task(&mut self) -> Option<Task> {
        if self.is_held_up() { None } else { self.agenda.pop_front() }
    }

    fn deadline(&self) -> Timestamp {
        after(self.state.start.at, self.settings.host.run_timeout.of(self.state.program().plan.kind))
    }

    fn record(&mut self, record: Record) {
        self.state.apply(&record);
        self.output.records.push(record);
    }

    fn scope<'a>(&'a self, place: &'a Place) -> Scope<'a> {
        let mut scope = Scope::new(&self.state, &self.settings, self.now, Some(place));
        let action = &self.state.program().actions[place.action];
        if let Some(urls) = self.callback_urls.as_ref().filter(|_| action.is_webhook()) {
            scope.callback_url = Some(urls(&action.name, &place.indexes));
        }
        scope
    }
}
