//! Counts of the runs that keep no history. They gather in memory, so a crash loses the last second's.

use std::collections::HashMap;
use std::sync::Mutex;

use jiff::Timestamp;
use store::{Durations, Ending, UnrecordedKey};

use super::Worker;
use crate::Version;
use crate::sync::locked;

#[derive(Default)]
pub(super) struct Tallies {
    counts: Mutex<HashMap<UnrecordedKey, Durations>>,
    /// A worker that is ending waits for a flush that is under way.
    flushing: tokio::sync::Mutex<()>,
}

pub(crate) fn minute_of(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second() / 60 * 60).unwrap_or(time)
}

impl Worker {
    pub(crate) fn note_stateless_end(&self, version: &Version, ending: &Ending) {
        let key = UnrecordedKey {
            workflow: version.workflow,
            version: version.id,
            started_at: minute_of(ending.started_at),
            status: ending.status,
            failed_action: ending.cause.as_ref().and_then(|cause| cause.action.clone()),
            error_code: ending.cause.as_ref().map(|cause| cause.code.clone()),
        };
        let took = ending.ended_at.duration_since(ending.started_at).try_into().unwrap_or_default();
        locked(&self.live.tallies.counts).entry(key).or_default().add(Durations::of_one(took));
    }

    /// Stores the counts that have gathered. If that fails they are dropped, so that memory stays bounded.
    pub(crate) async fn flush_tallies(&self) {
        let _flushing = self.live.tallies.flushing.lock().await;
        let tallies: Vec<_> = locked(&self.live.tallies.counts).drain().collect();
        // First, so that no crash finds a run both open and counted.
        if let Err(error) = self.report_stateless_runs().await {
            tracing::warn!("The number of open stateless runs was not stored: {error}");
        }
        if !tallies.is_empty()
            && let Err(error) = self.store.count_unrecorded(&tallies).await
        {
            tracing::warn!("Some stateless runs were not counted: {error}");
        }
    }
}
