//! Actions that take time: delays, operations, webhooks and child workflows, with their retries and time-outs.

use std::sync::Arc;
use std::time::Duration;

use expr::{Failure, Text, Value};
use ids::RunId;
use jiff::Timestamp;
use wdl::plan::{Kind, Settings, Step};
use wdl::{RetryPolicy, Status};

use super::credentials::{mask, unmask};
use super::ending::{Ending, Refusal};
use super::flow::{Started, Task};
use super::{Activity, ChildCall, Effect, Sequencer, after};
use crate::connector::{Call, Departure, Origin, Outcome, Purpose, Reply, RunOrigin, is_retryable};
use crate::record::{Answer, Attempt, CallStep, Opening, Payload, Place, Record, Secrecy, Signal, derived_id};
use crate::retry;
use crate::settings::secrecy_of_request;
use crate::state::{CHILD_CANCELLED, Slot, TOO_DEEP};

/// How many parent runs a run may have above it.
pub const MAX_DEPTH: u32 = 64;

fn invalid(message: impl Into<String>) -> Failure {
    Failure::bad_request("InvalidTemplate", message)
}

fn too_deep() -> Failure {
    Failure::new(TOO_DEEP, format!("Workflows may call each other {MAX_DEPTH} deep, and no deeper."))
}

fn child_cancelled() -> Failure {
    Failure::new(CHILD_CANCELLED, "Someone cancelled the child run, or a run under it, so it isn't tried again.")
}

fn retry_policy(inputs: &Value) -> Result<RetryPolicy, String> {
    inputs.get("retryPolicy").map_or(Ok(RetryPolicy::Default), |policy| RetryPolicy::from_value(&policy.into()))
}

fn deadline(slot: &Slot) -> Option<Timestamp> {
    if let Opening::Call { deadline, .. } = slot.opening()? { *deadline } else { None }
}

impl Sequencer {
    pub(super) fn delay(&self, place: &Place) -> Result<Started, Refusal> {
        let inputs = self.inputs(place)?;
        let member = |object: &str, name: &str| inputs.value.get(object)?.get(name);
        let count = member("interval", "count").and_then(Value::to_whole_number).filter(|count| *count >= 0);
        let unit = member("interval", "unit").and_then(Value::as_str);
        let until = match (member("until", "timestamp").and_then(Value::as_str), count.zip(unit)) {
            (Some(timestamp), _) => expr::time::parse_timestamp(timestamp),
            (None, Some((count, unit))) => expr::time::add(self.now, count, unit),
            (None, None) => {
                let message =
                    "It needs 'until.timestamp', or an 'interval' with a 'unit' and a whole 'count' of 0 or more.";
                return Err(Refusal::plain(invalid(message)));
            }
        };
        let until = until.map_err(|error| Refusal::new(error, &inputs))?;
        Ok(Started::Began(Some(inputs), Opening::Delay(until)))
    }

    pub(super) fn prepare_call(&self, place: &Place) -> Result<Started, Refusal> {
        let program = self.state.program();
        if matches!(program.step(place.action), Step::Workflow { .. }) && self.state.start.depth >= MAX_DEPTH {
            return Err(Refusal::plain(too_deep()));
        }
        let mut inputs = self.inputs(place)?;
        if let Some(earlier) = self.state.inherited.get(place).and_then(|inheritance| inheritance.inputs.as_ref()) {
            let earlier = Payload { value: self.scope(place).whole(earlier.value.clone()), ..earlier.clone() };
            earlier.member("body").into_iter().for_each(|body| inputs.set("body", body));
        }
        let authentication = self.scope(place).evaluate(&program.actions[place.action].authentication)?;
        if !authentication.value.is_null() {
            inputs.set("authentication", authentication);
        }
        let policy = || inputs.member("retryPolicy").unwrap_or_default();
        retry_policy(&inputs.value).map_err(|message| Refusal::new(invalid(message), &policy()))?;
        let deadline = self.timeout(place)?.map(|timeout| after(self.now, timeout));
        let (shown, credentials) = mask(&inputs);
        Ok(Started::Began(Some(shown), Opening::Call { deadline, credentials }))
    }

    pub(super) fn timeout(&self, place: &Place) -> Result<Option<Duration>, Refusal> {
        let timeout = self.scope(place).evaluate(&self.state.program().actions[place.action].timeout)?.value;
        let duration = timeout.as_str().and_then(wdl::duration::iso8601);
        if duration.is_none() && !timeout.is_null() {
            return Err(Refusal::plain(invalid("Its 'limit.timeout' must be an ISO 8601 duration such as PT20S.")));
        }
        Ok(duration)
    }

    /// Makes the call or waits, as the action's last step says.
    pub(super) fn proceed_with_call(&mut self, place: Place) {
        let slot = self.state.slot(&place);
        let deadline = deadline(slot);
        self.timers.extend([deadline, slot.wakes_at()].into_iter().flatten().map(|at| (at, place.clone())));
        let is_due = slot.steps.is_empty() && slot.wakes_at().is_none() && deadline.is_none_or(|at| self.now < at);
        self.active.insert(place.clone(), Activity::Waiting);
        if is_due {
            self.call(place);
        }
    }

    /// The inputs of a call that has waited, and what a script reads, may have to be loaded first.
    pub(super) fn call(&mut self, place: Place) {
        if !self.must_load_for(&place) {
            return self.call_now(place);
        }
        if !self.agenda.iter().any(|task| matches!(task, Task::Call(queued) if *queued == place)) {
            self.agenda.push_back(Task::Call(place));
        }
    }

    pub(super) fn script_context(&self, place: &Place) -> Value {
        let scope = self.scope(place);
        scope.whole(scope.script_context(place.action).value)
    }

    pub(super) fn call_now(&mut self, place: Place) {
        let Some(shown) = self.state.slot(&place).inputs().map(|inputs| inputs.value.clone()) else { return };
        if !self.passes_gates(&place, &shown) {
            return;
        }
        self.note_secured_data_sent(&place);
        let slot = self.state.slot(&place);
        let (Some(Opening::Call { credentials, .. }), Some(shown)) = (slot.opening(), slot.inputs()) else { return };
        let inputs = unmask(shown, credentials.as_ref());
        let program = self.state.program();
        let action = &program.actions[place.action];
        let effect = if let Step::Workflow { child } = program.step(place.action) {
            Effect::CallChild(
                place.clone(),
                ChildCall {
                    workflow: child.as_str().into(),
                    inputs,
                    waits: program.plan.kind == Kind::Stateful && !action.settings.has_option("DisableAsyncPattern"),
                    inherited: self.state.inherited.get(&place).and_then(|inheritance| inheritance.child),
                    tried: slot.children_by_try().rev().flatten().collect(),
                },
            )
        } else {
            let purpose = if action.is_webhook() { Purpose::Subscribe } else { Purpose::Action };
            let state = slot.steps.iter().rev().find_map(|step| match step {
                CallStep::Pending { state, .. } => Some(state.clone()),
                _ => None,
            });
            let departure = Some(Departure::default());
            self.departures.extend(departure.clone().map(|departure| (place.clone(), departure)));
            let secrets = self.secrets_sent(&place);
            let context = action.is_script().then(|| self.script_context(&place));
            Effect::Call(
                place.clone(),
                Box::new(Call {
                    state,
                    context,
                    departure,
                    secrets,
                    ..self.describe_call(&place, purpose, inputs.value)
                }),
            )
        };
        self.output.effects.push(effect);
        self.state.slot_mut(&place).is_calling = true;
        self.active.insert(place, Activity::Calling { since: self.now });
    }

    fn describe_call(&self, place: &Place, purpose: Purpose, inputs: Value) -> Call {
        let (state, version) = (&self.state, &self.state.version);
        let action = &version.program.actions[place.action];
        let key_of = state.inherited.get(place).and_then(|inheritance| inheritance.key_of).unwrap_or(state.run);
        let keyed =
            if purpose == Purpose::Unsubscribe { &format!("{}/unsubscribe", action.name) } else { &*action.name };
        let run = RunOrigin {
            name: state.run.to_string(),
            client_tracking_id: state.start.tracking_id.as_deref().map_or_else(|| state.run.to_string(), str::to_owned),
            idempotency_key: derived_id(key_of, keyed, &place.indexes),
        };
        let origin = Origin { run: Some(run), ..version.origin(action.name.clone()) };
        self.call_from(origin, action.settings.clone(), purpose, inputs)
    }

    pub(super) fn call_from(&self, origin: Origin, settings: Arc<Settings>, purpose: Purpose, inputs: Value) -> Call {
        let (state, version) = (&self.state, &self.state.version);
        Call {
            purpose,
            inputs,
            secrets: Default::default(),
            state: None,
            context: None,
            settings,
            origin,
            host: self.settings.host.clone(),
            app_settings: self.settings.app_settings.clone(),
            connections: self.settings.connections.clone(),
            artifacts: version.artifacts.clone(),
            kept: state.start.kept.clone(),
            notes: state.notes.clone(),
            departure: None,
            room: Default::default(),
        }
    }

    pub(super) fn timer_fired(&mut self, at: Timestamp, place: Place) {
        let slot = self.state.slot(&place);
        if matches!(slot.opening(), Some(Opening::Delay(_))) {
            self.settle(&place);
            self.end(place, Ending::new(Status::Succeeded, "OK"));
        } else if deadline(slot).is_some_and(|deadline| deadline <= self.now) {
            let in_doubt = self.give_up(&place);
            self.end(place, Ending { in_doubt, ..Ending::timed_out() });
        } else if slot.wakes_at() == Some(at) {
            self.call(place);
        }
    }

    pub(super) fn call_returned(&mut self, place: Place, outcome: Outcome) {
        if !matches!(self.active.get(&place), Some(Activity::Calling { .. })) {
            return;
        }
        let is_webhook = self.state.program().actions[place.action].is_webhook();
        match outcome {
            Outcome::Done(reply) if is_webhook && reply.status == Status::Succeeded => {
                let reply = self.ending_of(&place, reply, Secrecy::Clear).outputs;
                self.progress_call(place, CallStep::Subscribed(reply));
            }
            Outcome::Done(reply) | Outcome::Polled { reply, .. } => self.conclude(place, reply),
            Outcome::Staged { reply, changes } => {
                let is_hidden = self.state.slot(&place).inputs().is_some_and(|inputs| inputs.secrecy.has_hidden());
                self.output.staged.extend(changes.into_iter().map(|write| write.hidden_if(is_hidden)));
                self.conclude(place, reply);
            }
            Outcome::Noted { reply, notes } => {
                let secrecy =
                    self.state.slot(&place).inputs().map(|inputs| inputs.secrecy.flattened()).unwrap_or_default();
                for note in notes {
                    self.record(Record::Noted(Payload { value: Value::object([note]), secrecy: secrecy.clone() }));
                }
                self.conclude(place, reply);
            }
            Outcome::Received { reply, secrecy } => self.conclude_knowing(place, reply, secrecy),
            Outcome::Retryable { reply, after } => {
                let ending = self.ending_of(&place, reply, Secrecy::Clear);
                self.retry_or_end(place, ending, after);
            }
            Outcome::Pending { state, after: wait } => {
                self.progress_call(place, CallStep::Pending { state, at: after(self.now, wait) });
            }
        }
    }

    pub(super) fn conclude(&mut self, place: Place, reply: Reply) {
        self.conclude_knowing(place, reply, Secrecy::Clear);
    }

    fn conclude_knowing(&mut self, place: Place, reply: Reply, secrecy: Secrecy) {
        if self.active.contains_key(&place) {
            let ending = self.ending_of(&place, reply, secrecy);
            self.settle(&place);
            self.end(place, ending);
        }
    }

    pub(super) fn child_started(&mut self, place: Place, run: RunId, workflow: Text) {
        if self.active.contains_key(&place) {
            self.progress_call(place, CallStep::Child { run, workflow });
        }
    }

    pub(super) fn child_answered(&mut self, place: Place, answer: Answer) {
        if !self.active.contains_key(&place) {
            return;
        }
        let mut reply = Reply::http(answer.status, answer.headers, answer.body);
        let gives_up = (answer.too_deep || answer.cancelled) && reply.status.is_failure();
        if gives_up {
            reply.error = Reply::from(if answer.too_deep { too_deep() } else { child_cancelled() }).error;
        }
        let ending = self.ending_of(&place, reply, answer.secrecy);
        if is_retryable(answer.status) && !gives_up {
            return self.retry_or_end(place, ending, None);
        }
        self.settle(&place);
        self.end(place, ending);
    }

    pub(super) fn receive(&mut self, signal: Signal) {
        match signal {
            Signal::Cancel(cancellation) => self.cancel(cancellation),
            Signal::ChildAnswered { child, answer } => {
                if let Some(place) = self.active.keys().find(|place| self.state.slot(place).child() == Some(child)) {
                    self.child_answered(place.clone(), answer);
                }
            }
            Signal::Callback { action, indexes, outputs } => {
                let program = self.state.program();
                if let Some(action) = program.action_id(&action).filter(|action| program.actions[*action].is_webhook())
                {
                    let secrecy = secrecy_of_request(&outputs);
                    self.conclude_knowing(Place { action, indexes }, Reply::succeeded(outputs), secrecy);
                }
            }
        }
    }

    fn retry_or_end(&mut self, place: Place, ending: Ending, asked: Option<Duration>) {
        let slot = self.state.slot(&place);
        let since_last_poll = slot.steps.iter().rev().take_while(|step| !matches!(step, CallStep::Pending { .. }));
        let retries = since_last_poll.filter(|step| matches!(step, CallStep::Failed(_))).count() as u32;
        let policy = slot.inputs().and_then(|inputs| retry_policy(&inputs.value).ok()).unwrap_or_default();
        let host = &self.settings.host;
        let defaults = if self.state.program().actions[place.action].is_webhook() { &host.webhook } else { &host.http };
        let wait = retry::wait_before(&policy, retries, asked, defaults).filter(|_| retries < host.max_retry_count);
        let Some(wait) = wait else {
            self.settle(&place);
            return self.end(place, ending);
        };
        let started_at = match self.active.get(&place) {
            Some(Activity::Calling { since }) => *since,
            _ => slot.child().map_or(self.now, RunId::time),
        };
        let Ending { code, error, outputs, in_doubt, .. } = ending;
        let attempt =
            Attempt { started_at, ended_at: self.now, retry_at: after(self.now, wait), code, error, outputs, in_doubt };
        self.progress_call(place, CallStep::Failed(Arc::new(attempt)));
    }

    fn progress_call(&mut self, place: Place, step: CallStep) {
        self.adjust_tickets(&place, &step);
        self.state.slot_mut(&place).is_calling = false;
        self.record(Record::Progressed(place.clone(), step));
        self.proceed_with_call(place);
    }

    /// Stops an action before its own end, and with it the child that it is waiting for. True if its call was out.
    pub(super) fn give_up(&mut self, place: &Place) -> bool {
        let is_out = matches!(self.active.get(place), Some(Activity::Calling { .. }))
            && !self.departures.get(place).is_some_and(Departure::claim);
        self.output.effects.extend(self.state.slot(place).child().map(Effect::CancelChild));
        self.settle(place);
        is_out || self.orphaned.contains(place)
    }

    /// Lets go of all that an action holds, just before its ending is recorded.
    fn settle(&mut self, place: &Place) {
        let slot = self.state.slot(place);
        for at in [deadline(slot), slot.wakes_at()].into_iter().flatten() {
            self.timers.remove(&(at, place.clone()));
        }
        if let Some(Activity::Calling { .. }) = self.active.remove(place) {
            self.output.effects.push(Effect::Abandon(place.clone()));
        }
        self.departures.remove(place);
        self.return_tickets(place);
        let unsubscribe = &self.state.program().actions[place.action].unsubscribe;
        let unsubscribe = self.evaluate_now(|| self.scope(place).evaluate(unsubscribe));
        if let Ok(Payload { value: request @ Value::Object(_), .. }) = unsubscribe
            && request.get(wdl::connection::URI).is_some()
        {
            let call = self.describe_call(place, Purpose::Unsubscribe, request);
            self.output.effects.push(Effect::Unsubscribe(Box::new(call)));
        }
    }
}
