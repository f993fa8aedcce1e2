//! How long a retry policy waits.

use std::time::Duration;

use wdl::{HttpSettings, RetryPolicy};

/// The longest that the other side's `Retry-After` is honoured.
const LONGEST_WAIT: Duration = Duration::from_hours(24);

/// The wait before the next try, or `None` when the policy allows no more.
pub fn wait_before(
    policy: &RetryPolicy,
    retries_so_far: u32,
    asked: Option<Duration>,
    defaults: &HttpSettings,
) -> Option<Duration> {
    let exponential = |interval: Duration, minimum: Option<Duration>, maximum: Option<Duration>| {
        let maximum = maximum.unwrap_or(defaults.retry_maximum_interval);
        let minimum = minimum.unwrap_or(defaults.retry_minimum_interval.min(interval)).min(maximum);
        let doubled = |times: u32| interval.saturating_mul(2_u32.saturating_pow(times)).clamp(minimum, maximum);
        let shortest = retries_so_far.checked_sub(1).map_or(minimum, doubled);
        shortest + (doubled(retries_so_far) - shortest).mul_f64(fastrand::f64())
    };
    let (count, wait) = match *policy {
        RetryPolicy::None => return None,
        RetryPolicy::Default => (defaults.retry_count, exponential(defaults.retry_interval, None, None)),
        RetryPolicy::Fixed { count, interval } => (count, interval),
        RetryPolicy::Exponential { count, interval, minimum, maximum } => {
            (count, exponential(interval, minimum, maximum))
        }
    };
    (retries_so_far < count).then(|| asked.map_or(wait, |asked| asked.min(LONGEST_WAIT)))
}
