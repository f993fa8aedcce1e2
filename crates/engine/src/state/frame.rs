//! Where a run keeps what each action has come to: a slot per action, and a frame of slots per iteration.

use std::collections::BTreeMap;
use std::sync::Arc;

use ids::RunId;
use jiff::Timestamp;
use wdl::Status;

use crate::record::{Began, CallStep, Ended, Fault, Opening, Payload};

/// The actions of the top level or of one iteration, with those of the scopes and branches in it.
#[derive(Debug, Default)]
pub struct Frame {
    pub(super) slots: Vec<Slot>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Slot {
    pub began: Option<Arc<Began>>,
    pub steps: Vec<CallStep>,
    pub iterations: Option<Box<Iterations>>,
    pub ended: Option<Arc<Ended>>,
    /// A try of its call has been made by this worker, and has no result yet. No record says so.
    pub is_calling: bool,
}

#[derive(Debug, Default)]
pub struct Iterations {
    /// None for an iteration that has yet to begin. After a resume there can be gaps, whose frames hold reused results.
    pub statuses: Vec<Option<Status>>,
    pub frames: BTreeMap<u32, Frame>,
    pub running: u32,
    pub first_unstarted: u32,
}

impl Frame {
    pub(super) fn with_slots(slots: usize) -> Self {
        Self { slots: std::iter::repeat_with(Slot::default).take(slots).collect(), ..Self::default() }
    }
}

impl Slot {
    /// Running from its beginning to its end, and none before.
    pub fn status(&self) -> Option<Status> {
        self.ended.as_ref().map(|ended| ended.status).or(self.began.as_ref().map(|_| Status::Running))
    }

    pub fn is_active(&self) -> bool {
        self.status() == Some(Status::Running)
    }

    pub fn opening(&self) -> Option<&Opening> {
        self.began.as_ref().map(|began| &began.opening)
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.began.as_ref().map(|began| began.at).or(self.ended.as_ref().map(|ended| ended.started_at()))
    }

    pub fn inputs(&self) -> Option<&Payload> {
        self.began.as_ref().and_then(|began| began.inputs.as_ref()).or_else(|| self.ended.as_ref()?.inputs.as_ref())
    }

    pub fn outputs(&self) -> Option<&Payload> {
        self.ended.as_ref()?.outputs.as_ref()
    }

    pub fn error(&self) -> Option<&Fault> {
        self.ended.as_ref()?.error.as_ref()
    }

    pub fn iteration_status(&self, index: u32) -> Option<Status> {
        self.iterations.as_ref()?.status(index)
    }

    /// The child run of its last try.
    pub fn child(&self) -> Option<RunId> {
        if let CallStep::Child { run, .. } = self.steps.last()? { Some(*run) } else { None }
    }

    /// The child runs of each try that started any. There are several only where the child has `splitOn`.
    pub fn children_by_try(&self) -> impl DoubleEndedIterator<Item = Vec<RunId>> {
        let run = |step: &CallStep| if let CallStep::Child { run, .. } = step { Some(*run) } else { None };
        let tries = self.steps.split(|step| matches!(step, CallStep::Failed(_)));
        tries.map(move |steps| steps.iter().filter_map(run).collect::<Vec<_>>()).filter(|runs| !runs.is_empty())
    }

    /// Whether the back end took the call on, with a 202 or a webhook's subscription.
    pub fn was_accepted(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, CallStep::Pending { .. } | CallStep::Subscribed(_)))
    }

    /// Whether some try of a call may have taken effect without saying so.
    pub fn has_try_in_doubt(&self) -> bool {
        let failed_in_doubt = |step: &CallStep| matches!(step, CallStep::Failed(attempt) if attempt.in_doubt);
        let is_out = self.is_active() && self.wakes_at().is_none();
        is_out || self.steps.iter().any(failed_in_doubt) || self.ended.as_ref().is_some_and(|ended| ended.in_doubt)
    }

    /// When a delay, a back-off or the pause between two polls is over.
    pub fn wakes_at(&self) -> Option<Timestamp> {
        match (self.opening().filter(|_| self.is_active())?, self.steps.last()) {
            (Opening::Delay(at), _) | (_, Some(CallStep::Pending { at, .. })) => Some(*at),
            (_, Some(CallStep::Failed(attempt))) => Some(attempt.retry_at),
            _ => None,
        }
    }

    /// Why an active action isn't moving. Free of times, so that runs can be grouped by it.
    pub fn waiting_for(&self, name: &str) -> Option<String> {
        Some(match (self.opening().filter(|_| self.is_active())?, self.steps.last()) {
            (Opening::Delay(_), _) => format!("the delay of {name}"),
            (_, Some(CallStep::Failed(_))) => format!("a retry of {name}"),
            (_, Some(CallStep::Pending { .. })) => format!("the back end to finish {name}"),
            (_, Some(CallStep::Subscribed(_))) => format!("a callback to {name}"),
            (_, Some(CallStep::Child { workflow, .. })) => format!("the child workflow {workflow}"),
            _ => return None,
        })
    }
}

impl Iterations {
    pub fn status(&self, index: u32) -> Option<Status> {
        self.statuses.get(index as usize).copied().flatten()
    }

    /// The failed iterations whose frames are known.
    pub fn failed(&self) -> impl Iterator<Item = u32> {
        self.frames.keys().copied().filter(|index| self.status(*index).is_some_and(Status::is_failure))
    }

    pub(super) fn set_status(&mut self, index: u32, status: Option<Status>) {
        let position = index as usize;
        if self.statuses.len() <= position {
            self.statuses.resize(position + 1, None);
        }
        let before = std::mem::replace(&mut self.statuses[position], status);
        self.running += u32::from(status == Some(Status::Running));
        self.running -= u32::from(before == Some(Status::Running));
        while self.status(self.first_unstarted).is_some() {
            self.first_unstarted += 1;
        }
    }
}
