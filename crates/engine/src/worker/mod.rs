//! Running workflows: everything around the sequencer that touches the store, the clock or the connectors.

mod calls;
mod capacity;
mod census;
mod children;
mod claimed;
mod dispatcher;
mod drafts;
mod firing;
mod force_fail;
mod indexing;
mod jobs;
mod launch;
mod lifecycle;
mod local_locks;
mod news;
mod rebuild;
mod refusals;
mod runner;
mod sample;
mod signals;
mod starts;
mod stateless;
mod tallies;
mod tickets;
mod trial;
mod trigger_scope;
mod unsubscribing;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use expr::Value;
use store::{Commit, Committed, RunId, Store, WorkerId};
use tokio::sync::{Notify, oneshot, watch};

pub(crate) use calls::{CallSpec, Retries, reply_of};
pub use firing::{Fired, Firing, Started};
pub(crate) use lifecycle::{DRAINING_HEARTBEAT, Phase};
pub use trigger_scope::TriggerScope;

use crate::connector::Reply;
use crate::enqueuer::Enqueuer;
use crate::record::Answer;
use crate::services::Connectors;
use crate::sync::locked;
use crate::time::now;
use crate::{Archive, Budget, Keyring, Metrics, Planner, Result, Workflow, Workflows};

/// Gives the signed address that `listCallbackUrl()` returns.
pub type CallbackUrl = Arc<dyn Fn(&Keyring, &Workflow, Callback<'_>) -> String + Send + Sync>;

/// Asked before every call, with the workflow's name, the action's name and its inputs. A reply replaces the call.
/// With one of these, a workflow may be run although Millrace lacks some of its actions.
pub type StandIn = Arc<dyn Fn(&str, &str, &Value) -> Option<Reply> + Send + Sync>;

#[derive(Debug, Clone, Copy)]
pub enum Callback<'a> {
    Trigger { name: &'a str },
    Action { run: RunId, action: &'a str, indexes: &'a [u32] },
}

/// Runs workflows: it starts runs, claims those that are due, and drives them. A clone is the same worker.
#[derive(Clone)]
pub struct Worker(pub(crate) Arc<Parts>);

/// What a [`Worker`] is made of.
pub struct Parts {
    pub(crate) id: WorkerId,
    pub(crate) lease_time: Duration,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) keyring: Arc<Keyring>,
    pub budget: Budget,
    pub metrics: Metrics,
    pub workflows: Arc<Workflows>,
    pub(crate) archive: Archive,
    pub(crate) enqueuer: Arc<Enqueuer>,
    /// For the child runs that a resubmitted parent goes on with.
    pub(crate) planner: Planner,
    pub(crate) connectors: Connectors,
    pub(crate) callback_url: CallbackUrl,
    pub(crate) stand_in: Option<StandIn>,
    pub(crate) phase: watch::Sender<Phase>,
    pub(crate) live: Live,
}

/// What a worker keeps in memory of the work that it has in hand. Only this module sees into it.
#[derive(Default)]
pub(crate) struct Live {
    /// How much there is of each kind of [`Work`].
    work: [AtomicUsize; 2],
    job_slots: crate::shares::Shares,
    census: census::Census,
    stateless_runs: stateless::OpenRuns,
    tallies: tallies::Tallies,
    refusals: refusals::Unstored,
    local_locks: local_locks::LocalLocks,
    trials: Arc<trial::Trials>,
    /// Tells each run in memory that the store has a signal for it.
    mailboxes: Mutex<HashMap<RunId, Arc<Notify>>>,
    /// Those waiting for the answer of a run that is queued.
    callers: Mutex<HashMap<RunId, oneshot::Sender<Answer>>>,
}

impl Deref for Worker {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

/// What a drain waits for.
#[derive(Debug, Clone, Copy)]
enum Work {
    /// A run that is in memory, or on its way there.
    Run,
    Chore,
}

impl Worker {
    /// Starts the background work.
    pub(crate) fn start(&self) {
        tokio::spawn(dispatcher::dispatch(self.clone()));
        tokio::spawn(lifecycle::keep_lease(self.clone()));
        tokio::spawn(news::deliver_signals(self.clone()));
        tokio::spawn(news::follow_publishing(self.clone()));
        tokio::spawn(news::tend_messages(self.clone()));
        tokio::spawn(census::follow_gates(self.clone()));
        tokio::spawn(stateless::count_the_lost(self.clone()));
        tokio::spawn(unsubscribing::adopt(self.clone()));
        tokio::spawn(lifecycle::keep_flushing(self.clone()));
    }

    pub(crate) async fn commit(&self, commit: impl Into<Arc<Commit>>) -> Result<Committed> {
        let began = Instant::now();
        let committed = self.store.commit(commit.into()).await?;
        self.metrics.committed(began.elapsed());
        Ok(committed)
    }

    /// Keeps a drain waiting until it is dropped.
    pub(crate) fn busy(&self) -> Busy {
        self.busy_with(Work::Chore)
    }

    fn busy_with(&self, work: Work) -> Busy {
        self.live.work[work as usize].fetch_add(1, Ordering::SeqCst);
        Busy(self.clone(), work)
    }

    fn count(&self, work: Work) -> usize {
        self.live.work[work as usize].load(Ordering::SeqCst)
    }
}

/// A worker that counts as busy for as long as this lives.
pub(crate) struct Busy(Worker, Work);

impl Deref for Busy {
    type Target = Worker;

    fn deref(&self) -> &Worker {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.live.work[self.1 as usize].fetch_sub(1, Ordering::SeqCst);
    }
}
