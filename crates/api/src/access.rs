//! Users, API tokens and the audit log. What holds a secret can't be printed with `Debug`.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::Time;
use crate::{Resource, Role};

/// The answer of `GET /me`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    pub name: String,
    pub role: Role,
    /// False for the admin token, and for sessions and tokens that were made with it. They have no password.
    pub is_user: bool,
}

/// The body of `PUT /me/password`, which ends the user's other sessions.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PasswordChange {
    pub current: String,
    pub new: String,
    /// Revokes all the user's API tokens too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revoke_tokens: bool,
}

pub type User = Resource<UserProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserProperties {
    pub role: Role,
    /// Changes with the role and the password.
    pub etag: String,
    #[schemars(with = "Time")]
    pub created_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub last_sign_in_time: Option<Timestamp>,
}

/// The body of `POST /users`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    pub role: Role,
    pub password: String,
}

/// The body of `PATCH /users/{u}`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UserPatch {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Ends the user's sessions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// Revokes all the user's API tokens too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revoke_tokens: bool,
}

/// Its name is a number.
pub type Token = Resource<TokenProperties>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenProperties {
    pub label: String,
    /// Absent for one that was made with the admin token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// What it may do now, which is never more than its user may.
    pub role: Role,
    #[schemars(with = "Time")]
    pub created_time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub expiry_time: Option<Timestamp>,
    pub expired: bool,
    /// Up to ten minutes behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub last_used_time: Option<Timestamp>,
    /// Only in the answer to making it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// The body of `POST /tokens`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    /// What it is for.
    pub label: String,
    /// At most the caller's own.
    pub role: Role,
    /// Without it, the token lasts until it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub expiry_time: Option<Timestamp>,
}

pub type AuditEntry = Resource<AuditProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditProperties {
    #[schemars(with = "Time")]
    pub time: Timestamp,
    pub actor: String,
    /// How the actor was known, such as `session` or `token 3`.
    pub credential: String,
    /// The summary of the route that was called, such as `Cancel a run`.
    pub action: String,
    /// The path that was called.
    pub target: String,
    /// What came of it, such as `Version 4`. May be empty.
    pub detail: String,
    /// Of the HTTP answer. From 400 up, it was refused. Absent when the change was made and no answer has followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
}
