//! Hears of other workers' commits. A notification is only a hint: what is lost is found at the next pulse.

use sqlx::PgPool;
use sqlx::postgres::PgListener;

use super::RETRY_PAUSE;
use crate::Result;
use crate::changes::{Announcer, ChangeSet};

pub const CHANNEL: &str = "millrace";

pub fn payload(presence: i64, changed: ChangeSet) -> String {
    format!("{presence} {}", changed.0)
}

pub async fn connect(pool: &PgPool, presence: i64) -> Result<PgListener> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.eager_reconnect(false);
    listener.listen(CHANNEL).await?;
    sqlx::query("SELECT pg_advisory_lock($1)").bind(presence).execute(&mut listener).await?;
    Ok(listener)
}

pub async fn listen(mut listener: PgListener, pool: PgPool, presence: i64, announcer: Announcer) {
    let own = presence.to_string();
    loop {
        while let Ok(Some(notification)) = listener.try_recv().await {
            if let Some((_, changed)) = notification.payload().split_once(' ').filter(|(from, _)| *from != own) {
                announcer.announce(changed.parse().map_or(ChangeSet::ALL, ChangeSet));
            }
        }
        drop(listener);
        listener = loop {
            match connect(&pool, presence).await {
                Ok(listener) => break listener,
                Err(error) => tracing::warn!(%error, "cannot reach the database; trying again"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        };
        announcer.announce(ChangeSet::ALL);
    }
}
