use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use engine::sync::locked;
use ring::digest::{Context, SHA256};

use super::Error;

/// Workflows can compute their credentials, so there is no end to the keys. A full cache starts afresh.
const CAPACITY: usize = 256;

/// A digest of what a value was made from, so that no secret is kept as a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut digest = Context::new(&SHA256);
        for part in parts {
            digest.update(&part.len().to_le_bytes());
            digest.update(part);
        }
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest.finish().as_ref());
        Self(bytes)
    }
}

type Slots<V> = HashMap<Fingerprint, Arc<tokio::sync::Mutex<Option<V>>>>;

/// Values that are costly to make. Callers who want the same one at once wait for a single attempt at a time.
pub struct Cache<V>(Mutex<Slots<V>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V: Clone> Cache<V> {
    pub async fn get(&self, key: Fingerprint, make: impl Future<Output = Result<V, Error>>) -> Result<V, Error> {
        self.get_fresh(key, |_| true, make).await
    }

    pub async fn get_fresh(
        &self,
        key: Fingerprint,
        is_fresh: fn(&V) -> bool,
        make: impl Future<Output = Result<V, Error>>,
    ) -> Result<V, Error> {
        let slot = {
            let mut slots = locked(&self.0);
            if slots.len() >= CAPACITY && !slots.contains_key(&key) {
                slots.clear();
            }
            slots.entry(key).or_default().clone()
        };
        let mut slot = slot.lock().await;
        match &*slot {
            Some(value) if is_fresh(value) => Ok(value.clone()),
            _ => Ok(slot.insert(make.await?).clone()),
        }
    }

    pub fn forget(&self, key: Fingerprint) {
        locked(&self.0).remove(&key);
    }
}

/// Runs work that takes milliseconds of CPU or reads files away from the async threads.
pub async fn blocking<V: Send + 'static>(work: impl FnOnce() -> Result<V, Error> + Send + 'static) -> Result<V, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::fatal("InternalServerError", error.to_string()))?
}
