//! Folds a whole run into a [`History`].

use std::sync::Arc;
use std::time::Duration;

use store::{Entry, JournalSpan, RunId};

use super::Archive;
use crate::journal::{Blobs, Missing, Reading, Replay};
use crate::large::Large;
use crate::record::{Record, Start};
use crate::{Error, History, Reader, Result, Room, Version, heavy};

/// Whoever waits for room may be holding the history of a parent, which is what keeps it waiting.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

impl Archive {
    /// A run's history without its large values, each of which is a stub. To read a part of a run, use [`Self::read`].
    pub async fn history(&self, run: RunId) -> Result<History> {
        self.history_with(run, |_| Vec::new()).await
    }

    /// The history that a resubmit is planned from, which lacks twins as well as large values.
    pub(crate) async fn abridged_history(&self, run: &store::Run) -> Result<History> {
        let settings = self.workflows.settings();
        match self.read(run, move |reader: &Reader| reader.abridged(&[], settings.clone())).await? {
            Some(history) => Ok(history),
            None => self.history(run.id).await,
        }
    }

    pub async fn whole_history(&self, run: RunId) -> Result<History> {
        self.history_with(run, Missing::all).await
    }

    async fn history_with(&self, run: RunId, choose: fn(&Missing) -> Vec<Arc<Large>>) -> Result<History> {
        let (version, entries, room) = self.journal_of(run).await?;
        let (reading, _) = self.read_with(&entries, &version, &room, choose).await?;
        let is_large = heavy::are_large(&reading.records);
        let fold = || History::new(run, version.clone(), reading, self.workflows.settings());
        Ok(History { room, ..heavy::run_if(is_large, &version.workflow_name, fold).await? })
    }

    /// A history whose records can be written to another journal, and which has all that `lacking` asks for.
    pub(crate) async fn history_having(
        &self,
        run: RunId,
        lacking: impl Fn(&History) -> Vec<Arc<Large>>,
    ) -> Result<History> {
        let (version, entries, room) = self.journal_of(run).await?;
        let read = |blobs: &Blobs| {
            let reading = Reading::new(&entries, blobs, &version, &self.keyring)?;
            let history = History::new(run, version.clone(), reading, self.workflows.settings())?;
            let dependent = history.missing.dependent();
            Ok((if dependent.is_empty() { lacking(&history) } else { dependent }, history))
        };
        let (history, _) = self.read_fetching(&version, &room, true, read).await?;
        Ok(History { room, ..history })
    }

    /// A run's whole journal, with room in the memory budget for a [`History`] of it.
    async fn journal_of(&self, run: RunId) -> Result<(Arc<Version>, Vec<Entry>, Room)> {
        let (row, room) = (self.run(run).await?, self.budget.room());
        grow_in_time(&room, self.read(&row, |reader| Result::<_>::Ok(reader.weight())).await?).await?;
        let entries = self.store.journal(run, JournalSpan::Whole).await?;
        if entries.is_empty() {
            return Err(Error::NoRun);
        }
        Ok((self.workflows.version(row.version).await?, entries, room))
    }

    /// A run's first record, with the large values that `choose` picks of those that it lacks.
    pub(crate) async fn recorded_start(
        &self,
        run: RunId,
        room: &Room,
        choose: fn(&Start, &Missing) -> Vec<Arc<Large>>,
    ) -> Result<Arc<Start>> {
        let version = self.workflows.version(self.run(run).await?.version).await?;
        let entries = self.store.journal_part(run, 0..1, u32::MAX).await?;
        let read = |blobs: &Blobs| {
            let mut replay = Replay::new(blobs, &version, &self.keyring);
            replay.feed(entries.clone());
            let Some(Record::Started(start)) = replay.take(1)?.pop() else { return Err(Error::NoRun) };
            Ok((choose(&start, &replay.into_missing()), start))
        };
        Ok(self.read_fetching(&version, room, true, read).await?.0)
    }
}

pub(super) async fn grow_in_time(room: &Room, bytes: usize) -> Result<()> {
    Ok(tokio::time::timeout(LONGEST_WAIT, room.grow(bytes)).await.map_err(|_| Error::Overloaded)??)
}
