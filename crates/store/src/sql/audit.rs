use std::time::Duration;

use async_trait::async_trait;
use sqlx::Row;

use super::dialect::POSITION;
use super::{DbRow, SqlStore, Write, microseconds, now, query, scalar, storable, time};
use crate::{Audit, AuditEntry, AuditPage, Deed, PendingEntry, Result};

/// The stored `status` of an entry that has none.
const UNANSWERED: u16 = 0;

#[async_trait]
impl Audit for SqlStore {
    async fn save_audit_entry(&self, entry: &PendingEntry, kept_for: Duration) -> Result<()> {
        let mut write = self.writer.begin_unaudited().await?;
        let expire = query("DELETE FROM audit_entries WHERE recorded_at < $1").bind(now() - microseconds(kept_for));
        expire.execute(write.db()).await?;
        if let Some(id) = entry.id() {
            let deed = entry.deed();
            let update = query("UPDATE audit_entries SET status = $2, detail = $3 WHERE entry_id = $1").bind(id);
            update.bind(status_of(&deed)).bind(storable(&deed.detail).into_owned()).execute(write.db()).await?;
        }
        write.audit(entry.clone());
        write.commit().await
    }

    async fn audit_entries(&self, page: AuditPage<'_>) -> Result<Vec<AuditEntry>> {
        let texts = "actor || ' ' || credential || ' ' || action || ' ' || target || ' ' || detail";
        let select = query(format!(
            "SELECT * FROM audit_entries
             WHERE entry_id < $1 AND ($2 = '' OR lower(actor) = lower($2)) AND {POSITION}(lower({texts}), lower($3)) > 0
             ORDER BY entry_id DESC LIMIT $4"
        ))
        .bind(page.before.unwrap_or(i64::MAX))
        .bind(storable(page.actor.unwrap_or_default()).into_owned())
        .bind(storable(page.search.unwrap_or_default()).into_owned())
        .bind(page.limit as i64);
        select.fetch_all(&self.readers).await?.iter().map(entry_from).collect()
    }
}

/// Answers with the entry's id.
pub async fn insert(write: &mut Write, deed: &Deed) -> Result<i64> {
    let mut insert = scalar(
        "INSERT INTO audit_entries (actor, credential, action, target, detail, status, recorded_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING entry_id",
    );
    for text in [&deed.actor, &deed.credential, &deed.action, &deed.target, &deed.detail] {
        insert = insert.bind(storable(text).into_owned());
    }
    Ok(insert.bind(status_of(deed)).bind(now()).fetch_one(write.db()).await?)
}

fn status_of(deed: &Deed) -> i64 {
    deed.status.unwrap_or(UNANSWERED).into()
}

fn entry_from(row: &DbRow) -> Result<AuditEntry> {
    let deed = Deed {
        actor: row.try_get("actor")?,
        credential: row.try_get("credential")?,
        action: row.try_get("action")?,
        target: row.try_get("target")?,
        detail: row.try_get("detail")?,
        status: Some(row.try_get::<i64, _>("status")? as u16).filter(|status| *status != UNANSWERED),
    };
    Ok(AuditEntry { id: row.try_get("entry_id")?, recorded_at: time(row.try_get("recorded_at")?)?, deed })
}
