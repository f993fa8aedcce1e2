//! HttpWebhook triggers: keeps the subscription in step with the definition.

use std::time::Duration;

use expr::Value;
use wdl::Template;
use wdl::plan::TriggerSource;

use super::cursor::{Reason, Saved, State, Subscription, reason_of};
use super::scope::Evaluated;
use super::trigger::Trigger;
use super::watcher::{Memory, Next};
use crate::connector::{Outcome, Purpose};
use crate::worker::reply_of;
use crate::{Result, Worker};

/// The wait before a service that is down is asked again for a subscription, and the least that it may name instead.
const OUTAGE_WAIT: Duration = Duration::from_mins(1);
const SHORTEST_OUTAGE_WAIT: Duration = Duration::from_secs(1);

/// Whether the trigger, as it is now, would subscribe just as it did before.
pub fn is_wanted(trigger: &Trigger, subscription: &Subscription) -> bool {
    matches!(trigger.plan().source, TriggerSource::Webhook)
        && trigger.is_active()
        // While the request can't be evaluated, the subscription that works is better than none.
        && request(trigger, "subscribe", None).ok().is_none_or(|request| request.fingerprint == subscription.fingerprint)
}

/// A crash between the call and its commit subscribes again, with the same callback address.
pub async fn subscribe(trigger: &Trigger, saved: &Saved<'_>, memory: &mut Memory) -> Result<Next> {
    let Evaluated { value: inputs, fingerprint, mut secrets } = match request(trigger, "subscribe", None) {
        Ok(request) => request,
        Err(reason) => return memory.give_up(saved, reason).await,
    };
    let spec = trigger.call_spec();
    let outcome = spec.call(&trigger.worker, Purpose::Subscribe, inputs.clone(), None).await;
    if let Some(wait) = memory.retries.wait(&trigger.worker, Purpose::Subscribe, &inputs, &outcome) {
        return Ok(Next::after(wait));
    }
    // An outage must not leave the trigger deaf. A call that may have taken effect could subscribe twice, though.
    let again = match &outcome {
        Outcome::Retryable { reply, after } if !reply.in_doubt => {
            Some(after.unwrap_or(OUTAGE_WAIT).max(SHORTEST_OUTAGE_WAIT))
        }
        _ => None,
    };
    let reply = reply_of(outcome);
    if reply.status.is_failure() {
        let on_change =
            memory.give_up(saved, reason_of("The subscribe call", &reply, &trigger.worker, &secrets)).await?;
        return Ok(again.map_or(on_change, Next::after));
    }
    let outputs = Value::object([("subscribe", reply.outputs.unwrap_or_default())]);
    let (unsubscribe, fault) = match request(trigger, "unsubscribe", Some(outputs)) {
        Ok(request) => {
            secrets.extend(&request.secrets);
            (Some(request.value).filter(|inputs| inputs.get(wdl::connection::URI).is_some()), None)
        }
        Err(reason) => (None, Some(reason)),
    };
    let state = State::Subscribed(Subscription { fingerprint, spec, unsubscribe, secrets });
    match fault {
        Some(reason) => saved.miss(reason, None, Some(saved.moved_to(&state)?)).await?,
        None => saved.save(&state).await?,
    }
    Ok(Next::Now)
}

/// When the retry policy is spent, the failure is recorded and the subscription is forgotten.
pub async fn unsubscribe(
    worker: &Worker,
    subscription: &Subscription,
    saved: &Saved<'_>,
    memory: &mut Memory,
) -> Result<Next> {
    if let Some(inputs) = &subscription.unsubscribe {
        let outcome = subscription.spec.call(worker, Purpose::Unsubscribe, inputs.clone(), None).await;
        if let Some(wait) = memory.retries.wait(worker, Purpose::Unsubscribe, inputs, &outcome) {
            return Ok(Next::after(wait));
        }
        let reply = reply_of(outcome);
        if reply.status.is_failure() {
            let reason = reason_of("The unsubscribe call", &reply, worker, &subscription.secrets);
            saved.miss(reason, None, Some(saved.moved_to(&State::Idle)?)).await?;
            return Ok(Next::Now);
        }
    }
    saved.save(&State::Idle).await?;
    Ok(Next::Now)
}

fn request(trigger: &Trigger, name: &str, outputs: Option<Value>) -> Result<Evaluated, Reason> {
    let mut request = trigger.evaluate(trigger.plan().inputs.field(name).unwrap_or(&Template::NULL), outputs)?;
    // A policy beside the two requests serves the one that has none of its own.
    if let (Some(own), Some(shared)) = (request.value.as_object(), trigger.plan().inputs.field("retryPolicy"))
        && own.get("retryPolicy").is_none()
    {
        let mut own = own.clone();
        own.insert("retryPolicy", trigger.evaluate(shared, None)?.value);
        request.value = own.into();
    }
    Ok(request)
}
