//! The store on PostgreSQL, for several workers. Each has a connection that writes, one that listens and a few that read.

mod dialect;
mod hosts;
mod listener;
mod pool;
mod session;
#[path = "../sql/mod.rs"]
#[expect(clippy::duplicate_mod, reason = "each database compiles the shared SQL with its own types")]
mod sql;
mod text_index;
#[cfg(unix)]
mod tunnel;
pub mod upkeep;
mod url;

use std::sync::Arc;
use std::time::Duration;

use sqlx::migrate::Migrator;
use tokio::task::JoinSet;

use crate::Result;
use crate::changes::Announcer;
use hosts::{Hosts, Need};
use listener::Listener;
use pool::Pool;
use session::Session;
pub use sql::SqlStore as PostgresStore;
use sql::write::Writer;

static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/postgres");

const READERS: usize = 8;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl PostgresStore {
    /// Makes or updates the tables. A write that this process leaves unfinished for `patience` is undone by the
    /// server, so that a frozen worker can't hold up the others. A connection that is silent for as long is replaced.
    pub async fn open(url: &str, patience: Duration) -> Result<Self> {
        let hosts = Hosts::new(url, patience)?;
        migrate(Session::open(&hosts, Need::Primary, "").await?).await?;

        // A plan that is made while a table is empty must not go on scanning it as it grows.
        let patience = patience.as_millis().min(i32::MAX as u128);
        let writing = format!("SET enable_seqscan = off; SET idle_in_transaction_session_timeout = {patience}");
        let reading = "SET plan_cache_mode = force_custom_plan".to_owned();

        let (presence, announcer) = (fastrand::i64(..), Announcer::default());
        let mut task = JoinSet::new();
        task.spawn(Listener::connect(hosts.clone(), presence).await?.keep_listening(announcer.clone()));
        let link = Arc::new(dialect::Link::new(Pool::new(&hosts, 1, writing), presence));
        let writer = Writer { link, announcer, status: hosts.status.clone() };
        Ok(Self::new(writer, Pool::new(&hosts, READERS, reading), task))
    }
}

/// sqlx makes workers that start together take turns.
async fn migrate(mut session: Session) -> Result<()> {
    run_migrations(&mut session, None).await?;
    let forget = sqlx::query("DELETE FROM last_commits WHERE presence NOT IN (SELECT presence FROM workers)");
    forget.execute(&mut session).await?;
    session.close().await;
    Ok(())
}

async fn run_migrations(Session { connection, watchdog }: &mut Session, up_to: Option<i64>) -> Result<()> {
    Ok(watchdog.watch(async { Ok(MIGRATIONS.run_direct(up_to, connection, false).await) }).await??)
}
