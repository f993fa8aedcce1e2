//! How secret the reply to a call is.

use expr::secrecy::{Secrets, derive_opaquely};
use expr::{Object, Value};
use wdl::Status;
use wdl::plan::Step;

use super::credentials::secrets_of_call;
use super::ending::Ending;
use super::{Event, Sequencer};
use crate::heavy;
use crate::operation::{Outcome, Reply};
use crate::record::{Opening, Payload, Place, Secrecy, Signal};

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
            && (!self.settings.in_use().is_empty() || self.active.keys().any(has_secrets))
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
        } else if action.is_transform {
            secrecy = derive_opaquely(outputs, inputs.map(std::slice::from_ref).unwrap_or_default(), "body");
        }
        // A child knows what is secret in its Response, but not what a refusal quotes.
        if !matches!(self.state.program().step(place.action), Step::Workflow { .. }) || reply.status.is_failure() {
            secrecy = secrecy.joined(secrets.search(outputs)).joined(self.settings.in_use().search(outputs));
        }
        if let Some(error) = &mut reply.error {
            error.message = self.settings.in_use().scrub(&error.message).into();
        }
        Ending::of_reply(reply, &secrets, self.outputs_secrecy(place, secrecy))
    }
}

/// A script's context, less the inputs and the headers unless its code names them. Nearly every call has a secret in
/// those, and nearly every script reads only bodies.
fn mentioned_in(code: &str, mut context: Payload) -> Payload {
    if context.secrecy.is_clear() {
        return context;
    }
    let code = code.to_ascii_lowercase();
    let narrowed = |mut record: Payload| {
        if !code.contains("inputs") {
            record.set("inputs", Payload::default());
        }
        if let Some(mut outputs) = record.member("outputs").filter(|_| !code.contains("headers")) {
            outputs.set("headers", Payload::default());
            record.set("outputs", outputs);
        }
        record
    };
    let actions = context.member("actions").unwrap_or_default();
    let names = actions.value.as_object().into_iter().flat_map(Object::iter).map(|(name, _)| name);
    let records = names.map(|name| (name.clone(), narrowed(actions.member(name).unwrap_or_default())));
    context.set("actions", Payload::object(records));
    context.set("trigger", narrowed(context.member("trigger").unwrap_or_default()));
    context
}
