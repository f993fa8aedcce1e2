//! What a run's calls have noted for its later calls, such as which file was read.

use std::sync::{Arc, Mutex};

use expr::{Text, Value};
use foldhash::HashMap;

use crate::record::{Payload, Record};
use crate::sync::locked;

/// The latest note under each key. A resubmit starts with those of the run that it repeats.
///
/// A clone is a view of the same notes, so that a call costs the same however many there are.
#[derive(Debug, Clone, Default)]
pub struct Notes(Arc<Mutex<HashMap<Text, Payload>>>);

impl Notes {
    pub fn get(&self, key: &str) -> Option<Value> {
        locked(&self.0).get(key)?.value.get(key).cloned()
    }

    /// `note` is an object of one member, so that its key is sealed with it.
    pub fn add(&self, note: &Payload) {
        for (key, _) in note.value.members() {
            locked(&self.0).insert(key.clone(), note.clone());
        }
    }

    /// The rest of each key that starts with `prefix`.
    pub(crate) fn keys_after(&self, prefix: &str) -> Vec<String> {
        locked(&self.0).keys().filter_map(|key| key.strip_prefix(prefix)).map(str::to_owned).collect()
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        locked(&self.0).values().cloned().map(Record::Noted).collect()
    }
}
