use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

#[async_trait]
pub trait Audit {
    /// Also removes the entries that are older than `kept_for`.
    async fn add_audit_entry(&self, deed: &Deed, kept_for: Duration) -> Result<()>;

    /// Newest first.
    async fn audit_entries(&self, page: AuditPage<'_>) -> Result<Vec<AuditEntry>>;
}

/// Who did what, or tried to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Deed {
    pub actor: String,
    /// How the actor was known, in words.
    pub credential: String,
    pub action: String,
    pub target: String,
    pub detail: String,
    /// Of the HTTP answer.
    pub status: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEntry {
    pub id: i64,
    pub recorded_at: Timestamp,
    pub deed: Deed,
}

/// Both filters ignore the case of ASCII letters.
#[derive(Debug, Clone, Copy, Default)]
pub struct AuditPage<'a> {
    pub actor: Option<&'a str>,
    /// Part of any of an entry's texts.
    pub search: Option<&'a str>,
    pub before: Option<i64>,
    pub limit: usize,
}
