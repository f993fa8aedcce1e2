//! Keeps the write-ahead log short. SQLite starts it again only at a moment with no reader, which may never come.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use sqlx::SqlitePool;

/// The file shrinks back to this size, and a log that is longer waits for its readers.
pub const USUAL_BYTES: u64 = 32 << 20;

/// New readers don't hold it up, so it waits only for those that have begun. A backup outlasts the wait.
const RESTART: &str = "PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000";

pub struct Log {
    file: PathBuf,
    /// Its size after the last restart. One that failed is tried again when the log has doubled.
    left_bytes: AtomicU64,
}

impl Log {
    pub fn new(file: PathBuf) -> Self {
        Self { file, left_bytes: AtomicU64::new(0) }
    }

    pub async fn restart_if_long(&self, writer: &SqlitePool) {
        let bytes = self.bytes();
        if bytes > USUAL_BYTES.max(2 * self.left_bytes.fetch_min(bytes, Ordering::Relaxed)) {
            self.restart(writer).await;
        }
    }

    pub async fn restart(&self, writer: &SqlitePool) {
        if let Err(error) = sqlx::raw_sql(RESTART).execute(writer).await {
            tracing::warn!(%error, "cannot shorten the write-ahead log");
        }
        self.left_bytes.store(self.bytes(), Ordering::Relaxed);
    }

    fn bytes(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.len())
    }
}
