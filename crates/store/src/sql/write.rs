//! A write transaction, and the news of it.

use std::sync::Arc;

use super::dialect::{Connection, Link, Pending};
use super::{audit, workers};
use crate::changes::{Announcer, ChangeSet};
use crate::health::Status;
use crate::{Change, Error, PendingEntry, Result};

#[derive(Clone)]
pub struct Writer {
    pub link: Arc<Link>,
    pub announcer: Announcer,
    pub status: Arc<Status>,
}

/// Await nothing but the database while holding one. Dropping it undoes it.
pub struct Write {
    pending: Pending,
    writer: Writer,
    changed: ChangeSet,
    audit_entries: Vec<PendingEntry>,
}

impl Writer {
    /// Its commit also stores the audit entry of the request that it is made for, if there is one.
    pub async fn begin(&self) -> Result<Write> {
        let mut write = self.begin_unaudited().await?;
        write.audit_entries.extend(PendingEntry::current());
        Ok(write)
    }

    /// For bookkeeping, which a request may cause though it changes nothing.
    pub async fn begin_unaudited(&self) -> Result<Write> {
        self.status.check_not_stalled()?;
        self.begin_even_if_stalled().await
    }

    /// For a write that lets runs begin or go on, which a full disk refuses. The room that is left is for upkeep.
    pub async fn begin_for_runs(&self) -> Result<Write> {
        let write = self.begin_unaudited().await?;
        self.link.check_room().map(|()| write)
    }

    pub async fn begin_even_if_stalled(&self) -> Result<Write> {
        loop {
            let pending = self.link.begin().await?;
            let mut write =
                Write { pending, writer: self.clone(), changed: ChangeSet::default(), audit_entries: Vec::new() };
            if !write.pending.has_lost_commits() {
                return Ok(write);
            }
            // What this process has in memory is ahead of the store, and would leave gaps in runs' journals.
            tracing::error!("the database has lost writes that it had confirmed, as an asynchronous replica can");
            Box::pin(workers::dismiss_process(&mut write, self.link.presence())).await?;
            write.commit().await?;
        }
    }

    pub fn note_failure(&self, error: &Error) {
        self.link.note_failure(error);
        self.status.doubt();
    }
}

impl Write {
    pub fn db(&mut self) -> &mut Connection {
        self.pending.connection()
    }

    /// Every worker hears of it after the commit.
    pub fn note(&mut self, change: Change) {
        self.changed.insert(change);
    }

    /// The commit stores the entry, unless an earlier one has.
    pub fn audit(&mut self, entry: PendingEntry) {
        self.audit_entries.push(entry);
    }

    pub async fn commit(mut self) -> Result<()> {
        let mut inserted = Vec::new();
        for entry in std::mem::take(&mut self.audit_entries) {
            if entry.id().is_none() {
                inserted.push((Box::pin(audit::insert(&mut self, &entry.deed())).await?, entry));
            }
        }
        self.writer.link.commit(self.pending, self.changed).await?;
        inserted.into_iter().for_each(|(id, entry)| entry.set_id(id));
        self.writer.announcer.announce(self.changed);
        Ok(())
    }

    pub async fn commit_noting(mut self, change: Change) -> Result<()> {
        self.note(change);
        self.commit().await
    }
}
