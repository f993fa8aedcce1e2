//! What a resubmit would do, for whoever must confirm it.

use std::sync::Arc;

use wdl::Status;
use wdl::plan::{Action, Step};

use super::marks::Marks;
use super::{ResumeFrom, Resumption};
use crate::record::Place;
use crate::{History, Version};

#[derive(Debug, Clone)]
pub struct Preview {
    pub version: Arc<Version>,
    /// Each action of that version, in the plan's order.
    pub actions: Vec<PreviewedAction>,
    /// The failure, when starting from the trigger would repeat an effect.
    pub suggested: ResumeFrom,
}

/// Each count is of executions, so it is above one only in a loop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PreviewedAction {
    pub name: String,
    pub reused: u32,
    /// To be decided afresh: an action that was skipped may be skipped again.
    pub rerun: u32,
    pub repeated_effects: u32,
    pub resumed_children: u32,
}

impl Preview {
    pub(super) fn new(history: &History, version: Arc<Version>, resumption: &Resumption) -> Self {
        let actions = version.plan().actions.iter().map(|action| previewed(action, history, resumption)).collect();
        let mut all = (0..history.version.plan().actions.len()).flat_map(|action| history.repetitions(action));
        let resume = all.any(|place| had_effect(history, &place)) && Marks::new(history, &ResumeFrom::Failure).is_ok();
        Self { version, actions, suggested: if resume { ResumeFrom::Failure } else { ResumeFrom::Trigger } }
    }
}

fn previewed(action: &Action, history: &History, resumption: &Resumption) -> PreviewedAction {
    let mut preview = PreviewedAction { name: action.name.clone(), ..PreviewedAction::default() };
    let places =
        history.state.program().action_id(&action.name).map(|old| history.repetitions(old)).unwrap_or_default();
    // An action that is new, or whose loop was never reached.
    preview.rerun = u32::from(places.is_empty() && !is_in_reused_container(action, history, resumption));
    for place in places {
        if resumption.marks.is_reused(&history.state, &place) {
            preview.reused += u32::from(history.state.slot(&place).status() != Some(Status::Skipped));
        } else if resumption.inherited.get(&place).is_some_and(|inheritance| inheritance.child.is_some()) {
            preview.rerun += 1;
            preview.resumed_children += 1;
        } else {
            preview.rerun += 1;
            preview.repeated_effects += u32::from(had_effect(history, &place));
        }
    }
    preview
}

fn is_in_reused_container(action: &Action, history: &History, resumption: &Resumption) -> bool {
    let outermost =
        history.state.program().action_id(&action.name).and_then(|old| history.version.loops_around(old).first());
    outermost.is_some_and(|outermost| {
        resumption.marks.is_reused(&history.state, &Place { action: *outermost, indexes: Vec::new() })
    })
}

/// A child that failed may still have done part of its work.
fn had_effect(history: &History, place: &Place) -> bool {
    let (action, slot) = (&history.version.plan().actions[place.action], history.state.slot(place));
    let succeeded = slot.began.is_some() && slot.status() == Some(Status::Succeeded);
    match action.step {
        Step::Workflow { .. } => succeeded || slot.child().is_some(),
        Step::Operation => succeeded && action.entry().is_some_and(|entry| entry.effect && !entry.repeatable),
        _ => false,
    }
}
