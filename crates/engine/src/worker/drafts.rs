//! Test runs of a draft.

use std::sync::Arc;

use expr::Value;
use store::{Commit, RunId};

use super::starts::Starter;
use super::{Firing, Worker};
use crate::enqueuer::Refusable;
use crate::record::Start;
use crate::{Error, Result, Version};

impl Worker {
    /// Runs a draft that [`crate::Publisher::save_draft`] has stored. The trigger's conditions and `splitOn` are left
    /// out, so one run starts.
    pub async fn test(&self, version: Arc<Version>, firing: Firing) -> Result<RunId> {
        self.enqueuer.check_runnable(&version)?;
        if version.plan().triggers.is_empty() {
            return Err(Error::bad_request("NoTrigger", "A workflow needs a trigger before it can be run."));
        }
        let trigger = Some(firing.trigger).filter(|trigger| *trigger < version.plan().triggers.len()).unwrap_or(0);
        let mut firing = Firing { trigger, caller_waits: false, ..firing };
        let starter = Starter { worker: self, version: &version };
        starter.mark_secrets(&mut firing).await;
        let start = starter.start_of(firing);
        let run = self.enqueuer.new_run(version, start);
        let id = run.id;
        self.commit(Commit { runs: vec![self.enqueuer.queue(run, Refusable::No)], ..Commit::default() }).await?;
        Ok(id)
    }

    /// A past run's trigger, to fire again.
    pub async fn firing_of(&self, run: RunId) -> Result<Firing> {
        let room = self.budget.room();
        let start = self.archive.recorded_start(run, &room, |_, missing| missing.all()).await?;
        let Start { trigger, outputs, raw, kept, scheduled_at, .. } = Arc::unwrap_or_clone(start);
        if outputs.secrecy.member("body").has_hidden() {
            return Err(Error::conflict(
                "SecuredTrigger",
                "That run's trigger is secured, so only a resubmit can use it.",
            ));
        }
        let kept = kept.as_ref().and_then(Value::as_array).unwrap_or_default().to_vec();
        Ok(Firing {
            trigger,
            outputs: outputs.value,
            secrecy: outputs.secrecy,
            raw,
            kept,
            scheduled_at,
            ..Firing::default()
        })
    }
}
