//! The store on SQLite: one connection writes, a small pool reads, and a lock file keeps other processes out.

mod access;
mod admission;
mod bulk;
mod bulk_insert;
mod charts;
mod group_commit;
mod matching;
mod monitor;
mod retention;
mod rollup;
mod run_writes;
mod runs;
mod search;
mod triggers;
mod workers;
mod workflows;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Sqlite, SqliteConnection, SqlitePool, Transaction};
use tokio::sync::{Mutex, MutexGuard};
use wdl::Status;

use crate::changes::Announcer;
use crate::{Error, Result, Store};
use group_commit::GroupCommit;

const DATABASE_FILE: &str = "millrace.db";
const LOCK_FILE: &str = "millrace.lock";
const READERS: u32 = 4;
/// What the write-ahead log shrinks back to after a burst.
const LOG_SIZE_LIMIT: &str = "67108864";

pub struct SqliteStore {
    writer: Arc<Mutex<SqliteConnection>>,
    readers: SqlitePool,
    group_commit: GroupCommit,
    changes: Announcer,
    _lock: File,
}

impl Store for SqliteStore {}

impl SqliteStore {
    /// Opens the store in `folder`, making both if need be.
    pub async fn open(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        let options = SqliteConnectOptions::new().filename(folder.join(DATABASE_FILE)).disable_statement_logging();
        let mut writer = options
            .clone()
            .create_if_missing(true)
            .auto_vacuum(SqliteAutoVacuum::Incremental)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("journal_size_limit", LOG_SIZE_LIMIT)
            .connect()
            .await?;
        sqlx::migrate!("../../migrations/sqlite").run_direct(None, &mut writer, false).await.map_err(|error| {
            match error {
                MigrateError::VersionMissing(_) => Error::TooNew,
                other => Error::Migration(other),
            }
        })?;
        // The lock shows that every earlier worker is gone, so there is no need to wait for its lease.
        workers::retire_all(&mut writer).await?;

        let readers = SqlitePoolOptions::new().max_connections(READERS).test_before_acquire(false);
        let writer = Arc::new(Mutex::new(writer));
        let changes = Announcer::default();
        Ok(Self {
            readers: readers.connect_lazy_with(options.read_only(true)),
            group_commit: GroupCommit::start(writer.clone(), changes.clone()),
            changes,
            writer,
            _lock: lock,
        })
    }

    /// The one connection that writes. Await nothing but the database while holding it.
    async fn writer(&self) -> MutexGuard<'_, SqliteConnection> {
        self.writer.lock().await
    }
}

async fn begin(connection: &mut SqliteConnection) -> Result<Transaction<'_, Sqlite>> {
    Ok(connection.begin_with("BEGIN IMMEDIATE").await?)
}

fn lock(folder: &Path) -> Result<File> {
    let unusable = |source| Error::Folder { path: folder.to_owned(), source };
    std::fs::create_dir_all(folder).map_err(unusable)?;
    let file = File::create(folder.join(LOCK_FILE)).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(source)) => Err(unusable(source)),
    }
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn time(microseconds: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(microseconds).map_err(|_| Error::Corrupt(format!("the time {microseconds}")))
}

fn status(text: &str) -> Result<Status> {
    Status::parse(text).ok_or_else(|| Error::Corrupt(format!("the status '{text}'")))
}

/// A list for `IN (SELECT value FROM json_each(?))`, which is one prepared statement for any number of ids.
fn id_list(ids: impl IntoIterator<Item = i64>) -> String {
    format!("{:?}", ids.into_iter().collect::<Vec<_>>())
}
