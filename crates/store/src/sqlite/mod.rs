//! The store on SQLite: one connection writes, a small pool reads, and a lock file keeps other processes out.

mod dialect;
mod file_system;
mod log;
mod reserve;
#[path = "../sql/mod.rs"]
mod sql;
mod text_index;
pub mod tuning;
pub mod upkeep;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteAutoVacuum, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

use crate::{Error, Result};
pub use sql::SqlStore as SqliteStore;
use sql::write::Writer;

static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/sqlite");

const DATABASE_FILE: &str = "millrace.db";
const LOCK_FILE: &str = "millrace.lock";
const READERS: u32 = 4;
/// A write waits for those before it, however slow the disk.
const WRITER_WAIT: Duration = Duration::from_hours(1);

impl SqliteStore {
    /// Opens the store in `folder`, making both if need be.
    pub async fn open(folder: &Path) -> Result<Self> {
        let (lock, reserve) = (lock(folder)?, reserve::Reserve::of(folder));
        reserve.make_room_to_open();
        let options = tuning::options(&folder.join(DATABASE_FILE));
        let writing = options
            .clone()
            .create_if_missing(true)
            .auto_vacuum(SqliteAutoVacuum::Incremental)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // On macOS, a plain fsync leaves the data in the drive's cache.
            .pragma("fullfsync", "on")
            .statement_cache_capacity(crate::CACHED_STATEMENTS)
            .pragma("journal_size_limit", log::USUAL_BYTES.to_string());
        let writers = pool(1).idle_timeout(None).max_lifetime(None).acquire_timeout(WRITER_WAIT);
        let writers = writers.connect_with(writing).await?;
        MIGRATIONS.run_direct(None, &mut *writers.acquire().await?, false).await?;

        let log = log::Log::new(folder.join(format!("{DATABASE_FILE}-wal")));
        let link = Arc::new(dialect::Link { pool: writers, log, reserve });
        let writer = Writer { link, announcer: Default::default(), status: Default::default() };
        dismiss_workers(&writer).await?;
        Ok(Self::new(writer, pool(READERS).connect_lazy_with(options.read_only(true)), lock))
    }
}

fn pool(size: u32) -> SqlitePoolOptions {
    let pool = SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
    pool.after_connect(|connection, _| Box::pin(tuning::keep_plans(connection)))
}

/// The lock shows that every earlier worker is gone, so there is no need to wait for its lease.
async fn dismiss_workers(writer: &Writer) -> Result<()> {
    let mut write = writer.begin().await?;
    sql::workers::dismiss_all(&mut write).await?;
    write.commit().await
}

fn lock(folder: &Path) -> Result<File> {
    let unusable = |source| Error::Folder { path: folder.to_owned(), source };
    std::fs::create_dir_all(folder).map_err(unusable)?;
    if let Some(kind) = file_system::network_kind(folder).map_err(unusable)? {
        return Err(Error::NetworkFolder { folder: folder.to_owned(), kind });
    }
    let file = File::create(folder.join(LOCK_FILE)).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(folder.to_owned())),
        Err(TryLockError::Error(source)) => Err(unusable(source)),
    }
}
