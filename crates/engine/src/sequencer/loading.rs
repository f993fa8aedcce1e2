//! Steps that wait: for a large value that has left memory, or for room to make one.

use expr::Failure;
use wdl::Status;

use super::ending::Refusal;
use super::flow::{Started, Task};
use super::{Activity, Sequencer};
use crate::connector::Reply;
use crate::record::Place;
use crate::state::State;

impl Sequencer {
    /// For swapping large values and their stubs, which changes nothing that the run can see.
    pub fn state_mut(&mut self) -> &mut State {
        &mut self.state
    }

    /// Keeps it from taking steps. Events and timers go on.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
    }

    pub fn waits_for_memory(&self) -> bool {
        self.is_paused || self.state.stubs.are_wanted()
    }

    /// True if what has just been evaluated lacked a value. `task` is then the next, once that is loaded.
    pub(super) fn defers(&mut self, task: impl FnOnce() -> Task) -> bool {
        let is_lacking = self.state.stubs.are_wanted();
        if is_lacking {
            self.agenda.push_front(task());
        }
        is_lacking
    }

    /// An action that only passes values on may leave stubs in its record, unless an ending is going to read that.
    pub(super) fn replace_stubs_if_pinned(&self, place: &Place, started: &mut Started) {
        let action = &self.state.program().actions[place.action];
        if self.state.stubs.exist && (action.is_pinned || action.tracked.is_some()) {
            let (inputs, outputs) = match started {
                Started::Ended(ending) => (ending.inputs.as_mut(), ending.outputs.as_mut()),
                Started::Began(inputs, _) => (inputs.as_mut(), None),
            };
            for payload in inputs.into_iter().chain(outputs) {
                payload.value = self.scope(place).whole(std::mem::take(&mut payload.value));
            }
        }
    }

    pub(super) fn must_load_for(&self, place: &Place) -> bool {
        let lacks_inputs = || self.state.slot(place).inputs().is_some_and(|inputs| inputs.value.has_stubs());
        self.state.stubs.exist && (self.state.program().actions[place.action].is_script() || lacks_inputs())
    }

    pub(super) fn call_once_loaded(&mut self, place: Place) {
        let is_due = self.active.get(&place).is_some_and(|activity| !matches!(activity, Activity::Calling { .. }));
        if !is_due || self.stays_at_gate(&place) {
            return;
        }
        if self.state.program().actions[place.action].is_script() {
            self.script_context(&place);
        }
        self.state.load_inputs(&place);
        if !self.defers(|| Task::Call(place.clone())) {
            self.call_now(place);
        }
    }

    /// The values that are wanted can't be had, which fails the action that wants them.
    pub fn refuse_load(&mut self, failure: Failure) {
        self.state.stubs.end_step();
        match self.agenda.pop_front() {
            Some(Task::Consider(place)) => {
                let ending = self.refused(&place, Refusal::plain(failure));
                self.end_at_once(place, ending);
            }
            Some(Task::Call(place)) => self.conclude(place, failure.into()),
            _ => self.fail(failure),
        }
    }

    /// Ends the run, for a reason that is no one action's.
    pub fn fail(&mut self, failure: Failure) {
        if !self.is_finished() {
            let Reply { code, error, .. } = failure.into();
            self.stop(Status::Failed, &code, error);
        }
    }
}
