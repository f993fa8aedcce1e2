use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

#[async_trait]
pub trait Audit {
    /// Adds the entry or, if a change has stored it already, gives that its status and detail. Also removes the entries
    /// that are older than `kept_for`.
    async fn save_audit_entry(&self, entry: &PendingEntry, kept_for: Duration) -> Result<()>;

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
    /// Of the HTTP answer. Absent until there is one, and for good if the server stopped first.
    pub status: Option<u16>,
}

tokio::task_local! {
    static CURRENT: Option<PendingEntry>;
}

/// The audit entry of a request that is under way. The first change that is made within its [`scope`](Self::scope)
/// stores it in the same transaction, so a handler needs no code for that. Clones share the entry.
#[derive(Debug, Clone)]
pub struct PendingEntry(Arc<Mutex<(Deed, Option<i64>)>>);

impl PendingEntry {
    pub fn new(deed: Deed) -> Self {
        Self(Arc::new(Mutex::new((deed, None))))
    }

    /// That of the scope which the caller is in.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// A scope doesn't reach into a spawned task: give one that writes for a request the [`current`](Self::current) entry.
    pub fn scope<F: Future>(entry: Option<Self>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(entry, work)
    }

    pub fn deed(&self) -> Deed {
        self.locked().0.clone()
    }

    pub fn amend(&self, change: impl FnOnce(&mut Deed)) {
        change(&mut self.locked().0);
    }

    /// Absent until it has been stored.
    pub fn id(&self) -> Option<i64> {
        self.locked().1
    }

    pub(crate) fn set_id(&self, id: i64) {
        self.locked().1 = Some(id);
    }

    fn locked(&self) -> MutexGuard<'_, (Deed, Option<i64>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
