use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Artifact, Library, Result, VersionId, WorkflowId};

#[async_trait]
pub trait Workflows {
    /// Every workflow there has been, deleted ones included.
    async fn workflows(&self) -> Result<Vec<Workflow>>;

    /// Makes all the changes or none. False when the store is not at the revision, or some workflow at the version,
    /// that is expected.
    async fn save_workflows(&self, changes: &[WorkflowChange], alongside: &Alongside) -> Result<bool>;

    /// False when the workflow has open runs, or another version serves.
    async fn delete_workflow(&self, workflow: WorkflowId, version: VersionId) -> Result<bool>;

    /// Keeps a draft for a test run to use. A name that is new gets a workflow that serves nothing.
    async fn save_draft(&self, workflow: &Identity, draft: &NewVersion, pinned: &[Artifact]) -> Result<VersionId>;

    async fn version(&self, version: VersionId) -> Result<Option<Version>>;

    /// Published versions, newest first.
    async fn versions(&self, workflow: WorkflowId, newest: Option<u32>, limit: u32) -> Result<Vec<Version>>;

    /// A value that belongs to the whole installation.
    async fn property(&self, name: &str) -> Result<Option<Vec<u8>>>;

    /// Gives a property its first value, and answers with the value that it has.
    async fn initialize_property(&self, name: &str, value: &[u8]) -> Result<Vec<u8>>;

    /// Rises with each change to the workflows, their settings or the gates.
    async fn revision(&self) -> Result<i64>;

    /// Whether other processes may write too.
    fn is_shared(&self) -> bool;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Workflow {
    pub id: WorkflowId,
    pub identity: Identity,
    /// The version that serves. Absent once the workflow is deleted.
    pub version: Option<VersionId>,
    pub origin: Origin,
    pub enabled: bool,
    pub created_at: Timestamp,
    pub changed_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// Unique without regard to case.
    pub name: String,
    /// Fixed when the name is first used.
    pub public_id: String,
    /// Sealed.
    pub access_keys: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Api,
    Project,
    /// From a project that no longer has its file.
    Removed,
}

#[derive(Debug, Clone)]
pub struct WorkflowChange {
    pub identity: Identity,
    pub expected: Option<VersionId>,
    pub origin: Origin,
    pub enabled: bool,
    /// How many runs may be active at once. Raising or removing it admits queued runs.
    pub max_runs: Option<u32>,
    pub version: Option<NewVersion>,
    /// The artifacts of the new version.
    pub pinned: Vec<Artifact>,
}

/// What is saved in one commit with changes to workflows.
#[derive(Debug, Clone, Default)]
pub struct Alongside {
    /// The revision that all of it was worked out from, if that matters.
    pub expected_revision: Option<i64>,
    pub properties: Vec<(&'static str, Vec<u8>)>,
    /// Replaces the one that is stored.
    pub library: Option<Library>,
    /// Each hash that is new to the library, with its sealed content.
    pub contents: Vec<(Vec<u8>, Vec<u8>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewVersion {
    /// Sealed, as are the parameters.
    pub source: Vec<u8>,
    pub parameters: Vec<u8>,
    pub author: String,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Version {
    pub id: VersionId,
    pub workflow: WorkflowId,
    /// Absent for a draft.
    pub number: Option<u32>,
    pub created_at: Timestamp,
    pub content: NewVersion,
}
