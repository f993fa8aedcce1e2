//! Ends work whose result is no longer wanted. The flag is the thread's, so that every loop can look at it.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Result, fail};

thread_local! {
    static FLAG: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Takes the flag away, after a panic too.
struct Watching;

impl Drop for Watching {
    fn drop(&mut self) {
        FLAG.set(None);
    }
}

/// Once `flag` is set, whatever `work` has asked of this crate soon ends in an error.
pub fn stoppable<T>(flag: Arc<AtomicBool>, work: impl FnOnce() -> T) -> T {
    FLAG.set(Some(flag));
    let _watching = Watching;
    work()
}

pub(crate) fn is_stopped() -> bool {
    FLAG.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)))
}

pub(crate) fn check() -> Result<()> {
    if is_stopped() {
        fail!("it was stopped");
    }
    Ok(())
}
