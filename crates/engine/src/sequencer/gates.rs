//! Takes each call through its gates, one after another and in the same order as every other call.

use expr::{Failure, Value};
use store::{GateId, Lane};
use url::Url;
use wdl::plan::Step;

use super::{Activity, Sequencer};
use crate::operation::Endpoint;
use crate::record::{CallStep, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pass {
    pub gate: GateId,
    pub is_granted: bool,
}

/// What a call asks of the gates, in the commit of the records that come with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TicketChange {
    Request { gate: GateId, lane: Lane, reaches_out: bool },
    Keep,
    Return,
}

impl Sequencer {
    /// For a run whose calls are mocked.
    pub fn ignore_gates(&mut self) {
        self.ignores_gates = true;
    }

    /// False if the call must wait, or has failed.
    pub(super) fn passes_gates(&mut self, place: &Place, inputs: &Value) -> bool {
        let (gates, program) = (&self.settings.gates, self.state.program());
        let named = program.plan.actions[place.action].gate.as_deref();
        if (named.is_none() && gates.is_empty()) || self.ignores_gates || self.is_polling(place) {
            return true;
        }
        if let Some(name) = named.filter(|name| gates.named(name).is_none()) {
            let message =
                format!("There is no gate named '{name}', so the call was not made. Create the gate, then resubmit.");
            self.conclude(place.clone(), Failure::new("GateNotFound", message).into());
            return false;
        }
        let last = self.passes.get(place).and_then(|passes| passes.last()).copied();
        let gate = match last {
            Some(Pass { gate, is_granted: false }) => gate,
            _ => {
                let type_name = &program.actions[place.action].settings.type_name;
                let endpoint = Endpoint::address_of(type_name, inputs, &self.settings.connections);
                let address = endpoint.as_ref().map(Url::as_str).or(inputs.get("uri").and_then(Value::as_str));
                let by_host = address.into_iter().flat_map(|address| gates.guarding(address));
                let wanted = by_host.chain(named.and_then(|name| gates.named(name)));
                let Some(gate) = wanted.filter(|gate| last.is_none_or(|last| *gate > last.gate)).min() else {
                    return true;
                };
                let lane = if last.is_some() { Lane::Onward } else { Lane::Depth(self.state.start.depth) };
                let reaches_out = !matches!(program.step(place.action), Step::Workflow { .. });
                self.output.tickets.push((place.clone(), TicketChange::Request { gate, lane, reaches_out }));
                self.passes.entry(place.clone()).or_default().push(Pass { gate, is_granted: false });
                gate
            }
        };
        self.active.insert(place.clone(), Activity::AtGate(gate));
        false
    }

    /// The back end is at work from its 202 on, even while a poll waits to be tried again.
    fn is_polling(&self, place: &Place) -> bool {
        self.state.slot(place).steps.iter().any(|step| matches!(step, CallStep::Pending { .. }))
    }

    /// Before `step` is recorded.
    pub(super) fn adjust_tickets(&mut self, place: &Place, step: &CallStep) {
        match step {
            _ if !self.passes.contains_key(place) => {}
            CallStep::Subscribed(_) => self.return_tickets(place),
            _ if self.is_polling(place) => {}
            CallStep::Failed(_) => self.return_tickets(place),
            CallStep::Pending { .. } | CallStep::Child { .. } => {
                self.output.tickets.push((place.clone(), TicketChange::Keep));
            }
        }
    }

    pub(super) fn return_tickets(&mut self, place: &Place) {
        if self.passes.remove(place).is_some() {
            self.output.tickets.push((place.clone(), TicketChange::Return));
        }
    }

    /// `tickets` are all that the store has for the run, oldest first.
    pub(super) fn tickets_read(&mut self, tickets: Vec<(Place, Pass)>) {
        self.passes.clear();
        // A rebuilt run has asked for tickets that it may have already. Those that it lacks are asked for again below.
        self.output.tickets.retain(|(_, change)| !matches!(change, TicketChange::Request { .. }));
        for (place, pass) in tickets {
            self.passes.entry(place).or_default().push(pass);
        }
        let at_gates = self.active.iter().filter(|(_, activity)| matches!(activity, Activity::AtGate(_)));
        for place in at_gates.map(|(place, _)| place.clone()).collect::<Vec<_>>() {
            self.call(place);
        }
    }
}
