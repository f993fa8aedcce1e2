use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Settles the race between making a call and giving it up, so that one which never left isn't taken to be in doubt.
/// Clones share the answer.
#[derive(Debug, Clone, Default)]
pub struct Departure(Arc<AtomicBool>);

impl Departure {
    /// True for whichever side asks first.
    pub fn claim(&self) -> bool {
        !self.0.swap(true, Ordering::AcqRel)
    }
}
