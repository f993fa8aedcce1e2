//! How secret the reply to a call is.

use expr::Value;
use expr::secrecy::{Secrets, Sight, derive_opaquely};
use wdl::Status;
use wdl::plan::Step;

use super::credentials::{secrets_of_call, unmask};
use super::ending::Ending;
use super::{Event, Sequencer};
use crate::connector::{Outcome, Reply, SCRIPT_THREW};
use crate::heavy;
use crate::record::{Opening, Payload, Place, Record, Secrecy, Signal};
use crate::state::Slot;

impl Sequencer {
    /// Whether handling the event is heavy work, because a large reply must be searched.
    pub fn searches_much(&self, event: &Event) -> bool {
        let outputs = match event {
            Event::Returned(
                _,
                Outcome::Done(reply)
                | Outcome::Retryable { reply, .. }
                | Outcome::Noted { reply, .. }
                | Outcome::Received { reply, .. },
            ) => reply.outputs.as_ref(),
            Event::Signal(Signal::Callback { outputs, .. }) => Some(outputs),
            _ => None,
        };
        let has_secrets = |place: &Place| {
            self.state.program().actions[place.action].is_script() || !self.secrets_sent(place).is_empty()
        };
        outputs.is_some_and(heavy::is_large)
            && (!self.settings.in_use().is_empty() || !self.sent.is_empty() || self.active.keys().any(has_secrets))
    }

    pub(super) fn secrets_sent(&self, place: &Place) -> Secrets {
        let slot = self.state.slot(place);
        let (Some(Opening::Call { credentials, .. }), Some(shown)) = (slot.opening(), slot.inputs()) else {
            return Secrets::default();
        };
        let mut secrets = secrets_of_call(shown, credentials.as_ref(), &self.settings);
        if !self.state.start.tracking_secrecy.is_clear() {
            secrets.add_credential(&self.state.client_tracking_id());
        }
        secrets
    }

    pub(super) fn note_secured_data_sent(&mut self, place: &Place) {
        let slot = self.state.slot(place);
        let Some(inputs) = slot.inputs().filter(|inputs| inputs.secrecy.has_hidden() || has_credentials(slot)) else {
            return;
        };
        let action = &self.state.program().actions[place.action];
        let (false, Some(Opening::Call { credentials, .. })) =
            (action.is_script() || action.is_transform, slot.opening())
        else {
            return;
        };
        let mut secrets = Secrets::default();
        add_data(&unmask(inputs, credentials.as_ref()), &mut secrets);
        for note in self.sent.note(&secrets, &self.state.notes) {
            self.record(Record::Noted(note));
        }
    }

    /// `known` is what the reply's sender has said of its secrecy.
    pub(super) fn ending_of(&self, place: &Place, mut reply: Reply, known: Secrecy) -> Ending {
        reply.in_doubt |= reply.status != Status::Succeeded && self.orphaned.contains(place);
        let action = &self.state.program().actions[place.action];
        let (inputs, mut secrets) = (self.state.slot(place).inputs(), self.secrets_sent(place));
        let (outputs, mut secrecy) = (reply.outputs.as_ref().unwrap_or(&Value::Null), known);
        if action.is_script() {
            let inputs = inputs.cloned().unwrap_or_default();
            let code = inputs.value.get("code").map(|code| code.to_text().into_owned()).unwrap_or_default();
            let context = self.scope(place).script_context(place.action);
            secrets.add_credential(&context);
            let operands = [mentioned_in(&code, context), inputs];
            secrets.extend(&Secrets::of(&operands));
            secrecy = derive_opaquely(outputs, &operands, &format!("{code}\0body"));
            if let Some(error) = &mut reply.error {
                error.message = masked_throw(&error.message, &operands, &code).into();
            }
        } else if action.is_transform {
            secrecy = derive_opaquely(outputs, inputs.map(std::slice::from_ref).unwrap_or_default(), "body");
        }
        // A child knows what is secret in its Response, but not what a refusal quotes.
        if !matches!(self.state.program().step(place.action), Step::Workflow { .. }) || reply.status.is_failure() {
            secrecy = secrecy.joined(secrets.search(outputs)).joined(self.settings.in_use().search(outputs));
        }
        // A script and a map can give only what they have read.
        if !action.is_script() && !action.is_transform {
            secrecy = secrecy.joined(self.sent.search(outputs));
        }
        if let Some(error) = &mut reply.error {
            error.message = self.settings.in_use().scrub(&error.message).into();
        }
        let mut ending = Ending::of_reply(reply, &secrets, self.outputs_secrecy(place, secrecy));
        if let Some(error) = &mut ending.error {
            error.message = self.sent.scrub(&error.message).into();
        }
        ending
    }
}

fn has_credentials(slot: &Slot) -> bool {
    matches!(slot.opening(), Some(Opening::Call { credentials: Some(_), .. }))
}

/// Adds the secrets in a call's inputs, less what only says how to call, which secured inputs hide too.
fn add_data(inputs: &Payload, secrets: &mut Secrets) {
    for (name, member) in inputs.members() {
        if name.eq_ignore_ascii_case("headers") && member.value.as_object().is_some() {
            add_data(&member, secrets);
        } else if member.secrecy.has_hidden() && !wdl::credentials::is_manner_of_calling(name) {
            secrets.add_credential(&member);
        }
    }
}

/// A script's error, with the text that was thrown masked as its result would be. The kind and the line stay.
fn masked_throw(message: &str, operands: &[Payload], code: &str) -> String {
    let Some(thrown) = message.strip_prefix(SCRIPT_THREW) else { return message.to_owned() };
    let is_kind = |kind: &str| kind.ends_with("Error") && kind.bytes().all(|letter| letter.is_ascii_alphabetic());
    let start = thrown.find(": ").filter(|at| is_kind(&thrown[..*at])).map_or(0, |at| at + ": ".len());
    let (kind, rest) = thrown.split_at(start);
    let is_line = |text: &str| text.strip_suffix(')').is_some_and(|number| number.parse::<u32>().is_ok());
    let end = rest.rsplit_once(" (line ").filter(|(_, line)| is_line(line)).map_or(rest.len(), |(text, _)| text.len());
    let (text, line) = (Value::from(&rest[..end]), &rest[end..]);
    let shown = derive_opaquely(&text, operands, code).masked(&text, Sight::Names);
    format!("{SCRIPT_THREW}{kind}{}{line}", shown.to_text())
}

/// A script's context, less the inputs, the headers and the queries unless its code names them. Nearly every call has a
/// secret in those, and nearly every script reads only bodies.
fn mentioned_in(code: &str, mut context: Payload) -> Payload {
    if context.secrecy.is_clear() {
        return context;
    }
    let code = code.to_ascii_lowercase();
    let narrowed = |mut record: Payload| {
        if !code.contains("inputs") {
            record.set("inputs", Payload::default());
        }
        for part in ["headers", "queries"].into_iter().filter(|part| !code.contains(part)) {
            if let Some(mut outputs) = record.member("outputs") {
                outputs.set(part, Payload::default());
                record.set("outputs", outputs);
            }
        }
        record
    };
    let actions = context.member("actions").unwrap_or_default();
    let records = actions.members().map(|(name, record)| (name.clone(), narrowed(record)));
    context.set("actions", Payload::object(records));
    context.set("trigger", narrowed(context.member("trigger").unwrap_or_default()));
    context
}
