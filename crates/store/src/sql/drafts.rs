use async_trait::async_trait;
use sqlx::Row;

use super::{DbRow, SqlStore, Write, now, query, query_as, storable, time};
use crate::{Change, Draft, DraftKey, DraftQuota, Drafts, Precondition, Result, UserId};

const COLUMNS: &str = "draft_id, user_id, workflow, revision, changed_at";
/// Takes the two parts of a [`key_of`].
const BY_KEY: &str = "coalesce(user_id, 0) = $1 AND workflow_key = $2";

#[async_trait]
impl Drafts for SqlStore {
    async fn drafts(&self) -> Result<Vec<Draft>> {
        let select = query(format!("SELECT {COLUMNS} FROM drafts ORDER BY workflow_key, draft_id"));
        select.fetch_all(&self.readers).await?.iter().map(draft_from).collect()
    }

    async fn draft(&self, key: DraftKey<'_>) -> Result<Option<(Draft, Vec<u8>)>> {
        let (owner, workflow) = key_of(key);
        let select = query(format!("SELECT * FROM drafts WHERE {BY_KEY}")).bind(owner).bind(workflow);
        let Some(row) = select.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some((draft_from(&row)?, row.try_get("content")?)))
    }

    async fn put_draft(
        &self,
        key: DraftKey<'_>,
        content: &[u8],
        precondition: &Precondition,
        quota: DraftQuota,
    ) -> Result<Option<Draft>> {
        let (owner, workflow) = key_of(key);
        let mut write = self.writer.begin().await?;
        let exists = check(&mut write, key, precondition).await?;
        let others = query_as(
            "SELECT count(*), CAST(coalesce(sum(length(content)), 0) AS BIGINT) FROM drafts
             WHERE coalesce(user_id, 0) = $1 AND workflow_key <> $2",
        );
        let (count, bytes): (i64, i64) = others.bind(owner).bind(&workflow).fetch_one(write.db()).await?;
        if count as usize >= quota.count || bytes as usize + content.len() > quota.bytes {
            return Ok(None);
        }
        let statement = match exists {
            true => format!(
                "UPDATE drafts SET content = $3, changed_at = $4, workflow = $5, revision = revision + 1 WHERE {BY_KEY}"
            ),
            false => "INSERT INTO drafts (user_id, workflow_key, content, changed_at, workflow, revision)
                      VALUES (nullif($1, 0), $2, $3, $4, $5, 0)"
                .to_owned(),
        };
        let save = query(format!("{statement} RETURNING {COLUMNS}")).bind(owner).bind(workflow);
        let saved = save.bind(content).bind(now()).bind(storable(key.workflow)).fetch_all(write.db()).await?;
        write.commit_noting(Change::Drafts).await?;
        saved.first().map(draft_from).transpose()
    }

    async fn remove_draft(&self, key: DraftKey<'_>, precondition: &Precondition) -> Result<()> {
        let (owner, workflow) = key_of(key);
        let mut write = self.writer.begin().await?;
        check(&mut write, key, precondition).await?;
        query(format!("DELETE FROM drafts WHERE {BY_KEY}")).bind(owner).bind(workflow).execute(write.db()).await?;
        write.commit_noting(Change::Drafts).await
    }
}

/// No user has the id 0, which stands for the admin token.
fn key_of(key: DraftKey<'_>) -> (i64, String) {
    (key.user.map_or(0, |user| user.0), storable(key.workflow).to_lowercase())
}

/// Tells whether the draft exists.
async fn check(write: &mut Write, key: DraftKey<'_>, precondition: &Precondition) -> Result<bool> {
    let (owner, workflow) = key_of(key);
    let select = query(format!("SELECT {COLUMNS} FROM drafts WHERE {BY_KEY}")).bind(owner).bind(workflow);
    let draft = select.fetch_optional(write.db()).await?.as_ref().map(draft_from).transpose()?;
    precondition.check(&format!("draft of '{}'", key.workflow), draft.as_ref().map(|draft| draft.etag.as_str()))?;
    Ok(draft.is_some())
}

fn draft_from(row: &DbRow) -> Result<Draft> {
    let (id, revision): (i64, i64) = (row.try_get("draft_id")?, row.try_get("revision")?);
    Ok(Draft {
        user: row.try_get::<Option<i64>, _>("user_id")?.map(UserId),
        workflow: row.try_get("workflow")?,
        changed_at: time(row.try_get("changed_at")?)?,
        etag: format!("{id}-{revision}"),
    })
}
