//! A resubmit refers to the large values of the run that it repeats, and loads only those that it must look into.

use std::sync::Arc;

use expr::Value;
use store::{Blob, RunId, RunWrite};

use super::corrections::computes;
use super::marks::executions;
use super::{Corrections, Planner, ResumeFrom, Resumption};
use crate::journal::Missing;
use crate::large::Large;
use crate::record::{Opening, Place, Record, Start};
use crate::{Error, History, Reader, Result, Version};

impl Planner {
    /// In place of a run's abridged history, one that has all that the corrections read.
    pub(super) async fn history_to_correct(
        &self,
        row: &store::Run,
        mut history: History,
        corrections: &Corrections,
        (from, version): (&ResumeFrom, &Arc<Version>),
    ) -> Result<History> {
        if corrections.is_empty() || (history.is_whole() && !history.is_abridged()) {
            return Ok(history);
        }
        if *from == ResumeFrom::Trigger && corrections.results.is_empty() {
            let outputs = |start: &Start, missing: &Missing| missing.within(&start.outputs.value);
            history.state.start = self.archive.recorded_start(row.id, &history.room, outputs).await?;
            return Ok(history);
        }
        let singled_out = corrections.places_in(&history.version).filter(|_| history.is_abridged());
        // Its room is needed for the next.
        drop(history);
        let (corrections, from, version) = (corrections.clone(), from.clone(), version.clone());
        let lacking = move |history: &History| corrections.lacking(history, &from, &version);
        let Some(singled_out) = singled_out else { return self.archive.history_having(row.id, lacking).await };
        let settings = self.workflows.settings();
        let read = move |reader: &Reader| {
            // It has been abridged before, and an ended run's journal doesn't change.
            reader.having(|reader| reader.abridged(&singled_out, settings.clone())?.ok_or(Error::NoRun), &lacking)
        };
        self.archive.read(row, read).await
    }

    /// A large value that the new run refers to may refer to others, unseen. The new run then keeps all of the old one's.
    pub(super) async fn keep_nested_values(&self, old: RunId, missing: &Missing, write: &mut RunWrite) -> Result<()> {
        if write.blobs.iter().any(|blob| blob.is_reference() && missing.is_nested(&blob.hash)) {
            write.blobs.extend(self.store.blobs_of(old).await?.into_iter().map(Blob::stored));
        }
        Ok(())
    }
}

impl Corrections {
    /// The single executions that are given a result. None if the corrections need each iteration's own values: a body
    /// is worked through all of them, and a computed result is as secret as all that it reads.
    fn places_in(&self, version: &Version) -> Option<Vec<Place>> {
        let mut places = Vec::new();
        for given in &self.results {
            let Some(action) = version.program.action_id(&given.action) else { continue };
            let (reads, loops) = (&version.plan().actions[action].reads, version.loops_around(action));
            let reads_other_iterations = reads.dynamic
                || !reads.variables.is_empty()
                || !reads.results.is_empty()
                || reads.actions.iter().any(|read| !loops.starts_with(version.loops_around(*read)));
            if reads_other_iterations && computes(&version.program, action) {
                return None;
            }
            let indexes = given.indexes.clone().filter(|indexes| indexes.len() == loops.len());
            places.extend(indexes.map(|indexes| Place { action, indexes }));
        }
        self.trigger_body.is_none().then_some(places)
    }

    /// The large values that checking and applying them reads, as far as that can be told from `history`.
    pub(super) fn lacking(&self, history: &History, from: &ResumeFrom, version: &Arc<Version>) -> Vec<Arc<Large>> {
        let replaced = self.results.iter().flat_map(|given| executions(history, &given.action).unwrap_or_default());
        let failed = replaced.map(|place| history.state.slot(&place)).filter(|slot| !has_succeeded(slot));
        let mut read: Vec<&Value> = failed.filter_map(|slot| Some(&slot.outputs()?.value)).collect();
        if self.trigger_body.is_some() {
            read.push(&history.start().outputs.value);
            read.extend(history.records.iter().flat_map(compared_or_added_up));
        }
        let lacking = history.missing.within_all(read);
        if !lacking.is_empty() {
            return lacking;
        }
        // A trial shows what is read by the steps that are worked out again, or are given a result.
        _ = Resumption::new(history, from, version, self);
        history.state.stubs.wanted()
    }
}

fn has_succeeded(slot: &crate::state::Slot) -> bool {
    slot.status() == Some(wdl::Status::Succeeded)
}

/// A loop's items, and the changes to variables.
fn compared_or_added_up(record: &Record) -> Vec<&Value> {
    let changes = match record {
        Record::Began(began) if began.opening == Opening::Items => {
            return began.inputs.iter().map(|items| &items.value).collect();
        }
        Record::Ended(ended) => &ended.changes[..],
        Record::Kept(_, kept) => &kept.changes,
        _ => &[],
    };
    changes.iter().map(|change| &change.operand.value).collect()
}
