//! Backing up, restoring and checking a SQLite store. Its backup is a whole store in one file.

use std::fs::{self, File};
use std::path::Path;

use sqlx::{ConnectOptions, Connection, SqliteConnection};

use super::reserve::Reserve;
use super::sql::invariants;
use super::{DATABASE_FILE, MIGRATIONS, lock, tuning};
use crate::location::{SCHEMA_VERSION, is_current};
use crate::{Error, Result};

pub async fn read(file: &Path) -> Result<SqliteConnection> {
    if !file.is_file() {
        return Err(Error::Absent(file.display().to_string()));
    }
    Ok(tuning::options(file).read_only(true).connect().await?)
}

/// Even a reader needs room, for the log's index.
async fn read_store(folder: &Path) -> Result<SqliteConnection> {
    Reserve::of(folder).make_room_to_open();
    read(&folder.join(DATABASE_FILE)).await
}

pub async fn has_table(connection: &mut SqliteConnection, name: &str) -> Result<bool> {
    let select = sqlx::query_scalar("SELECT count(*) > 0 FROM sqlite_schema WHERE name = $1");
    Ok(select.bind(name).fetch_one(connection).await?)
}

pub async fn integrity_faults(connection: &mut SqliteConnection) -> Result<Vec<String>> {
    let found: Vec<String> = sqlx::query_scalar("PRAGMA integrity_check(10)").fetch_all(connection).await?;
    Ok(found.into_iter().filter(|line| line != "ok").collect())
}

pub async fn back_up(folder: &Path, file: &Path) -> Result<()> {
    copy(read_store(folder).await?, file).await
}

async fn copy(mut from: SqliteConnection, file: &Path) -> Result<()> {
    sqlx::query("VACUUM INTO $1").bind(file.to_string_lossy()).execute(&mut from).await?;
    Ok(from.close().await?)
}

pub async fn restore(folder: &Path, mut backup: SqliteConnection) -> Result<()> {
    if !has_table(&mut backup, "journal").await? {
        return Err(Error::BadBackup("it is not a backup of Millrace".into()));
    }
    is_current(sqlx::query_scalar(SCHEMA_VERSION).fetch_one(&mut backup).await?, &MIGRATIONS)?;
    let (_lock, store) = (lock(folder)?, folder.join(DATABASE_FILE));
    // A log that an earlier store left behind would be applied to this one.
    if store.exists() || store.with_extension("db-wal").exists() {
        return Err(Error::Occupied(folder.display().to_string()));
    }
    let (unfinished, unusable) = (store.with_extension("new"), |source| Error::Folder { path: folder.into(), source });
    let file = File::create(&unfinished).map_err(unusable)?;
    copy(backup, &unfinished).await?;
    file.sync_all().and_then(|()| fs::rename(unfinished, store)).map_err(unusable)
}

pub async fn faults(folder: &Path) -> Result<Vec<String>> {
    let mut connection = read_store(folder).await?;
    let mut moment = connection.begin().await?;
    let damage = integrity_faults(&mut moment).await?;
    if !damage.is_empty() {
        return Ok(damage);
    }
    if !is_current(sqlx::query_scalar(SCHEMA_VERSION).fetch_one(&mut *moment).await?, &MIGRATIONS)? {
        return Err(Error::TooOld);
    }
    invariants::broken(&mut moment).await
}

pub async fn property(folder: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let mut connection = match read_store(folder).await {
        Err(Error::Absent(_)) => return Ok(None),
        opened => opened?,
    };
    if !has_table(&mut connection, "properties").await? {
        return Ok(None);
    }
    let select = sqlx::query_scalar("SELECT value FROM properties WHERE name = $1").bind(name);
    let value = select.fetch_optional(&mut connection).await?;
    connection.close().await?;
    Ok(value)
}
