//! Which of the queued commits make the next transaction. Large ones go a few megabytes at a time, in turns with all
//! the small ones, so that neither a small commit nor a heartbeat waits for a backlog of them.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::mpsc::UnboundedReceiver;

use super::blobs::is_in_parts;
use crate::Commit;

const MOST_COMMITS: usize = 1024;
const LARGE_FROM: usize = 64 << 10;
/// Of the large commits in one transaction, unless the first has more.
const MOST_BYTES: usize = 2 << 20;

pub struct Batches<T> {
    queue: UnboundedReceiver<(Arc<Commit>, T)>,
    large: VecDeque<(Arc<Commit>, T)>,
    was_small: bool,
}

impl<T> Batches<T> {
    pub fn new(queue: UnboundedReceiver<(Arc<Commit>, T)>) -> Self {
        Self { queue, large: VecDeque::new(), was_small: false }
    }

    /// Fills `batch`, which must be empty. False once the queue has closed.
    pub async fn next(&mut self, batch: &mut Vec<(Arc<Commit>, T)>) -> bool {
        if self.large.is_empty() || !(self.was_small || self.queue.is_empty()) {
            self.queue.recv_many(batch, MOST_COMMITS).await;
            self.large.extend(batch.extract_if(.., |(commit, _)| size(commit) >= LARGE_FROM));
        }
        self.was_small = !batch.is_empty();
        let mut bytes = 0;
        while !self.was_small
            && let Some(request) =
                self.large.pop_front_if(|(commit, _)| bytes == 0 || bytes + size(commit) <= MOST_BYTES)
        {
            bytes += size(&request.0);
            batch.push(request);
        }
        !batch.is_empty()
    }
}

fn size(commit: &Commit) -> usize {
    let entries = commit.runs.iter().flat_map(|run| &run.entries).map(|entry| entry.records.len());
    let blobs =
        commit.runs.iter().flat_map(|run| &run.blobs).filter(|blob| !is_in_parts(blob)).map(|blob| blob.data.len());
    entries.chain(blobs).chain(commit.signals.iter().map(|signal| signal.body.len())).sum()
}
