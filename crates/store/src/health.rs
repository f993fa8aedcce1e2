//! Whether the store can take new work.

use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Notify;

use crate::{Error, Result};

pub trait Health {
    /// False while a new run would be refused: the database is out of reach or read-only, or its disk is full.
    /// It asks nothing of the database, and turns true again by itself.
    fn is_writable(&self) -> bool;
}

/// What the last test write showed. One failure proves little, so it only asks for such a write.
#[derive(Debug, Default)]
pub struct Status {
    doubt: Notify,
    is_failing: AtomicBool,
    is_stalled: AtomicBool,
}

impl Status {
    pub(crate) fn doubt(&self) {
        self.doubt.notify_one();
    }

    pub(crate) async fn doubted(&self) {
        self.doubt.notified().await;
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.is_failing.load(Ordering::Relaxed)
    }

    /// Refuses a write that would only queue behind others that get no answer.
    pub(crate) fn check_not_stalled(&self) -> Result<()> {
        if self.is_stalled.load(Ordering::Relaxed) { Err(Error::Stalled) } else { Ok(()) }
    }

    pub(crate) fn report(&self, fault: Option<&Error>, is_slow: bool) {
        self.is_stalled.store(fault.is_some() && is_slow, Ordering::Relaxed);
        match (self.is_failing.swap(fault.is_some(), Ordering::Relaxed), fault) {
            (false, Some(error)) => tracing::error!(%error, "the store can't be written, so this worker is not ready"),
            (true, None) => tracing::info!("the store can be written again"),
            _ => {}
        }
    }
}
