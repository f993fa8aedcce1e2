//! The processes that share a database, and draining them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Resource;
use crate::schema::Time;

pub type Worker = Resource<WorkerProperties>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerProperties {
    pub state: State,
    /// It drained and its process ended, so it can't be activated.
    pub has_exited: bool,
    /// It does the chores that only one worker should do.
    pub leads: bool,
    /// Of Millrace.
    pub version: String,
    #[schemars(with = "Time")]
    pub start_time: Timestamp,
    #[schemars(with = "Time")]
    pub heartbeat_time: Timestamp,
    /// When a draining worker releases whatever is still in flight.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub drain_deadline: Option<Timestamp>,
    /// 100 is one core in full use. This and the next four are as of the last heartbeat.
    pub cpu_percent: f64,
    pub memory_bytes: u64,
    /// Its `--memory-budget`, and how much of that is taken.
    pub memory_budget_bytes: u64,
    pub memory_budget_used_bytes: u64,
    pub jobs_in_flight: u64,
    pub runs_held: u64,
    /// Those in its memory that keep no history, as of the last second. The end of a drain or a crash cuts them short.
    pub stateless_runs: u64,
    /// For `If-Match`. It changes with each order and restart, and when it becomes or stops being the last active worker.
    pub etag: String,
}

impl WorkerProperties {
    /// Whether its process still answers to orders, and its figures mean anything.
    pub fn is_alive(&self) -> bool {
        self.state != State::Lost && !self.has_exited
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkerState")]
pub enum State {
    Active,
    Draining,
    Drained,
    Lost,
}

/// The optional body of `POST /workers/{name}/drain`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drain {
    /// What work in flight is allowed, such as `8h`. The `--drain-time` of the server that is asked, unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
}
