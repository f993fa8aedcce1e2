use async_trait::async_trait;
use sqlx::Row;

use super::{DbRow, SqlStore, Write, admission, artifacts, dialect, now, query, query_as, scalar, storable, time};
use crate::{
    Alongside, Artifact, Change, Identity, NewVersion, Origin, Result, Version, VersionId, Workflow, WorkflowChange,
    WorkflowId, Workflows,
};

const REVISION: &str = "SELECT number FROM revision";

#[async_trait]
impl Workflows for SqlStore {
    async fn workflows(&self) -> Result<Vec<Workflow>> {
        let rows = query("SELECT * FROM workflows ORDER BY name_key").fetch_all(&self.readers).await?;
        rows.iter().map(workflow_from).collect()
    }

    async fn save_workflows(&self, changes: &[WorkflowChange], alongside: &Alongside) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let revision: i64 = scalar(REVISION).fetch_one(write.db()).await?;
        if alongside.expected_revision.is_some_and(|expected| expected != revision) {
            return Ok(false);
        }
        if let Some(library) = &alongside.library {
            artifacts::replace_library(&mut write, library, &alongside.contents).await?;
        }
        for change in changes {
            if !save(&mut write, change).await? {
                return Ok(false);
            }
        }
        for (name, value) in &alongside.properties {
            let statement = query("INSERT INTO properties VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2");
            statement.bind(name).bind(value).execute(write.db()).await?;
        }
        commit_revision(write).await?;
        Ok(true)
    }

    async fn delete_workflow(&self, workflow: WorkflowId, version: VersionId) -> Result<bool> {
        let mut write = self.writer.begin().await?;
        let deleted = query(
            "UPDATE workflows SET version_id = NULL, max_runs = NULL, changed_at = $2
             WHERE workflow_id = $1 AND version_id = $3 AND NOT EXISTS (SELECT 1 FROM open_runs WHERE workflow_id = $1)",
        );
        let deleted = deleted.bind(workflow.0).bind(now()).bind(version.0).execute(write.db()).await?;
        commit_revision(write).await?;
        Ok(deleted.rows_affected() > 0)
    }

    async fn save_draft(&self, workflow: &Identity, draft: &NewVersion, pinned: &[Artifact]) -> Result<VersionId> {
        let mut write = self.writer.begin().await?;
        let (workflow, _) = find_or_create(&mut write, workflow).await?;
        let version = insert_version(&mut write, workflow, None, draft, pinned).await?;
        commit_revision(write).await?;
        Ok(version)
    }

    async fn version(&self, version: VersionId) -> Result<Option<Version>> {
        let statement = query("SELECT * FROM versions WHERE version_id = $1").bind(version.0);
        statement.fetch_optional(&self.readers).await?.as_ref().map(version_from).transpose()
    }

    async fn versions(&self, workflow: WorkflowId, newest: Option<u32>, limit: u32) -> Result<Vec<Version>> {
        let statement =
            query("SELECT * FROM versions WHERE workflow_id = $1 AND number <= $2 ORDER BY number DESC LIMIT $3");
        let rows = statement
            .bind(workflow.0)
            .bind(newest.map_or(i64::MAX, i64::from))
            .bind(i64::from(limit))
            .fetch_all(&self.readers)
            .await?;
        rows.iter().map(version_from).collect()
    }

    async fn property(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let statement = scalar("SELECT value FROM properties WHERE name = $1").bind(name);
        Ok(statement.fetch_optional(&self.readers).await?)
    }

    async fn initialize_property(&self, name: &str, value: &[u8]) -> Result<Vec<u8>> {
        let mut write = self.writer.begin().await?;
        let first =
            scalar("INSERT INTO properties VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING value");
        let value = first.bind(name).bind(value).fetch_one(write.db()).await?;
        write.commit().await?;
        Ok(value)
    }

    async fn revision(&self) -> Result<i64> {
        Ok(scalar(REVISION).fetch_one(&self.readers).await?)
    }

    fn is_shared(&self) -> bool {
        dialect::IS_SHARED
    }
}

/// For a write that changes what workers keep in memory.
pub async fn commit_revision(mut write: Write) -> Result<()> {
    query("UPDATE revision SET number = number + 1").execute(write.db()).await?;
    write.commit_noting(Change::Workflows).await
}

async fn save(write: &mut Write, change: &WorkflowChange) -> Result<bool> {
    let (workflow, mut version) = find_or_create(write, &change.identity).await?;
    if version != change.expected {
        return Ok(false);
    }
    if let Some(content) = &change.version {
        let next = scalar("SELECT coalesce(max(number), 0) + 1 FROM versions WHERE workflow_id = $1");
        let number = next.bind(workflow.0).fetch_one(write.db()).await?;
        version = Some(insert_version(write, workflow, Some(number), content, &change.pinned).await?);
    }
    let origin = match change.origin {
        Origin::Api => "api",
        Origin::Project => "project",
        Origin::Removed => "removed",
    };
    query(
        "UPDATE workflows
         SET name = $1, access_keys = $2, version_id = $3, origin = $4, enabled = $5, max_runs = $6, changed_at = $7
         WHERE workflow_id = $8",
    )
    .bind(&change.identity.name)
    .bind(&change.identity.access_keys)
    .bind(version.map(|version| version.0))
    .bind(origin)
    .bind(change.enabled)
    .bind(change.max_runs.map(i64::from))
    .bind(now())
    .bind(workflow.0)
    .execute(write.db())
    .await?;
    admission::admit(write, workflow).await?;
    Ok(true)
}

async fn find_or_create(write: &mut Write, identity: &Identity) -> Result<(WorkflowId, Option<VersionId>)> {
    let (workflow, version): (i64, Option<i64>) = query_as(
        "INSERT INTO workflows (name, name_key, public_id, access_keys, origin, enabled, created_at, changed_at)
         VALUES ($1, $2, $3, $4, 'api', true, $5, $5)
         ON CONFLICT (name_key) DO UPDATE SET name_key = $2
         RETURNING workflow_id, version_id",
    )
    .bind(&identity.name)
    .bind(identity.name.to_lowercase())
    .bind(&identity.public_id)
    .bind(&identity.access_keys)
    .bind(now())
    .fetch_one(write.db())
    .await?;
    Ok((WorkflowId(workflow), version.map(VersionId)))
}

async fn insert_version(
    write: &mut Write,
    workflow: WorkflowId,
    number: Option<i64>,
    content: &NewVersion,
    pinned: &[Artifact],
) -> Result<VersionId> {
    let version = scalar(
        "INSERT INTO versions (workflow_id, number, author, comment, created_at, parameters, source)
         VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING version_id",
    )
    .bind(workflow.0)
    .bind(number)
    .bind(&content.author)
    .bind(content.comment.as_deref().map(storable))
    .bind(now())
    .bind(&content.parameters)
    .bind(&content.source)
    .fetch_one(write.db())
    .await?;
    artifacts::pin(write, VersionId(version), pinned).await?;
    Ok(VersionId(version))
}

fn workflow_from(row: &DbRow) -> Result<Workflow> {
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

fn version_from(row: &DbRow) -> Result<Version> {
    Ok(Version {
        id: VersionId(row.try_get("version_id")?),
        workflow: WorkflowId(row.try_get("workflow_id")?),
        number: row.try_get::<Option<i64>, _>("number")?.map(|number| number as u32),
        created_at: time(row.try_get("created_at")?)?,
        content: NewVersion {
            source: row.try_get("source")?,
            parameters: row.try_get("parameters")?,
            author: row.try_get("author")?,
            comment: row.try_get("comment")?,
        },
    })
}
