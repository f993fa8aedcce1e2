//! Large values, which are stored once per hash. A chunked transfer is longer than either database lets a row be.

use super::dialect::Readers;
use super::{Write, query, scalar};
use crate::{Blob, BlobHash, Result};

/// A row of exactly this length may go on in `blob_parts`.
const PART_SIZE: usize = 32 << 20;

pub async fn store(write: &mut Write, blob: &Blob) -> Result<()> {
    let mut parts = blob.data.chunks(PART_SIZE);
    let start = query("INSERT INTO blobs (hash, data) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    let stored = start.bind(&blob.hash[..]).bind(parts.next().unwrap_or_default()).execute(write.db()).await?;
    if stored.rows_affected() > 0 {
        for (number, part) in (1_i64..).zip(parts) {
            let insert = query("INSERT INTO blob_parts (hash, number, data) VALUES ($1, $2, $3)");
            insert.bind(&blob.hash[..]).bind(number).bind(part).execute(write.db()).await?;
        }
    }
    Ok(())
}

pub async fn read(readers: &Readers, hash: &BlobHash) -> Result<Option<Blob>> {
    let start = scalar("SELECT data FROM blobs WHERE hash = $1").bind(&hash[..]);
    let Some(mut data): Option<Vec<u8>> = start.fetch_optional(readers).await? else { return Ok(None) };
    while data.len().is_multiple_of(PART_SIZE) {
        let part = scalar("SELECT data FROM blob_parts WHERE hash = $1 AND number = $2");
        let part = part.bind(&hash[..]).bind((data.len() / PART_SIZE) as i64);
        let Some(part): Option<Vec<u8>> = part.fetch_optional(readers).await? else { break };
        data.extend(part);
    }
    Ok(Some(Blob { hash: *hash, data: data.into() }))
}
