//! Passwords: what makes one acceptable, its Argon2id hash, and how guessing it is slowed.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use store::User;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Auth, random_secret};

/// In characters.
pub const LENGTH: RangeInclusive<usize> = 12..=1000;
const TRIES_WITHOUT_PAUSE: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(15);
/// Short, since anyone who knows a name can cause it.
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
/// A hash takes 19 MiB and a core, so this bounds what a flood of sign-ins takes from the runs.
const HASHES_AT_ONCE: usize = 1;

pub enum Verdict {
    Right(User),
    /// With the user, if there is one of that name.
    Wrong(Option<User>),
    /// The password was not looked at.
    TooSoon,
}

impl Auth {
    /// A name that nobody has takes as long, and is paused in the same way, so neither tells which names exist.
    pub async fn check_password(&self, name: &str, password: &str) -> Result<Verdict> {
        let turn = self.hasher.turn().await?;
        if !self.store.admit_guess(&self.guess_key(name), pause_after).await? {
            return Ok(Verdict::TooSoon);
        }
        let Some(user) = self.store.user(name).await? else {
            turn.hash(password).await?;
            return Ok(Verdict::Wrong(None));
        };
        if !turn.verify(password, &user.password_hash).await? {
            return Ok(Verdict::Wrong(Some(user)));
        }
        self.forget_guesses(name).await?;
        Ok(Verdict::Right(user))
    }

    pub async fn hash_password(&self, password: &str) -> Result<String> {
        self.hasher.turn().await?.hash(password).await
    }

    pub async fn forget_guesses(&self, name: &str) -> store::Result<()> {
        self.store.forget_guesses(&self.guess_key(name)).await
    }

    fn guess_key(&self, name: &str) -> Vec<u8> {
        self.digest(&name.to_lowercase())
    }
}

fn pause_after(tries: u32) -> Duration {
    let doubled = |times| FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(times)).min(LONGEST_PAUSE);
    tries.checked_sub(TRIES_WITHOUT_PAUSE).map_or(Duration::ZERO, doubled)
}

pub struct Hasher(Arc<Semaphore>);

impl Default for Hasher {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(HASHES_AT_ONCE)))
    }
}

impl Hasher {
    async fn turn(&self) -> Result<Turn> {
        Ok(Turn(self.0.clone().acquire_owned().await?))
    }
}

struct Turn(OwnedSemaphorePermit);

impl Turn {
    async fn hash(self, password: &str) -> Result<String> {
        let (password, salt) = (password.to_owned(), random_secret()?);
        let hash = self.run(move |argon| argon.hash_password_with_salt(password.as_bytes(), salt.as_bytes())).await?;
        Ok(hash.map_err(|error| anyhow!("cannot hash a password: {error}"))?.to_string())
    }

    async fn verify(self, password: &str, hash: &str) -> Result<bool> {
        let (password, hash) = (password.to_owned(), hash.to_owned());
        self.run(move |argon| argon.verify_password(password.as_bytes(), hash.as_str()).is_ok()).await
    }

    /// The turn lasts until the work ends, even if the request has been dropped by then.
    async fn run<T: Send + 'static>(self, work: impl FnOnce(Argon2) -> T + Send + 'static) -> Result<T> {
        let task = tokio::task::spawn_blocking(move || {
            let _permit = self.0;
            work(Argon2::default())
        });
        Ok(task.await?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_pause_begins_at_the_fifth_try_and_doubles_to_two_minutes() {
        let seconds = [4, 5, 6, 7, 8, 9, u32::MAX].map(|tries| super::pause_after(tries).as_secs());
        assert_eq!(seconds, [0, 15, 30, 60, 120, 120, 120]);
    }
}
