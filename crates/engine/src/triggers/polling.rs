//! One question to a polling trigger's connector.

use std::time::Duration;

use expr::Value;
use jiff::Timestamp;
use wdl::Template;
use wdl::connection::{QUERIES, URI};

use super::cursor::{Reason, reason_of};
use super::scope::Evaluated;
use super::trigger::Trigger;
use crate::connector::{Outcome, Purpose};
use crate::trigger_state::{Fingerprint, Position};
use crate::worker::{Retries, reply_of};
use crate::{Firing, heavy};

pub struct Poll {
    /// What the trigger fires with, or why it doesn't.
    pub news: Result<Firing, Reason>,
    pub state: Option<(Fingerprint, Value)>,
    /// The wait that the other side asked for.
    pub after: Option<Wait>,
    /// The wait that replaces `after` if `splitOn` and the conditions leave nothing of the news.
    pub after_no_run: Option<Wait>,
    /// The poll failed, and the retry policy wants it made again after this wait.
    pub retry: Option<Duration>,
}

pub enum Wait {
    /// The poll brought news and more may follow, so this replaces the recurrence's wait.
    Exactly(Duration),
    /// This may put the next poll off, but not bring it forward.
    AtLeast(Duration),
}

impl Wait {
    /// The time of the next poll, where `scheduled` is the recurrence's.
    pub fn ends(&self, now: Timestamp, scheduled: Option<Timestamp>) -> Option<Timestamp> {
        match *self {
            Self::Exactly(wait) => now.checked_add(wait).ok().or(scheduled),
            Self::AtLeast(wait) => now.checked_add(wait).ok().max(scheduled),
        }
    }
}

pub async fn poll(trigger: &Trigger, position: &Position, retries: &mut Retries) -> Poll {
    let Evaluated { value: inputs, fingerprint, secrets } = match trigger.evaluate(&trigger.plan().inputs, None) {
        Ok(inputs) => inputs,
        Err(reason) => {
            return Poll {
                news: Err(reason),
                state: position.poll.clone(),
                after: None,
                after_no_run: None,
                retry: None,
            };
        }
    };
    let address = address_fingerprint(trigger).unwrap_or(fingerprint);
    let before = position.poll.clone().filter(|(belongs_to, _)| *belongs_to == address).map(|(_, state)| state);
    let outcome = trigger.call_spec().call(&trigger.worker, Purpose::Poll, inputs.clone(), before.clone()).await;
    let retry = retries.wait(&trigger.worker, Purpose::Poll, &inputs, &outcome);
    // A call that ended otherwise has no reply that could be read, whatever its status was.
    let is_answered = matches!(outcome, Outcome::Polled { .. } | Outcome::Retryable { .. });
    let (reply, fired, kept, state, after) = match outcome {
        Outcome::Polled { reply, fired, kept, state, after } => {
            (reply, fired, kept, state, after.map(if fired { Wait::Exactly } else { Wait::AtLeast }))
        }
        Outcome::Retryable { reply, after } => (reply, false, Vec::new(), before, after.map(Wait::AtLeast)),
        failure => (reply_of(failure), false, Vec::new(), before, None),
    };
    let news = match &reply.outputs {
        Some(outputs) if fired || is_answered && trigger.plan().conditions_read_the_status => {
            let is_large = !secrets.is_empty() && heavy::is_large(outputs);
            let secrecy = heavy::run_if(is_large, &trigger.workflow.name, || secrets.search(outputs)).await;
            let kept = kept.into_iter().map(Value::from).collect();
            Ok(Firing { outputs: outputs.clone(), secrecy, kept, ..Firing::default() })
        }
        _ => Err(reason_of("The poll", &reply, &trigger.worker, &secrets)),
    };
    // A service may answer 200 with nothing that starts a run. A built-in connector knows when it has a backlog.
    let after_no_run = match after {
        Some(Wait::Exactly(wait)) if !is_built_in(trigger) => Some(Wait::AtLeast(wait)),
        _ => None,
    };
    Poll { news, state: state.map(|state| (address, state)), after, after_no_run, retry }
}

fn is_built_in(trigger: &Trigger) -> bool {
    trigger.plan().inputs.field("serviceProviderConfiguration").is_some()
}

/// A place to continue from is kept when a password or a header changes, but not when the trigger asks elsewhere.
fn address_fingerprint(trigger: &Trigger) -> Option<Fingerprint> {
    let inputs = &trigger.plan().inputs;
    let address = match inputs.field("serviceProviderConfiguration") {
        // Only the provider knows which of its parameters matter, so it judges its own state.
        Some(configuration) => vec![configuration.field("serviceProviderId")?.clone()],
        None => [inputs.field(URI)?].into_iter().chain(inputs.field(QUERIES)).cloned().collect(),
    };
    trigger.evaluate(&Template::Array(address), None).ok().map(|address| address.fingerprint)
}

/// A built-in connector is polled every few seconds, so the history has the same answer only once in a row.
pub fn records_repeats(trigger: &Trigger) -> bool {
    !is_built_in(trigger)
}
