//! Which runs a bulk operation acts on, and why it skips the others.

use std::collections::{HashMap, HashSet};

use store::{DispositionKind, Outcome, Reason, RunFilter, RunId, Standing};

use super::{BulkAction, Operator};
use crate::{Error, Result};

/// A selection is frozen in one write, which other commits wait for.
const MOST_SELECTED: usize = 100_000;

#[derive(Debug, Clone)]
pub enum Selection {
    Runs(Vec<RunId>),
    Matching { filter: Box<RunFilter>, except: HashSet<RunId> },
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
    LaterSelected,
}

impl Skip {
    /// The code and the message that a user is given.
    pub fn reason(self) -> (&'static str, &'static str) {
        match self {
            Self::Missing => ("WorkflowRunNotFound", "The run does not exist, or has expired."),
            Self::Open => ("StillOpen", "The run has not ended."),
            Self::Ended => ("AlreadyEnded", "The run has already ended."),
            Self::NotAFailure => ("NotAFailure", "Only a run that failed or timed out can be dismissed."),
            Self::Resubmitted => ("AlreadyResubmitted", "The run has already been resubmitted."),
            Self::Dismissed => ("AlreadyDismissed", "The run has already been dismissed."),
            Self::ParentSelected => {
                ("ParentSelected", "A run above it is selected too, and a resubmit of that covers it.")
            }
            Self::LaterSelected => (
                "LaterRunSelected",
                "A later run of the same lineage is selected too, and both would do the same work.",
            ),
        }
    }

    pub fn outcome(self) -> Outcome {
        let (code, message) = self.reason();
        Outcome::Skipped(Reason { code: code.into(), message: message.into() })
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

impl Operator {
    pub(super) async fn standings(&self, runs: &[RunId]) -> Result<HashMap<RunId, Standing>> {
        Ok(self.store.standings(runs).await?.into_iter().map(|standing| (standing.run, standing)).collect())
    }

    /// Each selected run once, oldest first.
    pub(super) async fn selected(&self, selection: Selection) -> Result<Vec<RunId>> {
        let mut runs = match selection {
            Selection::Runs(runs) => runs,
            Selection::Matching { filter, except } => {
                let matching = self.store.matching_runs(&filter, MOST_SELECTED + except.len() + 1).await?;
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
}
