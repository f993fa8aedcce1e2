//! Which parts of a run are done again: the chosen actions, and all that follows them.

use foldhash::{HashMap, HashSet};
use wdl::Status;
use wdl::plan::Step;

use super::ResumeFrom;
use crate::record::{Place, Record};
use crate::state::{Body, State};
use crate::{Error, History, Result};

pub const NOTHING_FAILED: &str = "NothingFailed";

#[derive(Default)]
pub struct Marks {
    everything: bool,
    /// Run again from their beginning, with all that they hold.
    redone: HashSet<Place>,
    /// Containers that keep their beginning and some of their contents, and end anew.
    reopened: HashSet<Place>,
    reopened_iterations: HashSet<(Place, u32)>,
    /// For an Until: its last pass that keeps anything.
    last_pass: HashMap<Place, u32>,
}

enum Mark {
    Redo(Place),
    /// All that follows an action.
    After(Place),
    Reopen(Place, Option<u32>),
}

impl Marks {
    /// `also` are further actions to run again.
    pub fn new(history: &History, from: &ResumeFrom, also: &[Place]) -> Result<Self> {
        let state = &history.state;
        let mut marks = unfinished(history);
        match from {
            ResumeFrom::Trigger => return Ok(Self { everything: true, ..Self::default() }),
            ResumeFrom::Failure | ResumeFrom::Safe => {
                marks.extend(state.failures().into_iter().map(Mark::Redo));
                let ended_well = history.finish().is_some_and(|finish| finish.status == Status::Succeeded);
                let has_failure = if ended_well { !state.failures().is_empty() } else { !marks.is_empty() };
                if !has_failure && history.finish().is_some() {
                    return Err(Error::conflict(
                        NOTHING_FAILED,
                        "No action of the run failed, so there is no failure to resume from.",
                    ));
                }
            }
            ResumeFrom::Checkpoint => {
                let failures = state.failures();
                let interrupted =
                    marks.iter().filter_map(|mark| if let Mark::Redo(place) = mark { Some(place) } else { None });
                let checkpoints = last_checkpoints(
                    state,
                    if failures.is_empty() { interrupted.cloned().collect() } else { failures.clone() },
                );
                if checkpoints.is_empty() {
                    return Err(Error::conflict("NoCheckpoint", "The run passed no checkpoint before it stopped."));
                }
                marks.extend(checkpoints.into_iter().map(Mark::After).chain(failures.into_iter().map(Mark::Redo)));
            }
            ResumeFrom::Actions(names) => {
                for name in names {
                    marks.extend(chosen(history, name)?.into_iter().map(Mark::Redo));
                }
            }
            ResumeFrom::ActionsInFailedItems(names) => {
                for name in names {
                    marks.extend(chosen_in_failed_items(history, name)?.into_iter().map(Mark::Redo));
                }
            }
        }
        marks.extend(also.iter().cloned().map(Mark::Redo));
        let mut spread = Self::default();
        while let Some(mark) = marks.pop() {
            spread.spread(state, mark, &mut marks);
        }
        Ok(spread)
    }

    fn spread(&mut self, state: &State, mark: Mark, more: &mut Vec<Mark>) {
        match mark {
            Mark::Redo(place) => more.extend(self.redone.insert(place.clone()).then_some(Mark::After(place))),
            Mark::After(place) => {
                let successors = &state.program().actions[place.action].successors;
                more.extend(successors.iter().map(|successor| Mark::Redo(place.sibling(*successor))));
                more.extend(state.owner_of(&state.body_of(&place)).map(|(owner, index)| Mark::Reopen(owner, index)));
            }
            Mark::Reopen(container, iteration) => {
                if let Some(index) = iteration {
                    self.reopened_iterations.insert((container.clone(), index));
                    if state.program().step(container.action).is_chained() {
                        let last = self.last_pass.entry(container.clone()).or_insert(index);
                        *last = index.min(*last);
                    }
                }
                more.extend(self.reopened.insert(container.clone()).then_some(Mark::After(container)));
            }
        }
    }

    pub fn is_everything(&self) -> bool {
        self.everything
    }

    /// Whether nothing of an action is kept.
    pub fn is_redone(&self, state: &State, place: &Place) -> bool {
        self.everything
            || self.redone.contains(place)
            || state.owner_of(&state.body_of(place)).is_some_and(|(owner, iteration)| {
                iteration.is_some_and(|index| self.is_cut(&owner, index)) || self.is_redone(state, &owner)
            })
    }

    /// Whether an action's ending is kept.
    pub fn is_reused(&self, state: &State, place: &Place) -> bool {
        !self.reopened.contains(place) && !self.is_redone(state, place)
    }

    /// Whether the new run comes to an action afresh: it is done again, or the run had yet to reach it.
    pub fn runs_again(&self, state: &State, place: &Place) -> bool {
        self.is_redone(state, place)
            || (state.slot(place).ended.is_none() && self.is_open(state, &state.body_of(place)))
    }

    /// Whether the new run may run anything in a body.
    pub fn is_open(&self, state: &State, body: &Body) -> bool {
        state.owner_of(body).is_none_or(|(owner, iteration)| {
            !iteration.is_some_and(|index| self.keeps_whole(state, &owner, index))
                && (self.reopened.contains(&owner) || self.runs_again(state, &owner))
        })
    }

    /// Whether an iteration has ended, and nothing in it is done again.
    pub fn keeps_whole(&self, state: &State, of: &Place, index: u32) -> bool {
        state.slot(of).iteration_status(index).is_some_and(Status::is_final)
            && !self.reopened_iterations.contains(&(of.clone(), index))
            && !self.is_cut(of, index)
            && !self.is_redone(state, of)
    }

    pub fn keeps(&self, state: &State, record: &Record) -> bool {
        match record {
            Record::Began(began) => !self.is_redone(state, &began.place),
            Record::Progressed(place, _) => !self.is_redone(state, place),
            Record::Ended(ended) => self.is_reused(state, &ended.place),
            Record::Iterated(place, mark) => {
                // A reopened item waits its turn like a new one. An Until has only one pass to reopen.
                let stays_begun = self.last_pass.contains_key(place) && mark.status == Status::Running;
                let is_reopened = self.reopened_iterations.contains(&(place.clone(), mark.index));
                !self.is_redone(state, place) && !self.is_cut(place, mark.index) && (stays_begun || !is_reopened)
            }
            Record::Kept(place, kept) => self.keeps_whole(state, place, kept.index),
            Record::Started(_)
            | Record::Forked(..)
            | Record::Cancelled(_)
            | Record::Finished(_)
            | Record::Inherited(..)
            | Record::Noted(_)
            | Record::Tallied(..)
            | Record::Valued(..) => false,
        }
    }

    fn is_cut(&self, until: &Place, pass: u32) -> bool {
        self.last_pass.get(until).is_some_and(|last| pass > *last)
    }
}

/// What a Terminate, a cancellation, a time-out or a crash cut short has no result to reuse.
fn unfinished(history: &History) -> Vec<Mark> {
    let state = &history.state;
    let marks = history.records.iter().filter_map(|record| match record {
        Record::Ended(ended) => match (ended.status, state.program().step(ended.place.action)) {
            (Status::Cancelled, step) if !step.blocks().is_empty() => Some(Mark::Reopen(ended.place.clone(), None)),
            (Status::Cancelled, _) | (Status::Succeeded, Step::Terminate) => Some(Mark::Redo(ended.place.clone())),
            _ if ended.was_cut_off() => Some(Mark::Redo(ended.place.clone())),
            _ => None,
        },
        Record::Began(began) if state.slot(&began.place).is_active() => {
            let is_container = !state.program().step(began.place.action).blocks().is_empty();
            Some(if is_container { Mark::Reopen(began.place.clone(), None) } else { Mark::Redo(began.place.clone()) })
        }
        Record::Iterated(place, mark) if mark.status == Status::Cancelled => {
            Some(Mark::Reopen(place.clone(), Some(mark.index)))
        }
        _ => None,
    });
    marks.collect()
}

/// The last checkpoints before `stops` or, when there are none, before the run's end.
fn last_checkpoints(state: &State, stops: Vec<Place>) -> Vec<Place> {
    let is_passed = |place: &Place| {
        state.program().plan.actions[place.action].checkpoint && state.slot(place).status() == Some(Status::Succeeded)
    };
    let before = |places: &[Place]| places.iter().flat_map(|place| state.before(place)).collect::<Vec<_>>();
    let mut last = state.nearest(if stops.is_empty() { state.last_in(&Body::ROOT) } else { before(&stops) }, is_passed);
    // A path that bypasses a checkpoint leads to an earlier one, from which the later would be done again.
    let (mut earlier, mut frontier) = (HashSet::default(), last.clone());
    while !frontier.is_empty() {
        frontier = state.nearest(before(&frontier), is_passed);
        frontier.retain(|place| earlier.insert(place.clone()));
    }
    last.retain(|place| !earlier.contains(place));
    last
}

/// Each execution of an action that wasn't skipped.
pub fn executions(history: &History, name: &str) -> Result<Vec<Place>> {
    let unknown = || Error::conflict("ActionNotFound", format!("The run has no action named '{name}'."));
    let mut places = history.repetitions(history.state.program().action_id(name).ok_or_else(unknown)?);
    places.retain(|place| history.state.slot(place).status() != Some(Status::Skipped));
    Ok(places)
}

/// In a loop: the repetitions that failed or, when none did, all that ran.
fn chosen(history: &History, name: &str) -> Result<Vec<Place>> {
    let mut places = executions(history, name)?;
    let failed = |place: &Place| history.state.slot(place).status().is_some_and(Status::is_failure);
    if places.iter().any(failed) {
        places.retain(failed);
    }
    some_of(places, format!("The action '{name}' didn't run, so the run can't resume there."))
}

fn chosen_in_failed_items(history: &History, name: &str) -> Result<Vec<Place>> {
    let state = &history.state;
    let succeeded = |(of, index): (Place, u32)| state.slot(&of).iteration_status(index) == Some(Status::Succeeded);
    let mut places = executions(history, name)?;
    if places.iter().any(|place| place.indexes.is_empty()) {
        let message = format!(
            "'{name}' is in no loop, so it has no failed items. Name an action in the loop, or start from the failure."
        );
        return Err(Error::conflict("ActionNotInLoop", message));
    }
    places.retain(|place| !history.version.iterations_around(place).any(succeeded));
    some_of(places, format!("The action '{name}' ran in no item that failed."))
}

fn some_of(places: Vec<Place>, otherwise: String) -> Result<Vec<Place>> {
    if places.is_empty() { Err(Error::conflict("ActionDidNotRun", otherwise)) } else { Ok(places) }
}
