//! Sessions that are used in turn. sqlx's pool knows one host, and waits without end on a silent connection.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Describe, Either, Execute, Executor, Postgres, SqlStr};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::hosts::{Hosts, Need};
use super::session::{Session, State};

const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A session that has been idle for longer may have been cut, and is tried before it is used.
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);
const LONGEST_IDLE_TIME: Duration = Duration::from_mins(10);
const ROWS_AHEAD: usize = 32;

#[derive(Debug, Clone)]
pub struct Pool(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    hosts: Arc<Hosts>,
    settings: String,
    places: Arc<Semaphore>,
    /// With when each was last used, the latest last.
    idle: Mutex<Vec<(Box<Session>, Instant)>>,
}

/// A session that goes back to its pool when dropped.
pub struct Pooled {
    pool: Pool,
    held: Option<(Box<Session>, OwnedSemaphorePermit)>,
    /// While this is set, dropping it rolls back.
    pub is_in_transaction: bool,
}

impl Pool {
    pub fn new(hosts: &Arc<Hosts>, size: usize, settings: String) -> Self {
        let places = Arc::new(Semaphore::new(size));
        Self(Arc::new(Shared { hosts: hosts.clone(), settings, places, idle: Mutex::default() }))
    }

    pub async fn acquire(&self) -> sqlx::Result<Pooled> {
        let place = tokio::time::timeout(LONGEST_WAIT, self.0.places.clone().acquire_owned()).await;
        let place = place.ok().and_then(Result::ok).ok_or(sqlx::Error::PoolTimedOut)?;
        let session = match self.take_idle() {
            Some((session, since)) if since.elapsed() < TRUSTED_IDLE_TIME => session,
            idle => self.check_or_open(idle.map(|(session, _)| session)).boxed().await?,
        };
        Ok(Pooled { pool: self.clone(), held: Some((session, place)), is_in_transaction: false })
    }

    fn take_idle(&self) -> Option<(Box<Session>, Instant)> {
        let mut idle = self.idle();
        idle.retain(|(session, since)| session.watchdog.is_usable() && since.elapsed() < LONGEST_IDLE_TIME);
        idle.pop()
    }

    async fn check_or_open(&self, idle: Option<Box<Session>>) -> sqlx::Result<Box<Session>> {
        if let Some(mut session) = idle
            && session.ping().await.is_ok()
        {
            return Ok(session);
        }
        let opened = Session::open(&self.0.hosts, Need::Primary, &self.0.settings).await;
        opened.map(Box::new).map_err(|error| std::io::Error::other(error).into())
    }

    fn put_back(&self, session: Box<Session>) {
        if session.watchdog.is_usable() {
            self.idle().push((session, Instant::now()));
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Box<Session>, Instant)>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pooled {
    pub fn session(&mut self) -> &mut Session {
        &mut self.held.as_mut().expect("it is held until the drop").0
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        let Some((mut session, place)) = self.held.take() else { return };
        let (pool, is_in_transaction) = (self.pool.clone(), self.is_in_transaction);
        if !is_in_transaction && session.watchdog.state != State::Waiting {
            pool.put_back(session);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            // The place stays taken meanwhile, so that abandoned statements can't pile up at the server.
            runtime.spawn(async move {
                let ended =
                    if is_in_transaction { session.execute("ROLLBACK").await.map(drop) } else { session.ping().await };
                if ended.is_ok() {
                    pool.put_back(session);
                }
                drop(place);
            });
        }
    }
}

impl<'p> Executor<'p> for &'p Pool {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(self, query: E) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        // A stream can't own the session that it borrows, so a future owns both and passes the rows on.
        let (sender, mut receiver) = mpsc::channel(ROWS_AHEAD);
        let fetch = async move {
            let mut pooled = match self.acquire().await {
                Ok(pooled) => pooled,
                Err(error) => return sender.send(Err(error)).await.unwrap_or_default(),
            };
            let mut steps = pooled.session().fetch_many(query);
            while let Some(step) = steps.next().await {
                _ = sender.send(step).await;
            }
        };
        let fetching = fetch.into_stream().flat_map(|()| stream::empty());
        stream::select(fetching, stream::poll_fn(move |context| receiver.poll_recv(context))).boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'p: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        async move { self.acquire().await?.session().fetch_optional(query).await }.boxed()
    }

    fn prepare_with<'e>(self, sql: SqlStr, parameters: &'e [PgTypeInfo]) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'p: 'e,
    {
        async move { self.acquire().await?.session().prepare_with(sql, parameters).await }.boxed()
    }

    fn describe<'e>(self, sql: SqlStr) -> BoxFuture<'e, sqlx::Result<Describe<Postgres>>>
    where
        'p: 'e,
    {
        async move { self.acquire().await?.session().describe(sql).await }.boxed()
    }
}
