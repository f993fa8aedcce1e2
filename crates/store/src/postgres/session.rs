//! A connection on which nothing waits for ever.
//!
//! A statement may rightly take long, and a connection that a failover has left silent looks the same. So when an
//! answer is overdue, the server is asked on another connection whether it is still working on it.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use sqlx::postgres::{PgDatabaseError, PgQueryResult, PgRow, PgSeverity, PgStatement, PgTypeInfo};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Describe, Either, Execute, Executor};
use sqlx::{PgConnection, Postgres, SqlStr};

use super::hosts::{Hosts, Need, no_answer};
use crate::Result;

/// The server's keepalives hold the way open through firewalls, and end the session of a worker that has vanished.
/// Compiling a query takes longer than any of these queries does.
const SETTINGS: &str = "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
                        SET tcp_user_timeout = '30s'; SET jit = off; SET extra_float_digits = 2";
/// Whether the session with a mark is busy, or has only just answered.
const IS_AT_WORK: &str = "SELECT EXISTS (
    SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = ($1 >> 32)::oid AND objid = ($1 & 4294967295)::oid
      AND (wait_event IS DISTINCT FROM 'ClientRead' OR state_change > clock_timestamp() - $2 * interval '1 second'))";
const READ_ONLY: &str = "25006";
/// The classes of SQLSTATE for a lack of resources, such as disk space, and for a fault of the server's system.
const SERVER_FAULTS: [&str; 2] = ["53", "58"];

#[derive(Debug)]
pub struct Session {
    pub connection: PgConnection,
    pub watchdog: Watchdog,
}

#[derive(Debug)]
pub struct Watchdog {
    hosts: Arc<Hosts>,
    host: usize,
    generation: u64,
    /// An advisory lock that the session holds. A pooler gives its process id to other sessions in turn.
    pub mark: i64,
    pub state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// A statement is under way, perhaps one that its caller has abandoned.
    Waiting,
    Lost,
}

impl Session {
    pub async fn open(hosts: &Arc<Hosts>, need: Need, settings: &str) -> Result<Self> {
        let (mut connection, host) = hosts.connect(need).await?;
        let watchdog = Watchdog::attach(hosts, host, &mut connection, settings).await?;
        Ok(Self { connection, watchdog })
    }

    pub async fn ping(&mut self) -> sqlx::Result<()> {
        self.watchdog.watch(self.connection.ping()).await
    }

    /// Says goodbye, which keeps a complaint out of the server's log.
    pub async fn close(self) {
        _ = self.watchdog.hosts.in_time(self.connection.close()).await;
    }
}

impl Watchdog {
    /// Makes the settings of a new connection, and marks it.
    pub async fn attach(
        hosts: &Arc<Hosts>,
        host: usize,
        connection: &mut PgConnection,
        settings: &str,
    ) -> Result<Self> {
        let (mark, generation) = (fastrand::i64(0..), hosts.generation());
        let setup = format!("{SETTINGS}; SELECT pg_advisory_lock_shared({mark}); {settings}");
        hosts.in_time(connection.execute(AssertSqlSafe(setup))).await?;
        Ok(Self { hosts: hosts.clone(), host, generation, mark, state: State::Ready })
    }

    pub fn is_usable(&self) -> bool {
        self.state != State::Lost && self.generation == self.hosts.generation()
    }

    /// Waits for an answer on the connection, for as long as the server works on it.
    pub async fn watch<T>(&mut self, answer: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
        if self.state == State::Lost {
            return Err(std::io::Error::from(std::io::ErrorKind::NotConnected).into());
        }
        self.state = State::Waiting;
        let outcome = tokio::select! {
            biased;
            outcome = answer => outcome,
            error = self.silence() => Err(error),
        };
        self.state = State::Ready;
        outcome.inspect_err(|error| self.note(error))
    }

    async fn silence(&self) -> sqlx::Error {
        let began = tokio::time::Instant::now();
        loop {
            tokio::time::sleep(self.hosts.silence).await;
            if !self.hosts.in_time(self.is_at_work().boxed()).await.unwrap_or(false) {
                return no_answer(began.elapsed());
            }
        }
    }

    async fn is_at_work(&self) -> sqlx::Result<bool> {
        let mut other = self.hosts.options(self.host).await?.connect().await?;
        let ask = sqlx::query_scalar(IS_AT_WORK).bind(self.mark).bind(self.hosts.silence.as_secs_f64() / 2.0);
        let is_at_work = ask.fetch_one(&mut other).await?;
        other.close().await.map(|()| is_at_work)
    }

    fn note(&mut self, error: &sqlx::Error) {
        let refusal = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
        let is_lost = match refusal {
            Some(refusal) => refusal.severity() != PgSeverity::Error || refusal.code() == READ_ONLY,
            None => matches!(error, sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_)),
        };
        if is_lost {
            tracing::warn!(host = self.hosts.name(self.host), %error, "a connection to the database is lost");
            if self.is_usable() {
                self.hosts.note_lost_connection();
            }
            self.state = State::Lost;
        } else if refusal.is_some_and(|refusal| SERVER_FAULTS.iter().any(|class| refusal.code().starts_with(class))) {
            self.hosts.status.doubt();
        }
    }
}

impl<'c> Executor<'c> for &'c mut Session {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let parts = (self.connection.fetch_many(query), &mut self.watchdog);
        let steps = stream::try_unfold(parts, |(mut steps, watchdog)| async move {
            let step = watchdog.watch(steps.try_next()).await?;
            Ok(step.map(|step| (step, (steps, watchdog))))
        });
        steps.boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        self.watchdog.watch(self.connection.fetch_optional(query)).boxed()
    }

    fn prepare_with<'e>(self, sql: SqlStr, parameters: &'e [PgTypeInfo]) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        self.watchdog.watch(self.connection.prepare_with(sql, parameters)).boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'c: 'e,
    {
        self.watchdog.watch(self.connection.describe(sql)).boxed()
    }
}
