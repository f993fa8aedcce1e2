//! A run's calls in flight. Each is a task, so that it goes on while the run commits, and a panic costs one action.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use expr::Failure;
use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::{AbortHandle, JoinError, JoinSet};
use wdl::RetryPolicy;

use super::{Busy, Engine};
use crate::heavy;
use crate::operation::{Call, Operation, Outcome, ProviderCall, Reply};
use crate::record::Place;
use crate::retry::wait_before;
use crate::sequencer::Event;
use crate::shares::Waits;

#[derive(Default)]
pub struct Jobs {
    /// Made with the first job, since many runs have none.
    tasks: Option<JoinSet<(Place, Event)>>,
    by_place: HashMap<Place, AbortHandle>,
    waits: Option<Waits>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }

    /// What a call has been waiting for, if one has yet to find room.
    pub fn waiting_for(&self) -> Option<&'static str> {
        self.waits.as_ref()?.reason()
    }

    pub fn call(&mut self, engine: &Engine, place: Place, call: Call) {
        let (engine, own_place) = (engine.clone(), place.clone());
        self.spawn(place, async move { Event::Returned(own_place, engine.perform(call).await) }.boxed());
    }

    pub fn spawn(&mut self, place: Place, job: BoxFuture<'static, Event>) {
        let (own_place, job) = (place.clone(), self.waits.get_or_insert_default().watch(job));
        let task = self.tasks.get_or_insert_default().spawn(async move {
            let event = AssertUnwindSafe(job).catch_unwind().await.unwrap_or_else(|_| {
                let failure =
                    Failure::new("InternalError", "Millrace failed while running the action. Its log says why.");
                Event::Concluded(own_place.clone(), Reply { in_doubt: true, ..failure.into() })
            });
            (own_place, event)
        });
        self.by_place.insert(place, task);
    }

    pub fn abandon(&mut self, place: &Place) {
        self.by_place.remove(place).inspect(|task| task.abort());
    }

    /// Until a job ends, or without an event until [`Self::waiting_for`] changes.
    pub async fn next(&mut self) -> Option<Event> {
        let (Some(tasks), Some(waits)) = (&mut self.tasks, &mut self.waits) else {
            return std::future::pending().await;
        };
        loop {
            tokio::select! {
                biased;
                Some(ended) = tasks.join_next() => {
                    if let Some(event) = event_of(&mut self.by_place, ended) {
                        return Some(event);
                    }
                }
                () = waits.changed() => return None,
            }
        }
    }

    pub fn ready(&mut self) -> Option<Event> {
        loop {
            let ended = self.tasks.as_mut()?.try_join_next()?;
            if let Some(event) = event_of(&mut self.by_place, ended) {
                return Some(event);
            }
        }
    }
}

fn event_of(by_place: &mut HashMap<Place, AbortHandle>, ended: Result<(Place, Event), JoinError>) -> Option<Event> {
    let (place, event) = ended.ok()?;
    by_place.remove(&place).map(|_| event)
}

impl Engine {
    /// One try of a call, by the connector for its type.
    pub(crate) async fn perform(&self, call: Call) -> Outcome {
        let _slot = self.job_slot(&call).await;
        if call.departure.as_ref().is_some_and(|departure| !departure.claim()) {
            return Outcome::Done(Failure::new("Cancelled", "The run gave the call up before it was made.").into());
        }
        match self.connector_for(&call) {
            Ok(connector) => {
                let workflow = call.origin.workflow.clone();
                heavy::start_if(heavy::is_large(&call.inputs), &workflow, connector.call(call)).await
            }
            Err(failure) => Outcome::Done(failure.into()),
        }
    }

    pub(crate) fn connector_for(&self, call: &Call) -> Result<&Arc<dyn Operation>, Failure> {
        match call.settings.type_name.as_str() {
            "ServiceProvider" => self.connector(&ProviderCall::of(&call.inputs).provider.to_ascii_lowercase()),
            type_name => self.connector(type_name),
        }
    }

    /// By its key among the [`crate::Operations`].
    pub fn connector(&self, key: &str) -> Result<&Arc<dyn Operation>, Failure> {
        let absent = || Failure::new("NotSupported", format!("Millrace has no connector for '{key}'."));
        self.shared.connectors.get(key).ok_or_else(absent)
    }
}

/// The action has ended, so this is tried as its retry policy says, but not again after a restart.
pub fn unsubscribe(engine: Busy, call: Call) {
    let policy = call.inputs.get("retryPolicy").and_then(|policy| RetryPolicy::from_value(&policy.into()).ok());
    tokio::spawn(async move {
        for retries in 0.. {
            let Outcome::Retryable { after, .. } = engine.perform(call.clone()).await else { return };
            let Some(wait) = wait_before(&policy.unwrap_or_default(), retries, after, &call.host.webhook) else {
                break;
            };
            if tokio::time::timeout(wait, engine.stopped()).await.is_ok() {
                break;
            }
        }
        tracing::warn!(workflow = %call.origin.workflow, action = %call.origin.operation, "cannot unsubscribe a webhook");
    });
}
