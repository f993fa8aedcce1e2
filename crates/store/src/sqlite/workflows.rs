use async_trait::async_trait;
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use super::{SqliteStore, admission, begin, now, time};
use crate::{
    Change, Identity, NewVersion, Origin, Result, Version, VersionId, Workflow, WorkflowChange, WorkflowId, Workflows,
};

#[async_trait]
impl Workflows for SqliteStore {
    async fn workflows(&self) -> Result<Vec<Workflow>> {
        let rows = sqlx::query("SELECT * FROM workflows ORDER BY name_key").fetch_all(&self.readers).await?;
        rows.iter().map(workflow_from).collect()
    }

    async fn save_workflows(&self, changes: &[WorkflowChange], properties: &[(&str, Vec<u8>)]) -> Result<bool> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        for change in changes {
            if !save(&mut transaction, change).await? {
                return Ok(false);
            }
        }
        for (name, value) in properties {
            let query = sqlx::query("INSERT OR REPLACE INTO properties (name, value) VALUES (?, ?)");
            query.bind(name).bind(value).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.changes.announce(Change::Workflows);
        Ok(true)
    }

    async fn delete_workflow(&self, workflow: WorkflowId) -> Result<bool> {
        let deleted = sqlx::query(
            "UPDATE workflows SET version_id = NULL, max_runs = NULL, changed_at = ?2
             WHERE workflow_id = ?1 AND NOT EXISTS (SELECT 1 FROM open_runs WHERE workflow_id = ?1)",
        );
        let deleted = deleted.bind(workflow.0).bind(now()).execute(&mut *self.writer().await).await?;
        self.changes.announce(Change::Workflows);
        Ok(deleted.rows_affected() > 0)
    }

    async fn save_draft(&self, workflow: &Identity, draft: &NewVersion) -> Result<VersionId> {
        let mut writer = self.writer().await;
        let mut transaction = begin(&mut writer).await?;
        let (workflow, _) = find_or_create(&mut transaction, workflow).await?;
        let version = insert_version(&mut transaction, workflow, None, draft).await?;
        transaction.commit().await?;
        Ok(version)
    }

    async fn version(&self, version: VersionId) -> Result<Option<Version>> {
        let query = sqlx::query("SELECT * FROM versions WHERE version_id = ?").bind(version.0);
        query.fetch_optional(&self.readers).await?.as_ref().map(version_from).transpose()
    }

    async fn versions(&self, workflow: WorkflowId, newest: Option<u32>, limit: u32) -> Result<Vec<Version>> {
        let query =
            sqlx::query("SELECT * FROM versions WHERE workflow_id = ? AND number <= ? ORDER BY number DESC LIMIT ?");
        let rows = query.bind(workflow.0).bind(newest.unwrap_or(u32::MAX)).bind(limit).fetch_all(&self.readers).await?;
        rows.iter().map(version_from).collect()
    }

    async fn property(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar("SELECT value FROM properties WHERE name = ?").bind(name);
        Ok(query.fetch_optional(&self.readers).await?)
    }

    async fn initialize_property(&self, name: &str, value: &[u8]) -> Result<Vec<u8>> {
        let mut writer = self.writer().await;
        let first = sqlx::query("INSERT OR IGNORE INTO properties (name, value) VALUES (?, ?)").bind(name).bind(value);
        first.execute(&mut *writer).await?;
        Ok(sqlx::query_scalar("SELECT value FROM properties WHERE name = ?").bind(name).fetch_one(&mut *writer).await?)
    }
}

async fn save(connection: &mut SqliteConnection, change: &WorkflowChange) -> Result<bool> {
    let (workflow, mut version) = find_or_create(connection, &change.identity).await?;
    if version != change.expected {
        return Ok(false);
    }
    if let Some(content) = &change.version {
        let next = sqlx::query_scalar("SELECT coalesce(max(number), 0) + 1 FROM versions WHERE workflow_id = ?");
        let number = next.bind(workflow.0).fetch_one(&mut *connection).await?;
        version = Some(insert_version(connection, workflow, Some(number), content).await?);
    }
    let origin = match change.origin {
        Origin::Api => "api",
        Origin::Project => "project",
        Origin::Removed => "removed",
    };
    sqlx::query(
        "UPDATE workflows
         SET name = ?, access_keys = ?, version_id = ?, origin = ?, enabled = ?, max_runs = ?, changed_at = ?
         WHERE workflow_id = ?",
    )
    .bind(&change.identity.name)
    .bind(&change.identity.access_keys)
    .bind(version.map(|version| version.0))
    .bind(origin)
    .bind(change.enabled)
    .bind(change.max_runs)
    .bind(now())
    .bind(workflow.0)
    .execute(&mut *connection)
    .await?;
    admission::admit(connection, workflow).await?;
    Ok(true)
}

async fn find_or_create(
    connection: &mut SqliteConnection,
    identity: &Identity,
) -> Result<(WorkflowId, Option<VersionId>)> {
    let (workflow, version): (i64, Option<i64>) = sqlx::query_as(
        "INSERT INTO workflows (name, name_key, public_id, access_keys, origin, enabled, created_at, changed_at)
         VALUES (?1, ?2, ?3, ?4, 'api', 1, ?5, ?5)
         ON CONFLICT (name_key) DO UPDATE SET name_key = name_key
         RETURNING workflow_id, version_id",
    )
    .bind(&identity.name)
    .bind(identity.name.to_lowercase())
    .bind(&identity.public_id)
    .bind(&identity.access_keys)
    .bind(now())
    .fetch_one(connection)
    .await?;
    Ok((WorkflowId(workflow), version.map(VersionId)))
}

async fn insert_version(
    connection: &mut SqliteConnection,
    workflow: WorkflowId,
    number: Option<u32>,
    content: &NewVersion,
) -> Result<VersionId> {
    let inserted = sqlx::query(
        "INSERT INTO versions (workflow_id, number, author, comment, created_at, parameters, source)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(workflow.0)
    .bind(number)
    .bind(&content.author)
    .bind(&content.comment)
    .bind(now())
    .bind(&content.parameters)
    .bind(&content.source)
    .execute(connection)
    .await?;
    Ok(VersionId(inserted.last_insert_rowid()))
}

fn workflow_from(row: &SqliteRow) -> Result<Workflow> {
    Ok(Workflow {
        id: WorkflowId(row.try_get("workflow_id")?),
        identity: Identity {
            name: row.try_get("name")?,
            public_id: row.try_get("public_id")?,
            access_keys: row.try_get("access_keys")?,
        },
        version: row.try_get::<Option<i64>, _>("version_id")?.map(VersionId),
        origin: match row.try_get("origin")? {
            "project" => Origin::Project,
            "removed" => Origin::Removed,
            _ => Origin::Api,
        },
        enabled: row.try_get("enabled")?,
        created_at: time(row.try_get("created_at")?)?,
        changed_at: time(row.try_get("changed_at")?)?,
    })
}

fn version_from(row: &SqliteRow) -> Result<Version> {
    Ok(Version {
        id: VersionId(row.try_get("version_id")?),
        workflow: WorkflowId(row.try_get("workflow_id")?),
        number: row.try_get("number")?,
        created_at: time(row.try_get("created_at")?)?,
        content: NewVersion {
            source: row.try_get("source")?,
            parameters: row.try_get("parameters")?,
            author: row.try_get("author")?,
            comment: row.try_get("comment")?,
        },
    })
}
