//! The admin token is the one token that a person may have chosen, and so the one that might be guessed.

use std::time::Duration;

use ring::digest::{Digest, SHA256, digest};
use subtle::ConstantTimeEq;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// In characters. A shorter one is slowed, which a flood of wrong tries would make its owner feel too.
const SAFE_LENGTH: usize = 20;
const PAUSE_AFTER_WRONG: Duration = Duration::from_millis(250);

pub struct AdminToken {
    digest: Digest,
    /// Only for a short one.
    next_try: Option<Mutex<Instant>>,
}

impl AdminToken {
    pub fn new(token: &str) -> Self {
        let is_short = token.chars().count() < SAFE_LENGTH;
        if is_short {
            tracing::warn!("the admin token is easy to guess: give it at least {SAFE_LENGTH} random characters");
        }
        Self { digest: digest(&SHA256, token.as_bytes()), next_try: is_short.then(|| Mutex::new(Instant::now())) }
    }

    /// The wait comes before the comparison, so hanging up on a slow answer gains nothing.
    pub async fn is(&self, tried: &str) -> bool {
        let matches = || bool::from(digest(&SHA256, tried.as_bytes()).as_ref().ct_eq(self.digest.as_ref()));
        let Some(next_try) = &self.next_try else { return matches() };
        let mut next_try = next_try.lock().await;
        if *next_try > Instant::now() {
            sleep_until(*next_try).await;
        }
        let is_right = matches();
        if !is_right {
            *next_try = Instant::now() + PAUSE_AFTER_WRONG;
        }
        is_right
    }
}
