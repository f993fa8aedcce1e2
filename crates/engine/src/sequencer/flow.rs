//! What runs when: `runAfter`, skipping, and the status of a body.

use std::sync::Arc;

use expr::Value;
use expr::secrecy::Failed;
use wdl::Status;
use wdl::plan::{Kind, Step};

use super::Sequencer;
use super::ending::{Ending, Refusal};
use crate::record::{Began, Ended, Opening, Payload, Place, Record, Secrecy};
use crate::state::Body;

/// Each task looks at the state before it acts, so one that is repeated or comes early does no harm.
pub enum Task {
    /// Start or skip an action, if all that it runs after has ended.
    Consider(Place),
    /// End a body, if all its actions have ended.
    Close(Body),
    /// Begin a loop's next iterations, or end it.
    Iterate(Place),
    /// Make a call, once its inputs, or what its script reads, are loaded.
    Call(Place),
}

/// What starting an action comes to.
pub enum Started {
    Ended(Ending),
    Began(Option<Payload>, Opening),
}

impl Sequencer {
    pub(super) fn perform(&mut self, task: Task) {
        match task {
            Task::Consider(place) => self.consider(place),
            Task::Close(body) => self.close(body),
            Task::Iterate(place) => self.iterate(place),
            Task::Call(place) => self.call_once_loaded(place),
        }
    }

    /// Sets a body going, whether it is new or has been rebuilt half done.
    pub(super) fn open(&mut self, body: Body) {
        let (mut all_ended, mut active) = (true, Vec::new());
        for action in &self.state.version.program.plan.blocks[body.block].actions {
            let slot = self.state.slot_at(*action, &body.indexes);
            all_ended &= slot.ended.is_some();
            if slot.is_active() {
                active.push(body.place(*action));
            } else if slot.ended.is_none() && self.predecessors_ended(*action, &body.indexes) {
                self.agenda.push_back(Task::Consider(body.place(*action)));
            }
        }
        // At once, since a signal for one of them may be the very reason that the run was rebuilt.
        active.into_iter().for_each(|place| self.proceed(place));
        if all_ended {
            self.agenda.push_back(Task::Close(body));
        }
    }

    fn predecessors_ended(&self, action: usize, indexes: &[u32]) -> bool {
        let run_after = &self.state.program().plan.actions[action].run_after;
        run_after.iter().all(|(earlier, _)| self.state.slot_at(*earlier, indexes).ended.is_some())
    }

    fn consider(&mut self, place: Place) {
        if self.state.slot(&place).status().is_some() || !self.predecessors_ended(place.action, &place.indexes) {
            return;
        }
        let program = self.state.program();
        let unmet = program.plan.actions[place.action].run_after.iter().find_map(|(earlier, wanted)| {
            let status = self.state.slot_at(*earlier, &place.indexes).status()?;
            (!wanted.contains(status)).then_some((*earlier, status))
        });
        let mut started = match unmet {
            Some((earlier, status)) => {
                let message =
                    format!("It doesn't run after '{}' has ended as {status}.", program.actions[earlier].name);
                Started::Ended(Ending::skipped("ActionConditionFailed", message))
            }
            None => match self.attempt(|| Task::Consider(place.clone()), |this| this.start_action(&place)) {
                Some(started) => started.unwrap_or_else(|refusal| Started::Ended(self.refused(&place, refusal))),
                None => return,
            },
        };
        let started_at = self.take_first_try();
        self.replace_stubs_if_pinned(&place, &mut started);
        if self.defers(|| Task::Consider(place.clone())) {
            return;
        }
        match started {
            Started::Ended(ending) => self.end_at_once(place, Ending { started_at, ..ending }),
            Started::Began(inputs, opening) => {
                let taken = if let Opening::Block(block) = opening { Some(block) } else { None };
                let at = started_at.unwrap_or(self.now);
                self.record(Record::Began(Arc::new(Began { place: place.clone(), at, inputs, opening })));
                let not_taken = || Ending::skipped("ActionBranchingConditionNotSatisfied", "Its branch was not taken.");
                self.skip_contents(&place, taken, &not_taken);
                self.proceed(place);
            }
        }
    }

    pub(super) fn start_action(&self, place: &Place) -> Result<Started, Refusal> {
        let action = &self.state.program().plan.actions[place.action];
        if let Some(result) = self.state.inherited.get(place).and_then(|inheritance| inheritance.result.as_ref()) {
            return Ok(Started::Ended(self.given_result(place, result)));
        }
        if let Some(result) = &action.static_result {
            return self.static_result(place, result).map(Started::Ended);
        }
        match &action.step {
            Step::Compose => self.compose(place).map(Started::Ended),
            Step::Data(_) => Ok(Started::Ended(self.data_operation(place))),
            Step::InitializeVariables(variables) => self.initialize(place, variables).map(Started::Ended),
            Step::ChangeVariable(variable, change) => self.change(place, *variable, *change).map(Started::Ended),
            Step::Response => self.respond(place).map(Started::Ended),
            Step::Terminate => self.terminate(place).map(Started::Ended),
            Step::Wait => self.delay(place),
            Step::Scope { body } => Ok(Started::Began(None, Opening::Block(*body))),
            Step::If { then, otherwise, .. } => self.choose_branch(place, *then, *otherwise),
            Step::Switch { cases, default, .. } => self.choose_case(place, cases, *default),
            Step::Loop { kind, .. } => self.begin_loop(place, kind),
            Step::Workflow { .. } | Step::Operation => self.prepare_call(place),
        }
    }

    /// Carries on with an action that has begun.
    fn proceed(&mut self, place: Place) {
        let slot = self.state.slot(&place);
        match slot.opening().filter(|_| slot.is_active()) {
            Some(Opening::Block(block)) => self.open(Body::within(&place, *block)),
            Some(Opening::Items | Opening::Passes { .. }) => self.proceed_with_loop(place),
            Some(Opening::Delay(_) | Opening::Call { .. }) => self.proceed_with_call(place),
            None => {}
        }
    }

    pub(super) fn end_at_once(&mut self, place: Place, ending: Ending) {
        let not_entered = || Ending::skipped("ActionDependencyFailed", "The action around it was skipped or failed.");
        self.skip_contents(&place, None, &not_entered);
        let succeeded = ending.status == Status::Succeeded;
        match self.state.program().step(place.action) {
            Step::Terminate if succeeded => self.stop_as_terminated(place, ending),
            // A stateless run holds its answer back until it has finished.
            Step::Response if succeeded && self.state.program().plan.kind == Kind::Stateful => {
                self.end(place, ending);
                self.send_answer();
            }
            _ => self.end(place, ending),
        }
    }

    /// Skips all that a container holds, but for one block. A loop's contents have no place until it iterates.
    pub(super) fn skip_contents(&mut self, container: &Place, but: Option<usize>, why: &dyn Fn() -> Ending) {
        let step = self.state.program().step(container.action);
        if step.is_loop() {
            return;
        }
        for block in step.blocks().into_iter().filter(|block| Some(*block) != but) {
            for action in self.state.program().plan.blocks[block].actions.clone() {
                let place = container.sibling(action);
                self.skip_contents(&place, None, why);
                self.record_ending(place, why());
            }
        }
    }

    /// Ends an action and sets going whatever was waiting for it.
    pub(super) fn end(&mut self, place: Place, ending: Ending) {
        let successors = &self.state.version.program.actions[place.action].successors;
        self.agenda.extend(successors.iter().map(|successor| Task::Consider(place.sibling(*successor))));
        if successors.is_empty() {
            self.agenda.push_back(Task::Close(self.state.body_of(&place)));
        }
        self.record_ending(place, ending);
    }

    pub(super) fn record_ending(&mut self, place: Place, ending: Ending) {
        let record = self.ending_record(place, ending);
        self.record(record);
    }

    #[inline]
    pub(super) fn ending_record(&mut self, place: Place, ending: Ending) -> Record {
        let Ending { status, code, error, inputs, outputs, changes, in_doubt, started_at } = ending;
        let took = started_at.map_or(0, |at| self.now.duration_since(at).as_millis());
        let mut ended = Ended {
            place,
            at: self.now,
            took_millis: took.try_into().unwrap_or_default(),
            status,
            code,
            error,
            inputs,
            outputs,
            changes,
            tracked: None,
            reused: false,
            in_doubt,
        };
        ended.tracked = self.tracked_properties(&ended);
        Record::Ended(Arc::new(ended))
    }

    fn tracked_properties(&mut self, ended: &Ended) -> Option<Payload> {
        self.state.program().actions[ended.place.action].tracked.as_ref()?;
        if ended.status == Status::Skipped || self.state.program().plan.kind == Kind::Stateless {
            return None;
        }
        // They read the action's own record.
        self.state.slot_mut(&ended.place).ended = Some(Arc::new(ended.clone()));
        let scope = self.scope(&ended.place);
        let tracked = self.state.program().actions[ended.place.action].tracked.as_ref()?;
        let tracked = self.evaluate_now(|| scope.evaluate(tracked));
        // What the action did stands, so a mistake here is reported without failing it.
        Some(tracked.unwrap_or_else(|Failed { error, secrets }| {
            Payload::clear(Value::object([("$error", self.settings.scrub(&error.to_string(), &secrets).into())]))
        }))
    }

    fn close(&mut self, body: Body) {
        let leaves = &self.state.program().leaves[body.block];
        if leaves.iter().any(|leaf| self.state.slot_at(*leaf, &body.indexes).ended.is_none()) {
            return;
        }
        let status = if self.state.failed_ends(&body).is_empty() { Status::Succeeded } else { Status::Failed };
        match self.state.owner_of(&body) {
            None => self.finish_naturally(status),
            Some((owner, Some(index))) => self.end_iteration(owner, index, status),
            Some((owner, None)) if self.state.slot(&owner).is_active() => self.end(owner, Ending::of_container(status)),
            Some(_) => {}
        }
    }

    pub(super) fn refused(&self, place: &Place, refusal: Refusal) -> Ending {
        let action = &self.state.program().actions[place.action];
        Ending::of_refusal(refusal, &action.name, Secrecy::Clear.hidden_if(action.settings.secure_inputs))
    }

    /// An action's inputs, as secret as what they read and as the action asks.
    pub(super) fn inputs(&self, place: &Place) -> Result<Payload, Refusal> {
        let action = &self.state.program().actions[place.action];
        Ok(self.scope(place).evaluate(&action.inputs)?.hidden_if(action.settings.secure_inputs))
    }

    pub(super) fn outputs_secrecy(&self, place: &Place, computed_from: Secrecy) -> Secrecy {
        computed_from.hidden_if(self.state.program().actions[place.action].settings.secure_outputs)
    }
}
