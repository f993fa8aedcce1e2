//! Which runs a bulk operation acts on, and why it skips the others.

use std::collections::{BTreeMap, HashMap, HashSet};

use store::{DispositionKind, Outcome, Reason, RunFilter, RunId, Standing};

use super::BulkAction;
use crate::{Engine, Error, Result};

/// A selection is frozen in one write, which other commits wait for.
const MOST_SELECTED: usize = 100_000;

#[derive(Debug, Clone)]
pub enum Selection {
    Runs(Vec<RunId>),
    Matching { filter: Box<RunFilter>, except: HashSet<RunId> },
}

/// What a bulk operation would do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Count {
    pub acted_on: u64,
    pub skipped: BTreeMap<Reason, u64>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Skip {
    Missing,
    Open,
    Ended,
    NotAFailure,
    Resubmitted,
    Dismissed,
    ParentSelected,
}

impl Skip {
    pub fn code(self) -> &'static str {
        match self {
            Self::Missing => "WorkflowRunNotFound",
            Self::Open => "StillOpen",
            Self::Ended => "AlreadyEnded",
            Self::NotAFailure => "NotAFailure",
            Self::Resubmitted => "AlreadyResubmitted",
            Self::Dismissed => "AlreadyDismissed",
            Self::ParentSelected => "ParentSelected",
        }
    }

    pub fn message(self) -> &'static str {
        match self {
            Self::Missing => "The run does not exist, or has expired.",
            Self::Open => "The run has not ended.",
            Self::Ended => "The run has already ended.",
            Self::NotAFailure => "Only a run that failed or timed out can be dismissed.",
            Self::Resubmitted => "The run has already been resubmitted.",
            Self::Dismissed => "The run has already been dismissed.",
            Self::ParentSelected => "The failed run that called it is selected too, and a resubmit of that covers it.",
        }
    }

    pub fn outcome(self) -> Outcome {
        Outcome::Skipped(Reason { code: self.code().into(), message: self.message().into() })
    }

    /// Why `action` must leave a run alone, going by that run only.
    pub fn of(action: &BulkAction, standing: Option<&Standing>) -> Option<Self> {
        let Some(standing) = standing else { return Some(Self::Missing) };
        let handled = standing.disposition.map(|disposition| match disposition {
            DispositionKind::Resubmitted => Self::Resubmitted,
            DispositionKind::Dismissed => Self::Dismissed,
        });
        match action {
            BulkAction::Cancel => standing.status.is_final().then_some(Self::Ended),
            BulkAction::Dismiss if !standing.status.is_failure() => Some(Self::NotAFailure),
            BulkAction::Dismiss => handled,
            BulkAction::Resubmit { .. } if !standing.status.is_final() => Some(Self::Open),
            BulkAction::Resubmit { include_handled, .. } => handled.filter(|_| !include_handled),
        }
    }
}

impl Engine {
    pub async fn count_selection(&self, action: &BulkAction, selection: Selection) -> Result<Count> {
        let mut count = Count { acted_on: 0, skipped: BTreeMap::new() };
        for (_, outcome) in self.freeze(action, selection).await? {
            match outcome {
                Outcome::Skipped(reason) => *count.skipped.entry(reason).or_default() += 1,
                _ => count.acted_on += 1,
            }
        }
        Ok(count)
    }

    /// Each selected run once, as pending or skipped.
    pub(super) async fn freeze(&self, action: &BulkAction, selection: Selection) -> Result<Vec<(RunId, Outcome)>> {
        let runs = self.selected(selection).await?;
        let standings = self.standings(&runs).await?;
        let covered = match action {
            BulkAction::Resubmit { include_children: false, .. } => self.called_by_failures(&standings).await?,
            _ => HashSet::new(),
        };
        let outcome = |run| {
            let skip = Skip::of(action, standings.get(&run)).or(covered.contains(&run).then_some(Skip::ParentSelected));
            (run, skip.map_or(Outcome::Pending, Skip::outcome))
        };
        Ok(runs.into_iter().map(outcome).collect())
    }

    pub(super) async fn standings(&self, runs: &[RunId]) -> Result<HashMap<RunId, Standing>> {
        Ok(self.store().standings(runs).await?.into_iter().map(|standing| (standing.run, standing)).collect())
    }

    async fn selected(&self, selection: Selection) -> Result<Vec<RunId>> {
        let mut runs = match selection {
            Selection::Runs(runs) => runs,
            Selection::Matching { filter, except } => {
                let matching = self.store().matching_runs(&filter, MOST_SELECTED + except.len() + 1).await?;
                matching.into_iter().filter(|run| !except.contains(run)).collect()
            }
        };
        runs.sort_unstable();
        runs.dedup();
        if runs.len() > MOST_SELECTED {
            let message = format!("One operation takes at most {MOST_SELECTED} runs. Narrow the selection.");
            return Err(Error::bad_request("SelectionTooLarge", message));
        }
        Ok(runs)
    }

    /// The selected runs that a selected failure called, directly or through other child runs.
    async fn called_by_failures(&self, selected: &HashMap<RunId, Standing>) -> Result<HashSet<RunId>> {
        let is_selected_failure = |run| selected.get(&run).is_some_and(|standing| standing.status.is_failure());
        let mut covered = HashSet::new();
        let mut climbing: Vec<(RunId, RunId)> =
            selected.values().filter_map(|run| Some((run.run, run.caller?))).collect();
        while !climbing.is_empty() {
            covered.extend(climbing.extract_if(.., |(_, above)| is_selected_failure(*above)).map(|(run, _)| run));
            let callers = self.standings(&climbing.iter().map(|(_, above)| *above).collect::<Vec<_>>()).await?;
            let step = |(run, above)| Some((run, callers.get(&above)?.caller?));
            climbing = climbing.into_iter().filter_map(step).collect();
        }
        Ok(covered)
    }
}
