//! Credentials: the admin token, sign-in links and browser sessions. [`crate::http`] decides where they are needed.

pub mod private;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use ring::hmac;
use ring::rand::SystemRandom;
use store::{Grant, GrantKind, Store};

pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const LINK_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

pub struct Auth {
    store: Arc<dyn Store>,
    /// Made from the admin token, so changing that ends every session and link.
    key: hmac::Key,
    token_digests: [hmac::Tag; 2],
}

impl Auth {
    /// `local_token` is as good as the admin token, for commands on this machine.
    pub fn new(store: Arc<dyn Store>, admin_token: &str, local_token: &str) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, admin_token.as_bytes());
        let token_digests = [admin_token, local_token].map(|token| hmac::sign(&key, token.as_bytes()));
        Self { store, key, token_digests }
    }

    pub fn is_token(&self, token: &str) -> bool {
        self.token_digests.iter().any(|digest| hmac::verify(&self.key, token.as_bytes(), digest.as_ref()).is_ok())
    }

    /// The code for a sign-in link, and when it expires.
    pub async fn create_link(&self) -> Result<(String, Timestamp)> {
        self.grant(GrantKind::Link, LINK_LIFETIME).await
    }

    /// True the first time for a code that hasn't expired.
    pub async fn redeem_link(&self, code: &str) -> Result<bool> {
        Ok(self.store.take_grant(GrantKind::Link, &self.digest(code)).await?)
    }

    /// The secret for a session's cookie.
    pub async fn open_session(&self) -> Result<String> {
        Ok(self.grant(GrantKind::Session, SESSION_LIFETIME).await?.0)
    }

    pub async fn is_session(&self, secret: &str) -> Result<bool> {
        Ok(self.store.has_grant(GrantKind::Session, &self.digest(secret)).await?)
    }

    pub async fn close_session(&self, secret: &str) -> Result<()> {
        self.store.take_grant(GrantKind::Session, &self.digest(secret)).await?;
        Ok(())
    }

    pub async fn has_sessions(&self) -> Result<bool> {
        Ok(self.store.has_any_grant(GrantKind::Session).await?)
    }

    async fn grant(&self, kind: GrantKind, lifetime: SignedDuration) -> Result<(String, Timestamp)> {
        let secret = random_secret()?;
        let expires_at = Timestamp::now() + lifetime;
        self.store.add_grant(&Grant { kind, digest: self.digest(&secret), expires_at }).await?;
        Ok((secret, expires_at))
    }

    fn digest(&self, secret: &str) -> Vec<u8> {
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
