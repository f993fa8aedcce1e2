use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Precondition, Result, UserId};

/// Each user's unpublished work on each workflow.
#[async_trait]
pub trait Drafts {
    /// Everyone's, by workflow.
    async fn drafts(&self) -> Result<Vec<Draft>>;

    /// With its content.
    async fn draft(&self, key: DraftKey<'_>) -> Result<Option<(Draft, Vec<u8>)>>;

    /// None, with nothing written, if the user's drafts would then pass the quota.
    async fn put_draft(
        &self,
        key: DraftKey<'_>,
        content: &[u8],
        precondition: &Precondition,
        quota: DraftQuota,
    ) -> Result<Option<Draft>>;

    async fn remove_draft(&self, key: DraftKey<'_>, precondition: &Precondition) -> Result<()>;
}

#[derive(Debug, Clone, Copy)]
pub struct DraftKey<'a> {
    /// None for the admin token.
    pub user: Option<UserId>,
    /// In any letter case.
    pub workflow: &'a str,
}

/// The most that one user may keep.
#[derive(Debug, Clone, Copy)]
pub struct DraftQuota {
    pub count: usize,
    pub bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    pub user: Option<UserId>,
    pub workflow: String,
    pub changed_at: Timestamp,
    /// Changes with each save, and is another for a later draft of the same workflow.
    pub etag: String,
}
