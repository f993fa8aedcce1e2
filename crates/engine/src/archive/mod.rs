//! Reading runs from the store: their rows, their relatives, and their journals with the large values of those.

mod evaluation;
mod histories;
mod loading;
mod stored;
mod trees;

use std::sync::Arc;

use store::{RunId, Store};

pub(crate) use loading::room_for;
pub use trees::{Tree, TreeNode};

use crate::journal::decode_signal;
use crate::record::Signal;
use crate::{Budget, Error, Keyring, Result, Workflows};

/// Reads runs, open or ended, within the memory budget. All that it writes is their indexes.
#[derive(Clone)]
pub struct Archive {
    store: Arc<dyn Store>,
    keyring: Arc<Keyring>,
    budget: Budget,
    workflows: Arc<Workflows>,
    index_turns: Arc<stored::Turns>,
}

impl Archive {
    pub(crate) fn new(store: Arc<dyn Store>, keyring: Arc<Keyring>, budget: Budget, workflows: Arc<Workflows>) -> Self {
        Self { store, keyring, budget, workflows, index_turns: Arc::default() }
    }

    pub async fn run(&self, run: RunId) -> Result<store::Run> {
        self.store.run(run).await?.ok_or(Error::NoRun)
    }

    /// Waits for a run to end.
    pub async fn ended(&self, run: RunId) -> Result<store::Run> {
        let mut changes = self.store.changes_of(&[store::Change::Runs]);
        while changes.next().await.is_some() {
            let row = self.run(run).await?;
            if row.status.is_final() {
                return Ok(row);
            }
        }
        Err(Error::Draining)
    }

    /// Whether a run is open, with a cancellation that it has yet to act on.
    pub(crate) async fn is_being_cancelled(&self, run: &store::Run) -> Result<bool> {
        if run.status.is_final() {
            return Ok(false);
        }
        let is_cancel = |(_, body): &(_, Vec<u8>)| matches!(decode_signal(body, &self.keyring), Ok(Signal::Cancel(_)));
        Ok(self.store.signals(run.id).await?.iter().any(is_cancel)
            || self.run(run.id).await?.status == wdl::Status::Cancelled)
    }
}
