//! What the shared SQL needs of PostgreSQL.

use std::sync::Arc;

use sqlx::{PgPool, Postgres, Transaction};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{RETRY_PAUSE, listener};
use crate::Result;
use crate::changes::ChangeSet;

pub type Db = Postgres;
pub type DbRow = sqlx::postgres::PgRow;
/// The listener, whose connection holds a lock for as long as this process lives.
pub type Presence = tokio::task::JoinSet<()>;

pub const IS_SHARED: bool = true;
/// Tests a column against the [`id_list`] in `$1`.
pub const AMONG_IDS: &str = "= ANY($1)";
/// Microseconds since the epoch.
pub const CLOCK: &str = "CAST(extract(epoch FROM statement_timestamp()) * 1000000 AS BIGINT)";
pub const SIZE: &str = "SELECT pg_database_size(current_database())";
pub const GREATEST: &str = "greatest";
pub const POSITION: &str = "strpos";
/// Of a row of `workers`: its process is known to have gone.
pub const IS_ABSENT: &str = "pg_try_advisory_xact_lock(presence)";

// The planner has statistics, and takes no hints.
pub const BY_ID: &str = "";
pub const THEN_JOIN: &str = "JOIN";

pub fn by_index(_: &str) -> String {
    String::new()
}

pub fn id_list(ids: impl IntoIterator<Item = i64>) -> Vec<i64> {
    ids.into_iter().collect()
}

/// A prepared statement can hold only one.
pub fn together(statements: Vec<String>) -> Vec<String> {
    statements
}

/// All writers take the one lock, whose key spells "millrace". Each statement after it sees every earlier write.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(7883951835720016741)";

/// The one connection of this process that writes.
pub struct Link {
    pool: PgPool,
    presence: i64,
    /// The number of this process's last commit.
    serial: Arc<Mutex<i64>>,
}

pub struct Pending {
    pub transaction: Transaction<'static, Db>,
    serial: OwnedMutexGuard<i64>,
}

impl Link {
    pub fn new(pool: PgPool, presence: i64) -> Self {
        Self { pool, presence, serial: Arc::default() }
    }

    pub async fn begin(&self) -> Result<Pending> {
        let serial = self.serial.clone().lock_owned().await;
        Ok(Pending { transaction: self.pool.begin_with(BEGIN).await?, serial })
    }

    /// An error means that nothing was written: if the answer to COMMIT is lost, this waits until it can find out.
    pub async fn commit(&self, Pending { mut transaction, mut serial }: Pending, changed: ChangeSet) -> Result<()> {
        *serial += 1;
        sqlx::query(
            "WITH marked AS (INSERT INTO last_commits VALUES ($1, $2) ON CONFLICT (presence) DO UPDATE SET serial = $2)
             SELECT pg_notify($3, $4) WHERE $5",
        )
        .bind(self.presence)
        .bind(*serial)
        .bind(listener::CHANNEL)
        .bind(listener::payload(self.presence, changed))
        .bind(changed != ChangeSet::default())
        .execute(&mut *transaction)
        .await?;
        let Err(error) = transaction.commit().await else { return Ok(()) };
        loop {
            match self.last_commit().await {
                Ok(last) => return if last == Some(*serial) { Ok(()) } else { Err(error.into()) },
                Err(error) => tracing::error!(%error, "cannot tell whether a write reached the database; asking again"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn last_commit(&self) -> Result<Option<i64>> {
        let mut transaction = self.pool.begin_with(BEGIN).await?;
        let last = sqlx::query_scalar("SELECT serial FROM last_commits WHERE presence = $1").bind(self.presence);
        Ok(last.fetch_optional(&mut *transaction).await?)
    }

    pub fn presence(&self) -> i64 {
        self.presence
    }

    /// Autovacuum does this.
    pub async fn shrink(&self) -> Result<bool> {
        Ok(false)
    }

    /// The log is the server's.
    pub async fn empty_log(&self) {}
}
