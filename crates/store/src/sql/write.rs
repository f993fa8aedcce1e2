//! A write transaction, and the news of it.

use std::sync::Arc;

use super::Db;
use super::dialect::{Link, Pending};
use crate::changes::{Announcer, ChangeSet};
use crate::{Change, Result};

#[derive(Clone)]
pub struct Writer {
    pub link: Arc<Link>,
    pub announcer: Announcer,
}

/// Await nothing but the database while holding one. Dropping it undoes it.
pub struct Write {
    pending: Pending,
    writer: Writer,
    changed: ChangeSet,
}

impl Writer {
    pub async fn begin(&self) -> Result<Write> {
        Ok(Write { pending: self.link.begin().await?, writer: self.clone(), changed: ChangeSet::default() })
    }
}

impl Write {
    pub fn db(&mut self) -> &mut <Db as sqlx::Database>::Connection {
        &mut self.pending.transaction
    }

    /// Every worker hears of it after the commit.
    pub fn note(&mut self, change: Change) {
        self.changed.insert(change);
    }

    pub async fn commit(self) -> Result<()> {
        self.writer.link.commit(self.pending, self.changed).await?;
        self.writer.announcer.announce(self.changed);
        Ok(())
    }

    pub async fn commit_noting(mut self, change: Change) -> Result<()> {
        self.note(change);
        self.commit().await
    }
}
