//! A gate's settings, as `host.json` and the API both write them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lenient::{choice, member, whole_number};
use crate::{duration, suggestion};

pub const GATE_NAME_RULE: &str =
    "It takes up to 80 letters, digits, spaces and - _ . ( ), with no dot or space at either end.";

const KEYS: [&str; 3] = ["limit", "rate", "hosts"];
const UNITS: [(&str, u64); 4] = [("Second", 1), ("Minute", 60), ("Hour", 3600), ("Day", 86_400)];
const LONGEST_PERIOD: Duration = Duration::from_hours(31 * 24);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GateSettings {
    /// How many calls may be in flight at once. 0 pauses the gate until it is given a higher limit, or is resumed.
    pub limit: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate: Option<Rate>,
    /// Each a name or an address, with an optional port. Calls to them pass the gate without naming it.
    #[serde(default)]
    pub hosts: Vec<String>,
}

/// At most `count` calls begin in any stretch of time as long as `per`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub count: u32,
    /// As it was written: `1m`, `PT1M`, `00:01:00` or `Minute`.
    pub per: String,
}

impl Rate {
    /// None unless `per` is a length of time from above zero to a month.
    pub fn period(&self) -> Option<Duration> {
        let unit = || choice(&self.per.as_str().into(), &UNITS).map(Duration::from_secs);
        duration::in_any_form(&self.per).or_else(unit).filter(|period| !period.is_zero() && *period <= LONGEST_PERIOD)
    }

    fn from_value(value: &Value) -> Result<Self, String> {
        let count = count(value, "count").filter(|count| *count > 0);
        let count = count.ok_or("A rate's 'count' must be a whole number from 1 up.")?;
        let rate = Self { count, per: member(value, "per").and_then(Value::as_str).unwrap_or_default().to_owned() };
        rate.period().ok_or("A rate's 'per' must be a length of time of at most 31 days, such as 1s, 5m or PT1H.")?;
        Ok(rate)
    }
}

impl GateSettings {
    /// A misspelt key is refused, since it would leave a back end unprotected.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let members = value.as_object().ok_or("A gate must be an object such as {\"limit\": 4}.")?;
        if let Some(key) = members.keys().find(|key| !KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))) {
            return Err(format!("A gate has no setting '{key}'.{}", suggestion(key, KEYS)));
        }
        let hosts = member(value, "hosts").map_or(Ok(Vec::new()), Vec::<String>::deserialize);
        Ok(Self {
            limit: count(value, "limit").ok_or("A gate's 'limit' must be a whole number from 0 up.")?,
            rate: member(value, "rate").map(Rate::from_value).transpose()?,
            hosts: hosts.map_err(|_| "A gate's 'hosts' must be a list such as [\"erp.example.com:8443\"].")?,
        })
    }
}

fn count(object: &Value, key: &str) -> Option<u32> {
    whole_number(member(object, key)?)?.try_into().ok()
}
