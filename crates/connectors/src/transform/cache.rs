use std::sync::{Arc, Mutex};

use engine::Artifact;
use engine::sync::locked;
use expr::Failure;
use hashlink::LruCache;
use ring::digest::{Context, SHA256};

use super::Job;

const CAPACITY: usize = 64;

/// The maps or schemas that were used last, compiled.
pub struct Cache<T>(Mutex<LruCache<Vec<u8>, Arc<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CAPACITY)))
    }
}

impl<T> Cache<T> {
    /// `compile` may read any of the job's artifacts of the same kind: a change to one of them compiles afresh.
    pub fn get(
        &self,
        job: &Job,
        artifact: &Artifact,
        compile: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Arc<T>, Failure> {
        let mut digest = Context::new(&SHA256);
        for readable in job.call.artifacts.iter().filter(|other| other.kind == artifact.kind).chain([artifact]) {
            digest.update(readable.name.as_bytes());
            digest.update(&readable.digest);
        }
        let key = digest.finish().as_ref().to_vec();
        if let Some(compiled) = locked(&self.0).get(&key) {
            return Ok(compiled.clone());
        }
        let compiled = Arc::new(compile()?);
        locked(&self.0).insert(key, compiled.clone());
        Ok(compiled)
    }
}
