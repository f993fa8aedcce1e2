//! Puts the engine's parts together.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use store::{Orders, RunIds, Store, Vitals};

use crate::enqueuer::Enqueuer;
use crate::queues::Queues;
use crate::trigger_state::PollStates;
use crate::worker::{Parts, Phase};
use crate::{
    Archive, Budget, CallbackUrl, Connectors, Error, KEY_CHECK, Keyring, Operator, Planner, Publisher, Registry,
    Result, StandIn, Triggers, Worker, Workflows,
};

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

/// One process's engine, with a part for each job. Nothing in this crate holds it: a part holds only the parts it needs.
#[derive(Clone)]
pub struct Engine {
    pub keyring: Arc<Keyring>,
    pub queues: Queues,
    pub workflows: Arc<Workflows>,
    pub publisher: Publisher,
    pub archive: Archive,
    pub planner: Planner,
    pub worker: Worker,
    pub triggers: Triggers,
    pub operator: Operator,
}

impl Engine {
    /// Registers a worker with the store. Nothing that is stored runs until [`Self::start`].
    pub async fn open(store: Arc<dyn Store>, config: Config) -> Result<Self> {
        let Config { lease_time, connectors, callback_url, stand_in, .. } = config;
        let key_check = store.initialize_property(KEY_CHECK, &Keyring::new(&config.secret_key).seal(b"")).await?;
        let keyring = Arc::new(Keyring::open(&config.secret_key, &key_check)?);
        let workflows = Workflows::load(store.clone(), keyring.clone(), config.environment).await?;
        let id = store.register_worker(&config.worker_name, lease_time).await?;
        // Until it was registered, nothing kept the secret from being rotated.
        if store.property(KEY_CHECK).await? != Some(key_check) {
            return Err(Error::WrongKey);
        }
        let leads = store.heartbeat(id, lease_time, Vitals::default()).await? == Orders::Serve { leads: true };
        let queues = Queues::new(store.clone(), keyring.clone(), id);
        let poll_states = PollStates { store: store.clone(), keyring: keyring.clone() };
        connectors.services.provide(queues.clone(), poll_states);

        let budget = Budget::new(config.memory_budget);
        let archive = Archive::new(store.clone(), keyring.clone(), budget.clone(), workflows.clone());
        let enqueuer = Arc::new(Enqueuer {
            store: store.clone(),
            keyring: keyring.clone(),
            budget: budget.clone(),
            workflows: workflows.clone(),
            archive: archive.clone(),
            ids: RunIds::new(id),
            allows_unsupported: stand_in.is_some(),
        });
        let planner = Planner {
            store: store.clone(),
            workflows: workflows.clone(),
            archive: archive.clone(),
            enqueuer: enqueuer.clone(),
            queues: queues.clone(),
        };
        let worker = Worker(Arc::new(Parts {
            id,
            lease_time,
            store: store.clone(),
            keyring: keyring.clone(),
            budget,
            metrics: Default::default(),
            workflows: workflows.clone(),
            archive: archive.clone(),
            enqueuer,
            planner: planner.clone(),
            connectors,
            callback_url,
            stand_in,
            phase: tokio::sync::watch::Sender::new(if leads { Phase::Leading } else { Phase::Serving }),
            live: Default::default(),
        }));
        Ok(Self {
            publisher: Publisher {
                store: store.clone(),
                keyring: keyring.clone(),
                workflows: workflows.clone(),
                queues: queues.clone(),
                validator: Default::default(),
            },
            operator: Operator {
                store,
                workflows: workflows.clone(),
                archive: archive.clone(),
                planner: planner.clone(),
                worker: worker.clone(),
                drivers: Arc::default(),
            },
            triggers: Triggers { worker: worker.clone(), watchers: Arc::default() },
            keyring,
            queues,
            workflows,
            archive,
            planner,
            worker,
        })
    }

    /// Starts the background work, apart from [`Triggers::start`].
    pub fn start(&self) {
        self.worker.start();
        self.operator.start();
    }

    /// What is published at this moment.
    pub fn registry(&self) -> Arc<Registry> {
        self.workflows.registry()
    }
}
