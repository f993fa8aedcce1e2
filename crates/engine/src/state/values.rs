//! The values in a run's state, and which of them must stay in memory.
//!
//! A step that meets a stub waits for its value and is then tried again. The ending of an action or a run can't wait,
//! so what that reads is pinned, and so is what a call that is out, or a change to a variable, needs.

use std::sync::Arc;

use expr::Value;
use foldhash::HashSet;
use wdl::plan::Kind;

use super::{Frame, Slot, State, Variable};
use crate::large::{address, own_weight};
use crate::program::Program;
use crate::record::{CallStep, Ended, Opening, Payload, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    /// It may leave memory.
    None,
    /// Its large members may leave memory.
    Outline,
    /// It stays until its action ends.
    Action,
    /// It stays for as long as the state has it.
    Run,
}

pub type Visitor<'a> = &'a mut dyn FnMut(&mut Value, Pin);

impl Pin {
    fn run_if(is_pinned: bool) -> Self {
        if is_pinned { Self::Run } else { Self::None }
    }
}

impl State {
    pub fn visit_values(&mut self, visit: Visitor<'_>) {
        let (program, start) = (&self.version.program, Arc::make_mut(&mut self.start));
        visit(&mut start.outputs.value, Pin::run_if(program.pins_trigger));
        start.kept.iter_mut().for_each(|kept| visit(kept, Pin::Run));
        self.variables.iter_mut().for_each(|variable| variable.visit_values(&mut |value| visit(value, Pin::Run)));
        for inheritance in self.inherited.values_mut() {
            visit_all(&mut inheritance.inputs, Pin::None, visit);
            visit_all(&mut inheritance.result, Pin::Run, visit);
        }
        if let Some(response) = &mut self.response {
            // A stateless run holds its answer back until it has finished.
            visit_ended(response, Pin::run_if(program.plan.kind == Kind::Stateless), visit);
        }
        self.root.visit_values(program, visit);
    }

    /// Puts in place the pinned values of a state that was folded with stubs. False while some are wanted.
    pub fn load_pinned(&mut self) -> bool {
        if !self.stubs.exist {
            return true;
        }
        let stubs = std::mem::take(&mut self.stubs);
        self.visit_values(&mut |value, pin| {
            let is_needed = if pin == Pin::Outline { value.is_stub() } else { pin != Pin::None };
            let loaded = is_needed.then(|| value.with_stubs_loaded(&mut |stub| stubs.load(stub)));
            loaded.flatten().into_iter().for_each(|loaded| *value = loaded);
        });
        self.stubs = stubs;
        if self.stubs.are_wanted() {
            return false;
        }
        self.variables.iter_mut().for_each(Variable::apply_deferred);
        self.stubs.end_step();
        true
    }

    /// Puts in place the inputs of a call that has waited, unless some value is wanted.
    pub fn load_inputs(&mut self, place: &Place) {
        let inputs = self.slot(place).inputs();
        let loaded = inputs.and_then(|inputs| inputs.value.with_stubs_loaded(&mut |stub| self.stubs.load(stub)));
        let loaded = loaded.filter(|_| !self.stubs.are_wanted());
        if let Some((loaded, began)) = loaded.zip(self.slot_mut(place).began.as_mut()) {
            Arc::make_mut(began).inputs.iter_mut().for_each(|inputs| inputs.value = loaded.clone());
        }
    }

    /// About the memory of its values, each counted once.
    pub fn weigh(&mut self) -> usize {
        fn weigh(value: &Value, seen: &mut HashSet<usize>) -> usize {
            if !address(value).is_some_and(|at| seen.insert(at)) {
                return 0;
            }
            own_weight(value) + value.children().map(|child| weigh(child, seen)).sum::<usize>()
        }
        let (mut weight, mut seen) = (self.start.raw.as_ref().map_or(0, |raw| raw.bytes.len()), HashSet::default());
        self.visit_values(&mut |value, _| weight += weigh(value, &mut seen));
        weight
    }

    /// The memory of the strings that are being appended to, which are no values.
    pub fn text_weight(&self) -> usize {
        self.variables.iter().map(Variable::text_weight).sum()
    }
}

impl Frame {
    fn visit_values(&mut self, program: &Program, visit: Visitor<'_>) {
        for slot in &mut self.slots {
            slot.visit_values(program, visit);
            let frames = slot.iterations.iter_mut().flat_map(|iterations| iterations.frames.values_mut());
            frames.for_each(|frame| frame.visit_values(program, visit));
        }
    }
}

impl Slot {
    fn visit_values(&mut self, program: &Program, visit: Visitor<'_>) {
        let place = self.began.as_ref().map(|began| &began.place).or(self.ended.as_ref().map(|ended| &ended.place));
        let Some(action) = place.map(|place| &program.actions[place.action]) else { return };
        let needs_own_record = action.tracked.is_some() || matches!(self.opening(), Some(Opening::Call { .. }));
        let pin = match Pin::run_if(action.is_pinned) {
            Pin::None if self.is_active() && needs_own_record => Pin::Action,
            pin => pin,
        };
        let is_between_tries = pin == Pin::Action && action.tracked.is_none() && !self.is_calling;
        if let Some(began) = self.began.as_mut().map(Arc::make_mut) {
            match &mut began.inputs {
                Some(inputs) if is_between_tries => visit_waiting_inputs(&mut inputs.value, visit),
                inputs => visit_all(inputs, pin, visit),
            }
            if let Opening::Call { credentials: Some(credentials), .. } = &mut began.opening {
                visit(&mut credentials.value, pin);
            }
        }
        for step in &mut self.steps {
            match step {
                CallStep::Failed(attempt) => visit_all(&mut Arc::make_mut(attempt).outputs, Pin::None, visit),
                CallStep::Pending { state, .. } => visit(state, pin),
                CallStep::Subscribed(reply) => visit_all(reply, pin, visit),
                CallStep::Child { .. } => {}
            }
        }
        self.ended.iter_mut().for_each(|ended| visit_ended(ended, pin, visit));
    }
}

/// Until a call's next try, which loads them, only its retry policy is read: a child's answer may call for that.
fn visit_waiting_inputs(inputs: &mut Value, visit: Visitor<'_>) {
    const RETRY_POLICY: &str = "retryPolicy";
    visit(inputs, Pin::Outline);
    let Some(mut policy) = inputs.get(RETRY_POLICY).cloned() else { return };
    let had_stubs = policy.has_stubs();
    visit(&mut policy, Pin::Action);
    if had_stubs && let Value::Object(members) = inputs {
        Arc::make_mut(members).set(RETRY_POLICY, policy);
    }
}

fn visit_ended(ended: &mut Arc<Ended>, pin: Pin, visit: Visitor<'_>) {
    let Ended { inputs, outputs, tracked, changes, .. } = Arc::make_mut(ended);
    visit_all(inputs.iter_mut().chain(outputs), pin, visit);
    visit_all(tracked.iter_mut().chain(changes.iter_mut().map(|change| &mut change.operand)), Pin::None, visit);
}

fn visit_all<'a>(payloads: impl IntoIterator<Item = &'a mut Payload>, pin: Pin, visit: Visitor<'_>) {
    payloads.into_iter().for_each(|payload| visit(&mut payload.value, pin));
}
