use async_trait::async_trait;

use super::{SqliteStore, begin, now};
use crate::{Access, Grant, GrantKind, Result};

#[async_trait]
impl Access for SqliteStore {
    async fn add_grant(&self, grant: &Grant) -> Result<()> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        sqlx::query("DELETE FROM grants WHERE expires_at <= ?").bind(now()).execute(&mut *transaction).await?;
        sqlx::query("INSERT INTO grants (kind, digest, expires_at) VALUES (?, ?, ?)")
            .bind(grant.kind.as_str())
            .bind(&grant.digest)
            .bind(grant.expires_at.as_microsecond())
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    async fn has_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM grants WHERE kind = ? AND digest = ? AND expires_at > ?)");
        Ok(query.bind(kind.as_str()).bind(digest).bind(now()).fetch_one(&self.readers).await?)
    }

    async fn has_any_grant(&self, kind: GrantKind) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM grants WHERE kind = ? AND expires_at > ?)");
        Ok(query.bind(kind.as_str()).bind(now()).fetch_one(&self.readers).await?)
    }

    async fn take_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool> {
        let query = sqlx::query("DELETE FROM grants WHERE kind = ? AND digest = ? AND expires_at > ?");
        let taken = query.bind(kind.as_str()).bind(digest).bind(now()).execute(&mut *self.writer().await).await?;
        Ok(taken.rows_affected() > 0)
    }
}
