use async_trait::async_trait;

use super::{SqlStore, Write, query, query_as, scalar};
use crate::{Artifact, Artifacts, Library, Result, VersionId};

#[async_trait]
impl Artifacts for SqlStore {
    async fn library(&self) -> Result<Library> {
        let rows: Vec<(bool, String, Vec<u8>)> =
            query_as("SELECT is_managed, path, hash FROM artifacts").fetch_all(&self.readers).await?;
        let mut library = Library::default();
        for (is_managed, path, hash) in rows {
            if is_managed { &mut library.managed } else { &mut library.from_files }.push(Artifact { path, hash });
        }
        Ok(library)
    }

    async fn pinned_artifacts(&self, version: VersionId) -> Result<Vec<Artifact>> {
        let statement = query_as("SELECT path, hash FROM version_artifacts WHERE version_id = $1").bind(version.0);
        let rows: Vec<(String, Vec<u8>)> = statement.fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(path, hash)| Artifact { path, hash }).collect())
    }

    async fn artifact_content(&self, hash: &[u8]) -> Result<Option<Vec<u8>>> {
        let statement = scalar("SELECT content FROM artifact_contents WHERE hash = $1").bind(hash);
        Ok(statement.fetch_optional(&self.readers).await?)
    }
}

pub async fn replace_library(write: &mut Write, library: &Library, contents: &[(Vec<u8>, Vec<u8>)]) -> Result<()> {
    for (hash, content) in contents {
        let statement = query("INSERT INTO artifact_contents VALUES ($1, $2) ON CONFLICT (hash) DO NOTHING");
        statement.bind(hash).bind(content).execute(write.db()).await?;
    }
    query("DELETE FROM artifacts").execute(write.db()).await?;
    for (is_managed, artifacts) in [(false, &library.from_files), (true, &library.managed)] {
        for Artifact { path, hash } in artifacts {
            let statement = query("INSERT INTO artifacts VALUES ($1, $2, $3)");
            statement.bind(is_managed).bind(path).bind(hash).execute(write.db()).await?;
        }
    }
    let unused = query(
        "DELETE FROM artifact_contents
         WHERE hash NOT IN (SELECT hash FROM artifacts)
           AND NOT EXISTS (SELECT 1 FROM version_artifacts WHERE hash = artifact_contents.hash)",
    );
    unused.execute(write.db()).await?;
    Ok(())
}

pub async fn pin(write: &mut Write, version: VersionId, artifacts: &[Artifact]) -> Result<()> {
    for Artifact { path, hash } in artifacts {
        let statement = query("INSERT INTO version_artifacts VALUES ($1, $2, $3)");
        statement.bind(version.0).bind(path).bind(hash).execute(write.db()).await?;
    }
    Ok(())
}
