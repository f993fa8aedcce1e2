use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use expr::{Context, Value};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wdl::HostSettings;

use super::{Artifacts, Connections, Gates};

/// The name of the store's property that holds the [`Configuration`].
pub const CONFIGURATION: &str = "configuration";

/// What a project has beside its workflows. It is stored sealed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Configuration {
    /// The text of `host.json`.
    pub host: Option<String>,
    pub app_settings: BTreeMap<String, String>,
    /// Each name with its `type` and `value`.
    pub parameters: serde_json::Map<String, serde_json::Value>,
    pub connections: serde_json::Value,
    /// Stored apart, here and below.
    #[serde(skip)]
    pub artifacts: Artifacts,
    pub managed: Managed,
}

/// What was made through the API. It outlasts changes to a project's files, whose namesakes hide it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Managed {
    /// In the shape of `connections.json`.
    pub connections: serde_json::Value,
    #[serde(skip)]
    pub artifacts: Artifacts,
}

/// The configuration in force. Runs read it live, apart from parameters, which belong to their version.
#[derive(Debug, Default)]
pub struct Settings {
    pub host: Arc<HostSettings>,
    pub app_settings: Arc<HashMap<String, String>>,
    pub connections: Arc<Connections>,
    /// Those that new versions choose from.
    pub artifacts: Artifacts,
    pub configuration: Configuration,
    pub gates: Gates,
}

impl Settings {
    /// The environment wins over `local.settings.json`, as it does on Azure's local host.
    pub fn new(configuration: Configuration, environment: &HashMap<String, String>) -> Self {
        let mut app_settings: HashMap<_, _> = configuration.app_settings.clone().into_iter().collect();
        app_settings.extend(environment.clone());
        let host = configuration.host.as_deref().map(|text| HostSettings::parse(text).0).unwrap_or_default();
        let artifacts = configuration.managed.artifacts.iter().chain(configuration.artifacts.iter()).cloned().collect();
        let settings = Self {
            host: Arc::new(host),
            app_settings: Arc::new(app_settings),
            artifacts,
            configuration,
            ..Self::default()
        };
        Self { connections: Arc::new(Connections::evaluate(&settings)), ..settings }
    }

    /// Tries the exact name, then any letter case.
    pub fn app_setting(&self, name: &str) -> Option<&str> {
        let in_any_case = || self.app_settings.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        self.app_settings.get(name).or_else(|| Some(in_any_case()?.1)).map(String::as_str)
    }

    /// Whether `Workflows.{workflow}.{setting}` has this value.
    pub(crate) fn workflow_has(&self, workflow: &str, setting: &str, value: &str) -> bool {
        let given = self.app_setting(&format!("Workflows.{workflow}.{setting}"));
        given.is_some_and(|given| given.split(',').any(|part| part.trim().eq_ignore_ascii_case(value)))
    }
}

/// All that `parameters.json` may read.
impl Context for Settings {
    /// No function that reads the clock is allowed there.
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        Settings::app_setting(self, name).map(Value::from)
    }
}
