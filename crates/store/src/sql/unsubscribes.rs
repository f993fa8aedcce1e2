use async_trait::async_trait;

use super::many_rows::insert;
use super::workers::ACTIVE;
use super::{SqlStore, Write, query, query_as, scalar};
use crate::{Result, RunId, Unsubscribe, Unsubscribes, WorkerId};

#[async_trait]
impl Unsubscribes for SqlStore {
    async fn adopt_unsubscribes(&self, worker: WorkerId) -> Result<Vec<Unsubscribe>> {
        let are_any_left = scalar::<bool>("SELECT EXISTS (SELECT 1 FROM unsubscribes WHERE worker_id IS NULL)");
        if !are_any_left.fetch_one(&self.readers).await? {
            return Ok(Vec::new());
        }
        let mut write = self.writer.begin().await?;
        let adopt = query_as::<(i64, Vec<u8>)>(format!(
            "UPDATE unsubscribes SET worker_id = $1
             WHERE worker_id IS NULL AND $1 IN (SELECT workers.worker_id FROM workers WHERE {ACTIVE})
             RETURNING unsubscribe_id, request"
        ));
        let rows = adopt.bind(worker.0).fetch_all(write.db()).await?;
        write.commit().await?;
        Ok(rows.into_iter().map(|(id, request)| Unsubscribe { id: RunId(id), worker, request }).collect())
    }

    async fn remove_unsubscribe(&self, id: RunId) -> Result<()> {
        let mut write = self.writer.begin().await?;
        query("DELETE FROM unsubscribes WHERE unsubscribe_id = $1").bind(id.0).execute(write.db()).await?;
        write.commit().await
    }
}

pub async fn add(write: &mut Write, unsubscribes: &[&Unsubscribe]) -> Result<()> {
    let head = "INSERT INTO unsubscribes (unsubscribe_id, worker_id, request) ";
    insert(write, head, unsubscribes, |row, unsubscribe| {
        row.push_bind(unsubscribe.id.0).push_bind(unsubscribe.worker.0).push_bind(&unsubscribe.request);
    })
    .await
}

pub async fn release(write: &mut Write, worker: WorkerId) -> Result<()> {
    query("UPDATE unsubscribes SET worker_id = NULL WHERE worker_id = $1").bind(worker.0).execute(write.db()).await?;
    Ok(())
}
