//! The large values that a run has brought back for its stubs, and those that a step is waiting for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use expr::Value;
use expr::value::Stub;
use foldhash::{HashMap, HashSet};
use ids::BlobHash;

use crate::large::{Large, Loaded, Part};
use crate::sync::locked;

#[derive(Debug, Default)]
pub struct Stubs {
    /// False while the state has none, which spares every expression the search for them.
    pub exist: bool,
    /// Each with whether it has been read since the last sweep.
    loaded: HashMap<BlobHash, (Loaded, AtomicBool)>,
    wanted: Mutex<HashMap<BlobHash, Arc<Large>>>,
    /// What has been loaded for the step that waits. It stays until that step is done, or the step might never be.
    needed: HashSet<BlobHash>,
}

impl Stubs {
    /// None if its large value isn't loaded, which is then wanted.
    pub fn load(&self, stub: &Stub) -> Option<Value> {
        let Part { large, index } = stub.location()?;
        let Some((loaded, was_read)) = self.loaded.get(&large.hash) else {
            locked(&self.wanted).insert(large.hash, large.clone());
            return None;
        };
        was_read.store(true, Ordering::Relaxed);
        loaded.parts.get(*index as usize).cloned()
    }

    /// Whether an expression has met a stub that it must look behind. What it gave is then worth nothing.
    pub fn are_wanted(&self) -> bool {
        self.exist && !locked(&self.wanted).is_empty()
    }

    pub fn wanted(&self) -> Vec<Arc<Large>> {
        locked(&self.wanted).values().cloned().collect()
    }

    pub fn want(&self, wanted: Vec<Arc<Large>>) {
        locked(&self.wanted).extend(wanted.into_iter().map(|large| (large.hash, large)));
    }

    pub fn add(&mut self, loaded: Loaded) {
        locked(&self.wanted).remove(&loaded.large.hash);
        self.needed.insert(loaded.large.hash);
        self.loaded.insert(loaded.large.hash, (loaded, AtomicBool::new(true)));
    }

    /// The step that waited has been done, or has failed.
    pub fn end_step(&mut self) {
        self.needed.clear();
        locked(&self.wanted).clear();
    }

    pub fn needed(&self) -> impl Iterator<Item = &Arc<Large>> {
        self.needed.iter().filter_map(|hash| Some(&self.loaded.get(hash)?.0.large))
    }

    /// Those that have been read since this was last asked.
    pub fn recently_read(&self) -> impl Iterator<Item = &Arc<Large>> {
        let read = self.loaded.values().filter(|(_, was_read)| was_read.swap(false, Ordering::Relaxed));
        read.map(|(loaded, _)| &loaded.large)
    }

    pub fn retain(&mut self, keeps: impl Fn(&Arc<Large>) -> bool) {
        self.loaded.retain(|_, (loaded, _)| keeps(&loaded.large));
    }
}
