//! What the shared SQL needs of PostgreSQL.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::{Executor, Postgres};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::pool::{Pool, Pooled};
use super::{RETRY_PAUSE, listener};
use crate::changes::ChangeSet;
use crate::{Error, Result};

const NEXT_TRANSACTION: &str = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text";
/// A vacuum keeps the dead rows that an earlier transaction may see: a writer's in any database, or a reader's in this.
const EARLIER_HAVE_ENDED: &str = "SELECT pg_snapshot_xmin(pg_current_snapshot()) >= $1::xid8 AND NOT EXISTS (\
    SELECT FROM pg_stat_activity WHERE datname = current_database() AND age(backend_xmin) > age($1::xid8::xid))";
const LONGEST_WAIT_FOR_TRANSACTIONS: Duration = Duration::from_mins(2);

pub type Db = Postgres;
pub type DbRow = sqlx::postgres::PgRow;
pub type Connection = super::session::Session;
pub type Readers = Pool;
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
    pool: Pool,
    presence: i64,
    commits: Arc<Mutex<Commits>>,
}

/// This process numbers its commits in a row, and each stores its number.
#[derive(Default)]
struct Commits {
    last_sent: i64,
    last_confirmed: Option<i64>,
    /// The mark of the last session that was seen to have every confirmed commit.
    checked_on: Option<i64>,
}

pub struct Pending {
    pooled: Pooled,
    commits: OwnedMutexGuard<Commits>,
}

impl Pending {
    pub fn connection(&mut self) -> &mut Connection {
        self.pooled.session()
    }

    pub fn has_lost_commits(&mut self) -> bool {
        self.commits.checked_on != Some(self.pooled.session().watchdog.mark)
    }
}

impl Link {
    pub fn new(pool: Pool, presence: i64) -> Self {
        Self { pool, presence, commits: Arc::default() }
    }

    pub async fn begin(&self) -> Result<Pending> {
        let mut commits = self.commits.clone().lock_owned().await;
        let mut pooled = self.take_turn().await?;
        let mark = Some(pooled.session().watchdog.mark);
        if commits.checked_on != mark && self.last_commit(&mut pooled).await? >= commits.last_confirmed {
            commits.checked_on = mark;
        }
        Ok(Pending { pooled, commits })
    }

    async fn take_turn(&self) -> Result<Pooled> {
        let mut pooled = self.pool.acquire().await?;
        pooled.is_in_transaction = true;
        pooled.session().execute(BEGIN).await?;
        Ok(pooled)
    }

    /// An error means that nothing was written: if the answer to COMMIT is lost, this waits until it can find out.
    pub async fn commit(&self, Pending { mut pooled, mut commits }: Pending, changed: ChangeSet) -> Result<()> {
        commits.last_sent += 1;
        let serial = commits.last_sent;
        sqlx::query(
            "WITH marked AS (INSERT INTO last_commits VALUES ($1, $2) ON CONFLICT (presence) DO UPDATE SET serial = $2)
             SELECT pg_notify($3, $4) WHERE $5",
        )
        .bind(self.presence)
        .bind(serial)
        .bind(listener::CHANNEL)
        .bind(listener::payload(self.presence, changed))
        .bind(changed != ChangeSet::default())
        .execute(pooled.session())
        .await?;
        let answer = pooled.session().execute("COMMIT").await;
        pooled.is_in_transaction = answer.is_err();
        drop(pooled);
        if let Err(error) = answer
            && !Box::pin(self.has_landed(serial)).await
        {
            return Err(error.into());
        }
        commits.last_confirmed = Some(serial);
        Ok(())
    }

    async fn has_landed(&self, serial: i64) -> bool {
        loop {
            match async { self.last_commit(&mut self.take_turn().await?).await }.await {
                Ok(last) => return last == Some(serial),
                Err(error) => tracing::error!(%error, "cannot tell whether a write reached the database; asking again"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    async fn last_commit(&self, pooled: &mut Pooled) -> Result<Option<i64>> {
        let last = sqlx::query_scalar("SELECT serial FROM last_commits WHERE presence = $1").bind(self.presence);
        Ok(last.fetch_optional(pooled.session()).await?)
    }

    /// The disk is the server's, and only a write shows whether it is full.
    pub fn check_room(&self) -> Result<()> {
        Ok(())
    }

    /// The session has seen it already.
    pub fn note_failure(&self, _: &Error) {}

    pub fn presence(&self) -> i64 {
        self.presence
    }

    /// Leaves no dead row in the tables' files, and no sample of one in their statistics.
    pub async fn write_anew(&self, tables: &[&str]) -> Result<()> {
        let vacuum = sqlx::AssertSqlSafe(format!("VACUUM (FULL, ANALYZE) {}", tables.join(", ")));
        let mut pooled = self.pool.acquire().await?;
        let next: String = sqlx::query_scalar(NEXT_TRANSACTION).fetch_one(pooled.session()).await?;
        let deadline = Instant::now() + LONGEST_WAIT_FOR_TRANSACTIONS;
        while !sqlx::query_scalar::<_, bool>(EARLIER_HAVE_ENDED).bind(&next).fetch_one(pooled.session()).await? {
            if Instant::now() > deadline {
                return Err(Error::OldRowsInUse);
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        pooled.session().execute(sqlx::raw_sql(vacuum)).await?;
        Ok(())
    }

    /// Autovacuum does this.
    pub async fn shrink(&self) -> Result<bool> {
        Ok(false)
    }

    /// The log is the server's.
    pub async fn empty_log(&self) {}
}
