use std::sync::Arc;

use store::RunId;

use super::cursor::{Key, Reason};
use crate::enqueuer::max_waiting;
use crate::worker::CallSpec;
use crate::{Error, Fired, Firing, Result, Worker, Workflow};

/// One trigger of a workflow as it is published.
#[derive(Clone)]
pub struct Trigger {
    pub worker: Worker,
    pub workflow: Arc<Workflow>,
    pub index: usize,
}

impl Trigger {
    pub fn new(worker: &Worker, workflow: &Arc<Workflow>, index: usize) -> Self {
        Self { worker: worker.clone(), workflow: workflow.clone(), index }
    }

    pub fn plan(&self) -> &wdl::plan::Trigger {
        &self.workflow.version.plan().triggers[self.index]
    }

    pub fn call_spec(&self) -> CallSpec {
        CallSpec::of_trigger(&self.workflow.version, self.index)
    }

    pub fn key(&self) -> Key {
        Key { workflow: self.workflow.id, trigger: self.plan().name.clone() }
    }

    pub fn is_active(&self) -> bool {
        self.workflow.enabled && self.worker.enqueuer.check_runnable(&self.workflow.version).is_ok()
    }

    /// Why no run may start or wait now, if that is so. It is asked first, so that a poll consumes nothing in vain.
    pub async fn no_room(&self) -> Result<Option<Reason>> {
        let Some(max_runs) = self.plan().max_runs else { return Ok(None) };
        let open = self.worker.store.open_run_count(self.workflow.id).await?;
        let is_full = open >= max_runs + max_waiting(&self.workflow.version, self.index, max_runs);
        Ok(is_full.then(|| match open {
            1 => Reason::skipped("WorkflowRunInProgress", "The workflow allows one run at a time, and one is open."),
            _ => Reason::skipped(Error::TooManyRuns.code(), Error::TooManyRuns.to_string()),
        }))
    }

    pub async fn fire(&self, firing: Firing) -> Result<Vec<RunId>> {
        let firing = Firing { trigger: self.index, ..firing };
        Ok(match self.worker.fire(&self.workflow, firing).await? {
            Fired::Started(started) => vec![started.run],
            Fired::Split(runs) => runs,
            Fired::Skipped(_) | Fired::Stale => Vec::new(),
        })
    }
}
