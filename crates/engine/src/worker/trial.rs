//! Finds the run that keeps killing its worker among those that only died with it.
//!
//! Suspects are tried together at first, and progress clears each. Those that die again are tried in ever smaller
//! groups. A run's count of crashes says how far it has come, and only dying alone gets it set aside.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use store::Claim;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Phase, Worker};
use crate::{Error, Result};

/// How many suspects are tried at once, in each round.
const GROUP_SIZES: [u32; 6] = [PLACES, 64, 8, 1, 1, 1];
const PLACES: u32 = 1 << 16;
/// Long enough for the suspects of one claim to have all been counted.
const GATHERING_TIME: Duration = Duration::from_millis(100);

pub struct Trials {
    /// A suspect takes its group's share of these.
    places: Arc<Semaphore>,
    /// Those being tried, and those waiting to be.
    suspects: AtomicU32,
}

impl Default for Trials {
    fn default() -> Self {
        Self { places: Arc::new(Semaphore::new(PLACES as usize)), suspects: AtomicU32::new(0) }
    }
}

/// Keeps suspects outside its group waiting. It is dropped once the run has got somewhere.
pub struct Trial {
    trials: Arc<Trials>,
    places: Option<OwnedSemaphorePermit>,
}

impl Trial {
    fn join(trials: &Arc<Trials>) -> Self {
        trials.suspects.fetch_add(1, Ordering::Relaxed);
        Self { trials: trials.clone(), places: None }
    }

    /// The first round from this one on that doesn't try all the suspects together just as the next would.
    fn useful_round(&self, mut round: usize) -> usize {
        let suspects = self.trials.suspects.load(Ordering::Relaxed);
        while GROUP_SIZES[round] > 1 && GROUP_SIZES[round + 1] >= suspects {
            round += 1;
        }
        round
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.trials.suspects.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Worker {
    /// None for a run that is under no suspicion. An error for one that has failed all its trials.
    pub(super) async fn trial_of(&self, claim: Claim) -> Result<Option<Trial>> {
        let Some(round) = claim.crashes.checked_sub(Claim::SUSPECT_FROM) else { return Ok(None) };
        if round as usize >= GROUP_SIZES.len() {
            let message = "Its worker kept dying at the same point of this run, perhaps for lack of memory.";
            return Err(Error::conflict("WorkerCrashedRepeatedly", message));
        }
        let mut trial = Trial::join(&self.live.trials);
        tokio::time::sleep(GATHERING_TIME).await;
        let round = trial.useful_round(round as usize);
        trial.places = trial.trials.places.clone().acquire_many_owned(PLACES / GROUP_SIZES[round]).await.ok();
        if self.phase() < Phase::Draining {
            let is_alone = GROUP_SIZES[round] == 1;
            tracing::warn!(run = %claim.run, is_alone, "trying a run that may be crashing its worker");
            self.store.set_crashes(claim.run, Claim::SUSPECT_FROM + round as u32 + 1).await?;
        }
        Ok(Some(trial))
    }
}
