//! Which runs to list, chart or act on. A query string and a bulk request's `filter` have the same fields.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wdl::Status;

use crate::schema::Time;

/// A run matches when every field that is set holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", try_from = "Map<String, Value>")]
#[schemars(!try_from, default, deny_unknown_fields)]
pub struct Filter {
    /// A workflow's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// Needs `workflow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    /// Any of these. Waiting matches every open run that waits for something, also one whose status is Running.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub status: Vec<Status>,
    /// What has been done about the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disposition: Option<DispositionFilter>,
    /// The action that failed the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The code of that failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The `reason` that an open run is waiting for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// Started at or after.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub since: Option<Timestamp>,
    /// Started before.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub until: Option<Timestamp>,
    /// A run's name or its last six letters, or part of its client tracking id, a tracked property, its error or
    /// what it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub q: Option<String>,
    /// Failed or timed out, and neither resubmitted nor dismissed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attention: bool,
    /// Running or waiting.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub open: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
pub enum DispositionFilter {
    None,
    Resubmitted,
    Dismissed,
}

impl DispositionFilter {
    pub const ALL: [Self; 3] = [Self::None, Self::Resubmitted, Self::Dismissed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "None",
            Self::Resubmitted => "Resubmitted",
            Self::Dismissed => "Dismissed",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidFilter(String);

impl Filter {
    pub const FIELDS: [&str; 12] = [
        "workflow",
        "version",
        "status",
        "disposition",
        "action",
        "code",
        "waitingFor",
        "since",
        "until",
        "q",
        "attention",
        "open",
    ];

    /// Reads one query parameter. An empty value, as a form sends for a blank field, changes nothing.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), InvalidFilter> {
        let invalid = |expected: &str| InvalidFilter(format!("The filter '{name}' takes {expected}, not '{value}'."));
        let time = || value.parse().map_err(|_| invalid("a time such as 2025-01-31T08:00:00Z"));
        let flag = || value.parse().map_err(|_| invalid("true or false"));
        match name {
            _ if value.trim().is_empty() && Self::FIELDS.contains(&name) => {}
            "workflow" => self.workflow = Some(value.into()),
            "version" => self.version = Some(value.parse().map_err(|_| invalid("a version's number"))?),
            "status" => {
                for word in value.split(',') {
                    let expected = || invalid(&format!("any of {}", Status::ALL.map(Status::as_str).join(", ")));
                    self.status.push(Status::parse(word.trim()).ok_or_else(expected)?);
                }
            }
            "disposition" => {
                let known = DispositionFilter::ALL.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(value));
                self.disposition = Some(known.ok_or_else(|| invalid("None, Resubmitted or Dismissed"))?);
            }
            "action" => self.action = Some(value.into()),
            "code" => self.code = Some(value.into()),
            "waitingFor" => self.waiting_for = Some(value.into()),
            "since" => self.since = Some(time()?),
            "until" => self.until = Some(time()?),
            "q" => self.q = Some(value.into()),
            "attention" => self.attention = flag()?,
            "open" => self.open = flag()?,
            _ => {
                return Err(InvalidFilter(format!("There is no filter '{name}'. Use {}.", Self::FIELDS.join(", "))));
            }
        }
        Ok(())
    }

    /// The query parameters that [`set`](Self::set) reads back.
    pub fn pairs(&self) -> Vec<(&'static str, String)> {
        let statuses = self.status.iter().map(|status| status.as_str()).collect::<Vec<_>>().join(",");
        let values = [
            self.workflow.clone(),
            self.version.map(|version| version.to_string()),
            (!statuses.is_empty()).then_some(statuses),
            self.disposition.map(|disposition| disposition.as_str().into()),
            self.action.clone(),
            self.code.clone(),
            self.waiting_for.clone(),
            self.since.map(|time| time.to_string()),
            self.until.map(|time| time.to_string()),
            self.q.clone(),
            self.attention.then(|| "true".into()),
            self.open.then(|| "true".into()),
        ];
        Self::FIELDS.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// Stricter than a query string: a blank field is refused, since ignoring it would act on more runs than were meant.
impl TryFrom<Map<String, Value>> for Filter {
    type Error = InvalidFilter;

    fn try_from(fields: Map<String, Value>) -> Result<Self, InvalidFilter> {
        let mut filter = Self::default();
        for (name, value) in fields {
            let text = match value {
                Value::Array(items) if name == "status" => items.into_iter().map(text).collect::<Vec<_>>().join(","),
                Value::Array(_) | Value::Object(_) => {
                    return Err(InvalidFilter(format!("The filter '{name}' takes a single value.")));
                }
                value => text(value),
            };
            if text.trim().is_empty() {
                return Err(InvalidFilter(format!("The filter '{name}' is empty. Give it a value or leave it out.")));
            }
            filter.set(&name, &text)?;
        }
        Ok(filter)
    }
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
