use sqlx::QueryBuilder;
use sqlx::query_builder::Separated;

use super::{Db, Write};
use crate::Result;

const MOST_ROWS: usize = 128;
const ROWS_STEP: usize = 32;

/// Writes many rows with few statements, since each statement is a round trip. `VALUES` goes between the head and the
/// tail. Larger row counts go in steps, so that the statements stay in the connection's cache.
pub async fn with_values<Row: Sync>(
    write: &mut Write,
    (head, tail): (&'static str, &'static str),
    mut rows: &[Row],
    bind: impl Fn(&mut Separated<'_, Db, &'static str>, &Row) + Send + Sync,
) -> Result<()> {
    while !rows.is_empty() {
        let count = if rows.len() < ROWS_STEP { rows.len() } else { rows.len().min(MOST_ROWS) / ROWS_STEP * ROWS_STEP };
        let (chunk, rest) = rows.split_at(count);
        let mut statement = QueryBuilder::new(head);
        statement.push_values(chunk, |mut values, row| bind(&mut values, row)).push(tail);
        statement.build().execute(write.db()).await?;
        rows = rest;
    }
    Ok(())
}

pub async fn insert<Row: Sync>(
    write: &mut Write,
    head: &'static str,
    rows: &[Row],
    bind: impl Fn(&mut Separated<'_, Db, &'static str>, &Row) + Send + Sync,
) -> Result<()> {
    with_values(write, (head, ""), rows, bind).await
}
