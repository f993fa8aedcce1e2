//! A run's past, in memory. It is the same fold that rebuilds a run, told to forget nothing.
//!
//! An abridged history leaves out the [twins](crate::twins), so its variables and its counts mean nothing.

use std::sync::Arc;

use expr::Text;
use jiff::Timestamp;
use store::RunId;
use wdl::Status;
use wdl::plan::{ActionId, Step};

use crate::journal::{Missing, Reading};
use crate::record::{Answer, Attempt, CallStep, Cancellation, Fault, Finish, Payload, Place, Record, Start};
use crate::state::{Memory, State, overall_status};
use crate::twins::Twins;
use crate::{Result, Room, Settings, Version};

/// About the memory of a record with its slot, and its part in a resubmit's plan.
pub(crate) const RECORD_BYTES: usize = 2 << 10;

pub struct History {
    pub version: Arc<Version>,
    pub(crate) state: State,
    pub(crate) records: Vec<Record>,
    pub(crate) missing: Missing,
    pub(crate) settings: Arc<Settings>,
    pub(crate) twins: Twins,
    /// Whether the run has notes that were left out with the twins.
    pub(crate) lacks_notes: bool,
    /// How many records the run has, those of twins included.
    pub(crate) length: usize,
    pub(crate) room: Room,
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
    /// How many of those failed or timed out.
    pub failed_repetitions: u32,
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
        Self::of_records(run, version, reading.records, reading.missing, settings)
    }

    pub(crate) fn of_records(
        run: RunId,
        version: Arc<Version>,
        records: Vec<Record>,
        missing: Missing,
        settings: Arc<Settings>,
    ) -> Result<Self> {
        let mut state = State::fold(run, version.clone(), &records, Memory::Everything)?;
        state.stubs.exist = !missing.is_empty();
        let (twins, length, room) = (Twins::none(version.clone()), records.len(), Room::default());
        Ok(Self { version, state, records, missing, settings, twins, lacks_notes: false, length, room })
    }

    /// Whether going through its records is heavy work.
    pub(crate) fn is_long(&self) -> bool {
        self.length > 2000
    }

    pub fn is_abridged(&self) -> bool {
        !self.twins.is_empty()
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
            failed_repetitions: slots.iter().filter(|slot| slot.status().is_some_and(Status::is_failure)).count()
                as u32,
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
            step if step.has_items() => slot.inputs().map(|items| items.value.as_array().map_or(begun, <[_]>::len)),
            Step::Loop { .. } => slot.began.as_ref().map(|_| begun),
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
            failed_repetitions: 0,
            reused: ended.is_some_and(|ended| ended.reused),
            waiting_for: slot.waiting_for(&program.actions[place.action].name),
            wakes_at: slot.wakes_at(),
        }
    }
}
