//! The claimed runs in a worker's memory, and each workflow's share of them.

use std::sync::{Arc, Mutex};

use store::{Claim, WorkflowId};
use tokio::sync::Notify;

use super::locked;
use crate::shares::{Counts, reserve_of};

/// Those whose home is here don't count, or a parent could crowd out its child.
#[derive(Default)]
pub struct Claimed {
    by_workflow: Mutex<Counts<WorkflowId>>,
    pub fewer: Notify,
}

/// What the next claim may take.
#[derive(Default)]
pub struct Quota {
    pub runs: usize,
    /// The workflows that have their share.
    pub except: Vec<WorkflowId>,
}

/// Counts a run until it is dropped.
pub struct Counted(Arc<Claimed>, WorkflowId);

impl Claimed {
    /// The reserve goes in portions that shrink with it. A workflow that holds no run always gets one.
    pub fn quota(&self, capacity: usize) -> Quota {
        let by_workflow = locked(&self.by_workflow);
        let free = capacity.saturating_sub(by_workflow.iter().map(|(_, runs)| runs).sum());
        if free > reserve_of(capacity) {
            return Quota { runs: free - reserve_of(capacity), except: Vec::new() };
        }
        let portion = (free / 8).max(1);
        let except = by_workflow.iter().filter(|(_, runs)| *runs >= portion).map(|(workflow, _)| *workflow);
        Quota { runs: portion, except: except.collect() }
    }

    pub fn count(self: &Arc<Self>, claim: &Claim) -> Option<Counted> {
        (!claim.is_home).then(|| {
            locked(&self.by_workflow).add(&claim.workflow);
            Counted(self.clone(), claim.workflow)
        })
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        locked(&self.0.by_workflow).remove(&self.1);
        self.0.fewer.notify_one();
    }
}
