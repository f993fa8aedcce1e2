use std::fmt;

use api::Role;
use store::{Holder, Token, TokenId, UserId};

/// Who is asking. A handler of the management API gets it as an `Extension`.
#[derive(Debug, Clone)]
pub struct Caller {
    /// For the audit log, and the author of a version, a resubmit or a dismissal.
    pub name: String,
    pub role: Role,
    /// None for the admin token, and for what was made with it.
    pub user: Option<UserId>,
    pub credential: Credential,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Credential {
    AdminToken,
    LocalToken,
    ApiToken(TokenId),
    Session,
    /// With `--no-auth`.
    None,
}

impl Caller {
    pub const ADMIN_NAME: &str = "admin";

    pub fn admin(credential: Credential) -> Self {
        Self { name: Self::ADMIN_NAME.into(), role: Role::Admin, user: None, credential }
    }

    pub fn of(holder: &Holder, credential: Credential) -> store::Result<Self> {
        let Some(user) = holder.user() else { return Ok(Self::admin(credential)) };
        Ok(Self { name: user.name.clone(), role: role_of(&user.role)?, user: Some(user.id), credential })
    }

    /// A token that belongs to no user goes by its label.
    pub fn of_token(token: &Token) -> store::Result<Self> {
        let user = token.holder.user();
        Ok(Self {
            name: user.map_or(&token.label, |user| &user.name).clone(),
            role: token_role(token)?,
            user: user.map(|user| user.id),
            credential: Credential::ApiToken(token.id),
        })
    }
}

pub fn role_of(stored: &str) -> store::Result<Role> {
    Role::parse(stored).ok_or_else(|| store::Error::Corrupt(format!("the role '{stored}'")))
}

/// A token never does more than its user may now.
pub fn token_role(token: &Token) -> store::Result<Role> {
    let most = token.holder.user().map_or(Ok(Role::Admin), |user| role_of(&user.role))?;
    Ok(role_of(&token.role)?.min(most))
}

impl fmt::Display for Credential {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AdminToken => out.write_str("admin token"),
            Self::LocalToken => out.write_str("local command"),
            Self::ApiToken(token) => write!(out, "token {}", token.0),
            Self::Session => out.write_str("session"),
            Self::None => out.write_str("no credential"),
        }
    }
}
