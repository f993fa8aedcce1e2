use std::time::Duration;

use serde_json::Value;

use crate::duration;
use crate::lenient::{member, whole_number};

/// An action's or a trigger's `inputs.retryPolicy`. `count` is the number of retries after the first try.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RetryPolicy {
    /// The host's.
    #[default]
    Default,
    None,
    Fixed {
        count: u32,
        interval: Duration,
    },
    Exponential {
        count: u32,
        interval: Duration,
        minimum: Option<Duration>,
        maximum: Option<Duration>,
    },
}

impl RetryPolicy {
    /// Reads a policy whose expressions have been evaluated; null is the default. The host's limits are not applied.
    pub fn from_value(policy: &Value) -> Result<Self, String> {
        if policy.is_null() {
            return Ok(Self::Default);
        }
        let kind = member(policy, "type").and_then(Value::as_str).unwrap_or_default();
        match kind.to_ascii_lowercase().as_str() {
            "default" => Ok(Self::Default),
            "none" => Ok(Self::None),
            "fixed" => Ok(Self::Fixed { count: count(policy)?, interval: interval(policy)? }),
            "exponential" => Ok(Self::Exponential {
                count: count(policy)?,
                interval: interval(policy)?,
                minimum: optional_duration(policy, "minimumInterval")?,
                maximum: optional_duration(policy, "maximumInterval")?,
            }),
            _ => Err("A retry policy needs a 'type' of default, none, fixed or exponential.".to_owned()),
        }
    }
}

fn count(policy: &Value) -> Result<u32, String> {
    let count = member(policy, "count").and_then(whole_number).and_then(|count| count.try_into().ok());
    count.ok_or_else(|| "The retry policy needs a 'count' that is a whole number.".to_owned())
}

fn interval(policy: &Value) -> Result<Duration, String> {
    optional_duration(policy, "interval")?.ok_or_else(|| "The retry policy needs an 'interval'.".to_owned())
}

fn optional_duration(policy: &Value, key: &str) -> Result<Option<Duration>, String> {
    let read = |value: &Value| {
        let fault = || format!("The retry policy's '{key}' must be an ISO 8601 duration such as PT20S, not {value}.");
        value.as_str().and_then(duration::iso8601).ok_or_else(fault)
    };
    member(policy, key).map(read).transpose()
}
