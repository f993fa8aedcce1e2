//! A run that keeps no history, in a workflow with a concurrency limit: it waits in memory for a slot in the store.

use std::sync::Arc;

use jiff::Timestamp;
use store::{Commit, Committed, TicketWrite, TriggerWrite};
use tokio::sync::oneshot;

use super::Runner;
use crate::worker::tickets;
use crate::{Error, Result};

impl Runner {
    /// Answers once the run has its place in the queue, or has been refused one.
    pub async fn begin_in_turn(
        mut self: Box<Self>,
        trigger: Option<TriggerWrite>,
        max_waiting: u32,
    ) -> Result<Committed> {
        let own = tickets::write_of(self.sequencer.state(), Some(self.worker.id), Vec::new());
        let tickets = Some(TicketWrite { max_waiting: Some(max_waiting), ..own });
        let commit = Arc::new(Commit { tickets, trigger, ..Commit::default() });
        self.open_mailbox();
        let (accept, accepted) = oneshot::channel();
        // On a task of its own, so that a caller who hangs up during the commit leaks no slot.
        tokio::spawn(async move {
            let committed = self.commit(commit).await;
            let has_place = matches!(&committed, Ok(Committed::Done { refused }) if refused.is_empty());
            let _ = accept.send(committed);
            if has_place && self.wait_for_slot().await {
                self.drive().await;
            }
        });
        accepted.await.map_err(Error::damaged)?
    }

    /// The run's first signal says that it has its slot. False when the worker has stopped.
    async fn wait_for_slot(&mut self) -> bool {
        while self.consumed.is_empty() && !self.sequencer.is_finished() {
            if !self.wait_until(Timestamp::MAX).await {
                return false;
            }
        }
        true
    }
}
