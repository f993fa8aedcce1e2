//! The hosts of one database, and how the one that takes writes is found.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};

use super::url::DatabaseUrl;
use crate::health::Status;
use crate::{Error, Result};

/// The longest that a statement goes unanswered before the server is asked about it.
pub const LONGEST_SILENCE: Duration = Duration::from_secs(10);

const ROLE: &str = "SELECT current_setting('transaction_read_only') = 'off', current_setting('server_encoding')";

#[derive(Debug)]
pub struct Hosts {
    url: DatabaseUrl,
    /// How long a statement goes unanswered before the server is asked about it.
    pub silence: Duration,
    pub status: Arc<Status>,
    /// The host that last took writes, which is tried first.
    current: AtomicUsize,
    /// Rises when a connection is lost or the host changes. Connections from before are not used again.
    generation: AtomicU64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Primary,
    /// A standby will do, if no host takes writes.
    Any,
}

impl Hosts {
    pub fn new(url: &str, silence: Duration) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            url: DatabaseUrl::parse(url)?,
            silence: silence.min(LONGEST_SILENCE),
            status: Arc::default(),
            current: AtomicUsize::new(0),
            generation: AtomicU64::new(0),
        }))
    }

    /// Gives the connection with its host's position. The error says what is wrong with each host.
    pub async fn connect(&self, need: Need) -> Result<(PgConnection, usize)> {
        let (first, count) = (self.current(), self.url.hosts.len());
        let (mut standby, mut faults) = (None, Vec::new());
        for host in (first..count).chain(0..first) {
            let attempt = self.in_time(async {
                let mut connection = self.options(host).await?.connect().await?;
                let role: (bool, String) = sqlx::query_as(ROLE).fetch_one(&mut connection).await?;
                Ok((connection, role))
            });
            let fault = match attempt.await {
                // SQL_ASCII stores any bytes, but counts and cuts text by them.
                Ok((_, (_, encoding))) if encoding != "UTF8" && need == Need::Primary => {
                    return Err(Error::Encoding(encoding));
                }
                Ok((connection, (true, _))) => {
                    if self.current.swap(host, Ordering::Relaxed) != host {
                        tracing::info!(host = self.name(host), "the database takes writes at another host");
                        self.generation.fetch_add(1, Ordering::Relaxed);
                    }
                    return Ok((connection, host));
                }
                Ok((connection, (false, _))) => {
                    match (need, &standby) {
                        (Need::Any, None) => standby = Some((connection, host)),
                        _ => _ = self.in_time(connection.close()).await,
                    }
                    "it is read-only".to_owned()
                }
                Err(error) => error.to_string(),
            };
            faults.push(format!("{}: {fault}", self.name(host)));
        }
        self.status.doubt();
        standby.ok_or_else(|| Error::Unreachable(faults.join("; ")))
    }

    /// For the steps of connecting, which no server is slow at.
    pub async fn in_time<T>(&self, step: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
        let time = self.url.connect_time;
        tokio::time::timeout(time, step).await.unwrap_or_else(|_| Err(no_answer(time)))
    }

    /// They are good for one connection, made at once.
    pub async fn options(&self, host: usize) -> sqlx::Result<PgConnectOptions> {
        let host = &self.url.hosts[host];
        #[cfg(unix)]
        if let Some(certificates) = &host.certificates {
            return Ok(super::tunnel::open(host, certificates, self.url.connect_time).await?);
        }
        Ok(host.options.clone())
    }

    pub fn name(&self, host: usize) -> String {
        let options = &self.url.hosts[host].options;
        let place = options.get_socket().map_or(options.get_host().into(), |folder| folder.to_string_lossy());
        format!("{place}:{}", options.get_port())
    }

    pub fn current(&self) -> usize {
        self.current.load(Ordering::Relaxed)
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// What cut one connection has probably cut the others, and each would take as long to show it.
    pub fn note_lost_connection(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
        self.status.doubt();
    }
}

pub fn no_answer(time: Duration) -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {time:.0?}")).into()
}
