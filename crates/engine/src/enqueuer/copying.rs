//! Creates a run whose journal begins with records of another's, without holding them all in memory.

use store::RunWrite;

use super::{Enqueuer, NewRun, Refusable};
use crate::archive::room_for;
use crate::journal::{Blobs, Missing, Replay};
use crate::record::Record;
use crate::state::{Memory, State};
use crate::{Error, History, Result, heavy};

const ENTRIES_AT_ONCE: u32 = 1024;
const BYTES_AT_ONCE: u32 = 512 << 10;
const RECORDS_AT_ONCE: usize = 4096;

impl Enqueuer {
    /// As [`Self::queue`], and after the run's own records come those that `copy` makes of each record of `source`.
    /// They get snapshots as any run's do, so the new run is quick to rebuild. What is written takes the history's room.
    ///
    /// Also gives the large values of the source's journal.
    pub(crate) async fn queue_copy(
        &self,
        run: NewRun,
        source: &History,
        mut copy: impl FnMut(&Record, &mut Vec<Record>) -> Result<()>,
    ) -> Result<(RunWrite, Missing)> {
        let (id, version, old) = (run.id, run.version.clone(), source.state.run);
        let (workflow, budget) = (&version.workflow_name, &self.budget);
        let mut state = State::fold(id, version.clone(), &run.records, Memory::Working)?;
        state.stubs.exist = true;
        let (mut write, mut recorder) = heavy::run(workflow, || self.queue_with_recorder(run, Refusable::No)).await;

        let (blobs, room, room_before) = (Blobs::default(), &source.room, source.room.size());
        let mut replay = Replay::new(&blobs, &source.version, &self.keyring);
        let (mut next, end) = (0, self.store.journal_extent(old).await?.entries);
        // An expired run has no entries, and must not pass for an empty one.
        while next < end.max(1) || !replay.is_drained() {
            if replay.is_drained() {
                let entries = self.store.journal_part(old, next..next + ENTRIES_AT_ONCE, BYTES_AT_ONCE).await?;
                next = entries.last().ok_or(Error::NoRun)?.sequence + 1;
                replay.feed(entries);
            }
            let copy_some = || {
                let mut records = Vec::new();
                replay.take(RECORDS_AT_ONCE)?.iter().try_for_each(|record| copy(record, &mut records))?;
                records.iter().for_each(|record| state.apply(record));
                Result::<_>::Ok(recorder.write(id, &version, &records, None))
            };
            let RunWrite { entries, blobs, tracked, .. } = heavy::run(workflow, copy_some).await?;
            write.entries.extend(entries);
            write.blobs.extend(blobs);
            write.tracked.extend(tracked);
            // The store makes a copy of what it writes.
            let written = 2 * size_of_write(&write);
            // The state is the new run's. It is refused only when a run's would be, and may overdraw as a run's does.
            budget.check(written.max(recorder.writer.snapshot_weight()))?;
            let held = room_before + replay.weight() + recorder.writer.weight() + written;
            room.grow_to(held.min(budget.limit())).await?;

            if recorder.is_snapshot_due(&state, budget) {
                // A snapshot has each variable's value, which takes the large values that were added to it.
                while !state.load_pinned() {
                    let wanted = state.stubs.wanted();
                    room.grow_to((held + room_for(&wanted)).min(budget.limit())).await?;
                    recorder.writer.bring_back(&self.archive.load(&wanted).await?, &mut state);
                }
                let snapshot = || {
                    recorder.snapshot(&state, &mut write);
                    // Only pinned values are ever loaded here, so none that is swept need be on disk yet.
                    recorder.writer.sweep(&mut state);
                };
                heavy::run(workflow, snapshot).await;
            }
        }
        Ok((write, replay.into_missing()))
    }
}

fn size_of_write(write: &RunWrite) -> usize {
    let blobs = write.blobs.iter().map(|blob| blob.data.len());
    crate::journal::stored_size(&write.entries) + blobs.chain(write.tracked.iter().map(String::len)).sum::<usize>()
}
