//! Backing up, restoring and checking a PostgreSQL store, with no client tools.
//!
//! Its backup is a SQLite file that holds each table as `COPY` gives it, the sequences, and the last migration. A
//! restore migrates an empty database that far and copies the rows in; the next start does the rest.

use std::path::Path;

use futures_util::TryStreamExt;
use sqlx::sqlite::SqliteJournalMode;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, SqliteConnection};

use super::hosts::{Hosts, LONGEST_SILENCE, Need};
use super::session::Session;
use super::sql::invariants;
use super::{MIGRATIONS, run_migrations};
use crate::location::{SCHEMA_VERSION, is_current};
use crate::sqlite::tuning;
use crate::{Error, Result};

pub const ROWS: &str = "postgres_rows";
const CHUNK_SIZE: usize = 1 << 20;
const ONE_MOMENT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
const FILE_TABLES: &str = "CREATE TABLE postgres_rows (table_name TEXT NOT NULL, chunk BLOB NOT NULL);
                           CREATE TABLE postgres_sequences (name TEXT NOT NULL, last_value INTEGER NOT NULL);
                           CREATE TABLE postgres_schema (version INTEGER NOT NULL)";
/// As quoted identifiers, each after those that it refers to.
const TABLES: &str = "SELECT quote_ident(relname) FROM pg_class
                      WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace AND relname <> '_sqlx_migrations'
                      ORDER BY EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = pg_class.oid AND contype = 'f'), oid";
const SEQUENCES: &str = "SELECT quote_ident(sequencename), last_value FROM pg_sequences
                         WHERE schemaname = current_schema() AND last_value IS NOT NULL";

async fn connect(url: &str, need: Need) -> Result<Session> {
    Session::open(&Hosts::new(url, LONGEST_SILENCE)?, need, "").await
}

async fn one_moment(url: &str) -> Result<Session> {
    let mut session = connect(url, Need::Any).await?;
    session.execute(ONE_MOMENT).await?;
    Ok(session)
}

async fn has_store(connection: &mut Session) -> Result<bool> {
    Ok(sqlx::query_scalar("SELECT to_regclass('properties') IS NOT NULL").fetch_one(connection).await?)
}

async fn schema_version(connection: &mut Session) -> Result<i64> {
    if !has_store(connection).await? {
        return Err(Error::Absent("that database".into()));
    }
    Ok(sqlx::query_scalar(SCHEMA_VERSION).fetch_one(connection).await?)
}

pub async fn back_up(url: &str, file: &Path) -> Result<()> {
    let mut moment = one_moment(url).await?;
    let version = schema_version(&mut moment).await?;
    let file = tuning::options(file).create_if_missing(true).journal_mode(SqliteJournalMode::Off);
    let mut file = file.connect().await?;
    sqlx::raw_sql(FILE_TABLES).execute(&mut file).await?;
    sqlx::query("INSERT INTO postgres_schema VALUES ($1)").bind(version).execute(&mut file).await?;

    for table in sqlx::query_scalar::<_, String>(TABLES).fetch_all(&mut moment).await? {
        let Session { connection, watchdog } = &mut moment;
        let mut rows = watchdog.watch(connection.copy_out_raw(&format!("COPY {table} TO STDOUT"))).await?;
        let mut chunk = Vec::new();
        while let Some(row) = watchdog.watch(rows.try_next()).await? {
            chunk.extend_from_slice(&row);
            if chunk.len() >= CHUNK_SIZE {
                add_chunk(&mut file, &table, std::mem::take(&mut chunk)).await?;
            }
        }
        add_chunk(&mut file, &table, chunk).await?;
    }
    for (name, last) in sqlx::query_as::<_, (String, i64)>(SEQUENCES).fetch_all(&mut moment).await? {
        sqlx::query("INSERT INTO postgres_sequences VALUES ($1, $2)").bind(name).bind(last).execute(&mut file).await?;
    }
    Ok(file.close().await?)
}

async fn add_chunk(file: &mut SqliteConnection, table: &str, chunk: Vec<u8>) -> Result<()> {
    sqlx::query("INSERT INTO postgres_rows VALUES ($1, $2)").bind(table).bind(chunk).execute(file).await?;
    Ok(())
}

pub async fn restore(url: &str, mut backup: SqliteConnection) -> Result<()> {
    let version = sqlx::query_scalar("SELECT version FROM postgres_schema").fetch_one(&mut backup).await?;
    is_current(version, &MIGRATIONS)?;
    let mut whole = connect(url, Need::Primary).await?;
    // Begun by sqlx, so that it makes a savepoint of each migration. Ending the session undoes it.
    std::mem::forget(whole.watchdog.watch(whole.connection.begin()).await?);
    if !sqlx::query(TABLES).fetch_all(&mut whole).await?.is_empty() {
        return Err(Error::Occupied("that database".into()));
    }
    run_migrations(&mut whole, Some(version)).await?;
    for table in sqlx::query_scalar::<_, String>(TABLES).fetch_all(&mut whole).await? {
        // A migration may have put rows there.
        sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut whole).await?;
        let Session { connection, watchdog } = &mut whole;
        let mut copy = watchdog.watch(connection.copy_in_raw(&format!("COPY {table} FROM STDIN"))).await?;
        let chunks = sqlx::query_scalar("SELECT chunk FROM postgres_rows WHERE table_name = $1 ORDER BY rowid");
        let mut chunks = chunks.bind(&table).fetch(&mut backup);
        while let Some::<Vec<u8>>(chunk) = chunks.try_next().await? {
            watchdog.watch(copy.send(chunk)).await?;
        }
        watchdog.watch(copy.finish()).await?;
    }
    for (name, last) in
        sqlx::query_as::<_, (String, i64)>("SELECT * FROM postgres_sequences").fetch_all(&mut backup).await?
    {
        sqlx::query("SELECT setval($1::text::regclass, $2)").bind(name).bind(last).execute(&mut whole).await?;
    }
    // The workers of the original must not look alive here.
    sqlx::query("UPDATE workers SET lease_until = 0").execute(&mut whole).await?;
    whole.execute("COMMIT").await?;
    whole.close().await;
    Ok(())
}

pub async fn faults(url: &str) -> Result<Vec<String>> {
    let mut moment = one_moment(url).await?;
    if !is_current(schema_version(&mut moment).await?, &MIGRATIONS)? {
        return Err(Error::TooOld);
    }
    invariants::broken(&mut moment).await
}

pub async fn property(url: &str, name: &str) -> Result<Option<Vec<u8>>> {
    let mut connection = connect(url, Need::Any).await?;
    if !has_store(&mut connection).await? {
        return Ok(None);
    }
    let select = sqlx::query_scalar("SELECT value FROM properties WHERE name = $1").bind(name);
    let value = select.fetch_optional(&mut connection).await?;
    connection.close().await;
    Ok(value)
}
