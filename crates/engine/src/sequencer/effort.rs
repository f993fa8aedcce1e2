//! A step that passes its limit of effort is given up, and holds up the agenda until it is tried with another.

use std::time::Duration;

use expr::effort::Limit;
use jiff::Timestamp;

use super::ending::Ending;
use super::flow::Task;
use super::{Sequencer, after};
use crate::heavy::LONG;
use crate::record::Place;

/// A quicker step is not held to its action's time limit, which would have to be evaluated.
const NOTICEABLE: Duration = Duration::from_millis(1);

/// Does a long evaluation that is part of a change, and so can't be left for a later step. It chooses the limit.
pub type Offload = Box<dyn Fn(&mut dyn FnMut()) + Send + Sync>;

#[derive(Default)]
pub(super) struct Effort {
    limit: Option<Limit>,
    offload: Option<Offload>,
    is_held_up: bool,
    clock: Option<fn() -> Timestamp>,
    slow_start: Option<SlowStart>,
}

/// An action whose first step was given up, or took a noticeable time.
struct SlowStart {
    place: Place,
    first_try: Timestamp,
    /// Its `limit.timeout`, which counts from the first try.
    deadline: Option<Timestamp>,
}

impl Sequencer {
    /// For the steps from now on. Without one, every step is taken whole.
    pub fn set_limit(&mut self, limit: Limit) {
        self.effort.limit = Some(limit);
    }

    /// Tells when a step that isn't brief has ended. Without it, steps take no time.
    pub fn set_clock(&mut self, clock: fn() -> Timestamp) {
        self.effort.clock = Some(clock);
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
        let own = self.effort.slow_start.as_ref().and_then(|start| start.deadline);
        own.map_or(self.deadline(), |at| self.deadline().min(at))
    }

    /// Whether there are records or effects that have yet to be taken.
    pub fn has_output(&self) -> bool {
        !self.output.records.is_empty() || !self.output.effects.is_empty()
    }

    /// None if `work` was given up, or ended after a time limit. `task` is then the next to be performed.
    pub(super) fn attempt<T>(&mut self, task: impl FnOnce() -> Task, work: impl FnOnce(&Self) -> T) -> Option<T> {
        let Some(limit) = &self.effort.limit else { return Some(work(self)) };
        let (tried_at, result) = (self.now, limit.attempt(|| work(self)));
        let clock = self.effort.clock.filter(|_| !matches!(limit, Limit::Brief));
        let ended_at = clock.map(|clock| clock()).filter(|at| *at >= after(tried_at, NOTICEABLE));
        if result.is_some() && ended_at.is_none() {
            return result;
        }
        let task = task();
        if let (Task::Consider(place), None) = (&task, &self.effort.slow_start) {
            let timeout = Limit::Brief.attempt(|| self.timeout(place).ok()?).flatten();
            let deadline = timeout.map(|timeout| after(tried_at, timeout));
            self.effort.slow_start = Some(SlowStart { place: place.clone(), first_try: tried_at, deadline });
        }
        self.now = ended_at.unwrap_or(tried_at);
        if result.is_some() && self.now < self.step_deadline() {
            return result;
        }
        self.agenda.push_front(task);
        self.effort.is_held_up = result.is_none();
        None
    }

    /// When the action that has just been started was first tried, if that was a long step.
    pub(super) fn take_first_try(&mut self) -> Option<Timestamp> {
        self.effort.slow_start.take().map(|start| start.first_try).filter(|at| after(*at, LONG) <= self.now)
    }

    /// Ends the action that was slow to start, if its time is over.
    pub(super) fn time_out_step(&mut self) -> bool {
        let is_late = |start: &mut SlowStart| start.deadline.is_some_and(|at| at <= self.now);
        let Some(SlowStart { place, first_try, .. }) = self.effort.slow_start.take_if(is_late) else { return false };
        self.retry();
        self.end_at_once(place, Ending { started_at: Some(first_try), ..Ending::timed_out() });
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
