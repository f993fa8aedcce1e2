use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Result, TokenId, User, UserId};

/// Sessions, sign-in links and API tokens, each known by a digest of its secret. One that has expired counts as absent.
#[async_trait]
pub trait Access {
    async fn add_grant(&self, grant: &Grant) -> Result<()>;

    async fn grant_holder(&self, kind: GrantKind, digest: &[u8]) -> Result<Option<Holder>>;

    async fn has_any_grant(&self, kind: GrantKind) -> Result<bool>;

    /// Removes a grant. Of all who try at once, only one gets its holder.
    async fn take_grant(&self, kind: GrantKind, digest: &[u8]) -> Result<Option<Holder>>;

    async fn add_token(&self, token: &NewToken<'_>) -> Result<Token>;

    /// Newest first, expired ones included.
    async fn tokens(&self) -> Result<Vec<Token>>;

    async fn token_with(&self, digest: &[u8]) -> Result<Option<Token>>;

    async fn note_token_use(&self, token: TokenId) -> Result<()>;

    async fn remove_token(&self, token: TokenId) -> Result<()>;

    /// Counts a try at a password before it is checked, so that tries made at once all count. `pause` gives the time
    /// that must pass after so many tries. False, with nothing counted, until it has.
    async fn admit_guess(&self, digest: &[u8], pause: fn(u32) -> Duration) -> Result<bool>;

    async fn forget_guesses(&self, digest: &[u8]) -> Result<()>;
}

/// What the holder of a secret may do, for a time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub kind: GrantKind,
    pub digest: Vec<u8>,
    pub user: Option<UserId>,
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

/// Whom a grant or a token belongs to, as they are now.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Holder {
    /// Whoever has the admin token.
    Admin,
    User(User),
}

impl Holder {
    pub fn user(&self) -> Option<&User> {
        match self {
            Self::Admin => None,
            Self::User(user) => Some(user),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct NewToken<'a> {
    pub digest: &'a [u8],
    pub label: &'a str,
    pub user: Option<UserId>,
    pub role: &'a str,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    pub id: TokenId,
    pub label: String,
    pub holder: Holder,
    pub role: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub used_at: Option<Timestamp>,
}
