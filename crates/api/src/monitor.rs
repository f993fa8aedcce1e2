//! Runs across all workflows: the list, its histogram, the overview, and how runs are related.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::Status;

use crate::Resource;
use crate::filter::Filter;
use crate::run::{RunLink, RunProperties};
use crate::schema::Time;

/// A row of `GET /runs`: a `Run`, with what a list shows beside it.
pub type ListedRun = Resource<ListedProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedProperties {
    #[serde(flatten)]
    pub run: RunProperties,
    pub needs_attention: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_resubmit: Option<Resubmitted>,
    /// The first few child runs whose failure failed this run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_children: Vec<FailedChild>,
    pub failed_child_count: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dismissal {
    pub by: String,
    #[schemars(with = "Time")]
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resubmitted {
    pub run: String,
    pub status: Status,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailedChild {
    #[serde(flatten)]
    pub link: RunLink,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// The optional body of `POST /workflows/{w}/runs/{r}/dismiss`. `DELETE` there undoes it. Both answer 204.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismiss {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The answer of `GET /runs/attention`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    pub count: u64,
}

/// Runs by start time. The window is widened to whole buckets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Histogram {
    #[schemars(with = "Time")]
    pub since: Timestamp,
    #[schemars(with = "Time")]
    pub until: Timestamp,
    pub bucket_seconds: u64,
    /// Oldest first, empty ones included; about 120 at most.
    pub buckets: Vec<Bucket>,
    /// So many runs match that only the newest were counted.
    pub partial: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bucket {
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub succeeded: u64,
    /// Failed or timed out.
    pub failed: u64,
    pub cancelled: u64,
    /// Running or waiting.
    pub open: u64,
}

impl Counts {
    pub fn total(self) -> u64 {
        self.succeeded + self.failed + self.cancelled + self.open
    }

    /// The share of ended runs that failed, from 0 to 1.
    pub fn failure_rate(self) -> Option<f64> {
        let ended = self.total() - self.open;
        (ended > 0).then(|| self.failed as f64 / ended as f64)
    }
}

/// The answer of `GET /overview`. It counts stateless runs, and leaves out tests of drafts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub histogram: Histogram,
    pub totals: Counts,
    /// However long ago they started.
    pub attention: u64,
    /// Those that ran in the window, by name.
    pub workflows: Vec<WorkflowActivity>,
    /// What waits now, however long ago it started. Largest first.
    pub waiting: Vec<WaitingGroup>,
    /// Those with runs that need attention first, then the largest.
    pub failures: Vec<FailureGroup>,
    /// The queues with messages that nothing will receive. Empty in the overview of one workflow.
    pub unreceived: Vec<crate::queue::Unreceived>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkflowActivity {
    pub workflow: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many of the runs were stateless, and so can't be listed.
    pub unrecorded: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_duration_micros: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longest_duration_micros: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitingGroup {
    pub workflow: String,
    pub reason: String,
    pub count: u64,
    #[schemars(with = "Time")]
    pub oldest_start_time: Timestamp,
    /// Lists these runs.
    pub filter: Filter,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailureGroup {
    pub workflow: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Of the newest stored run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Failures in the window.
    pub count: u64,
    /// How many of those were stateless, and so can't be listed, resubmitted or dismissed.
    pub unrecorded: u64,
    /// Runs that need attention, in the window or before it.
    pub attention: u64,
    /// Child runs whose failed caller needs attention in their place, in the window or before it.
    pub with_caller: u64,
    #[schemars(with = "Time")]
    pub latest_start_time: Timestamp,
    /// Lists the `attention` runs if there are any; else, with any `withCaller`, the failures that have no
    /// disposition; else the failures in the window.
    pub filter: Filter,
}

/// The answer of a run's `lineage` (its resubmits) and `process` (its parent and child runs).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tree {
    /// Depth first from the root, so a list indented by `depth` draws the tree.
    pub nodes: Vec<TreeNode>,
    /// Some runs were left out of a very large tree.
    pub partial: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TreeNode {
    pub name: String,
    pub depth: u32,
    /// Retention has removed the run, so there is no `run`.
    pub expired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<ListedRun>,
}

/// The `data` of each server-sent message of `GET /events`. It says only what kind of thing to fetch again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Runs,
    Workflows,
    Triggers,
    Operations,
    Gates,
    Queues,
    /// A user or a token, perhaps the listener's own.
    Access,
    /// Comes all the while that someone types in the designer.
    Drafts,
    /// Comes with every heartbeat.
    Workers,
}
