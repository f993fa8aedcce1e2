//! A built-in queue's name and settings, as `host.json` and the API both write them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lenient::{member, whole_number};
use crate::{duration, suggestion};

const SUBSCRIPTIONS: &str = "/subscriptions/";
const LONGEST_NAME: usize = 330;
const LONGEST_LOCK: Duration = Duration::from_hours(7 * 24);
const KEYS: [&str; 2] = ["lockDuration", "maxDeliveryCount"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueSettings {
    pub lock_duration: Duration,
    /// A message that has been delivered this often and not settled is dead-lettered.
    pub max_delivery_count: u32,
}

/// Service Bus's own defaults.
impl Default for QueueSettings {
    fn default() -> Self {
        Self { lock_duration: Duration::from_mins(1), max_delivery_count: 10 }
    }
}

impl QueueSettings {
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let members = value.as_object().ok_or("A queue must be an object such as {\"lockDuration\": \"PT1M\"}.")?;
        if let Some(key) = members.keys().find(|key| !KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))) {
            return Err(format!("A queue has no setting '{key}'.{}", suggestion(key, KEYS)));
        }
        let mut settings = Self::default();
        if let Some(given) = member(value, "lockDuration") {
            let time = given.as_str().and_then(duration::in_any_form);
            let time = time.filter(|time| (Duration::from_secs(1)..=LONGEST_LOCK).contains(time));
            settings.lock_duration =
                time.ok_or("A queue's 'lockDuration' must be from a second to 7 days, such as 30s or PT5M.")?;
        }
        if let Some(given) = member(value, "maxDeliveryCount") {
            let count = whole_number(given).and_then(|count| count.try_into().ok()).filter(|count| *count > 0);
            settings.max_delivery_count =
                count.ok_or("A queue's 'maxDeliveryCount' must be a whole number from 1 up.")?;
        }
        Ok(settings)
    }
}

/// A topic's subscription is a queue, under the path that Service Bus gives it.
pub fn subscription_name(topic: &str, subscription: &str) -> String {
    format!("{topic}{SUBSCRIPTIONS}{subscription}")
}

/// The topic of a subscription.
pub fn topic_of(name: &str) -> Option<&str> {
    Some(&name[..name.to_ascii_lowercase().rfind(SUBSCRIPTIONS)?])
}

pub fn check_name(name: &str) -> Result<(), String> {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    if name.len() <= LONGEST_NAME && name.split('/').all(is_part) {
        return Ok(());
    }
    Err(format!(
        "'{name}' can't name a queue or a topic. A name takes up to {LONGEST_NAME} letters, digits and - _ . /, and \
         has a letter or a digit at its start and after each /."
    ))
}
