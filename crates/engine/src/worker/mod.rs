//! The worker: everything around the sequencer that touches the store, the clock or the connectors.

mod calls;
mod capacity;
mod census;
mod children;
mod claimed;
mod dispatcher;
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
mod stateless;
mod tallies;
mod tickets;
mod trial;
mod trigger_scope;
mod unsubscribing;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use expr::Value;
use store::{Commit, Committed, Orders, RunId, RunIds, Store, VersionId, Vitals, WorkerId};
use tokio::sync::{Notify, oneshot, watch};

pub(crate) use calls::{CallSpec, Retries, reply_of};
pub use firing::{Fired, Firing, Started};
pub(crate) use launch::{NewRun, Refusable, max_waiting};
pub(crate) use lifecycle::Phase;
pub use trigger_scope::TriggerScope;

use crate::connector::Reply;
use crate::journal::{decode_signal, encode_signal};
use crate::queues::Queues;
use crate::record::{Answer, Cancellation, Place, Signal};
use crate::services::Connectors;
use crate::sync::locked;
use crate::time::now;
use crate::{Budget, Error, KEY_CHECK, Keyring, Metrics, Registry, Result, Settings, Version, Workflow, heavy};

pub struct Config {
    pub worker_name: String,
    pub lease_time: Duration,
    /// In bytes.
    pub memory_budget: usize,
    pub secret_key: String,
    pub connectors: Connectors,
    /// App settings that win over the project's.
    pub environment: HashMap<String, String>,
    pub callback_url: CallbackUrl,
    pub stand_in: Option<StandIn>,
}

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

/// A cheap handle on one worker.
#[derive(Clone)]
pub struct Engine {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    store: Arc<dyn Store>,
    keyring: Arc<Keyring>,
    worker: WorkerId,
    lease_time: Duration,
    ids: RunIds,
    connectors: Connectors,
    queues: Queues,
    metrics: Metrics,
    budget: Budget,
    operations: crate::operator::State,
    refusals: refusals::Unstored,
    tallies: tallies::Tallies,
    pub watchers: crate::triggers::Watchers,
    pub environment: HashMap<String, String>,
    callback_url: CallbackUrl,
    stand_in: Option<StandIn>,

    pub registry: watch::Sender<Arc<Registry>>,
    pub publishing: tokio::sync::Mutex<()>,
    /// When the last look at the store's revision began.
    pub checked_at: tokio::sync::Mutex<Instant>,
    versions: Mutex<HashMap<VersionId, Arc<Version>>>,

    pub phase: watch::Sender<Phase>,
    /// How much there is of each kind of [`Work`].
    work: [AtomicUsize; 2],
    job_slots: crate::shares::Shares,
    census: census::Census,
    stateless_runs: stateless::OpenRuns,
    local_locks: local_locks::LocalLocks,
    trials: Arc<trial::Trials>,
    pub index_turns: crate::archive::Turns,
    /// Tells each run in memory that the store has a signal for it.
    mailboxes: Mutex<HashMap<RunId, Arc<Notify>>>,
    /// Those waiting for the answer of a run that is queued.
    callers: Mutex<HashMap<RunId, oneshot::Sender<Answer>>>,
}

/// What a drain waits for.
#[derive(Debug, Clone, Copy)]
enum Work {
    /// A run that is in memory, or on its way there.
    Run,
    Chore,
}

impl Shared {
    pub fn versions(&self) -> MutexGuard<'_, HashMap<VersionId, Arc<Version>>> {
        locked(&self.versions)
    }
}

impl Engine {
    /// Nothing that is stored runs until [`Self::start`].
    pub async fn open(store: Arc<dyn Store>, config: Config) -> Result<Self> {
        let key_check = store.initialize_property(KEY_CHECK, &Keyring::new(&config.secret_key).seal(b"")).await?;
        let keyring = Arc::new(Keyring::open(&config.secret_key, &key_check)?);
        let registry = Registry::load(store.as_ref(), &keyring, &config.environment, &Registry::default()).await?;
        let worker = store.register_worker(&config.worker_name, config.lease_time).await?;
        // Until it was registered, nothing kept the secret from being rotated.
        if store.property(KEY_CHECK).await? != Some(key_check) {
            return Err(Error::WrongKey);
        }
        let leads =
            store.heartbeat(worker, config.lease_time, Vitals::default()).await? == Orders::Serve { leads: true };
        let queues = Queues::new(store.clone(), keyring.clone(), worker);
        let poll_states = crate::trigger_state::PollStates { store: store.clone(), keyring: keyring.clone() };
        config.connectors.services.provide(queues.clone(), poll_states);
        let shared = Shared {
            store,
            keyring,
            worker,
            lease_time: config.lease_time,
            ids: RunIds::new(worker),
            connectors: config.connectors,
            queues,
            metrics: Metrics::default(),
            budget: Budget::new(config.memory_budget),
            operations: Default::default(),
            refusals: Default::default(),
            tallies: Default::default(),
            watchers: Default::default(),
            environment: config.environment,
            callback_url: config.callback_url,
            stand_in: config.stand_in,
            registry: watch::Sender::new(Arc::new(registry)),
            publishing: Default::default(),
            versions: Default::default(),
            checked_at: Instant::now().into(),
            phase: watch::Sender::new(if leads { Phase::Leading } else { Phase::Serving }),
            work: Default::default(),
            job_slots: Default::default(),
            census: Default::default(),
            stateless_runs: Default::default(),
            local_locks: Default::default(),
            trials: Default::default(),
            index_turns: Default::default(),
            mailboxes: Default::default(),
            callers: Default::default(),
        };
        Ok(Self { shared: Arc::new(shared) })
    }

    /// Starts the background work.
    pub fn start(&self) {
        tokio::spawn(dispatcher::dispatch(self.clone()));
        tokio::spawn(lifecycle::keep_lease(self.clone()));
        tokio::spawn(news::deliver_signals(self.clone()));
        tokio::spawn(news::follow_publishing(self.clone()));
        tokio::spawn(census::follow_gates(self.clone()));
        tokio::spawn(stateless::count_the_lost(self.clone()));
        tokio::spawn(unsubscribing::adopt(self.clone()));
        tokio::spawn(crate::queues::tend(self.clone()));
        tokio::spawn(refusals::keep_flushing(self.clone()));
        tokio::spawn(tallies::keep_flushing(self.clone()));
        crate::operator::start(self);
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.shared.store
    }

    pub fn queues(&self) -> &Queues {
        &self.shared.queues
    }

    pub fn metrics(&self) -> &Metrics {
        &self.shared.metrics
    }

    pub fn budget(&self) -> &Budget {
        &self.shared.budget
    }

    pub fn keyring(&self) -> &Arc<Keyring> {
        &self.shared.keyring
    }

    pub fn registry(&self) -> Arc<Registry> {
        self.shared.registry.borrow().clone()
    }

    pub fn watch_registry(&self) -> watch::Receiver<Arc<Registry>> {
        self.shared.registry.subscribe()
    }

    pub(crate) fn operations(&self) -> &crate::operator::State {
        &self.shared.operations
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.shared.registry.borrow().settings.clone()
    }

    pub fn next_id(&self) -> RunId {
        self.shared.ids.next(now())
    }

    pub(crate) async fn commit(&self, commit: impl Into<Arc<Commit>>) -> Result<Committed> {
        let began = Instant::now();
        let committed = self.store().commit(commit.into()).await?;
        self.metrics().committed(began.elapsed());
        Ok(committed)
    }

    pub async fn run(&self, run: RunId) -> Result<store::Run> {
        self.store().run(run).await?.ok_or(Error::NoRun)
    }

    /// Waits for a run to end.
    pub async fn ended(&self, run: RunId) -> Result<store::Run> {
        let mut changes = self.store().changes_of(&[store::Change::Runs]);
        while changes.next().await.is_some() {
            let row = self.run(run).await?;
            if row.status.is_final() {
                return Ok(row);
            }
        }
        Err(Error::Draining)
    }

    /// Answers once the request is on disk. The run and all the open runs under it end moments later.
    pub async fn cancel(&self, run: RunId, by: &str, note: Option<&str>) -> Result<()> {
        let status = self.run(run).await?.status;
        if status.is_final() {
            return Err(Error::conflict(
                "WorkflowRunCanNotBeCancelled",
                format!("The run has already ended as {status}."),
            ));
        }
        let cancellation = Cancellation { by: by.into(), note: note.map(Into::into), run };
        let cascades = vec![encode_signal(run, &Signal::Cancel(Some(Arc::new(cancellation))), self.keyring())];
        self.commit(Commit { cascades, ..Commit::default() }).await.map(drop)
    }

    /// Whether a run is open, with a cancellation that it has yet to act on.
    pub(crate) async fn is_being_cancelled(&self, run: &store::Run) -> Result<bool> {
        if run.status.is_final() {
            return Ok(false);
        }
        let is_cancel = |(_, body): &(_, Vec<u8>)| matches!(decode_signal(body, self.keyring()), Ok(Signal::Cancel(_)));
        Ok(self.store().signals(run.id).await?.iter().any(is_cancel)
            || self.run(run.id).await?.status == wdl::Status::Cancelled)
    }

    /// Gives a webhook action the call that it is waiting for.
    pub async fn call_back(&self, run: RunId, action: &str, indexes: &[u32], outputs: Value) -> Result<()> {
        let row = self.run(run).await?;
        let id = self.version(row.version).await?.plan().action_id(action);
        let place = id.map(|action| Place { action, indexes: indexes.to_vec() });
        let status = self.read(&row, move |reader| place.as_ref().map_or(Ok(None), |place| reader.status(place)));
        if status.await?.is_none_or(|status| status.is_final()) {
            return Err(Error::conflict(
                "ActionNotWaiting",
                format!("The action '{action}' isn't waiting for a callback."),
            ));
        }
        self.signal(run, &Signal::Callback { action: action.into(), indexes: indexes.to_vec(), outputs }).await
    }

    async fn signal(&self, run: RunId, signal: &Signal) -> Result<()> {
        let is_large = matches!(signal, Signal::Callback { outputs, .. } if heavy::is_large(outputs));
        let signals =
            vec![heavy::run_if(is_large, &heavy::NO_WORKFLOW, || encode_signal(run, signal, self.keyring())).await];
        self.commit(Commit { signals, ..Commit::default() }).await.map(drop)
    }

    /// Keeps a drain waiting until it is dropped.
    pub(crate) fn busy(&self) -> Busy {
        self.busy_with(Work::Chore)
    }

    fn busy_with(&self, work: Work) -> Busy {
        self.shared.work[work as usize].fetch_add(1, Ordering::SeqCst);
        Busy(self.clone(), work)
    }

    fn count(&self, work: Work) -> usize {
        self.shared.work[work as usize].load(Ordering::SeqCst)
    }
}

pub(crate) struct Busy(Engine, Work);

impl std::ops::Deref for Busy {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.shared.work[self.1 as usize].fetch_sub(1, Ordering::SeqCst);
    }
}
