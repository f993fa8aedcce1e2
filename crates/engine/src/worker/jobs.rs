//! A run's calls in flight. Each is a task, so that it goes on while the run commits, and a panic costs one action.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use expr::Failure;
use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::{AbortHandle, JoinError, JoinSet};
use wdl::plan::ActionId;

use super::Worker;
use crate::connector::{Call, Handler, Outcome, Reply};
use crate::record::Place;
use crate::sequencer::Event;
use crate::shares::Waits;
use crate::{Room, heavy};

#[derive(Default)]
pub struct Jobs {
    /// Made with the first job, since many runs have none.
    tasks: Option<JoinSet<(Place, Event)>>,
    by_place: HashMap<Place, (AbortHandle, Room)>,
    waits: Option<Waits>,
    pub landed: Landed,
}

/// The replies that have come since the run's last commit.
#[derive(Default)]
pub struct Landed {
    /// About their memory.
    pub bytes: usize,
    /// The rooms of the large ones.
    pub rooms: Vec<(ActionId, Room)>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }

    /// What a call has been waiting for, if one has yet to find room.
    pub fn waiting_for(&self) -> Option<&'static str> {
        self.waits.as_ref()?.reason()
    }

    /// `expected` is room that the call waits for before it is made, so that its back end isn't kept waiting for that.
    pub fn call(&mut self, worker: &Worker, place: Place, call: Call, expected: usize) {
        let (worker, own_place, room) = (worker.clone(), place.clone(), call.room.clone());
        let job = async move { Event::Returned(own_place, worker.perform_expecting(call, expected).await) };
        self.spawn_in(room, place, job.boxed());
    }

    pub fn spawn(&mut self, place: Place, job: BoxFuture<'static, Event>) {
        self.spawn_in(Room::default(), place, job);
    }

    /// Makes the waits of another of the run's tasks count as those of its jobs do.
    pub fn watch<F: Future>(&mut self, task: F) -> impl Future<Output = F::Output> + use<F> {
        self.tasks.get_or_insert_default();
        self.waits.get_or_insert_default().watch(task)
    }

    fn spawn_in(&mut self, room: Room, place: Place, job: BoxFuture<'static, Event>) {
        let (own_place, job) = (place.clone(), self.watch(job));
        let task = self.tasks.get_or_insert_default().spawn(async move {
            let event = AssertUnwindSafe(job).catch_unwind().await.unwrap_or_else(|_| {
                let failure =
                    Failure::new("InternalError", "Millrace failed while running the action. Its log says why.");
                Event::Concluded(own_place.clone(), Reply { in_doubt: true, ..failure.into() })
            });
            (own_place, event)
        });
        self.by_place.insert(place, (task, room));
    }

    pub fn abandon(&mut self, place: &Place) {
        self.by_place.remove(place).inspect(|(task, _)| task.abort());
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
                    if let Some(event) = self.landed.event_of(&mut self.by_place, ended) {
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
            if let Some(event) = self.landed.event_of(&mut self.by_place, ended) {
                return Some(event);
            }
        }
    }
}

impl Landed {
    fn event_of(
        &mut self,
        by_place: &mut HashMap<Place, (AbortHandle, Room)>,
        ended: Result<(Place, Event), JoinError>,
    ) -> Option<Event> {
        let (place, event) = ended.ok()?;
        let (_, room) = by_place.remove(&place)?;
        self.bytes += room.size();
        self.rooms.extend((room.held() > 0).then_some((place.action, room)));
        Some(event)
    }
}

impl Worker {
    /// One try of a call, by the connector for its type.
    pub(crate) async fn perform(&self, call: Call) -> Outcome {
        self.perform_expecting(call, 0).await
    }

    async fn perform_expecting(&self, call: Call, expected: usize) -> Outcome {
        // The slot comes first, so that whoever has room needs nothing else to finish and give it back.
        let slot = self.job_slot(&call).await;
        // For the copies that a connector makes of its inputs.
        let copies = match call.room.is_of_large_run() {
            true => 2 * (call.inputs.size() + call.context.as_ref().map_or(0, expr::Value::size)),
            false => 0,
        };
        call.room.assign(slot.holder(), copies);
        call.room.hold_ahead(expected).await;
        if let Err(error) = call.room.grow(copies).await {
            return Outcome::Done(Failure::from(error).into());
        }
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

    /// The run's commit waits for this, so a connector that can't answer in time is taken to agree.
    pub(super) async fn confirm(&self, call: Call) -> Option<Outcome> {
        const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
        tokio::time::timeout(PATIENCE, self.connector_for(&call).ok()?.confirm(call)).await.ok()
    }

    pub(crate) fn connector_for(&self, call: &Call) -> Result<&Arc<dyn Handler>, Failure> {
        let absent =
            || Failure::new("NotSupported", format!("Millrace can't run the type {}.", call.settings.type_name));
        self.connectors.of(call.settings.provider().ok_or_else(absent)?)
    }
}
