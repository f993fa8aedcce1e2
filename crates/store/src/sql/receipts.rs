use async_trait::async_trait;
use jiff::Timestamp;

use super::{SqlStore, Write, now, query, query_as};
use crate::{Receipt, Receipts, Result};

#[async_trait]
impl Receipts for SqlStore {
    async fn add_receipt(&self, receipt: &Receipt) -> Result<bool> {
        let mut write = self.writer.begin_unaudited().await?;
        let is_new = add(&mut write, receipt).await?;
        write.commit().await?;
        Ok(is_new)
    }

    async fn receipt(&self, key_digest: &[u8]) -> Result<Option<Receipt>> {
        let select = query_as("SELECT key_digest, request_digest, answer FROM receipts WHERE key_digest = $1");
        let row = select.bind(key_digest).fetch_optional(&self.readers).await?;
        Ok(row.map(|(key_digest, request_digest, answer)| Receipt { key_digest, request_digest, answer }))
    }

    async fn answer_receipt(&self, key_digest: &[u8], answer: &[u8]) -> Result<()> {
        let mut write = self.writer.begin_unaudited().await?;
        let update = query("UPDATE receipts SET answer = $2 WHERE key_digest = $1");
        update.bind(key_digest).bind(answer).execute(write.db()).await?;
        write.commit().await
    }

    async fn remove_receipt(&self, key_digest: &[u8]) -> Result<()> {
        let mut write = self.writer.begin_unaudited().await?;
        query("DELETE FROM receipts WHERE key_digest = $1").bind(key_digest).execute(write.db()).await?;
        write.commit().await
    }
}

/// False if there is one with that key.
pub async fn add(write: &mut Write, receipt: &Receipt) -> Result<bool> {
    let insert = query(
        "INSERT INTO receipts (key_digest, request_digest, answer, created_at) VALUES ($1, $2, $3, $4)
         ON CONFLICT DO NOTHING",
    );
    let insert = insert.bind(&receipt.key_digest).bind(&receipt.request_digest).bind(&receipt.answer).bind(now());
    Ok(insert.execute(write.db()).await?.rows_affected() > 0)
}

pub async fn prune(write: &mut Write, before: Timestamp, limit: i64) -> Result<u64> {
    let delete = query(
        "DELETE FROM receipts WHERE key_digest IN (SELECT key_digest FROM receipts WHERE created_at < $1 LIMIT $2)",
    );
    Ok(delete.bind(before.as_microsecond()).bind(limit).execute(write.db()).await?.rows_affected())
}
