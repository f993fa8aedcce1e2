//! Keeps a long run's index close to the end of its journal, so that no reader has much to take in.

use store::{RunId, RunState, RunWrite};
use tokio::task::JoinHandle;

use super::Worker;
use crate::Error;
use crate::enqueuer::Recorder;
use crate::journal::stored_size;

/// A run that records less is indexed only if someone reads it.
const DUE_AT_RECORDS: usize = 32 << 10;
/// About as many stored bytes as take as long to read as one record.
const BYTES_PER_RECORD: usize = 64;

/// Says when to index a run, from what it writes while it is in memory.
#[derive(Default)]
pub struct Backlog {
    records: usize,
    /// It was rebuilt from a snapshot or has been due, so it is more than this stay in memory shows.
    is_long: bool,
    has_new_snapshot: bool,
    indexing: Option<JoinHandle<()>>,
}

impl Backlog {
    /// The backlog of a run that comes into memory.
    pub fn of(recorder: &Recorder) -> Self {
        let (has_snapshot, records) = recorder.writer.since_snapshot();
        Self { records, is_long: has_snapshot, ..Self::default() }
    }

    /// Whether to index the run once this write is on disk.
    pub fn is_due_after(&mut self, write: &RunWrite, records: usize) -> bool {
        self.records += records + stored_size(&write.entries) / BYTES_PER_RECORD;
        self.has_new_snapshot |= write.entries.iter().any(|entry| entry.is_snapshot);
        let is_due = self.records >= DUE_AT_RECORDS
            || match write.state {
                Some(RunState::Ended(_)) => self.is_long,
                Some(RunState::Released { .. }) => self.is_long && self.has_new_snapshot,
                _ => false,
            };
        if is_due {
            (self.records, self.is_long, self.has_new_snapshot) = (0, true, false);
        }
        is_due
    }

    /// A run that records faster than it is indexed waits here, so that its index is never far behind.
    pub async fn caught_up(&mut self) {
        if let Some(indexing) = self.indexing.take() {
            _ = indexing.await;
        }
    }

    /// Indexes the run beside its next steps.
    pub fn index(&mut self, worker: Worker, run: RunId) {
        self.indexing = Some(tokio::spawn(async move {
            let indexed = async { worker.archive.index(&worker.archive.run(run).await?).await };
            match indexed.await {
                Ok(()) | Err(Error::NoRun) => {}
                Err(error) => tracing::warn!(%run, %error, "cannot index the run's journal"),
            }
        }));
    }
}
