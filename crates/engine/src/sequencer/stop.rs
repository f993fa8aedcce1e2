//! The ways that a run ends.

use std::sync::Arc;

use expr::secrecy::{Secrets, Sight};
use expr::{Text, Value};
use wdl::Status;
use wdl::plan::Kind;

use super::ending::{Ending, action_failed, concealed};
use super::inline::{fault_from, run_status};
use super::{Effect, Sequencer};
use crate::connector::{Call, Kept, Outcome, Purpose, Reply};
use crate::program::Answers;
use crate::record::{Cancellation, Fault, Finish, Payload, Place, Record};
use crate::state::{Body, CANCELLED, Scope};

impl Sequencer {
    pub(super) fn finish_naturally(&mut self, status: Status) {
        let error = status.is_failure().then(action_failed);
        self.finish(status, error.as_ref().map(|error| error.code.clone()), error);
    }

    pub(super) fn stop_as_terminated(&mut self, terminate: Place, ending: Ending) {
        let inputs = ending.inputs.clone().unwrap_or_default();
        let error = inputs.member("runError").map(|error| {
            let shown = |name| error.member(name).map(|part| (name, part.secrecy.masked(&part.value, Sight::Names)));
            let fault = fault_from(&Value::object(["code", "message"].into_iter().filter_map(shown)));
            concealed(fault, &Secrets::default(), error.secrecy.member("message").has_hidden())
        });
        self.record_ending(terminate, ending);
        self.stop(run_status(&inputs.value).unwrap_or(Status::Failed), "Terminated", error);
    }

    pub(super) fn cancel(&mut self, cancellation: Option<Arc<Cancellation>>) {
        cancellation.into_iter().for_each(|cancellation| self.record(Record::Cancelled(cancellation)));
        self.stop(Status::Cancelled, CANCELLED, None);
    }

    pub(super) fn time_out(&mut self) {
        let stateless = if self.state.program().plan.kind == Kind::Stateless { "Stateless." } else { "" };
        let message = format!("The run took longer than Runtime.Backend.{stateless}FlowRunTimeout allows.");
        self.stop(Status::TimedOut, "RunTimedOut", Some(Fault { code: "RunTimedOut".into(), message: message.into() }));
    }

    pub(super) fn stop(&mut self, status: Status, code: &str, error: Option<Fault>) {
        self.stop_body(&Body::ROOT, code);
        self.finish(status, Some(code.into()), error);
    }

    /// Cancels what is running and skips what has yet to start.
    fn stop_body(&mut self, body: &Body, code: &str) {
        for action in self.state.program().plan.blocks[body.block].actions.clone() {
            let place = body.place(action);
            match self.state.slot(&place).status() {
                None => {
                    let skipped = || Ending::new(Status::Skipped, code);
                    self.skip_contents(&place, None, &skipped);
                    self.record_ending(place, skipped());
                }
                Some(Status::Running) => {
                    for inner in self.running_bodies(&place) {
                        self.stop_body(&inner, code);
                        if let Some((owner, Some(index))) = self.state.owner_of(&inner) {
                            self.end_iteration(owner, index, Status::Cancelled);
                        }
                    }
                    let in_doubt = self.give_up(&place);
                    self.record_ending(place, Ending { in_doubt, ..Ending::new(Status::Cancelled, code) });
                }
                Some(_) => {}
            }
        }
    }

    fn finish(&mut self, status: Status, code: Option<Text>, error: Option<Fault>) {
        match (status == Status::Succeeded).then(|| self.confirmation()).flatten() {
            Some(call) => {
                (self.unconfirmed, self.output.confirmation) = (code, Some(Box::new(call)));
                self.agenda.clear();
            }
            None => self.record_finish(status, code, error),
        }
    }

    /// The call that asks whether what started the run was whole, if its trigger wants that asked.
    pub(super) fn confirmation(&self) -> Option<Call> {
        let inputs = Kept::all(self.state.start.kept.as_ref()).find_map(|kept| kept.confirm)?;
        let trigger = self.state.program().plan.triggers.get(self.state.start.trigger)?;
        let origin = self.state.version.origin(trigger.name.as_str().into());
        Some(self.call_from(origin, Arc::new(trigger.settings.clone()), Purpose::Action, inputs))
    }

    pub(super) fn finish_as_confirmed(&mut self, outcome: Option<Outcome>) {
        let (secrecy, code) = (self.state.start.outputs.secrecy.flattened(), self.unconfirmed.take());
        let Some(Outcome::Noted { reply: Reply { error: Some(error), .. }, notes }) = outcome else {
            return self.record_finish(Status::Succeeded, code, None);
        };
        notes.into_iter().for_each(|note| {
            self.record(Record::Noted(Payload { value: Value::object([note]), secrecy: secrecy.clone() }))
        });
        let error = concealed(error, &Secrets::of([&self.state.start.outputs]), false);
        self.record_finish(Status::Failed, Some(error.code.clone()), Some(error));
    }

    fn record_finish(&mut self, status: Status, code: Option<Text>, error: Option<Fault>) {
        let outputs = self.run_outputs();
        self.record(Record::Finished(Arc::new(Finish { at: self.now, status, code, error, outputs })));
        self.agenda.clear();
        let program = self.state.program();
        if program.plan.kind == Kind::Stateless || (self.state.response.is_none() && program.answers != Answers::Never)
        {
            self.send_answer();
        }
    }

    pub(super) fn send_answer(&mut self) {
        self.output.effects.extend(self.state.answer().map(Effect::Answer));
    }

    /// An output that can't be evaluated is left out: the run's status is settled by then.
    fn run_outputs(&self) -> Option<Payload> {
        let program = self.state.program();
        program.outputs.first()?;
        let scope = Scope::new(&self.state, &self.settings, self.now, None);
        let named = program.plan.outputs.iter().zip(&program.outputs);
        let values = named.filter_map(|((name, _), output)| {
            Some((name.as_str(), self.evaluate_now(|| scope.evaluate(output)).ok()?))
        });
        Some(Payload::object(values))
    }
}
