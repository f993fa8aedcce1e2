//! A store seen from outside any worker: copying it, putting a copy back, and checking it.

use std::path::{Path, PathBuf};

use sqlx::migrate::Migrator;

use crate::{Error, Result, postgres, sqlite};

#[derive(Debug, Clone)]
pub enum Location {
    /// The folder of a SQLite store.
    Folder(PathBuf),
    /// A `postgres://` URL.
    Postgres(String),
}

impl Location {
    /// Writes the store as it was at one moment to a file that is absent or empty. Workers may go on meanwhile.
    pub async fn back_up(&self, file: &Path) -> Result<()> {
        match self {
            Self::Folder(folder) => sqlite::upkeep::back_up(folder, file).await,
            Self::Postgres(url) => postgres::upkeep::back_up(url, file).await,
        }
    }

    /// Refused unless there is no store here yet. It is all or nothing.
    pub async fn restore(&self, file: &Path) -> Result<()> {
        let mut backup = sqlite::upkeep::read(file).await?;
        let faults = sqlite::upkeep::integrity_faults(&mut backup).await?;
        if let Some(fault) = faults.into_iter().next() {
            return Err(Error::BadBackup(format!("it is damaged ({fault})")));
        }
        let is_of_postgres = sqlite::upkeep::has_table(&mut backup, postgres::upkeep::ROWS).await?;
        match (self, is_of_postgres) {
            (Self::Folder(folder), false) => sqlite::upkeep::restore(folder, backup).await,
            (Self::Postgres(url), true) => postgres::upkeep::restore(url, backup).await,
            (Self::Folder(_), true) => Err(Error::BadBackup("it is of PostgreSQL, so give --database".into())),
            (Self::Postgres(_), false) => Err(Error::BadBackup("it is not of PostgreSQL".into())),
        }
    }

    /// What is wrong with the store, in words. It changes nothing, and workers may go on meanwhile.
    pub async fn faults(&self) -> Result<Vec<String>> {
        match self {
            Self::Folder(folder) => sqlite::upkeep::faults(folder).await,
            Self::Postgres(url) => postgres::upkeep::faults(url).await,
        }
    }

    /// Reads a property without changing anything. None too when there is no store yet.
    pub async fn property(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) => sqlite::upkeep::property(folder, name).await,
            Self::Postgres(url) => postgres::upkeep::property(url, name).await,
        }
    }
}

pub(crate) const SCHEMA_VERSION: &str = "SELECT max(version) FROM _sqlx_migrations";

/// Whether a store has had every migration. One that has had unknown ones is an error.
pub(crate) fn is_current(version: i64, migrations: &Migrator) -> Result<bool> {
    let newest = migrations.iter().map(|migration| migration.version).max().unwrap_or_default();
    if version > newest { Err(Error::TooNew) } else { Ok(version == newest) }
}
