//! Turns one run's records into writes to the store.

use expr::secrecy::{Secrecy, Sight};
use store::{Author, Fence, RunId, RunState, RunWrite};

use crate::journal::Writer;
use crate::record::Record;
use crate::state::State;
use crate::{Budget, Version};

pub struct Recorder {
    pub writer: Writer,
    author: Author,
    /// What the store says that the run is waiting for.
    waiting_for: Option<String>,
}

impl Recorder {
    pub fn new(writer: Writer, author: Author) -> Self {
        Self { writer, author, waiting_for: None }
    }

    pub fn having_said(self, waiting_for: Option<String>) -> Self {
        Self { waiting_for, ..self }
    }

    pub fn write(&mut self, run: RunId, version: &Version, records: &[Record], state: Option<RunState>) -> RunWrite {
        if let Some(RunState::Held { waiting_for, .. }) = &state {
            self.waiting_for.clone_from(waiting_for);
        }
        let mut blobs = Vec::new();
        let entries = (!records.is_empty()).then(|| self.writer.entry(records, &mut blobs)).into_iter().collect();
        let fence = self.fence();
        let author = std::mem::replace(&mut self.author, Author::Owner(fence));
        let tracked = records.iter().flat_map(tracked_values).collect();
        RunWrite {
            run,
            workflow: version.workflow,
            author,
            entries,
            blobs,
            tracked,
            consumed: Vec::new(),
            state,
            home: None,
        }
    }

    pub fn fence(&self) -> Fence {
        if let Author::Owner(fence) = self.author { fence } else { Fence::default() }
    }

    /// Whether the store has yet to hear that the run is held, or what it now waits for.
    pub fn is_news(&self, waiting_for: Option<&str>) -> bool {
        matches!(self.author, Author::Creator(_)) || self.waiting_for.as_deref() != waiting_for
    }

    pub fn is_snapshot_due(&self, state: &State, budget: &Budget) -> bool {
        state.finish.is_none() && (self.writer.wants_snapshot() || self.writer.outweighs(budget.limit() / 8))
    }

    pub fn snapshot(&mut self, state: &State, write: &mut RunWrite) {
        write.entries.push(self.writer.snapshot(&state.snapshot(), &mut write.blobs));
    }
}

fn tracked_values(record: &Record) -> impl Iterator<Item = String> {
    let tracked = if let Record::Ended(ended) = record { ended.tracked.as_ref() } else { None };
    let values = tracked.into_iter().flat_map(|tracked| tracked.secrecy.children(&tracked.value));
    let shown = values.filter(|(_, secrecy)| *secrecy != Secrecy::Hidden);
    shown.map(|(value, secrecy)| secrecy.masked(value, Sight::Names).to_text().into_owned())
}
