use async_trait::async_trait;

use super::{SqlStore, query, query_as, workers};
use crate::{Error, Reseal, Result, Sealing};

/// Each sealed column, with its table and the number by which its rows are walked. Small tables need none.
const SEALED: [(&str, &str, &str); 10] = [
    ("properties", UNNUMBERED, "value"),
    ("workflows", "workflow_id", "access_keys"),
    ("versions", "version_id", "source"),
    ("versions", "version_id", "parameters"),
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
}
