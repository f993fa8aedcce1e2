//! Takes each call through its gates, one after another and in the same order as every other call.

use std::collections::BTreeSet;

use expr::{Failure, Value};
use ids::GateId;

use super::{Activity, Sequencer};
use crate::connector::address_of;
use crate::record::{CallStep, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pass {
    pub gate: GateId,
    pub is_granted: bool,
}

/// What a call asks of the gates, in the commit of the records that come with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TicketChange {
    /// Asks for a slot. `is_first` if the call has no ticket at another gate.
    Request {
        gate: GateId,
        is_first: bool,
        is_in_flight: bool,
    },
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
        let has_slots = self.takes_slots(place, inputs);
        if has_slots && self.is_handing_over {
            self.active.insert(place.clone(), Activity::Withheld);
        }
        has_slots && !self.is_handing_over
    }

    fn takes_slots(&mut self, place: &Place, inputs: &Value) -> bool {
        let gates = &self.settings.gates;
        let named = self.state.program().plan.actions[place.action].gate.as_deref();
        if (named.is_none() && gates.is_empty()) || self.ignores_gates {
            return true;
        }
        if self.is_polling(place) {
            self.count_in(place, inputs);
            return true;
        }
        if let Some(name) = named.filter(|name| gates.named(name).is_none()) {
            let message =
                format!("There is no gate named '{name}', so the call was not made. Create the gate, then resubmit.");
            self.conclude(place.clone(), Failure::new("GateNotFound", message).into());
            return false;
        }
        if self.stays_at_gate(place) {
            return false;
        }
        let last = self.passes.get(place).into_iter().flatten().map(|pass| pass.gate).max();
        let Some(gate) = self.gates_of(place, inputs).into_iter().find(|gate| Some(*gate) > last) else { return true };
        self.request(place, gate, false);
        self.active.insert(place.clone(), Activity::AtGate(gate));
        false
    }

    /// True if the call has asked for a slot that it has yet to get. It is then waiting there.
    pub(super) fn stays_at_gate(&mut self, place: &Place) -> bool {
        let awaited = self.passes.get(place).into_iter().flatten().filter(|pass| !pass.is_granted);
        let awaited = awaited.map(|pass| pass.gate).min();
        self.active.extend(awaited.map(|gate| (place.clone(), Activity::AtGate(gate))));
        awaited.is_some()
    }

    /// The gates that apply to a call, by name or by host.
    fn gates_of(&self, place: &Place, inputs: &Value) -> BTreeSet<GateId> {
        let (gates, program) = (&self.settings.gates, self.state.program());
        let address = || address_of(&program.actions[place.action].settings, inputs, &self.settings.connections);
        let named = program.plan.actions[place.action].gate.as_deref().and_then(|name| gates.named(name));
        gates.guarding(address).chain(named).collect()
    }

    fn request(&mut self, place: &Place, gate: GateId, is_in_flight: bool) {
        let passes = self.passes.entry(place.clone()).or_default();
        let is_first = passes.is_empty();
        passes.push(Pass { gate, is_granted: is_in_flight });
        self.output.tickets.push((place.clone(), TicketChange::Request { gate, is_first, is_in_flight }));
    }

    /// Gives the calls in flight a slot at each gate that has come to apply to them since they began.
    pub fn count_calls_in_flight(&mut self) {
        if self.settings.gates.is_empty() || self.ignores_gates {
            return;
        }
        for place in self.places_that(|_| true) {
            let is_in_flight = matches!(self.active[&place], Activity::Calling { .. }) || self.is_polling(&place);
            if let Some(inputs) = self.state.slot(&place).inputs().filter(|_| is_in_flight) {
                self.count_in(&place, &inputs.value.clone());
            }
        }
    }

    fn count_in(&mut self, place: &Place, inputs: &Value) {
        for gate in self.gates_of(place, inputs) {
            if !self.passes.get(place).into_iter().flatten().any(|pass| pass.gate == gate) {
                self.request(place, gate, true);
                if self.is_polling(place) {
                    self.output.tickets.push((place.clone(), TicketChange::Keep));
                }
            }
        }
    }

    /// The back end is at work from its 202 on, even while a poll waits to be tried again.
    pub(super) fn is_polling(&self, place: &Place) -> bool {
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
        for place in self.places_that(|activity| matches!(activity, Activity::AtGate(_))) {
            self.call(place);
        }
    }
}
