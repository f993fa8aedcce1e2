//! One question to a polling trigger's connector.

use std::time::Duration;

use expr::Value;
use wdl::Template;

use super::calls::{Caller, Retries, reason_of, reply_of};
use super::cursor::{Position, Reason};
use super::scope::{Basis, Evaluated, spelling};
use super::trigger::Trigger;
use crate::Firing;
use crate::operation::{Outcome, Purpose};

pub struct Poll {
    /// What the trigger fires with, or why it doesn't.
    pub news: Result<Firing, Reason>,
    pub state: Option<(Basis, Value)>,
    /// The wait that the other side asked for, in place of the recurrence's.
    pub after: Option<Duration>,
    /// The poll failed, and the retry policy wants it made again after this wait.
    pub retry: Option<Duration>,
}

pub async fn poll(trigger: &Trigger, position: &Position, retries: &mut Retries) -> Poll {
    let Evaluated { value: inputs, basis } = match trigger.evaluate(&trigger.plan().inputs, None) {
        Ok(inputs) => inputs,
        Err(reason) => return Poll { news: Err(reason), state: position.poll.clone(), after: None, retry: None },
    };
    let address = address_basis(trigger).unwrap_or(basis);
    let before = position.poll.clone().filter(|(belongs_to, _)| *belongs_to == address).map(|(_, state)| state);
    let outcome = Caller::of(trigger).call(&trigger.engine, Purpose::Poll, inputs.clone(), before.clone()).await;
    let retry = retries.wait(&trigger.engine, Purpose::Poll, &inputs, &outcome);
    let (reply, fired, kept, state, after) = match outcome {
        Outcome::Polled { reply, fired, kept, state, after } => (reply, fired, kept, state, after),
        failure => (reply_of(failure), false, Vec::new(), before, None),
    };
    let news = match &reply.outputs {
        Some(outputs) if fired || conditions_read_the_status(trigger) => {
            Ok(Firing { outputs: outputs.clone(), kept, ..Firing::default() })
        }
        _ => Err(reason_of("The poll", &reply)),
    };
    Poll { news, state: state.map(|state| (address, state)), after, retry }
}

/// A place to continue from is kept when a password or a header changes, but not when the trigger asks elsewhere.
fn address_basis(trigger: &Trigger) -> Option<Basis> {
    let inputs = &trigger.plan().inputs;
    let address = match inputs.field("serviceProviderConfiguration") {
        // Only the provider knows which of its parameters matter, so it judges its own state.
        Some(configuration) => vec![configuration.field("serviceProviderId")?.clone()],
        None => [inputs.field("uri")?].into_iter().chain(inputs.field("queries")).cloned().collect(),
    };
    trigger.evaluate(&Template::Array(address), None).ok().map(|address| address.basis)
}

/// A built-in connector is polled every few seconds, so the history has the same answer only once in a row.
pub fn records_repeats(trigger: &Trigger) -> bool {
    trigger.plan().inputs.field("serviceProviderConfiguration").is_none()
}

/// Then they alone decide which answers start a run.
fn conditions_read_the_status(trigger: &Trigger) -> bool {
    trigger.plan().conditions.iter().any(|condition| {
        // Without its punctuation, a path reads the same whether it is written with dots or with brackets.
        let mut letters = spelling(condition).to_json().to_ascii_lowercase();
        letters.retain(|character| character.is_ascii_alphabetic());
        letters.contains("triggeroutputsstatuscode") || letters.contains("triggercode")
    })
}
