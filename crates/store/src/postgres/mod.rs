//! The store on PostgreSQL, for several workers. Each has a connection that writes, one that listens and a few that read.

mod dialect;
mod listener;
#[path = "../sql/mod.rs"]
#[expect(clippy::duplicate_mod, reason = "each database compiles the shared SQL with its own types")]
mod sql;
mod text_index;
pub mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool};
use tokio::task::JoinSet;

use crate::changes::Announcer;
use crate::{Error, Result};
pub use sql::SqlStore as PostgresStore;
use sql::write::Writer;

static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/postgres");

const READERS: u32 = 8;
const CONNECT_WAIT: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// A connection that has been idle for longer may have been cut, and is tried before it is used.
const TRUSTED_IDLE_TIME: Duration = Duration::from_secs(1);

impl PostgresStore {
    /// Makes or updates the tables. A write that this process leaves unfinished for `patience` is undone by the
    /// server, so that a frozen worker can't hold up the others.
    pub async fn open(url: &str, patience: Duration) -> Result<Self> {
        let options = options_of(url)?;
        // Compiling a query takes longer than any of these queries does.
        let options = options.options([("jit", "off")]).statement_cache_capacity(crate::CACHED_STATEMENTS);
        migrate(&options).await?;

        // A plan that is made while a table is empty must not go on scanning it as it grows.
        let writing = options.clone().options([
            ("enable_seqscan", "off".to_owned()),
            ("idle_in_transaction_session_timeout", patience.as_millis().min(i32::MAX as u128).to_string()),
        ]);
        let reading = options.clone().options([("plan_cache_mode", "force_custom_plan")]);

        let (presence, announcer, listening) = (fastrand::i64(..), Announcer::default(), pool(options, 1));
        let listener = listener::connect(&listening, presence).await?;
        let mut task = JoinSet::new();
        task.spawn(listener::listen(listener, listening, presence, announcer.clone()));
        let writer = Writer { link: Arc::new(dialect::Link::new(pool(writing, 1), presence)), announcer };
        Ok(Self::new(writer, pool(reading, READERS), task))
    }
}

fn options_of(url: &str) -> Result<PgConnectOptions> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(Error::NotPostgres);
    }
    Ok(url.parse::<PgConnectOptions>()?.disable_statement_logging())
}

/// On a connection of its own: a pool would hide why it can't connect. sqlx makes workers that start together take turns.
async fn migrate(options: &PgConnectOptions) -> Result<()> {
    let mut connection = options.connect().await?;
    MIGRATIONS.run_direct(None, &mut connection, false).await?;
    let forget = sqlx::query("DELETE FROM last_commits WHERE presence NOT IN (SELECT presence FROM workers)");
    forget.execute(&mut connection).await?;
    Ok(connection.close().await?)
}

fn pool(options: PgConnectOptions, size: u32) -> PgPool {
    let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(CONNECT_WAIT).test_before_acquire(false);
    let pool = pool.before_acquire(|connection, about| {
        Box::pin(async move { Ok(about.idle_for < TRUSTED_IDLE_TIME || connection.ping().await.is_ok()) })
    });
    pool.connect_lazy_with(options)
}
