//! Folds a claimed run's journal, with stubs for all the large values that it can do without.

use std::sync::Arc;

use store::{Author, Claim, Commit, JournalSpan, RunState};

use super::Worker;
use crate::archive::room_for;
use crate::enqueuer::Recorder;
use crate::journal::{Missing, Writer, unfolded_size};
use crate::shares::Waits;
use crate::state::State;
use crate::{Result, Version, heavy};

impl Worker {
    pub(super) async fn fold(&self, claim: Claim) -> Result<(State, Recorder)> {
        let version = self.workflows.version(claim.version).await?;
        let (mut waits, mut said) = (Waits::default(), None);
        let mut folding = Box::pin(waits.watch(self.fold_in_room(claim, &version)));
        let recorder = |writer| Recorder::new(writer, Author::Owner(claim.fence));
        loop {
            tokio::select! {
                biased;
                folded = &mut folding => {
                    return folded.map(|(state, writer)| (state, recorder(writer).having_said(said)));
                }
                () = waits.changed(), if said.is_none() => {
                    said = waits.reason().map(str::to_owned);
                    let held = RunState::Held { worker: self.id, waiting_for: said.clone() };
                    let mut recorder = recorder(Writer::new(version.clone(), self.keyring.clone()));
                    let runs = vec![recorder.write(claim.run, &version, &[], Some(held))];
                    self.commit(Commit { runs, ..Commit::default() }).await?;
                }
            }
        }
    }

    async fn fold_in_room(&self, claim: Claim, version: &Arc<Version>) -> Result<(State, Writer)> {
        let (entries, room) = (
            self.store.journal(claim.run, JournalSpan::SinceSnapshot).await?,
            self.budget.room_of(&version.workflow_name),
        );
        room.hold_ahead(unfolded_size(&entries).min(self.budget.limit() / 4)).await;
        let (reading, blobs) = self.archive.read_with(&entries, version, &room, Missing::dependent).await?;
        let is_large = heavy::are_large(&reading.records);
        let mut state =
            heavy::run_if(is_large, &version.workflow_name, || reading.fold(claim.run, version.clone())).await?;
        let mut writer = reading.into_writer(version.clone(), self.keyring.clone(), &blobs);
        let mut needed = room.size();
        while !state.load_pinned() {
            let wanted = state.stubs.wanted();
            needed += room_for(&wanted);
            // The run had all these in memory before, perhaps by an overdraft, so they are no reason to fail it.
            room.hold_ahead(needed.min(self.budget.limit())).await;
            writer.bring_back(&self.archive.load(&wanted).await?, &mut state);
        }
        Ok((state, writer))
    }
}
