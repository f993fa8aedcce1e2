//! A step that passes its limit of effort is given up, and holds up the agenda until it is tried with another.

use expr::effort::Limit;
use jiff::Timestamp;

use super::ending::Ending;
use super::flow::Task;
use super::{Sequencer, after};
use crate::record::Place;

/// Does a long evaluation that is part of a change, and so can't be left for a later step. It chooses the limit.
pub type Offload = Box<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

#[derive(Default)]
pub(super) struct Effort {
    limit: Option<Limit>,
    offload: Option<Offload>,
    is_held_up: bool,
    /// The `limit.timeout` of the action that was given up, which counts from its first try.
    timeout: Option<(Timestamp, Place)>,
}

impl Sequencer {
    /// For the steps from now on. Without one, every step is taken whole.
    pub fn set_limit(&mut self, limit: Limit) {
        self.effort.limit = Some(limit);
    }

    /// Whether the workflow has any use for an [`Offload`].
    pub fn evaluates_in_changes(&self) -> bool {
        let program = self.state.program();
        !program.outputs.is_empty()
            || program.actions.iter().any(|action| action.tracked.is_some() || action.is_webhook())
    }

    pub fn set_offload(&mut self, offload: Offload) {
        self.effort.offload = Some(offload);
    }

    /// Whether the next step was given up. Events and timers are still handled.
    pub fn is_held_up(&self) -> bool {
        self.effort.is_held_up && !self.is_finished()
    }

    /// Lets the step that was given up be tried again.
    pub fn retry(&mut self) {
        self.effort.is_held_up = false;
    }

    /// When the step that was given up is no longer wanted.
    pub fn step_deadline(&self) -> Timestamp {
        self.effort.timeout.as_ref().map_or(self.deadline(), |(at, _)| self.deadline().min(*at))
    }

    /// Whether there are records or effects that have yet to be taken.
    pub fn has_output(&self) -> bool {
        !self.output.records.is_empty() || !self.output.effects.is_empty()
    }

    /// None if `work` was given up. `task` is then the next to be performed.
    pub(super) fn attempt<T>(&mut self, task: impl FnOnce() -> Task, work: impl FnOnce(&Self) -> T) -> Option<T> {
        let Some(limit) = &self.effort.limit else { return Some(work(self)) };
        if let Some(result) = limit.attempt(|| work(self)) {
            self.effort.timeout = None;
            return Some(result);
        }
        let task = task();
        if let (Task::Consider(place), None) = (&task, &self.effort.timeout) {
            let timeout = Limit::Brief.attempt(|| self.timeout(place).ok()?).flatten();
            self.effort.timeout = timeout.map(|timeout| (after(self.now, timeout), place.clone()));
        }
        self.agenda.push_front(task);
        self.effort.is_held_up = true;
        None
    }

    /// Ends the action that was given up, if its time is over.
    pub(super) fn time_out_step(&mut self) -> bool {
        let Some((_, place)) = self.effort.timeout.take_if(|(at, _)| *at <= self.now) else { return false };
        self.retry();
        self.end_at_once(place, Ending::timed_out());
        true
    }

    /// For tracked properties, a webhook's `unsubscribe` and the run's outputs.
    pub(super) fn evaluate_now<T>(&self, evaluate: impl Fn() -> T) -> T {
        let Some(offload) = &self.effort.offload else { return evaluate() };
        Limit::Brief.attempt(&evaluate).unwrap_or_else(|| {
            let mut result = None;
            offload(&mut || result = Some(evaluate()));
            result.expect("an offload does its work")
        })
    }
}
