//! Commits a resubmit's plan, and plans again if that has gone stale.

use store::{Committed, RunId};

use super::Operator;
use crate::{Error, Resubmit, Result};

/// How often a resubmit is planned, if something that it counted on moves each time before its commit.
const MOST_PLANS: usize = 3;

impl Operator {
    pub async fn resubmit(&self, run: RunId, request: &Resubmit) -> Result<RunId> {
        for _ in 0..MOST_PLANS {
            match self.try_resubmit(run, request).await {
                Ok(Some(new_run)) => return Ok(new_run),
                Ok(None) => {}
                // The first sending of the same request may be what stands in its way.
                Err(error) => return self.first_with_key(request).await?.ok_or(error),
            }
        }
        Err(Error::conflict("RunChanged", "The run's message or one of its child runs keeps being taken by another."))
    }

    /// None if its commit was stale.
    async fn try_resubmit(&self, run: RunId, request: &Resubmit) -> Result<Option<RunId>> {
        if let Some(first) = self.first_with_key(request).await? {
            return Ok(Some(first));
        }
        if self.worker.is_draining() {
            return Err(Error::Draining);
        }
        let (id, commit, _room) = self.planner.prepare(run, request).await?;
        Ok(match self.worker.commit(commit).await? {
            Committed::Done { .. } => Some(id),
            Committed::Repeated(first) => Some(first),
            Committed::Stale => None,
        })
    }

    async fn first_with_key(&self, request: &Resubmit) -> Result<Option<RunId>> {
        let Some(key) = &request.key else { return Ok(None) };
        Ok(self.store.resubmitted_with(key).await?)
    }
}
