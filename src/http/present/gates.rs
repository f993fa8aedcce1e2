use api::gate::{Call, Gate, GateProperties, Usage};
use api::path;
use store::{GateMinute, Ticket};

pub fn gate(gate: store::Gate) -> Gate {
    let store::Gate { name, settings, etag, is_paused: paused, held, waiting, waiting_since, .. } = gate;
    let resume_limit = gate.last_limit.filter(|_| settings.limit == 0);
    let properties = GateProperties { settings, paused, resume_limit, etag, held, waiting, waiting_since };
    Gate { id: path::gate(&name), name, kind: "gates".into(), properties }
}

pub fn gate_call(ticket: Ticket, place: Option<u64>) -> Call {
    Call {
        workflow: ticket.workflow_name,
        run: ticket.run.to_string(),
        recorded: ticket.is_recorded,
        action: ticket.call.action,
        indexes: ticket.call.indexes,
        request_time: ticket.requested_at,
        grant_time: ticket.granted_at,
        place,
        set_aside: ticket.is_set_aside,
    }
}

pub fn gate_usage(minute: &GateMinute) -> Usage {
    Usage {
        start: minute.start,
        passes: minute.passes,
        total_wait_millis: minute.total_wait.as_millis() as u64,
        longest_wait_millis: minute.longest_wait.as_millis() as u64,
        most_held: minute.most_held,
    }
}
