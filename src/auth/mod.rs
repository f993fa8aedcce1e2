//! Credentials: the admin token, passwords, API tokens, sign-in links and browser sessions. [`crate::http`] decides
//! where they are needed.
//!
//! Nothing is cached: each request reads the store, so a revocation or a new role holds on every worker at once.

mod admin_token;
mod caller;
pub mod passwords;
pub mod private;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use api::Role;
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use ring::digest::{SHA256, digest};
use ring::hmac;
use ring::rand::SystemRandom;
use store::{Grant, GrantKind, Holder, NewToken, Store, Token, User, UserId};
use subtle::ConstantTimeEq;

use admin_token::AdminToken;
pub use caller::{Caller, Credential, role_of, token_role};
use passwords::Hasher;

pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const LINK_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
/// Lets people and secret scanners recognise an API token.
const TOKEN_PREFIX: &str = "millrace_";
/// How far a token's last use may lag, so that reading with one isn't a write each time.
const USE_PRECISION: SignedDuration = SignedDuration::from_mins(10);

pub struct Auth {
    store: Arc<dyn Store>,
    /// Made from the admin token, so changing that ends every session and link.
    key: hmac::Key,
    admin_token: AdminToken,
    local_token: String,
    hasher: Hasher,
}

impl Auth {
    /// `local_token` is as good as the admin token, for commands on this machine.
    pub fn new(store: Arc<dyn Store>, admin_token: &str, local_token: &str) -> Self {
        Self {
            store,
            key: hmac::Key::new(hmac::HMAC_SHA256, admin_token.as_bytes()),
            admin_token: AdminToken::new(admin_token),
            local_token: local_token.to_owned(),
            hasher: Hasher::default(),
        }
    }

    /// Whom any kind of token stands for.
    pub async fn token_caller(&self, secret: &str) -> store::Result<Option<Caller>> {
        if secret.as_bytes().ct_eq(self.local_token.as_bytes()).into() {
            return Ok(Some(Caller::admin(Credential::LocalToken)));
        }
        if secret.starts_with(TOKEN_PREFIX)
            && let Some(token) = self.store.token_with(digest(&SHA256, secret.as_bytes()).as_ref()).await?
        {
            self.note_use(&token).await;
            return Caller::of_token(&token).map(Some);
        }
        Ok(self.is_admin_token(secret).await.then(|| Caller::admin(Credential::AdminToken)))
    }

    pub async fn is_admin_token(&self, secret: &str) -> bool {
        self.admin_token.is(secret).await
    }

    /// A full disk must not keep a token from reading.
    async fn note_use(&self, token: &Token) {
        if token.used_at.is_none_or(|time| time + USE_PRECISION < Timestamp::now())
            && let Err(error) = self.store.note_token_use(token.id).await
        {
            tracing::warn!(%error, "cannot record the use of a token");
        }
    }

    /// The token, and its secret, of which only a digest is kept.
    pub async fn create_token(
        &self,
        user: Option<UserId>,
        label: &str,
        role: Role,
        expires_at: Option<Timestamp>,
    ) -> Result<(Token, String)> {
        let secret = TOKEN_PREFIX.to_owned() + &random_secret()?;
        let digest = digest(&SHA256, secret.as_bytes());
        let token = NewToken { digest: digest.as_ref(), label, user, role: role.as_str(), expires_at };
        Ok((self.store.add_token(&token).await?, secret))
    }

    /// The code for a sign-in link, and when it expires.
    pub async fn create_link(&self, user: Option<UserId>) -> Result<(String, Timestamp)> {
        self.grant(GrantKind::Link, user, LINK_LIFETIME).await
    }

    /// Gives the holder the first time, for a code that hasn't expired.
    pub async fn redeem_link(&self, code: &str) -> store::Result<Option<Holder>> {
        self.store.take_grant(GrantKind::Link, &self.digest(code)).await
    }

    /// The secret for a session's cookie. None if the user's password has changed since `holder` was read.
    pub async fn open_session(&self, holder: &Holder) -> Result<Option<String>> {
        let (secret, _) = self.grant(GrantKind::Session, holder.user().map(|user| user.id), SESSION_LIFETIME).await?;
        let password = |holder: &Holder| holder.user().map(|user: &User| user.password_hash.clone());
        let current = self.store.grant_holder(GrantKind::Session, &self.digest(&secret)).await?;
        Ok(current.filter(|current| password(current) == password(holder)).map(|_| secret))
    }

    pub async fn session_caller(&self, secret: &str) -> store::Result<Option<Caller>> {
        let holder = self.store.grant_holder(GrantKind::Session, &self.digest(secret)).await?;
        holder.map(|holder| Caller::of(&holder, Credential::Session)).transpose()
    }

    pub async fn close_session(&self, secret: &str) -> store::Result<Option<Holder>> {
        self.store.take_grant(GrantKind::Session, &self.digest(secret)).await
    }

    /// Whether anyone is signed in, or has a password to sign in with.
    pub async fn is_in_use(&self) -> store::Result<bool> {
        Ok(self.store.has_any_grant(GrantKind::Session).await? || !self.store.users().await?.is_empty())
    }

    async fn grant(&self, kind: GrantKind, user: Option<UserId>, life: SignedDuration) -> Result<(String, Timestamp)> {
        let secret = random_secret()?;
        let expires_at = Timestamp::now() + life;
        self.store.add_grant(&Grant { kind, digest: self.digest(&secret), user, expires_at }).await?;
        Ok((secret, expires_at))
    }

    pub fn digest(&self, secret: &str) -> Vec<u8> {
        hmac::sign(&self.key, secret.as_bytes()).as_ref().to_vec()
    }
}

pub fn random_secret() -> Result<String> {
    let bytes = ring::rand::generate::<[u8; 32]>(&SystemRandom::new());
    Ok(URL_SAFE_NO_PAD.encode(bytes.map_err(|_| anyhow!("the system gave no random numbers"))?.expose()))
}

/// The secret in a file, which is made on first use.
pub fn stored_secret(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Ok(text) if text.trim().is_empty() => Err(anyhow!("the file is empty")),
        Ok(text) => Ok(text.trim().to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => create_secret(path),
        Err(error) => Err(error.into()),
    }
    .with_context(|| format!("cannot use {}", path.display()))
}

/// Written beside its place and then moved, so that a crash leaves the whole secret or none.
fn create_secret(path: &Path) -> Result<String> {
    let secret = random_secret()?;
    let unfinished = path.with_extension("new");
    let mut file = private::create_file(&unfinished)?;
    writeln!(file, "{secret}")?;
    file.sync_all()?;
    std::fs::rename(unfinished, path)?;
    Ok(secret)
}
