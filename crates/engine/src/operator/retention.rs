//! Removes history that has outlived its workflow's retention, without holding up runs.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use store::{Expired, ExpiredRuns, Run, RunId, WorkflowId};
use tokio::time::{Instant, sleep, timeout};

use super::Operator;
use crate::Result;

const DEFAULT_DAYS: f64 = 90.0;
const SECONDS_A_DAY: f64 = 86_400.0;
const GLOBAL_SETTING: &str = "Workflows.RuntimeConfiguration.RetentionInDays";

const PASS_INTERVAL: Duration = Duration::from_secs(60);
const BATCH: u32 = 200;
/// How many of a workflow's expired runs that had to be kept are looked at again in a pass, on average.
const RECHECKED_PER_PASS: u64 = 10_000;
/// A draft is saved a moment before the run that tests it.
const DRAFT_GRACE: SignedDuration = SignedDuration::from_hours(1);
/// How long an `Idempotency-Key` is remembered.
const RECEIPT_LIFETIME: SignedDuration = SignedDuration::from_hours(24);

/// Nothing is removed on the strength of a setting that can't be read.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("The app setting {name} must be a number of days above 0, not '{value}'. The history that it covers is kept.")]
pub struct InvalidRetention {
    name: String,
    value: String,
}

/// How far pruning has got among a workflow's runs, so that not every pass reads through all that it had to keep.
#[derive(Default)]
struct Bookmark {
    after: Option<RunId>,
    /// How many more passes go on from `after`, before one starts from the oldest run.
    passes_left: u64,
}

type Bookmarks = HashMap<WorkflowId, Bookmark>;

impl Operator {
    /// When retention may remove a run. None while it is open or needs attention, or if it is kept for good.
    pub fn expiry(&self, run: &Run) -> Option<Timestamp> {
        run.ended_at
            .filter(|_| !run.needs_attention())?
            .checked_add(self.retention(Some(&run.workflow_name)).ok()?)
            .ok()
    }

    /// Removes all that has expired by `now`, gives the space back, and says which settings it couldn't follow.
    pub async fn prune(&self, now: Timestamp) -> Result<HashSet<InvalidRetention>> {
        self.prune_from(&mut Bookmarks::new(), now).await
    }

    async fn prune_from(&self, bookmarks: &mut Bookmarks, now: Timestamp) -> Result<HashSet<InvalidRetention>> {
        let mut invalid = HashSet::new();
        let mut cut_off = |workflow: Option<&str>| {
            let retention = self.retention(workflow).map_err(|setting| invalid.insert(setting)).ok()?;
            now.checked_sub(retention).ok()
        };
        let (mut expired, mut runs) = (Vec::new(), Vec::new());
        expired.extend(now.checked_sub(DRAFT_GRACE).map(|saved_before| Expired::Drafts { saved_before }));
        expired.extend(now.checked_sub(RECEIPT_LIFETIME).map(|before| Expired::Receipts { before }));
        expired.extend(cut_off(None).map(|ended_before| Expired::Operations { ended_before }));
        for store::Workflow { id: workflow, identity, .. } in self.store.workflows().await? {
            if let Some(before) = cut_off(Some(&identity.name)) {
                runs.push(ExpiredRuns { workflow, ended_before: before, after: None, limit: BATCH });
                expired.extend([Expired::TriggerMisses { workflow, before }, Expired::Totals { workflow, before }]);
            }
        }

        // A pass that a full disk cut short may have left space to give back.
        let mut removed = !self.store.is_writable();
        for page in runs {
            removed |= self.prune_runs(page, bookmarks.entry(page.workflow).or_default()).await?;
        }
        for expired in expired {
            while gently(self.store.prune(expired, BATCH)).await? > 0 {
                removed = true;
            }
        }
        while removed && gently(self.store.shrink()).await? {}
        Ok(invalid)
    }

    /// True if it removed any.
    async fn prune_runs(&self, first: ExpiredRuns, bookmark: &mut Bookmark) -> Result<bool> {
        let is_full = !self.store.is_writable();
        let starts_over = is_full || bookmark.passes_left == 0;
        let (mut page, mut removed, mut kept) = (first, 0, 0);
        page.after = bookmark.after.filter(|_| !starts_over);
        while let Some(pruned) = gently(self.store.prune_runs(page)).await? {
            (page.after, removed, kept) = (Some(pruned.last), removed + pruned.removed, kept + pruned.kept);
        }
        let passes_left = if starts_over { kept / RECHECKED_PER_PASS } else { bookmark.passes_left - 1 };
        *bookmark = Bookmark { after: page.after, passes_left };
        if is_full && kept > 0 {
            tracing::warn!(runs = kept, "expired runs are kept because they need attention; dismiss them to make room");
        }
        Ok(removed > 0)
    }

    /// A workflow's own setting wins over the global one. As on Azure, their names ignore case.
    fn retention(&self, workflow: Option<&str>) -> Result<SignedDuration, InvalidRetention> {
        let registry = self.workflows.registry();
        let setting =
            |wanted: &str| registry.settings.app_settings.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let own = workflow.and_then(|name| setting(&format!("Workflows.{name}.RuntimeConfiguration.RetentionInDays")));
        let days = match own.or_else(|| setting(GLOBAL_SETTING)) {
            Some((name, value)) => {
                let days = value.trim().parse().ok().filter(|days| *days > 0.0);
                days.ok_or_else(|| InvalidRetention { name: name.clone(), value: value.clone() })?
            }
            None => DEFAULT_DAYS,
        };
        Ok(SignedDuration::try_from_secs_f64(days * SECONDS_A_DAY).unwrap_or(SignedDuration::MAX))
    }
}

/// Rests for as long as the write took, so that runs have the writer at least half the time.
async fn gently<T>(write: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let written = write.await;
    sleep(began.elapsed()).await;
    written
}

pub(super) async fn keep_pruning(operator: Operator) {
    let (mut reported, mut bookmarks) = (HashSet::new(), Bookmarks::new());
    while operator.worker.leading().await {
        let pruned = tokio::select! {
            pruned = operator.prune_from(&mut bookmarks, Timestamp::now()) => pruned,
            () = operator.worker.stopped() => continue,
        };
        match pruned {
            Ok(invalid) => {
                invalid.difference(&reported).for_each(|setting| tracing::warn!("{setting}"));
                reported = invalid;
            }
            Err(error) => tracing::error!("Cannot remove expired history: {error}"),
        }
        let _ = timeout(PASS_INTERVAL, operator.worker.stopped()).await;
    }
}
