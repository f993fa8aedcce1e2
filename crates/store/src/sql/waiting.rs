//! What an open run is waiting for. No worker has stored the reason of one that has yet to be claimed or tried.

use std::sync::LazyLock;
use std::time::Duration;

use super::dialect::CLOCK;
use super::microseconds;
use crate::Claim;

/// A run that has been due for this long is waiting for room, and not just about to be claimed.
const OVERDUE_AFTER: Duration = Duration::from_secs(2);

/// An expression over `open_runs`.
pub static WAITING_FOR: LazyLock<String> = LazyLock::new(|| {
    let (suspect, overdue) = (Claim::SUSPECT_FROM, microseconds(OVERDUE_AFTER));
    format!(
        "coalesce(open_runs.waiting_for, CASE
            WHEN open_runs.crashes >= {suspect} THEN 'the trial of runs that may be crashing their worker'
            WHEN open_runs.wake_at < {CLOCK} - {overdue} THEN 'a worker with room for it' END)"
    )
});
