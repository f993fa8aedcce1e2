use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use wdl::Status;

use crate::{Change, Changes, DispositionKind, Result, Run, RunId, ShortName, VersionId, Window, WorkflowId};

/// Runs across all workflows. Lists and charts cost about the same however many runs have succeeded.
#[async_trait]
pub trait Monitor {
    /// Newest first.
    async fn list_runs(&self, filter: &RunFilter, before: Option<RunId>, limit: usize) -> Result<Vec<ListedRun>>;

    /// Those of these runs that are stored, newest first.
    async fn listed_runs(&self, runs: &[RunId]) -> Result<Vec<ListedRun>>;

    /// Every resubmit that descends from an original run, oldest first.
    async fn descendants(&self, root: RunId, limit: usize) -> Result<Vec<RunId>>;

    /// The child runs that these runs started, oldest first.
    async fn called_by(&self, callers: &[RunId], limit: usize) -> Result<Vec<RunId>>;

    /// How many stored runs began on each version that has any.
    async fn run_counts(&self, workflow: WorkflowId) -> Result<Vec<(VersionId, u64)>>;

    async fn attention_count(&self) -> Result<u64>;

    /// Without `since`, it starts at the oldest stored run.
    async fn histogram(&self, filter: &RunFilter) -> Result<Histogram>;

    /// Counts unrecorded runs too, and leaves out tests.
    async fn overview(&self, workflow: Option<&str>, window: Window) -> Result<Overview>;

    /// Of each workflow that has runs. Counts unrecorded runs too, and leaves out tests.
    async fn recent_runs(&self, window: Window) -> Result<HashMap<WorkflowId, RecentRuns>>;

    /// Adds runs that keep no history to the overview.
    async fn count_unrecorded(&self, tallies: &[(UnrecordedKey, Durations)]) -> Result<()>;

    /// False unless the run is a failure with no disposition.
    async fn dismiss(&self, run: RunId, dismissal: Dismissal<'_>) -> Result<bool>;

    /// False unless the run's disposition was Dismissed.
    async fn undo_dismissal(&self, run: RunId) -> Result<bool>;

    /// Made by any worker.
    fn changes_of(&self, kinds: &[Change]) -> Changes;

    fn changes(&self) -> Changes {
        self.changes_of(&Change::SHOWN)
    }
}

/// A run matches when every field that is set holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunFilter {
    /// A name, in any letter case.
    pub workflow: Option<String>,
    /// A version's number. Nothing matches it without `workflow`.
    pub version: Option<u32>,
    /// Any of these.
    pub statuses: Vec<Status>,
    /// Waiting among the statuses also matches a Running run that waits for something, and not only a queued one.
    pub any_wait: bool,
    /// `Some(None)` is for runs that have none.
    pub disposition: Option<Option<DispositionKind>>,
    pub failed_action: Option<String>,
    pub error_code: Option<String>,
    pub waiting_for: Option<String>,
    /// Inclusive.
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
    /// A run's [`ShortName`], or part of its tracking id, a tracked property, its cause or what it waits for, in any
    /// letter case. Fewer than three characters match only a whole value.
    pub search: Option<String>,
    /// Unlike `search`, this tells nothing of a run's data.
    pub name: Option<ShortName>,
    /// The whole client tracking id.
    pub tracking_id: Option<String>,
    /// Failed or timed out, with no disposition, not a test, and not a child that failed its caller.
    pub attention: bool,
    pub open: bool,
}

impl RunFilter {
    /// Whether a run with this status could match.
    pub(crate) fn admits(&self, status: Status) -> bool {
        let failures_only = self.attention || self.disposition == Some(Some(DispositionKind::Dismissed));
        let open_only = self.open || self.waiting_for.is_some();
        let with_cause_only = self.failed_action.is_some() || self.error_code.is_some();
        let is_wanted = self.statuses.is_empty() || self.statuses.contains(&status);
        (is_wanted || (status == Status::Running && self.running_must_wait()))
            && (!failures_only || status.is_failure())
            && (!open_only || !status.is_final())
            && (!with_cause_only || status != Status::Succeeded)
    }

    /// Whether a Running run matches only while it waits for something.
    pub(crate) fn running_must_wait(&self) -> bool {
        self.any_wait && self.statuses.contains(&Status::Waiting) && !self.statuses.contains(&Status::Running)
    }

    pub(crate) fn narrows_status(&self) -> bool {
        !Status::ALL.into_iter().all(|status| self.admits(status))
    }

    /// Never when no status can match: SQLite folds such a condition to false, and then refuses a partial index.
    pub(crate) fn is_notable(&self) -> bool {
        let excludes_most = !self.admits(Status::Succeeded) || matches!(self.disposition, Some(Some(_)));
        excludes_most && Status::ALL.into_iter().any(|status| self.admits(status))
    }

    /// Whether `run_totals` can count the ended runs that match.
    pub(crate) fn is_totalled(&self) -> bool {
        let picks_runs = self.search.is_some() || self.name.is_some() || self.tracking_id.is_some();
        !self.attention && self.disposition.is_none() && !picks_runs
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedRun {
    pub run: Run,
    pub needs_attention: bool,
    /// The direct resubmits, oldest first.
    pub resubmits: Vec<(RunId, Status)>,
    /// The first few failed child runs of the action at which this run failed.
    pub failed_children: Vec<Run>,
    pub failed_child_count: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Dismissal<'a> {
    pub by: &'a str,
    pub note: Option<&'a str>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Histogram {
    pub window: Window,
    /// A bucket's index, a status and a number of runs, in no order. Empty buckets are left out.
    pub counts: Vec<(usize, Status, u64)>,
    /// So many runs match that only the newest were counted.
    pub partial: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Overview {
    pub histogram: Histogram,
    /// Whenever they started.
    pub attention: u64,
    /// By the workflow's name.
    pub activity: Vec<Activity>,
    /// Whenever they started. Largest first.
    pub waiting: Vec<WaitingGroup>,
    /// Those that most need attention, then the largest.
    pub failures: Vec<FailureGroup>,
}

/// How a workflow's runs have been going.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RecentRuns {
    pub last_run: Option<LastRun>,
    /// Those that started in the window, here and in `failed`.
    pub ended: u64,
    pub failed: u64,
    /// Whenever they started.
    pub attention: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LastRun {
    /// Absent for a run that kept no history.
    pub id: Option<RunId>,
    pub status: Status,
    pub started_at: Timestamp,
}

/// A workflow's runs that have one status.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Activity {
    pub workflow: String,
    pub status: Status,
    pub unrecorded: u64,
    /// Open runs have lasted no time.
    pub durations: Durations,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Durations {
    pub runs: u64,
    pub total: Duration,
    pub longest: Duration,
}

impl Durations {
    pub fn of_one(duration: Duration) -> Self {
        Self { runs: 1, total: duration, longest: duration }
    }

    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.total += other.total;
        self.longest = self.longest.max(other.longest);
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WaitingGroup {
    pub workflow: String,
    pub waiting_for: String,
    pub runs: u64,
    pub oldest_started_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailureGroup {
    pub workflow: String,
    pub action: Option<String>,
    pub code: Option<String>,
    /// Of the newest run, if that is stored.
    pub message: Option<String>,
    /// In the window.
    pub runs: u64,
    /// Those of `runs` that kept no history.
    pub unrecorded: u64,
    /// Whenever they started.
    pub attention: u64,
    /// Child runs that nobody has handled, and whose caller needs attention in their place. Whenever they started.
    pub with_caller: u64,
    pub latest_started_at: Timestamp,
}

/// What tells apart the counts of runs that keep no history.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UnrecordedKey {
    pub workflow: WorkflowId,
    pub version: VersionId,
    /// Any time in the minute that they started in.
    pub started_at: Timestamp,
    pub status: Status,
    pub failed_action: Option<String>,
    pub error_code: Option<String>,
}
