//! Large values, which are stored once per hash. A long one is in parts, each written in a transaction of its own
//! ahead of its commit, so that other writes never wait for the whole of it.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::TryStreamExt;

use super::dialect::CLOCK;
use super::{SqlStore, Write, microseconds, now, query, scalar};
use crate::{Blob, BlobHash, Commit, Result};

const PART_SIZE: usize = 1 << 20;
/// Parts that no commit has used by then are deleted. A commit that comes later writes them again.
const UNUSED_FOR: Duration = Duration::from_mins(10);

/// Keeps this process's uploads apart from those of others, whose compression may give other bytes for the same hash.
static PROCESS: LazyLock<i64> = LazyLock::new(now);

pub fn is_in_parts(blob: &Blob) -> bool {
    blob.data.len() > PART_SIZE
}

/// Writes the parts that `commit` will need. Nothing sees them until it lands.
pub async fn upload(store: &SqlStore, commit: &Commit) -> Result<()> {
    for blob in commit.runs.iter().flat_map(|run| &run.blobs).filter(|blob| is_in_parts(blob)) {
        let is_stored = scalar("SELECT EXISTS (SELECT 1 FROM blobs WHERE hash = $1)").bind(&blob.hash[..]);
        if is_stored.fetch_one(&store.readers).await? {
            continue;
        }
        for (number, part) in (0..).zip(blob.data.chunks(PART_SIZE)) {
            // One upload at a time waits for the writer, so a commit has at most one part ahead of it.
            let _turn = store.uploading.lock().await;
            let written = async {
                let mut write = store.writer.begin_for_runs().await?;
                add_part(&mut write, &upload_of(blob), number, part).await?;
                write.commit().await
            };
            written.await.inspect_err(|error| store.writer.note_failure(error))?;
        }
    }
    Ok(())
}

pub async fn store(write: &mut Write, blob: &Blob) -> Result<()> {
    let insert = query("INSERT INTO blobs (hash, data) VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(&blob.hash[..]);
    let inserted = insert.bind(if is_in_parts(blob) { &[] } else { &blob.data[..] }).execute(write.db()).await?;
    if inserted.rows_affected() == 0 || !is_in_parts(blob) {
        return Ok(());
    }
    let upload = upload_of(blob);
    let uploaded = scalar("SELECT number FROM blob_parts WHERE upload = $1").bind(&upload);
    let uploaded: Vec<i64> = uploaded.fetch_all(write.db()).await?;
    for (number, part) in (0..).zip(blob.data.chunks(PART_SIZE)).filter(|(number, _)| !uploaded.contains(number)) {
        add_part(write, &upload, number, part).await?;
    }
    let adopt = query("UPDATE blob_uploads SET hash = $2 WHERE upload = $1").bind(&upload).bind(&blob.hash[..]);
    adopt.execute(write.db()).await?;
    Ok(())
}

pub async fn read(store: &SqlStore, hash: &BlobHash) -> Result<Option<Blob>> {
    let whole = scalar("SELECT data FROM blobs WHERE hash = $1").bind(&hash[..]);
    let Some(mut data): Option<Vec<u8>> = whole.fetch_optional(&store.readers).await? else { return Ok(None) };
    if data.is_empty() {
        let parts = scalar::<Vec<u8>>(
            "SELECT data FROM blob_parts WHERE upload = (SELECT upload FROM blob_uploads WHERE hash = $1) ORDER BY number",
        );
        let mut parts = parts.bind(&hash[..]).fetch(&store.readers);
        while let Some(part) = parts.try_next().await? {
            data.extend(part);
        }
    }
    // It may have been pruned between the two queries.
    Ok((!data.is_empty()).then(|| Blob { hash: *hash, data: data.into() }))
}

/// Those of a worker that died, or of a commit that was refused.
pub async fn forget_unused_uploads(write: &mut Write) -> Result<()> {
    let delete = query(format!("DELETE FROM blob_uploads WHERE hash IS NULL AND started_at < {CLOCK} - $1"));
    delete.bind(microseconds(UNUSED_FOR)).execute(write.db()).await?;
    Ok(())
}

fn upload_of(blob: &Blob) -> Vec<u8> {
    [&PROCESS.to_be_bytes()[..], &blob.hash].concat()
}

async fn add_part(write: &mut Write, upload: &[u8], number: i64, part: &[u8]) -> Result<()> {
    let begin = format!("INSERT INTO blob_uploads (upload, started_at) VALUES ($1, {CLOCK}) ON CONFLICT DO NOTHING");
    query(begin).bind(upload).execute(write.db()).await?;
    let insert = query("INSERT INTO blob_parts (upload, number, data) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
    insert.bind(upload).bind(number).bind(part).execute(write.db()).await?;
    Ok(())
}
