use async_trait::async_trait;
use jiff::Timestamp;

use crate::{Precondition, Result, UserId};

/// Names match in any letter case.
#[async_trait]
pub trait Users {
    /// By name.
    async fn users(&self) -> Result<Vec<User>>;

    async fn user(&self, name: &str) -> Result<Option<User>>;

    /// None if the name is taken.
    async fn add_user(&self, name: &str, role: &str, password_hash: &str) -> Result<Option<User>>;

    /// None if the user has gone.
    async fn change_user(&self, user: UserId, change: UserChange<'_>) -> Result<Option<User>>;

    /// The user's sessions, links, tokens and drafts go too.
    async fn remove_user(&self, user: UserId, precondition: &Precondition) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: String,
    pub password_hash: String,
    pub created_at: Timestamp,
    pub signed_in_at: Option<Timestamp>,
    pub revision: i64,
}

impl User {
    /// Changes with the role and the password, and is another for a later user of the same name.
    pub fn etag(&self) -> String {
        format!("{}-{}", self.id.0, self.revision)
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct UserChange<'a> {
    pub role: Option<&'a str>,
    /// A new one ends the user's sessions and links.
    pub password_hash: Option<&'a str>,
    pub revokes_tokens: bool,
    /// The digest of a session that outlasts a new password.
    pub kept_session: Option<&'a [u8]>,
    pub precondition: Option<&'a Precondition>,
}
