//! The store in the SQL that SQLite and PostgreSQL share.
//!
//! Each database compiles this module as its own, beside a `dialect` and a `text_index` that hold what differs. So
//! there is one copy of every query, with sqlx's own types for that database. Writes take turns, across processes too:
//! a transaction sees no other's work in progress.

mod access;
mod admission;
mod artifacts;
mod audit;
mod batches;
mod blobs;
mod bulk;
mod charts;
mod claims;
mod closing;
mod drafts;
mod gates;
mod group_commit;
mod health;
pub(super) mod invariants;
mod journal_indexes;
mod many_rows;
pub(super) mod matching;
mod message_writes;
mod monitor;
mod queues;
mod receipts;
mod recent_runs;
mod retention;
mod rollup;
mod run_writes;
mod runs;
mod sealing;
mod set_aside;
mod signals;
mod text;
mod tickets;
mod triggers;
mod unrecorded;
mod unsubscribes;
mod users;
mod waiting;
pub(super) mod workers;
mod workflows;
pub(super) mod write;

use std::borrow::Cow;

use jiff::Timestamp;
use sqlx::query::{Query, QueryAs, QueryScalar};
use sqlx::{AssertSqlSafe, FromRow};
use tokio::task::JoinSet;
use wdl::Status;

use super::dialect::{self, AMONG_IDS, BY_ID, Db, DbRow, GREATEST, THEN_JOIN, by_index, id_list, together};
use super::text_index;
use crate::{Error, Result, Store};
use group_commit::GroupCommit;
use write::{Write, Writer};

const LONGEST_CODE: usize = 400;

pub struct SqlStore {
    writer: Writer,
    readers: dialect::Readers,
    group_commit: GroupCommit,
    uploading: tokio::sync::Mutex<()>,
    _monitor: JoinSet<()>,
    _presence: dialect::Presence,
}

impl Store for SqlStore {}

impl SqlStore {
    pub(super) fn new(writer: Writer, readers: dialect::Readers, presence: dialect::Presence) -> Self {
        let (group_commit, monitor) = (GroupCommit::start(writer.clone()), [health::monitor(writer.clone())]);
        Self {
            writer,
            readers,
            group_commit,
            uploading: Default::default(),
            _monitor: monitor.into_iter().collect(),
            _presence: presence,
        }
    }
}

type Arguments = <Db as sqlx::Database>::Arguments;

/// The SQL of these three is made of constants only. Values are always bound.
fn query<'q>(sql: impl Into<String>) -> Query<'q, Db, Arguments> {
    sqlx::query(AssertSqlSafe(sql.into()))
}

fn query_as<'q, T: for<'r> FromRow<'r, DbRow>>(sql: impl Into<String>) -> QueryAs<'q, Db, T, Arguments> {
    sqlx::query_as(AssertSqlSafe(sql.into()))
}

fn scalar<'q, T>(sql: impl Into<String>) -> QueryScalar<'q, Db, T, Arguments>
where
    (T,): for<'r> FromRow<'r, DbRow>,
{
    sqlx::query_scalar(AssertSqlSafe(sql.into()))
}

/// PostgreSQL's text can't hold a NUL, and users' text can.
fn storable(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{FFFD}").into() } else { text.into() }
}

/// Error codes are indexed, and PostgreSQL refuses a long key.
fn storable_code(code: &str) -> Cow<'_, str> {
    storable(&code[..code.floor_char_boundary(LONGEST_CODE)])
}

fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

fn microseconds(duration: std::time::Duration) -> i64 {
    // Half the range, so that adding a time to it can't overflow.
    duration.as_micros().min(i64::MAX as u128 / 2) as i64
}

fn time(microseconds: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(microseconds).map_err(|_| Error::Corrupt(format!("the time {microseconds}")))
}

fn time_if_any(microseconds: Option<i64>) -> Result<Option<Timestamp>> {
    microseconds.map(time).transpose()
}

fn status(text: &str) -> Result<Status> {
    Status::parse(text).ok_or_else(|| Error::Corrupt(format!("the status '{text}'")))
}
