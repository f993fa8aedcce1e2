use async_trait::async_trait;

use super::{SqlStore, now, query, scalar};
use crate::{Access, Grant, GrantKind, Result};

#[async_trait]
impl Access for SqlStore {
    async fn add_grant(&self, grant: &Grant) -> Result<()> {
        let mut write = self.writer.begin().await?;
        query("DELETE FROM grants WHERE expires_at <= $1").bind(now()).execute(write.db()).await?;
        query("INSERT INTO grants (kind, digest, expires_at) VALUES ($1, $2, $3)")
            .bind(grant.kind.as_str())
            .bind(&grant.digest)
            .bind(grant.expires_at.as_microsecond())
            .execute(write.db())
            .await?;
        write.commit().await
    }

    async fn has_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool> {
        let exists = scalar("SELECT EXISTS (SELECT 1 FROM grants WHERE kind = $1 AND digest = $2 AND expires_at > $3)");
        Ok(exists.bind(kind.as_str()).bind(digest).bind(now()).fetch_one(&self.readers).await?)
    }

    async fn has_any_grant(&self, kind: GrantKind) -> Result<bool> {
        let exists = scalar("SELECT EXISTS (SELECT 1 FROM grants WHERE kind = $1 AND expires_at > $2)");
        Ok(exists.bind(kind.as_str()).bind(now()).fetch_one(&self.readers).await?)
    }

    async fn take_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let take = query("DELETE FROM grants WHERE kind = $1 AND digest = $2 AND expires_at > $3");
        let taken = take.bind(kind.as_str()).bind(digest).bind(now()).execute(write.db()).await?;
        write.commit().await?;
        Ok(taken.rows_affected() > 0)
    }
}
