//! A resubmit refers to the large values of the run that it repeats, and loads only those that it must look into.

use std::sync::Arc;

use expr::Value;
use store::{Blob, RunId, RunWrite};

use super::marks::executions;
use super::{Corrections, ResumeFrom, Resumption};
use crate::journal::{Blobs, Large, Reading};
use crate::record::{Opening, Record};
use crate::{Engine, History, Result, Version, heavy};

impl Engine {
    /// A history whose records can be written to another journal, and which has all that `lacking` asks for.
    pub(super) async fn history_having(
        &self,
        run: RunId,
        lacking: impl Fn(&History) -> Vec<Arc<Large>>,
    ) -> Result<History> {
        let (version, entries, room) = self.journal_of(run).await?;
        let mut blobs = Blobs::default();
        loop {
            let read = || {
                let reading = Reading::new(&entries, &blobs, &version, self.keyring())?;
                let mut history = History::new(run, version.clone(), reading, self.settings())?;
                history.state.stubs.exist = !history.is_whole();
                let dependent = history.missing.dependent();
                Result::<_>::Ok((if dependent.is_empty() { lacking(&history) } else { dependent }, history))
            };
            match heavy::run(&version.workflow_name, read).await? {
                (wanted, history) if wanted.is_empty() => return Ok(History { _room: room, ..history }),
                (wanted, history) => {
                    drop(history);
                    self.fetch(&wanted, &mut blobs, &room).await?;
                }
            }
        }
    }

    /// A large value that the new run refers to may refer to others, unseen. The new run then keeps all of the old one's.
    pub(super) async fn keep_nested_values(&self, old: &History, write: &mut RunWrite) -> Result<()> {
        if write.blobs.iter().any(|blob| blob.is_reference() && old.missing.is_nested(&blob.hash)) {
            write.blobs.extend(self.store().blobs_of(old.state.run).await?.into_iter().map(Blob::stored));
        }
        Ok(())
    }
}

impl Corrections {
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
