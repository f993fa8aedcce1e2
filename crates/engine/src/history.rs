//! A run's whole past, in memory. It is the same fold that rebuilds a run, told to forget nothing.

use std::sync::Arc;
use std::time::Duration;

use expr::{Compiled, Text};
use jiff::Timestamp;
use store::{Entry, JournalSpan, RunId};
use wdl::plan::{ActionId, Step};
use wdl::{Status, Template};

use crate::journal::{self, Large, Missing, Reading};
use crate::operation::Fault;
use crate::record::{Answer, Attempt, CallStep, Cancellation, Finish, Payload, Place, Record, Start};
use crate::state::{Memory, Scope, State, overall_status};
use crate::worker::now;
use crate::{Engine, Error, Result, Room, Settings, Version, heavy};

/// About the memory of a record with its slot, and its part in a resubmit's plan.
const RECORD_BYTES: usize = 2 << 10;
/// A journal that is stored in less is not worth weighing.
const WEIGHED_FROM: usize = 4 << 10;
/// Whoever waits for room may be holding the history of a parent, which is what keeps it waiting.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct History {
    pub version: Arc<Version>,
    pub(crate) state: State,
    pub(crate) records: Vec<Record>,
    pub(crate) missing: Missing,
    pub(crate) settings: Arc<Settings>,
    pub(crate) _room: Room,
}

/// One execution of an action, or for [`History::summary`] all of them.
#[derive(Debug, Clone, PartialEq)]
pub struct ActionView {
    pub place: Place,
    pub status: Status,
    pub code: Option<Text>,
    pub error: Option<Fault>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub inputs: Option<Payload>,
    pub outputs: Option<Payload>,
    pub tracked: Option<Payload>,
    /// The tries before the last.
    pub attempts: Vec<Arc<Attempt>>,
    /// The run and workflow that each try of a Workflow action started.
    pub children: Vec<(RunId, Text)>,
    /// Of a loop: a Foreach's items, or an Until's passes.
    pub iteration_count: Option<u32>,
    /// In the summary of an action inside a loop.
    pub repetition_count: Option<u32>,
    pub reused: bool,
    pub waiting_for: Option<String>,
    pub wakes_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Iteration {
    pub index: u32,
    pub status: Status,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

impl History {
    pub fn new(run: RunId, version: Arc<Version>, reading: Reading, settings: Arc<Settings>) -> Result<Self> {
        let state = State::fold(run, version.clone(), &reading.records, Memory::Everything)?;
        Ok(Self {
            version,
            state,
            records: reading.records,
            missing: reading.missing,
            settings,
            _room: Room::default(),
        })
    }

    /// Whether going through its records is heavy work.
    pub(crate) fn is_long(&self) -> bool {
        self.records.len() > 2000
    }

    /// Whether it has no stub for a large value.
    pub(crate) fn is_whole(&self) -> bool {
        self.missing.is_empty()
    }

    pub fn start(&self) -> &Start {
        &self.state.start
    }

    pub fn finish(&self) -> Option<&Finish> {
        self.state.finish.as_deref()
    }

    pub fn cancellation(&self) -> Option<&Cancellation> {
        self.state.cancellation.as_deref()
    }

    pub fn response(&self) -> Option<ActionView> {
        self.action(&self.state.response.as_ref()?.place)
    }

    /// What the caller is told, once that is settled.
    pub fn answer(&self) -> Option<Answer> {
        self.state.answer()
    }

    /// Where to look first in a run that failed.
    pub fn cause(&self) -> Option<Place> {
        self.state.cause()
    }

    /// None for an action that the run hasn't reached.
    pub fn action(&self, place: &Place) -> Option<ActionView> {
        let slot = self.state.slot(place);
        Some(ActionView::new(&self.state, place, slot.status()?))
    }

    /// An action as a flat list shows it: inside a loop, one view stands for all its repetitions.
    pub fn summary(&self, action: ActionId) -> Option<ActionView> {
        let place = Place { action, indexes: Vec::new() };
        let Some(outermost) = self.version.loops_around(action).first() else {
            return self.action(&place).or_else(|| self.finish().map(|_| ActionView::never_ran(&self.state, &place)));
        };
        let slots: Vec<_> = self.repetitions(action).iter().map(|place| self.state.slot(place)).collect();
        if slots.is_empty() {
            let is_over = self.finish().is_some() || self.state.slot_at(*outermost, &[]).ended.is_some();
            return is_over
                .then(|| ActionView { repetition_count: Some(0), ..ActionView::never_ran(&self.state, &place) });
        }
        let status = overall_status(slots.iter().filter_map(|slot| slot.status()));
        let typical = slots.iter().find(|slot| slot.status() == Some(status)).and_then(|slot| slot.ended.as_ref());
        let last_end = slots.iter().filter_map(|slot| Some(slot.ended.as_ref()?.at)).max();
        Some(ActionView {
            code: typical.map(|ended| ended.code.clone()),
            error: typical.and_then(|ended| ended.error.clone()),
            started_at: slots.iter().filter_map(|slot| slot.started_at()).min(),
            ended_at: last_end.filter(|_| status.is_final()),
            repetition_count: Some(slots.len() as u32),
            reused: slots.iter().all(|slot| slot.ended.as_ref().is_some_and(|ended| ended.reused)),
            ..ActionView::new(&self.state, &place, status)
        })
    }

    /// Every execution of an action that the run has reached, in order.
    pub fn repetitions(&self, action: ActionId) -> Vec<Place> {
        let mut places = self.state.places(action, &[]);
        places.retain(|place| self.state.slot(place).status().is_some());
        places
    }

    pub fn iterations(&self, of: &Place) -> Vec<Iteration> {
        let Some(iterations) = &self.state.slot(of).iterations else { return Vec::new() };
        let iteration = |(index, frame): (&u32, &crate::state::Frame)| {
            let status = iterations.status(*index).unwrap_or(Status::Waiting);
            Iteration { index: *index, status, started_at: frame.started_at, ended_at: frame.ended_at }
        };
        iterations.frames.iter().map(iteration).collect()
    }

    /// The length of a payload's JSON: exact, unless it has large values that are stored apart.
    pub fn size(&self, payload: &Payload) -> u64 {
        Missing::size(&payload.value)
    }

    /// Evaluates a template as an action at `place` would, with the variables as they are at the journal's end.
    pub fn evaluate(&self, template: &serde_json::Value, place: Option<&Place>) -> Result<Payload, String> {
        let template = Template::parse(template).map_err(|error| error.to_string())?;
        let place = place.filter(|place| place.indexes.len() == self.version.loops_around(place.action).len());
        let scope = Scope::new(&self.state, &self.settings, now(), place).for_trial();
        scope.evaluate(&Compiled::new(&template, Some(self.version.plan()))).map_err(|error| match scope.secrecy() {
            crate::Secrecy::Clear => error.to_string(),
            _ => "The expression failed. The details are hidden, because it reads secured data.".to_owned(),
        })
    }
}

impl ActionView {
    pub(crate) fn never_ran(state: &State, place: &Place) -> Self {
        Self { code: Some("ActionSkipped".into()), ..Self::new(state, place, Status::Skipped) }
    }

    pub(crate) fn new(state: &State, place: &Place, status: Status) -> Self {
        let (slot, program) = (state.slot(place), state.program());
        let ended = slot.ended.as_ref();
        let (mut attempts, mut children) = (Vec::new(), Vec::new());
        for step in &slot.steps {
            match step {
                CallStep::Failed(attempt) => attempts.push(attempt.clone()),
                CallStep::Child { run, workflow } => children.push((*run, workflow.clone())),
                CallStep::Pending { .. } | CallStep::Subscribed(_) => {}
            }
        }
        let begun = slot.iterations.as_ref().map_or(0, |iterations| iterations.statuses.len());
        let iteration_count = match program.step(place.action) {
            Step::Foreach { .. } => slot.inputs().map(|items| items.value.as_array().map_or(begun, <[_]>::len)),
            Step::Until { .. } => slot.began.as_ref().map(|_| begun),
            _ => None,
        };
        Self {
            place: place.clone(),
            status,
            code: ended.map(|ended| ended.code.clone()),
            error: slot.error().cloned(),
            started_at: slot.started_at(),
            ended_at: ended.map(|ended| ended.at),
            inputs: slot.inputs().cloned(),
            outputs: slot.outputs().cloned(),
            tracked: ended.and_then(|ended| ended.tracked.clone()),
            attempts,
            children,
            iteration_count: iteration_count.map(|count| count as u32),
            repetition_count: None,
            reused: ended.is_some_and(|ended| ended.reused),
            waiting_for: slot.waiting_for(&program.actions[place.action].name),
            wakes_at: slot.wakes_at(),
        }
    }
}

impl Engine {
    /// Without its large values, each of which is a stub. To read a part of a run, use [`Self::read`].
    pub async fn history(&self, run: RunId) -> Result<History> {
        self.history_with(run, |_| Vec::new()).await
    }

    pub async fn whole_history(&self, run: RunId) -> Result<History> {
        self.history_with(run, Missing::all).await
    }

    async fn history_with(&self, run: RunId, choose: fn(&Missing) -> Vec<Arc<Large>>) -> Result<History> {
        let (version, entries, room) = self.journal_of(run).await?;
        let (reading, _) = self.read_with(&entries, &version, &room, choose).await?;
        let is_large = heavy::are_large(&reading.records);
        let fold = || History::new(run, version.clone(), reading, self.settings());
        Ok(History { _room: room, ..heavy::run_if(is_large, &version.workflow_name, fold).await? })
    }

    /// With room in the memory budget for a [`History`] of it.
    pub(crate) async fn journal_of(&self, run: RunId) -> Result<(Arc<Version>, Vec<Entry>, Room)> {
        let version = self.version(self.run(run).await?.version).await?;
        let entries = self.store().journal(run, JournalSpan::Whole).await?;
        if entries.is_empty() {
            return Err(Error::NoRun);
        }
        let (room, stored) = (self.budget().room(), entries.iter().map(|entry| entry.records.len()).sum::<usize>());
        if stored >= WEIGHED_FROM {
            let weigh = || journal::weigh(&entries, &version, self.keyring(), RECORD_BYTES, self.budget().limit());
            let weight = heavy::run_if(stored > heavy::BRIEF / 4, &version.workflow_name, weigh).await?;
            tokio::time::timeout(LONGEST_WAIT, room.grow(weight)).await.map_err(|_| Error::Overloaded)??;
        }
        Ok((version, entries, room))
    }
}
