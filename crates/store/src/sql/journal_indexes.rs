use std::ops::Range;

use async_trait::async_trait;

use super::many_rows::with_values;
use super::runs::entry_from;
use super::{AMONG_IDS, SqlStore, id_list, query, query_as, scalar};
use crate::{Entry, IndexHead, IndexWrite, JournalExtent, JournalIndexes, Result, RunId};

#[async_trait]
impl JournalIndexes for SqlStore {
    async fn journal_extent(&self, run: RunId) -> Result<JournalExtent> {
        let statement = query_as(
            "SELECT (SELECT max(sequence) FROM journal WHERE run_id = $1),
                    (SELECT entries FROM journal_indexes WHERE run_id = $1),
                    (SELECT head FROM journal_indexes WHERE run_id = $1)",
        );
        let (last, indexed, head): (Option<i64>, Option<i64>, Option<Vec<u8>>) =
            statement.bind(run.0).fetch_one(&self.readers).await?;
        Ok(JournalExtent {
            entries: last.map_or(0, |last| last as u32 + 1),
            index: indexed.zip(head).map(|(entries, data)| IndexHead { entries: entries as u32, data }),
        })
    }

    async fn journal_part(&self, run: RunId, sequences: Range<u32>, bytes: u32) -> Result<Vec<Entry>> {
        let statement = query_as(
            "WITH sizes AS (SELECT sequence, length(records) AS size FROM journal
                            WHERE run_id = $1 AND sequence >= $2 AND sequence < $3),
                  sums AS (SELECT sequence, sum(size) OVER (ORDER BY sequence) - size AS bytes_before FROM sizes)
             SELECT sequence, is_snapshot, records FROM journal
             WHERE run_id = $1 AND sequence >= $2 AND sequence <= (SELECT max(sequence) FROM sums WHERE bytes_before < $4)
             ORDER BY sequence",
        );
        let statement = statement.bind(run.0).bind(i64::from(sequences.start)).bind(i64::from(sequences.end));
        Ok(statement.bind(i64::from(bytes)).fetch_all(&self.readers).await?.into_iter().map(entry_from).collect())
    }

    async fn index_page(&self, run: RunId, page: u32) -> Result<Option<Vec<u8>>> {
        let statement = scalar("SELECT data FROM journal_index_pages WHERE run_id = $1 AND page = $2");
        Ok(statement.bind(run.0).bind(i64::from(page)).fetch_optional(&self.readers).await?)
    }

    async fn save_index(&self, run: RunId, index: &IndexWrite) -> Result<bool> {
        let mut write = self.writer.begin_unaudited().await?;
        let head = query(
            "INSERT INTO journal_indexes (run_id, entries, head)
             SELECT run_id, $2, $3 FROM runs
             WHERE run_id = $1 AND $4 = coalesce((SELECT entries FROM journal_indexes WHERE run_id = $1), 0)
             ON CONFLICT (run_id) DO UPDATE SET entries = excluded.entries, head = excluded.head",
        );
        let head = head.bind(run.0).bind(i64::from(index.head.entries)).bind(&index.head.data);
        if head.bind(i64::from(index.builds_on)).execute(write.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let removal = query(format!("DELETE FROM journal_index_pages WHERE page {AMONG_IDS} AND run_id = $2"));
        let removed = id_list(index.removed_pages.iter().copied().map(i64::from));
        removal.bind(removed).bind(run.0).execute(write.db()).await?;
        let statement = (
            "INSERT INTO journal_index_pages (run_id, page, data) ",
            " ON CONFLICT (run_id, page) DO UPDATE SET data = excluded.data",
        );
        with_values(&mut write, statement, &index.pages, |row, (page, data)| {
            row.push_bind(run.0).push_bind(i64::from(*page)).push_bind(data);
        })
        .await?;
        write.commit().await?;
        Ok(true)
    }
}
