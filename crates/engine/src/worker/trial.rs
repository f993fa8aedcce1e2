//! Finds the run that keeps killing its worker among those that only died with it, by trying them one at a time.

use store::Claim;
use tokio::sync::OwnedMutexGuard;

use super::{Engine, Phase};
use crate::{Error, Result};

const MOST_TRIALS: u32 = 3;

/// Keeps other suspects waiting. It is dropped once the run has got somewhere.
pub type Trial = OwnedMutexGuard<()>;

impl Engine {
    /// None for a run that is under no suspicion. An error for one that has failed all its trials.
    pub(super) async fn trial_of(&self, claim: Claim) -> Result<Option<Trial>> {
        if claim.crashes < Claim::SUSPECT_FROM {
            return Ok(None);
        }
        if claim.crashes >= Claim::SUSPECT_FROM + MOST_TRIALS {
            let message = format!(
                "Its worker died {} times in a row at the same point of this run, perhaps for lack of memory.",
                claim.crashes
            );
            return Err(Error::conflict("WorkerCrashedRepeatedly", message));
        }
        let trial = self.shared.trials.clone().lock_owned().await;
        if self.phase() < Phase::Draining {
            tracing::warn!(run = %claim.run, crashes = claim.crashes, "trying a run that may be crashing its worker");
            self.store().count_crash(claim.run).await?;
        }
        Ok(Some(trial))
    }
}
