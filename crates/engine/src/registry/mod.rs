//! The published workflows, in memory, so that a trigger reads nothing from the store.

pub mod library;
mod workflows;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use expr::Text;
use jiff::Timestamp;
use ring::hmac;
use store::{Origin, Precondition, Store, WorkflowChange, WorkflowId};
use wdl::Environment;
use wdl::plan::{Kind, Plan};

use self::library::Loader;
pub use self::workflows::Workflows;
use crate::keyring::random_bytes;
use crate::settings::{CONFIGURATION, Configuration, Gates, Settings};
use crate::version::Version;
use crate::{Error, Keyring, Result};

pub const KEY_LENGTH: usize = 32;

/// One moment's workflows and settings. A change makes a new registry.
#[derive(Debug, Default)]
pub struct Registry {
    pub settings: Arc<Settings>,
    /// The store's, from just before this was read.
    pub(crate) revision: Option<i64>,
    /// By name in lower case, here and below.
    serving: BTreeMap<String, Arc<Workflow>>,
    stored: BTreeMap<String, store::Workflow>,
}

#[derive(Debug)]
pub struct Workflow {
    pub id: WorkflowId,
    pub name: Text,
    pub public_id: Text,
    pub origin: Origin,
    /// False when an operator, the `FlowState` setting or the removal of its file has turned it off.
    pub enabled: bool,
    pub created_at: Timestamp,
    pub changed_at: Timestamp,
    pub version: Arc<Version>,
    /// True of every stateful workflow, and of a stateless one with `WithStatelessRunHistory`.
    pub keeps_history: bool,
    /// A trigger's name, and a query that its keys have been found to sign for good. Most calls bring the same one.
    pub usual_signature: OnceLock<(String, String)>,
    keys: [hmac::Key; 2],
}

/// A workflow has two keys for its trigger addresses, so that one can be replaced while callers use the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyKind {
    Primary,
    Secondary,
}

impl Workflow {
    fn new(row: &store::Workflow, version: Arc<Version>, settings: &Settings, keyring: &Keyring) -> Result<Self> {
        let name = row.identity.name.as_str();
        let keys = keyring.unseal(&row.identity.access_keys)?;
        let keys =
            keys.split_at_checked(KEY_LENGTH).ok_or_else(|| Error::damaged("a workflow's keys are too short"))?;
        Ok(Self {
            id: row.id,
            name: name.into(),
            public_id: row.identity.public_id.as_str().into(),
            origin: row.origin,
            enabled: row.enabled
                && row.origin != Origin::Removed
                && !settings.workflow_has(name, "FlowState", "Disabled"),
            created_at: row.created_at,
            changed_at: row.changed_at,
            keeps_history: version.plan().kind == Kind::Stateful
                || settings.workflow_has(name, "OperationOptions", "WithStatelessRunHistory"),
            version,
            usual_signature: OnceLock::new(),
            keys: [keys.0, keys.1].map(|key| hmac::Key::new(hmac::HMAC_SHA256, key)),
        })
    }

    /// A workflow's etag is its version.
    pub fn check(&self, precondition: &Precondition) -> Result<()> {
        Ok(precondition.check(&format!("workflow '{}'", self.name), Some(&self.version.name()))?)
    }

    pub fn sign(&self, key: KeyKind, message: &[u8]) -> [u8; 32] {
        let tag = hmac::sign(&self.keys[key as usize], message);
        std::array::from_fn(|byte| tag.as_ref()[byte])
    }

    /// Whether either key made the signature.
    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        self.keys.iter().any(|key| hmac::verify(key, message, signature).is_ok())
    }
}

/// How many runs of a workflow may be active at once.
pub fn max_runs(plan: &Plan) -> Option<u32> {
    plan.triggers.iter().filter_map(|trigger| trigger.max_runs).min()
}

impl Registry {
    /// In any letter case.
    pub fn get(&self, name: &str) -> Option<&Arc<Workflow>> {
        self.serving.get(name).or_else(|| self.serving.get(&name.to_lowercase()))
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Workflow>> {
        self.serving.values()
    }

    /// Also finds a workflow that was deleted or has only been tested, whose history remains.
    pub fn id_of(&self, name: &str) -> Option<WorkflowId> {
        self.row(name).map(|row| row.id)
    }

    fn row(&self, name: &str) -> Option<&store::Workflow> {
        self.stored.get(&name.to_lowercase())
    }

    /// What a definition is checked against.
    pub fn environment(&self) -> Environment {
        let serving = self.stored.values().filter(|row| row.version.is_some());
        environment(&self.settings, serving.map(|row| row.identity.name.clone()).collect())
    }

    /// Reads the store, keeping whatever is unchanged since `earlier`.
    async fn load(
        store: &dyn Store,
        keyring: &Keyring,
        variables: &HashMap<String, String>,
        earlier: &Self,
    ) -> Result<Self> {
        let revision = Some(store.revision().await?);
        let mut configuration: Configuration = match store.property(CONFIGURATION).await? {
            Some(sealed) => serde_json::from_slice(&keyring.unseal(&sealed)?).map_err(Error::damaged)?,
            None => Configuration::default(),
        };
        let mut loader = Loader::new(store, keyring, &earlier.settings.configuration);
        loader.fill(&mut configuration).await?;
        let (gates, known) = (Gates::new(store.gates().await?), &earlier.settings);
        let same_settings = earlier.revision.is_some() && known.configuration == configuration && known.gates == gates;
        let settings = if same_settings {
            known.clone()
        } else {
            Arc::new(Settings { gates, ..Settings::new(configuration, variables) })
        };
        let rows = store.workflows().await?.into_iter().map(|row| (row.identity.name.to_lowercase(), row));
        let mut registry = Self { settings, revision, serving: BTreeMap::new(), stored: rows.collect() };
        let environment = registry.environment();
        for (key, row) in &registry.stored {
            let Some(id) = row.version else { continue };
            let known = earlier.serving.get(key).filter(|it| it.version.id == id && *it.name == *row.identity.name);
            let workflow = match known {
                Some(known) if same_settings && earlier.stored.get(key) == Some(row) => known.clone(),
                Some(known) => Arc::new(Workflow::new(row, known.version.clone(), &registry.settings, keyring)?),
                None => {
                    let version = loader.version(id, [row], &environment).await?;
                    Arc::new(Workflow::new(row, version, &registry.settings, keyring)?)
                }
            };
            registry.serving.insert(key.clone(), workflow);
        }
        registry.settings.set_in_use(registry.iter().flat_map(|workflow| &workflow.version.settings_named));
        Ok(registry)
    }

    /// A change that changes nothing, to build a real one from.
    pub(crate) fn unchanged(&self, name: &str, keyring: &Keyring) -> WorkflowChange {
        let row = self.row(name);
        let new_identity = || store::Identity {
            name: name.to_owned(),
            public_id: uuid::Uuid::from_bytes(random_bytes()).simple().to_string(),
            access_keys: keyring.seal(&random_bytes::<{ 2 * KEY_LENGTH }>()),
        };
        let serving = row.filter(|row| row.version.is_some());
        WorkflowChange {
            identity: row.map_or_else(new_identity, |row| row.identity.clone()),
            expected: row.and_then(|row| row.version),
            origin: serving.map_or(Origin::Api, |row| row.origin),
            enabled: serving.is_none_or(|row| row.enabled),
            max_runs: self.get(name).and_then(|workflow| max_runs(workflow.version.plan())),
            version: None,
            pinned: Vec::new(),
        }
    }
}

pub(crate) fn environment(settings: &Settings, workflows: Vec<String>) -> Environment {
    let parameters = settings.configuration.parameters.keys().cloned().collect();
    Environment {
        host: (*settings.host).clone(),
        workflows: Some(workflows),
        parameters: Some(parameters),
        time_zones: Some(expr::time::zone_names()),
    }
}
