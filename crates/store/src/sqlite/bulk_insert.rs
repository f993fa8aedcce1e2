use sqlx::query_builder::Separated;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection};

use crate::Result;

const MOST_ROWS: usize = 128;

/// Inserts many rows with few statements, since each statement is a round trip to the connection's thread.
/// The row counts are powers of two, so that the statements stay in the connection's cache.
pub async fn insert<Row: Sync>(
    connection: &mut SqliteConnection,
    head: &'static str,
    mut rows: &[Row],
    bind: impl Fn(&mut Separated<'_, Sqlite, &'static str>, &Row) + Send + Sync,
) -> Result<()> {
    while !rows.is_empty() {
        let (chunk, rest) = rows.split_at(1 << rows.len().min(MOST_ROWS).ilog2());
        let mut statement = QueryBuilder::new(head);
        statement.push_values(chunk, |mut values, row| bind(&mut values, row));
        statement.build().execute(&mut *connection).await?;
        rows = rest;
    }
    Ok(())
}
