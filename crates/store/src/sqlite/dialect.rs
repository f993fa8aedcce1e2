//! What the shared SQL needs of SQLite.

use sqlx::{Sqlite, SqlitePool, Transaction};

use super::log::Log;
use super::text_index;
use crate::Result;
use crate::changes::ChangeSet;

pub type Db = Sqlite;
pub type DbRow = sqlx::sqlite::SqliteRow;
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
}

pub struct Pending {
    pub transaction: Transaction<'static, Db>,
}

impl Link {
    pub async fn begin(&self) -> Result<Pending> {
        self.log.restart_if_long(&self.pool).await;
        Ok(Pending { transaction: self.pool.begin_with("BEGIN IMMEDIATE").await? })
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

    pub async fn shrink(&self) -> Result<bool> {
        let mut connection = self.pool.acquire().await?;
        if text_index::compact(&mut connection).await? {
            return Ok(true);
        }
        sqlx::query("PRAGMA incremental_vacuum(256)").execute(&mut *connection).await?;
        let free_pages: u64 = sqlx::query_scalar("PRAGMA freelist_count").fetch_one(&mut *connection).await?;
        if free_pages == 0 {
            // The file gets shorter only when the log is copied into it.
            sqlx::query("PRAGMA wal_checkpoint(PASSIVE)").execute(&mut *connection).await?;
        }
        Ok(free_pages > 0)
    }
}
