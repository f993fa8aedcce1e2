//! The workflows with their tags, recent runs and dependencies, and searching them by content.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Status;

use crate::schema::Time;
use crate::workflow::Workflow;

/// The answer of `GET /inventory`. It is made only from what the caller's role may see.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    /// The workflows that match the search, by name.
    pub value: Vec<Entry>,
    /// The names of all workflows, whether they match or not.
    pub names: Vec<String>,
    /// The tags of all workflows.
    pub tags: Vec<String>,
    /// How many workflows don't match, but have `unknownAddresses`. A search for a host may have missed them.
    pub uncertain: u64,
    /// When the runs that `ended` and `failed` count begin: about a day ago.
    #[schemars(with = "Time")]
    pub since: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InventoryEntry")]
pub struct Entry {
    /// Its `problems` are left empty.
    pub workflow: Workflow,
    pub tags: Vec<String>,
    /// What each trigger does, such as "When a file is added".
    pub triggers: Vec<String>,
    pub runs: Runs,
    /// The workflows that have it as a child.
    pub called_by: Vec<String>,
    pub uses: Vec<Dependency>,
    /// How many of its calls go to a host that only a run knows, or that the caller may not see.
    pub unknown_addresses: u64,
    /// The first few places where the search's text is.
    pub matches: Vec<Match>,
}

/// A workflow's runs, tests aside.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "InventoryRuns")]
pub struct Runs {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<LastRun>,
    pub ended: u64,
    /// Those of `ended` that failed or timed out.
    pub failed: u64,
    /// The failures that nobody has handled, whenever they started.
    pub attention: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    /// Absent for a run that kept no history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub status: Status,
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    pub kind: DependencyKind,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DependencyKind {
    /// A child.
    Workflow,
    /// With its port, unless that is the usual one.
    Host,
    /// A queue or a topic.
    Queue,
    Connection,
    Map,
    Schema,
    Gate,
}

impl DependencyKind {
    pub const ALL: [Self; 7] =
        [Self::Workflow, Self::Host, Self::Queue, Self::Connection, Self::Map, Self::Schema, Self::Gate];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workflow => "workflow",
            Self::Host => "host",
            Self::Queue => "queue",
            Self::Connection => "connection",
            Self::Map => "map",
            Self::Schema => "schema",
            Self::Gate => "gate",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "InventoryMatch")]
pub struct Match {
    /// The trigger or action, if it is in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The text around it.
    pub text: String,
}
