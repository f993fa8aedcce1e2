//! Takes a corrected trigger body through the kept records, so that it reaches the actions which run again.
//!
//! A step that only shapes data is worked out again if such an action depends on it. A call never is.

use std::sync::Arc;

use foldhash::HashMap;
use wdl::Status;
use wdl::plan::{ActionId, Step};

use super::data_flow::{DataFlow, evaluated_for, hands_on};
use crate::record::{Began, Opening, Place, Record, Start};
use crate::sequencer::{RESULT_GIVEN, Rework};
use crate::state::{Memory, State};
use crate::{Error, History, Result, Version};

/// All in the new version's terms.
#[derive(Default)]
pub struct Refreshed {
    pub records: Vec<Record>,
    pub reworked: Vec<Place>,
    /// What is reused, although it read the old body.
    pub stale: Vec<Place>,
    /// Those of them that an action which runs again depends on, so that it may not get the correction.
    pub blocking: Vec<Place>,
    /// The conditions that now take another branch. While there are any, the rest is of no use.
    pub diverted: Vec<Place>,
}

pub fn refresh(history: &History, version: &Arc<Version>, start: Start, records: Vec<Record>) -> Result<Refreshed> {
    let start = Arc::new(start);
    let new_state = || State::new(history.state.run, version.clone(), start.clone(), Memory::Everything);
    let mut kept = new_state();
    records.iter().for_each(|record| kept.apply(record));
    let mut reworked = new_state();
    reworked.stubs.exist = !history.is_whole();
    let (needed, mut rework) = (needed(&kept), Rework::new(reworked, history.settings.clone()));
    let (mut flow, mut refreshed) = (DataFlow::new(version, true), Refreshed::default());
    let mut item_counts: HashMap<Place, usize> = HashMap::default();

    for mut record in records {
        if is_of_removed_item(&record, version, &item_counts) {
            continue;
        }
        if let Some(place) = evaluated_for(&record, &kept).filter(|place| flow.reaches(place)).cloned() {
            if hands_on(version.program.step(place.action)) {
                flow.add(&place);
            }
            match kept
                .slot(&place)
                .started_at()
                .filter(|_| needed[place.action] != Need::None && can_rework(&kept, &place))
            {
                None => {
                    let blocks = needed[place.action] == Need::Read && !is_in_finished_iteration(&kept, &place);
                    refreshed.blocking.extend(blocks.then(|| place.clone()));
                    refreshed.stale.push(place);
                }
                Some(at) => {
                    let outcome = rework.evaluate(&place, at).map_err(|fault| failed(version, &place, fault));
                    history.state.stubs.want(rework.wanted());
                    match outcome.and_then(|new| accept(&kept, new, &mut item_counts, &mut refreshed.diverted)) {
                        Ok(new) => record = new,
                        Err(error) if refreshed.diverted.is_empty() => return Err(error),
                        // It may be in a branch that is no longer taken.
                        Err(_) => {}
                    }
                    refreshed.reworked.push(place);
                }
            }
        }
        rework.apply(&record);
        refreshed.records.push(record);
    }
    Ok(refreshed)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    None,
    /// It has yet to end, or its loop has.
    Open,
    /// Such an action reads it, perhaps through steps that have no effect.
    Read,
}

fn needed(kept: &State) -> Vec<Need> {
    let plan = kept.version.plan();
    let is_open = |action: ActionId| {
        kept.slot_at(kept.version.loops_around(action).first().copied().unwrap_or(action), &[]).ended.is_none()
    };
    let mut needed: Vec<Need> =
        (0..plan.actions.len()).map(|it| if is_open(it) { Need::Open } else { Need::None }).collect();
    let mut readers: Vec<ActionId> = (0..plan.actions.len()).filter(|action| is_open(*action)).collect();
    while let Some(reader) = readers.pop() {
        let reads = &plan.actions[reader].reads;
        for (id, action) in plan.actions.iter().enumerate() {
            let is_read = || {
                reads.dynamic
                    || reads.actions.contains(&id)
                    || action.step.variables_written().iter().any(|variable| reads.variables.contains(variable))
                    || plan.containers(id).any(|container| reads.results.contains(&container))
            };
            if needed[id] != Need::Read && is_read() {
                readers.extend((needed[id] == Need::None && !kept.program().calls_out(id)).then_some(id));
                needed[id] = Need::Read;
            }
        }
    }
    needed
}

/// A random value stays, since a call that is reused may have sent it.
fn can_rework(kept: &State, place: &Place) -> bool {
    let (action, slot) = (&kept.version.plan().actions[place.action], kept.slot(place));
    let is_fit = match (&action.step, &slot.ended) {
        (step, ended) if step.has_items() || matches!(step, Step::If { .. } | Step::Switch { .. }) => ended.is_none(),
        (step, Some(ended)) => hands_on(step) && ended.status == Status::Succeeded && &*ended.code != RESULT_GIVEN,
        (_, None) => false,
    };
    is_fit && !action.reads.random && !is_in_finished_iteration(kept, place)
}

fn is_in_finished_iteration(kept: &State, place: &Place) -> bool {
    let has_ended = |(of, index): (Place, u32)| kept.slot(&of).iteration_status(index).is_some_and(Status::is_final);
    kept.version.iterations_around(place).any(has_ended)
}

fn accept(
    kept: &State,
    new: Record,
    item_counts: &mut HashMap<Place, usize>,
    diverted: &mut Vec<Place>,
) -> Result<Record> {
    if let Record::Began(began) = &new {
        match kept.slot(&began.place).opening() {
            Some(Opening::Block(taken)) if began.opening != Opening::Block(*taken) => {
                diverted.push(began.place.clone());
            }
            Some(Opening::Items) => _ = item_counts.insert(began.place.clone(), check_items(kept, began)?),
            _ => {}
        }
    }
    Ok(new)
}

/// Results belong to an item by its position, so an item that is done must stay as it is, where it is.
fn check_items(kept: &State, new: &Began) -> Result<usize> {
    let slot = kept.slot(&new.place);
    let [before, after] =
        [slot.inputs(), new.inputs.as_ref()].map(|items| items.and_then(|it| it.value.as_array()).unwrap_or_default());
    let is_displaced = |index: &u32| {
        let (old, new) = (before.get(*index as usize), after.get(*index as usize));
        let may_be_another = before.len() != after.len() && new.is_some();
        old != new && (slot.iteration_status(*index).is_some_and(Status::is_final) || may_be_another)
    };
    let Some(index) =
        slot.iterations.iter().flat_map(|iterations| iterations.frames.keys().copied()).find(is_displaced)
    else {
        return Ok(after.len());
    };
    let (item, name) = (index + 1, &kept.program().actions[new.place.action].name);
    let message = format!(
        "The corrected body changes or moves item {item} of '{name}', whose results are reused. Leave that item as it was, or start from the loop."
    );
    Err(Error::conflict("ItemChanged", message))
}

fn is_of_removed_item(record: &Record, version: &Version, item_counts: &HashMap<Place, usize>) -> bool {
    let is_removed = |(of, index): (Place, u32)| item_counts.get(&of).is_some_and(|count| index as usize >= *count);
    record.place().is_some_and(|place| version.iterations_around(place).any(is_removed))
}

fn failed(version: &Version, place: &Place, fault: Option<crate::record::Fault>) -> Error {
    let (name, why) = (&version.plan().actions[place.action].name, fault.map(|it| it.message).unwrap_or_default());
    Error::conflict("CorrectionFails", format!("'{name}' can't take the corrected body. {why}"))
}
