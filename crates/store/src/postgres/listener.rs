//! Hears of other workers' commits, and holds the lock that shows this process to be alive.
//!
//! A notification is only a hint: what is lost is found at the next pulse.

use std::sync::Arc;

use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{Acquire, Executor};
use tokio::time::{Instant, sleep, timeout_at};

use super::RETRY_PAUSE;
use super::hosts::{Hosts, Need};
use super::session::Watchdog;
use crate::Result;
use crate::changes::{Announcer, ChangeSet};

pub const CHANNEL: &str = "millrace";
/// After this many pings have failed to come, the server ends the session and so frees its lock.
const MISSED_PINGS: u32 = 3;

pub fn payload(presence: i64, changed: ChangeSet) -> String {
    format!("{presence} {}", changed.0)
}

pub struct Listener {
    hosts: Arc<Hosts>,
    host: usize,
    presence: i64,
    connection: PgListener,
    watchdog: Watchdog,
}

impl Listener {
    pub async fn connect(hosts: Arc<Hosts>, presence: i64) -> Result<Self> {
        let (finder, host) = hosts.connect(Need::Primary).await?;
        hosts.in_time(sqlx::Connection::close(finder)).await?;
        // sqlx listens only on a pool's connection.
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let pool = pool.connect_lazy_with(hosts.in_time(hosts.options(host)).await?);
        let mut connection = hosts.in_time(PgListener::connect_with(&pool)).await?;
        connection.eager_reconnect(false);
        // The lock is shared, since the server may still hold it for a connection that went silent.
        let settings = format!(
            "SET idle_session_timeout = {}; LISTEN {CHANNEL}; SELECT pg_advisory_lock_shared({presence})",
            (hosts.silence * MISSED_PINGS).as_millis()
        );
        let watchdog = Watchdog::attach(&hosts, host, connection.acquire().await?, &settings).await?;
        Ok(Self { hosts, host, presence, connection, watchdog })
    }

    pub async fn keep_listening(mut self, announcer: Announcer) {
        loop {
            self.listen(&announcer).await;
            let (hosts, presence) = (self.hosts.clone(), self.presence);
            drop(self);
            self = loop {
                match Self::connect(hosts.clone(), presence).await {
                    Ok(listener) => break listener,
                    Err(error) => tracing::warn!(%error, "cannot reach the database; trying again"),
                }
                sleep(RETRY_PAUSE).await;
            };
            tracing::info!(host = hosts.name(self.host), "listening to the database again");
            announcer.announce(ChangeSet::ALL);
        }
    }

    /// Until the connection is lost, or writes have moved to another host.
    async fn listen(&mut self, announcer: &Announcer) {
        let own = self.presence.to_string();
        while self.host == self.hosts.current() {
            let next_ping = Instant::now() + self.hosts.silence;
            while Instant::now() < next_ping
                && let Ok(heard) = timeout_at(next_ping, self.connection.try_recv()).await
            {
                let Ok(Some(notification)) = heard else { return self.hosts.status.doubt() };
                if let Some((_, changed)) = notification.payload().split_once(' ').filter(|(from, _)| *from != own) {
                    announcer.announce(changed.parse().map_or(ChangeSet::ALL, ChangeSet));
                }
            }
            if self.watchdog.watch(self.connection.execute("SELECT")).await.is_err() {
                return;
            }
        }
    }
}
