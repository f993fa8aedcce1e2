//! A run's tickets, between the sequencer's terms and the store's.

use store::{CallKey, Lane, Ticket, TicketRequest, TicketWrite, WorkerId};
use wdl::plan::Step;

use crate::record::Place;
use crate::sequencer::{Event, Pass, TicketChange};
use crate::state::State;

pub fn write_of(state: &State, unrecorded_on: Option<WorkerId>, changes: Vec<(Place, TicketChange)>) -> TicketWrite {
    let (mut left, mut requested, mut kept) = (Vec::new(), Vec::<TicketRequest>::new(), Vec::new());
    for (place, change) in changes {
        let reaches_out = !matches!(state.program().step(place.action), Step::Workflow { .. });
        let call = key_of(state, place);
        match change {
            TicketChange::Request { gate, is_first, is_in_flight } => {
                let lane = if is_first { Lane::Depth(state.start.depth) } else { Lane::Onward };
                requested.push(TicketRequest { gate, call, lane, reaches_out, is_in_flight });
            }
            TicketChange::Keep => kept.push(call),
            // The store returns tickets first, so it must not hear of what this undoes.
            TicketChange::Return => {
                requested.retain(|request| request.call != call);
                kept.retain(|kept| *kept != call);
                left.push(call);
            }
        }
    }
    if state.finish.is_some() {
        left.clear();
    }
    let is_last = unrecorded_on.is_some() && state.finish.is_some();
    let (run, workflow) = (state.run, state.version.workflow);
    TicketWrite {
        run,
        workflow,
        unrecorded_on,
        left,
        requested,
        kept,
        withheld: None,
        consumed: Vec::new(),
        max_waiting: None,
        is_last,
    }
}

pub fn key_of(state: &State, Place { action, indexes }: Place) -> CallKey {
    CallKey { action: state.program().actions[action].name.to_string(), indexes }
}

pub fn event_of(state: &State, tickets: Vec<Ticket>) -> Event {
    let pass = |Ticket { gate, call, granted_at, .. }| {
        let place = Place { action: state.program().action_id(&call.action)?, indexes: call.indexes };
        Some((place, Pass { gate, is_granted: granted_at.is_some() }))
    };
    Event::Tickets(tickets.into_iter().filter_map(pass).collect())
}
