use std::time::Duration;

use async_trait::async_trait;
use sqlx::Row;

use super::users::user_from;
use super::{DbRow, SqlStore, microseconds, now, query, query_as, scalar, storable, time, time_if_any};
use crate::{Access, Change, Grant, GrantKind, Holder, NewToken, Result, Token, TokenId};

const GUESSES_KEPT_FOR: Duration = Duration::from_hours(24);

const SELECT_HOLDER: &str = "SELECT users.* FROM grants LEFT JOIN users ON users.user_id = grants.user_id
                             WHERE kind = $1 AND digest = $2 AND expires_at > $3";
const SELECT_TOKENS: &str = "SELECT users.*, token_id, label, tokens.role AS token_role, expires_at, used_at,
                                    tokens.created_at AS token_created_at
                             FROM tokens LEFT JOIN users ON users.user_id = tokens.user_id";

#[async_trait]
impl Access for SqlStore {
    async fn add_grant(&self, grant: &Grant) -> Result<()> {
        let (mut write, user) = (self.writer.begin().await?, grant.user.map(|user| user.0));
        query("DELETE FROM grants WHERE expires_at <= $1").bind(now()).execute(write.db()).await?;
        query("INSERT INTO grants (kind, digest, user_id, expires_at) VALUES ($1, $2, $3, $4)")
            .bind(grant.kind.as_str())
            .bind(&grant.digest)
            .bind(user)
            .bind(grant.expires_at.as_microsecond())
            .execute(write.db())
            .await?;
        if grant.kind == GrantKind::Session {
            let note = query("UPDATE users SET signed_in_at = $1 WHERE user_id = $2");
            note.bind(now()).bind(user).execute(write.db()).await?;
        }
        write.commit().await
    }

    async fn grant_holder(&self, kind: GrantKind, digest: &[u8]) -> Result<Option<Holder>> {
        let select = query(SELECT_HOLDER).bind(kind.as_str()).bind(digest).bind(now());
        select.fetch_optional(&self.readers).await?.as_ref().map(holder_from).transpose()
    }

    async fn has_any_grant(&self, kind: GrantKind) -> Result<bool> {
        let exists = scalar("SELECT EXISTS (SELECT 1 FROM grants WHERE kind = $1 AND expires_at > $2)");
        Ok(exists.bind(kind.as_str()).bind(now()).fetch_one(&self.readers).await?)
    }

    async fn take_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<Option<Holder>> {
        // Anyone may ask, so a wrong secret must not take a turn at writing.
        let Some(holder) = self.grant_holder(kind, digest).await? else { return Ok(None) };
        let mut write = self.writer.begin().await?;
        let take = query("DELETE FROM grants WHERE kind = $1 AND digest = $2");
        let taken = take.bind(kind.as_str()).bind(digest).execute(write.db()).await?;
        write.commit_noting(Change::Access).await?;
        Ok((taken.rows_affected() > 0).then_some(holder))
    }

    async fn add_token(&self, token: &NewToken<'_>) -> Result<Token> {
        let mut write = self.writer.begin().await?;
        query(
            "INSERT INTO tokens (digest, label, user_id, role, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(token.digest)
        .bind(&*storable(token.label))
        .bind(token.user.map(|user| user.0))
        .bind(token.role)
        .bind(now())
        .bind(token.expires_at.map(|time| time.as_microsecond()))
        .execute(write.db())
        .await?;
        let row = query(format!("{SELECT_TOKENS} WHERE digest = $1")).bind(token.digest).fetch_one(write.db()).await?;
        write.commit_noting(Change::Access).await?;
        token_from(&row)
    }

    async fn tokens(&self) -> Result<Vec<Token>> {
        let select = query(format!("{SELECT_TOKENS} ORDER BY token_id DESC"));
        select.fetch_all(&self.readers).await?.iter().map(token_from).collect()
    }

    async fn token_with(&self, digest: &[u8]) -> Result<Option<Token>> {
        let select = query(format!("{SELECT_TOKENS} WHERE digest = $1 AND (expires_at IS NULL OR expires_at > $2)"));
        select.bind(digest).bind(now()).fetch_optional(&self.readers).await?.as_ref().map(token_from).transpose()
    }

    async fn note_token_use(&self, token: TokenId) -> Result<()> {
        let mut write = self.writer.begin().await?;
        let note = query("UPDATE tokens SET used_at = $1 WHERE token_id = $2");
        note.bind(now()).bind(token.0).execute(write.db()).await?;
        write.commit().await
    }

    async fn remove_token(&self, token: TokenId) -> Result<()> {
        let mut write = self.writer.begin().await?;
        query("DELETE FROM tokens WHERE token_id = $1").bind(token.0).execute(write.db()).await?;
        write.commit_noting(Change::Access).await
    }

    async fn admit_guess(&self, digest: &[u8], pause: fn(u32) -> Duration) -> Result<bool> {
        let select = || query_as::<(i64, i64)>("SELECT tries, next_at FROM guesses WHERE digest = $1").bind(digest);
        let is_paused = |found: Option<(i64, i64)>| found.is_some_and(|(_, next_at)| next_at > now());
        // Asked twice, so that a flood of refused tries takes no turns at writing.
        if is_paused(select().fetch_optional(&self.readers).await?) {
            return Ok(false);
        }
        let mut write = self.writer.begin().await?;
        let forget = query("DELETE FROM guesses WHERE next_at < $1").bind(now() - microseconds(GUESSES_KEPT_FOR));
        forget.execute(write.db()).await?;
        let found = select().fetch_optional(write.db()).await?;
        if is_paused(found) {
            return Ok(false);
        }
        let tries = found.map_or(0, |(tries, _)| tries) + 1;
        query("INSERT INTO guesses VALUES ($1, $2, $3) ON CONFLICT (digest) DO UPDATE SET tries = $2, next_at = $3")
            .bind(digest)
            .bind(tries)
            .bind(now() + microseconds(pause(tries as u32)))
            .execute(write.db())
            .await?;
        write.commit().await?;
        Ok(true)
    }

    async fn forget_guesses(&self, digest: &[u8]) -> Result<()> {
        let mut write = self.writer.begin().await?;
        query("DELETE FROM guesses WHERE digest = $1").bind(digest).execute(write.db()).await?;
        write.commit().await
    }
}

/// A foreign key sees to it that a row joins no user only if it never had one.
fn holder_from(row: &DbRow) -> Result<Holder> {
    Ok(match row.try_get::<Option<i64>, _>("user_id")? {
        Some(_) => Holder::User(user_from(row)?),
        None => Holder::Admin,
    })
}

fn token_from(row: &DbRow) -> Result<Token> {
    Ok(Token {
        id: TokenId(row.try_get("token_id")?),
        label: row.try_get("label")?,
        holder: holder_from(row)?,
        role: row.try_get("token_role")?,
        created_at: time(row.try_get("token_created_at")?)?,
        expires_at: time_if_any(row.try_get("expires_at")?)?,
        used_at: time_if_any(row.try_get("used_at")?)?,
    })
}
