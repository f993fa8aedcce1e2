//! Removes history that has outlived its workflow's retention, without holding up runs.

use std::collections::HashSet;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use store::{Expired, Run};
use tokio::time::{Instant, sleep, timeout};

use crate::{Engine, Result};

const DEFAULT_DAYS: f64 = 90.0;
const SECONDS_A_DAY: f64 = 86_400.0;
const GLOBAL_SETTING: &str = "Workflows.RuntimeConfiguration.RetentionInDays";

const PASS_INTERVAL: Duration = Duration::from_secs(60);
const BATCH: u32 = 200;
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

impl Engine {
    /// When retention may remove a run. None while it is open, or if it is kept for good.
    pub fn expiry(&self, run: &Run) -> Option<Timestamp> {
        run.ended_at?.checked_add(self.retention(Some(&run.workflow_name)).ok()?).ok()
    }

    /// Removes all that has expired by `now`, gives the space back, and says which settings it couldn't follow.
    pub async fn prune(&self, now: Timestamp) -> Result<HashSet<InvalidRetention>> {
        let mut invalid = HashSet::new();
        let mut cut_off = |workflow: Option<&str>| {
            let retention = self.retention(workflow).map_err(|setting| invalid.insert(setting)).ok()?;
            now.checked_sub(retention).ok()
        };
        let mut expired = Vec::new();
        expired.extend(now.checked_sub(DRAFT_GRACE).map(|saved_before| Expired::Drafts { saved_before }));
        expired.extend(now.checked_sub(RECEIPT_LIFETIME).map(|before| Expired::Receipts { before }));
        expired.extend(cut_off(None).map(|ended_before| Expired::Operations { ended_before }));
        for store::Workflow { id: workflow, identity, .. } in self.store().workflows().await? {
            if let Some(before) = cut_off(Some(&identity.name)) {
                expired.push(Expired::Runs { workflow, ended_before: before });
                expired.extend([Expired::TriggerMisses { workflow, before }, Expired::Totals { workflow, before }]);
            }
        }

        // A pass that a full disk cut short may have left space to give back.
        let mut removed = !self.store().is_writable();
        for expired in expired {
            while gently(self.store().prune(expired, BATCH)).await? > 0 {
                removed = true;
            }
        }
        while removed && gently(self.store().shrink()).await? {}
        Ok(invalid)
    }

    /// A workflow's own setting wins over the global one. As on Azure, their names ignore case.
    fn retention(&self, workflow: Option<&str>) -> Result<SignedDuration, InvalidRetention> {
        let registry = self.registry();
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

pub(super) async fn keep_pruning(engine: Engine) {
    let mut reported = HashSet::new();
    while engine.leading().await {
        let pruned = tokio::select! {
            pruned = engine.prune(Timestamp::now()) => pruned,
            () = engine.stopped() => continue,
        };
        match pruned {
            Ok(invalid) => {
                invalid.difference(&reported).for_each(|setting| tracing::warn!("{setting}"));
                reported = invalid;
            }
            Err(error) => tracing::error!("Cannot remove expired history: {error}"),
        }
        let _ = timeout(PASS_INTERVAL, engine.stopped()).await;
    }
}
