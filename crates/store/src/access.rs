use async_trait::async_trait;
use jiff::Timestamp;

use crate::Result;

/// A grant that has expired counts as absent.
#[async_trait]
pub trait Access {
    async fn add_grant(&self, grant: &Grant) -> Result<()>;

    async fn has_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool>;

    async fn has_any_grant(&self, kind: GrantKind) -> Result<bool>;

    /// Removes a grant. Of all who try at once, only one gets true.
    async fn take_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<bool>;
}

/// What the holder of a secret may do, for a time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub kind: GrantKind,
    pub digest: Vec<u8>,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GrantKind {
    /// Opens one session.
    Link,
    Session,
}

impl GrantKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Link => "link",
            Self::Session => "session",
        }
    }
}
