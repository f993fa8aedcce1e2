use async_trait::async_trait;

use super::{SqlStore, blobs, query, query_as, scalar, workers};
use crate::{Blob, BlobHash, Error, Reseal, Result, Rewrite, Rewriting, Sealing};

/// Each sealed column, with its table and the number by which its rows are walked. Small tables need none.
const SEALED: [(&str, &str, &str); 11] = [
    ("properties", UNNUMBERED, "value"),
    ("workflows", "workflow_id", "access_keys"),
    ("versions", "version_id", "source"),
    ("versions", "version_id", "parameters"),
    ("drafts", "draft_id", "content"),
    ("artifact_contents", UNNUMBERED, "content"),
    ("trigger_cursors", "workflow_id", "state"),
    ("unsubscribes", "unsubscribe_id", "request"),
    ("signals", "signal_id", "body"),
    ("messages", "message_id", "content"),
    ("messages", "message_id", "dead_note"),
];
const UNNUMBERED: &str = "CAST(0 AS BIGINT)";
/// Few, since one message may be large.
const ROWS_AT_ONCE: usize = 16;
/// Of history, in one commit.
const SMALL_ROWS_AT_ONCE: usize = 2000;
const BYTES_AT_ONCE: i64 = 8 << 20;
const HISTORY: [&str; 5] = ["journal", "journal_index_pages", "blobs", "blob_parts", "receipts"];

#[async_trait]
impl Sealing for SqlStore {
    async fn reseal(&self, header: &[u8], reseal: &Reseal<'_>, (name, value): (&str, &[u8])) -> Result<()> {
        let mut write = self.writer.begin().await?;
        workers::dismiss_the_dead(&mut write).await?;
        query("UPDATE properties SET value = $2 WHERE name = $1").bind(name).bind(value).execute(write.db()).await?;
        for (table, number, column) in SEALED {
            let select = format!(
                "SELECT {number}, {column} FROM {table}
                 WHERE {number} >= $1 AND length({column}) > 0 AND substr({column}, 1, {}) <> $2
                 ORDER BY 1 LIMIT {ROWS_AT_ONCE}",
                header.len()
            );
            let update = format!("UPDATE {table} SET {column} = $3 WHERE {number} = $1 AND {column} = $2");
            let mut from = Some(0);
            while let Some(first) = from {
                let rows: Vec<(i64, Vec<u8>)> =
                    query_as(&select).bind(first).bind(header).fetch_all(write.db()).await?;
                from = rows.last().map(|(last, _)| *last);
                for (row, old) in rows {
                    let new = reseal(&old).ok_or_else(|| Error::Corrupt(format!("a sealed value in {table}")))?;
                    query(&update).bind(row).bind(old).bind(new).execute(write.db()).await?;
                }
            }
        }
        write.commit().await
    }

    async fn rewrite_history(&self, rewriting: &Rewriting<'_>) -> Result<()> {
        self.rewrite_entries(rewriting.entry).await?;
        self.rewrite_blobs(rewriting.blob).await?;
        self.rewrite_receipts(rewriting.receipt).await?;
        let mut write = self.writer.begin().await?;
        // An index has copies of records, and is made again when its run is next read.
        for rows in ["journal_index_pages", "journal_indexes", "blob_uploads WHERE hash IS NULL"] {
            query(format!("DELETE FROM {rows}")).execute(write.db()).await?;
        }
        write.commit().await?;
        let mut tables = SEALED.map(|(table, ..)| table).to_vec();
        tables.dedup();
        tables.extend(HISTORY);
        self.writer.link.write_anew(&tables).await
    }
}

impl SqlStore {
    async fn rewrite_entries(&self, rewrite: Rewrite<'_>) -> Result<()> {
        const AFTER: &str = "FROM journal WHERE (run_id, sequence) > ($1, $2)";
        let mut after = (i64::MIN, 0);
        loop {
            let sizes = format!(
                "SELECT run_id, sequence, CAST(length(records) AS BIGINT) {AFTER}
                 ORDER BY run_id, sequence LIMIT {SMALL_ROWS_AT_ONCE}"
            );
            let sizes: Vec<(i64, i64, i64)> =
                query_as(sizes).bind(after.0).bind(after.1).fetch_all(&self.readers).await?;
            let mut bytes = 0;
            let last = sizes.iter().find(|(.., size)| {
                bytes += size;
                bytes >= BYTES_AT_ONCE
            });
            let Some(&(run, sequence, _)) = last.or(sizes.last()) else { return Ok(()) };
            let entries =
                query_as(format!("SELECT run_id, sequence, records {AFTER} AND (run_id, sequence) <= ($3, $4)"));
            let entries: Vec<(i64, i64, Vec<u8>)> =
                entries.bind(after.0).bind(after.1).bind(run).bind(sequence).fetch_all(&self.readers).await?;
            after = (run, sequence);
            let mut write = self.writer.begin().await?;
            for (run, sequence, records) in entries {
                let Some(records) = rewrite(&records)? else { continue };
                let update = query("UPDATE journal SET records = $3 WHERE run_id = $1 AND sequence = $2");
                update.bind(run).bind(sequence).bind(records).execute(write.db()).await?;
            }
            write.commit().await?;
        }
    }

    async fn rewrite_blobs(&self, rewrite: Rewrite<'_>) -> Result<()> {
        let mut after = Vec::new();
        loop {
            let next = scalar("SELECT hash FROM blobs WHERE hash > $1 ORDER BY hash LIMIT 1").bind(&after);
            let Some(next): Option<Vec<u8>> = next.fetch_optional(&self.readers).await? else { return Ok(()) };
            after = next;
            let hash = BlobHash::try_from(&after[..]).map_err(|_| Error::Corrupt("a large value's hash".into()))?;
            let Some(old) = blobs::read(self, &hash).await? else { continue };
            let Some(data) = rewrite(&old.data)? else { continue };
            let mut write = self.writer.begin().await?;
            query("DELETE FROM blobs WHERE hash = $1").bind(&after).execute(write.db()).await?;
            blobs::store(&mut write, &Blob { hash, data: data.into() }).await?;
            write.commit().await?;
        }
    }

    async fn rewrite_receipts(&self, rewrite: Rewrite<'_>) -> Result<()> {
        let select = format!(
            "SELECT key_digest, answer FROM receipts WHERE key_digest > $1 AND answer IS NOT NULL
             ORDER BY key_digest LIMIT {}",
            ROWS_AT_ONCE * ROWS_AT_ONCE
        );
        let mut after = Vec::new();
        loop {
            let receipts: Vec<(Vec<u8>, Vec<u8>)> = query_as(&select).bind(&after).fetch_all(&self.readers).await?;
            let Some((last, _)) = receipts.last() else { return Ok(()) };
            after.clone_from(last);
            let mut write = self.writer.begin().await?;
            for (key, answer) in receipts {
                let Some(answer) = rewrite(&answer)? else { continue };
                let update = query("UPDATE receipts SET answer = $2 WHERE key_digest = $1");
                update.bind(key).bind(answer).execute(write.db()).await?;
            }
            write.commit().await?;
        }
    }
}
