use async_trait::async_trait;
use sqlx::Row;

use super::{DbRow, SqlStore, Write, now, query, storable, time, time_if_any};
use crate::{Change, Precondition, Result, User, UserChange, UserId, Users};

#[async_trait]
impl Users for SqlStore {
    async fn users(&self) -> Result<Vec<User>> {
        query("SELECT * FROM users ORDER BY name_key").fetch_all(&self.readers).await?.iter().map(user_from).collect()
    }

    async fn user(&self, name: &str) -> Result<Option<User>> {
        let select = query("SELECT * FROM users WHERE name_key = $1").bind(storable(name).to_lowercase());
        select.fetch_optional(&self.readers).await?.as_ref().map(user_from).transpose()
    }

    async fn add_user(&self, name: &str, role: &str, password_hash: &str) -> Result<Option<User>> {
        let mut write = self.writer.begin().await?;
        let added = query(
            "INSERT INTO users (name, name_key, role, password_hash, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (name_key) DO NOTHING RETURNING *",
        )
        .bind(name)
        .bind(name.to_lowercase())
        .bind(role)
        .bind(password_hash)
        .bind(now())
        .fetch_all(write.db())
        .await?;
        write.commit_noting(Change::Access).await?;
        added.first().map(user_from).transpose()
    }

    async fn change_user(&self, user: UserId, change: UserChange<'_>) -> Result<Option<User>> {
        let mut write = self.writer.begin().await?;
        check(&mut write, user, change.precondition.unwrap_or(&Precondition::NONE)).await?;
        let changed = query(
            "UPDATE users SET role = coalesce($2, role), password_hash = coalesce($3, password_hash), revision = revision + 1
             WHERE user_id = $1 RETURNING *",
        )
        .bind(user.0)
        .bind(change.role)
        .bind(change.password_hash)
        .fetch_all(write.db())
        .await?;
        if change.password_hash.is_some() {
            let end = query("DELETE FROM grants WHERE user_id = $1 AND digest IS DISTINCT FROM $2");
            end.bind(user.0).bind(change.kept_session).execute(write.db()).await?;
        }
        if change.revokes_tokens {
            query("DELETE FROM tokens WHERE user_id = $1").bind(user.0).execute(write.db()).await?;
        }
        write.commit_noting(Change::Access).await?;
        changed.first().map(user_from).transpose()
    }

    async fn remove_user(&self, user: UserId, precondition: &Precondition) -> Result<()> {
        let mut write = self.writer.begin().await?;
        check(&mut write, user, precondition).await?;
        query("DELETE FROM users WHERE user_id = $1").bind(user.0).execute(write.db()).await?;
        write.commit_noting(Change::Access).await
    }
}

async fn check(write: &mut Write, user: UserId, precondition: &Precondition) -> Result<()> {
    let row = query("SELECT * FROM users WHERE user_id = $1").bind(user.0).fetch_optional(write.db()).await?;
    let user = row.as_ref().map(user_from).transpose()?;
    precondition.check("user", user.as_ref().map(User::etag).as_deref())
}

pub(super) fn user_from(row: &DbRow) -> Result<User> {
    Ok(User {
        id: UserId(row.try_get("user_id")?),
        name: row.try_get("name")?,
        role: row.try_get("role")?,
        password_hash: row.try_get("password_hash")?,
        created_at: time(row.try_get("created_at")?)?,
        signed_in_at: time_if_any(row.try_get("signed_in_at")?)?,
        revision: row.try_get("revision")?,
    })
}
