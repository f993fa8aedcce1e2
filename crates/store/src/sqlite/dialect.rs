//! What the shared SQL needs of SQLite.

use sqlx::{Sqlite, SqlitePool, Transaction};

use super::log::Log;
use super::reserve::Reserve;
use super::{DATABASE_FILE, text_index};
use crate::changes::ChangeSet;
use crate::{Error, Result};

pub type Db = Sqlite;
pub type DbRow = sqlx::sqlite::SqliteRow;
pub type Connection = sqlx::SqliteConnection;
pub type Readers = SqlitePool;
/// The lock file, which keeps other processes out.
pub type Presence = std::fs::File;

pub const IS_SHARED: bool = false;
/// Tests a column against the [`id_list`] in `$1`: one prepared statement for any number of ids.
pub const AMONG_IDS: &str = "IN (SELECT value FROM json_each($1))";
/// Microseconds since the epoch.
pub const CLOCK: &str = "CAST(unixepoch('subsec') * 1000000 AS BIGINT)";
pub const SIZE: &str = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()";
pub const GREATEST: &str = "max";
pub const POSITION: &str = "instr";
/// Of a row of `workers`: its process is known to have gone.
pub const IS_ABSENT: &str = "false";

// The planner can't know which values are rare, so queries name their index and the order of their joins.
pub const BY_ID: &str = "NOT INDEXED";
pub const THEN_JOIN: &str = "CROSS JOIN";

pub fn by_index(name: &str) -> String {
    format!("INDEXED BY {name}")
}

pub fn id_list(ids: impl IntoIterator<Item = i64>) -> String {
    format!("{:?}", ids.into_iter().collect::<Vec<_>>())
}

/// Statements with the same parameters, for as few round trips as can be.
pub fn together(statements: Vec<String>) -> Vec<String> {
    vec![statements.join("; ")]
}

/// The one connection that writes.
pub struct Link {
    pub pool: SqlitePool,
    pub log: Log,
    pub reserve: Reserve,
}

pub struct Pending {
    transaction: Transaction<'static, Db>,
}

impl Pending {
    pub fn connection(&mut self) -> &mut Connection {
        &mut self.transaction
    }

    /// Only a replica can.
    pub fn has_lost_commits(&mut self) -> bool {
        false
    }
}

impl Link {
    pub async fn begin(&self) -> Result<Pending> {
        self.make_room().await?;
        Ok(Pending { transaction: self.pool.begin_with("BEGIN IMMEDIATE").await? })
    }

    async fn make_room(&self) -> Result<()> {
        self.reserve.spend_if_full();
        if self.reserve.is_whole() {
            self.log.restart_if_long(&self.pool).await;
            return Ok(());
        }
        // Copying the log into the store's file frees the log, but only if all of it fits. If not, it takes the last room.
        sqlx::query("PRAGMA wal_autocheckpoint = 0").execute(&self.pool).await?;
        let size: u64 = sqlx::query_scalar(SIZE).fetch_one(&self.pool).await?;
        let stored = self.reserve.folder().join(DATABASE_FILE).metadata().map_or(0, |file| file.len());
        if size <= stored || self.reserve.has_room_for(size - stored) {
            self.log.restart(&self.pool).await;
            if self.reserve.refill() {
                sqlx::query("PRAGMA wal_autocheckpoint = 1000").execute(&self.pool).await?;
            }
        }
        Ok(())
    }

    pub fn check_room(&self) -> Result<()> {
        let has_room = self.reserve.is_whole() && self.reserve.has_room_for(0);
        if has_room { Ok(()) } else { Err(Error::Full(self.reserve.folder().to_owned())) }
    }

    /// A quota doesn't show in the disk's free space, only in a write that fails.
    pub fn note_failure(&self, error: &Error) {
        /// `SQLITE_FULL` and `SQLITE_IOERR_WRITE`.
        const NO_ROOM: [&str; 2] = ["13", "778"];
        if let Error::Database(sqlx::Error::Database(cause)) = error
            && cause.code().is_some_and(|code| NO_ROOM.contains(&&*code))
        {
            self.reserve.spend();
        }
    }

    pub async fn commit(&self, pending: Pending, _: ChangeSet) -> Result<()> {
        Ok(pending.transaction.commit().await?)
    }

    pub fn presence(&self) -> i64 {
        std::process::id().into()
    }

    pub async fn empty_log(&self) {
        self.log.restart(&self.pool).await;
    }

    /// Leaves no free page and no log, in which old rows may linger. SQLite can only do this for the whole file.
    pub async fn write_anew(&self, _tables: &[&str]) -> Result<()> {
        let mut connection = self.pool.acquire().await?;
        sqlx::query("VACUUM").execute(&mut *connection).await?;
        // A backup that is reading keeps the log, and ends by itself.
        while sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut *connection).await? {}
        Ok(())
    }

    pub async fn shrink(&self) -> Result<bool> {
        self.make_room().await?;
        let mut connection = self.pool.acquire().await?;
        // Compacting takes room before it frees any.
        if self.reserve.is_whole() && text_index::compact(&mut connection).await? {
            return Ok(true);
        }
        sqlx::query("PRAGMA incremental_vacuum(256)").execute(&mut *connection).await?;
        let free_pages: u64 = sqlx::query_scalar("PRAGMA freelist_count").fetch_one(&mut *connection).await?;
        if free_pages == 0 && self.reserve.is_whole() {
            // The file gets shorter only when the log is copied into it.
            sqlx::query("PRAGMA wal_checkpoint(PASSIVE)").execute(&mut *connection).await?;
        }
        Ok(free_pages > 0)
    }
}
