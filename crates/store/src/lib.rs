//! All that Millrace stores, behind the trait [`Store`], on SQLite or PostgreSQL. No other crate has SQL.
//!
//! The store keeps bytes for the engine and doesn't know what a record means. Start at [`Commit`], which is all that a
//! run ever writes. Nothing in the interface assumes a single process: claims, leases and fences are explicit.
//! The statements are in `sql`, which is compiled once for each database.

mod access;
mod artifacts;
mod audit;
mod bulk;
mod changes;
mod commit;
mod drafts;
mod gates;
mod health;
mod journal_indexes;
mod location;
mod monitor;
mod postgres;
mod precondition;
mod queues;
mod receipts;
mod retention;
mod runs;
mod sealing;
mod search;
mod sqlite;
mod triggers;
mod unsubscribes;
mod users;
mod window;
mod workers;
mod workflows;

use std::path::PathBuf;

use sqlx::migrate::MigrateError;

pub use access::*;
pub use artifacts::*;
pub use audit::*;
pub use bulk::*;
pub use changes::{Change, Changes};
pub use commit::*;
pub use drafts::*;
pub use gates::*;
pub use health::Health;
pub use ids::*;
pub use journal_indexes::*;
pub use location::Location;
pub use monitor::*;
pub use postgres::PostgresStore;
pub use precondition::*;
pub use queues::*;
pub use receipts::*;
pub use retention::*;
pub use runs::*;
pub use sealing::*;
pub use sqlite::SqliteStore;
pub use triggers::*;
pub use unsubscribes::*;
pub use users::*;
pub use window::Window;
pub use workers::*;
pub use workflows::*;

/// Enough for every statement of the writer, whose many-row ones come in eight sizes.
const CACHED_STATEMENTS: usize = 512;

/// Every concern of the store. Each database implements each of them.
pub trait Store:
    Access
    + Artifacts
    + Audit
    + Bulk
    + Drafts
    + Gates
    + Health
    + JournalIndexes
    + Monitor
    + Queues
    + Receipts
    + Retention
    + Runs
    + Sealing
    + Triggers
    + Unsubscribes
    + Users
    + Workers
    + Workflows
    + Send
    + Sync
    + 'static
{
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another Millrace process is using {0}; stop it, or give this one another --data folder")]
    InUse(PathBuf),
    #[error("cannot use {path}: {source}")]
    Folder { path: PathBuf, source: std::io::Error },
    #[error(
        "{folder} is on a network file system ({kind}), where SQLite can be corrupted; \
             give --data a folder on a local disk, or use PostgreSQL with --database"
    )]
    NetworkFolder { folder: PathBuf, kind: String },
    #[error("the disk of {0} is full; runs go on once 40 MiB are free")]
    Full(PathBuf),
    #[error("--database must be a postgres:// URL")]
    NotPostgres,
    #[error("the URL of --database is wrong: {0}")]
    BadUrl(&'static str),
    /// With what is wrong with each host.
    #[error("{0}")]
    Unreachable(String),
    #[error("the database doesn't answer")]
    Stalled,
    #[error(
        "its encoding is {0}, and must be UTF8; make one with CREATE DATABASE ... ENCODING 'UTF8' TEMPLATE template0"
    )]
    Encoding(String),
    #[error("a live worker is named '{0}'; stop it, or give this one another --worker name")]
    NameTaken(String),
    #[error("the worker '{0}' is running; stop every worker first")]
    WorkerRunning(String),
    #[error(
        "a transaction on the database's server keeps the old rows in its files; run this again once that has ended"
    )]
    OldRowsInUse,
    #[error("the store was written by a newer version of Millrace; upgrade this one")]
    TooNew,
    #[error("the store is of an earlier version; `millrace serve` brings it up to date")]
    TooOld,
    #[error("the file is damaged or is no store ({0}); move it aside, and use `millrace restore` with a good backup")]
    Damaged(String),
    #[error("there is no store at {0}")]
    Absent(String),
    #[error("{0} is not empty; restore into a new one, or move the old store aside first")]
    Occupied(String),
    #[error("cannot restore this file: {0}")]
    BadBackup(String),
    #[error("cannot bring the store up to date: {0}")]
    Migration(MigrateError),
    #[error("the store holds something that Millrace did not write: {0}")]
    Corrupt(String),
    /// Nothing was written. See [`Precondition`].
    #[error("{0}")]
    PreconditionFailed(String),
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    /// The transaction that a commit shared with others failed.
    #[error("the write failed: {0}")]
    Commit(String),
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(_) => Self::TooNew,
            MigrateError::Execute(error) => error.into(),
            _ => Self::Migration(error),
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        /// `SQLITE_CORRUPT` and `SQLITE_NOTADB`.
        const DAMAGE: [&str; 2] = ["11", "26"];
        match error.as_database_error() {
            Some(cause) if cause.code().is_some_and(|code| DAMAGE.contains(&&*code)) => {
                Self::Damaged(cause.message().into())
            }
            _ => Self::Database(error),
        }
    }
}
