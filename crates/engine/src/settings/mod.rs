//! What workflows share: `host.json`, app settings, parameters, connections, maps, schemas and gates. It does no I/O.

mod artifacts;
pub(crate) mod configuration;
mod connections;
pub mod credentials;
mod gates;
mod pinning;
mod request;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use expr::secrecy::{Finder, Payload, Secrets, Trace};
use expr::{Compiled, Context, Value};
use jiff::Timestamp;
use wdl::HostSettings;
use wdl::lenient::member;
use wdl::pointer;

pub use artifacts::{Artifact, ArtifactKind, Artifacts};
pub use configuration::{Configuration, Managed};
pub use connections::{Connection, Connections};
pub use gates::Gates;
pub(crate) use gates::{check_gate, is_named};
pub use pinning::Naming;
pub(crate) use request::secrecy_of_request;

use crate::record::Start;
use crate::sync::locked;

/// The name of the store's property that holds the [`Configuration`].
pub const CONFIGURATION: &str = "configuration";
/// What an error says in place of a message that may quote secured data.
pub const CONCEALED: &str = "The details are hidden, because it handles secured data.";
/// The start of the names of the settings that the HTTP connector signs in with.
const MANAGED_IDENTITY: &str = "MANAGED_IDENTITY_";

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
    /// See [`Self::in_use`]. It changes with the workflows, which a new `Settings` isn't made for.
    pub(crate) in_use: Mutex<Arc<Finder>>,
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

    pub(crate) fn read(&self, name: &str) -> Option<Payload> {
        self.app_setting(name).map(|value| Payload::setting(name, value))
    }

    /// The value of a parameter, which may read app settings.
    pub(crate) fn evaluate(&self, compiled: &Compiled) -> Option<Payload> {
        match compiled.constant() {
            Some(value) => Some(Payload::clear(value.clone())),
            None => compiled.trace(&Scope(self, Trace::default())).ok(),
        }
    }

    /// Finds the values of the settings that workflows and connections read, in text whose origin is unknown.
    pub fn in_use(&self) -> Arc<Finder> {
        locked(&self.in_use).clone()
    }

    pub(crate) fn set_in_use<'a>(&self, by_workflows: impl Iterator<Item = &'a String>) {
        let Configuration { connections, parameters, managed, .. } = &self.configuration;
        let shared = settings_named_in(&serde_json::json!([connections, managed.connections, parameters]));
        let identities = self.app_settings.keys().filter(|name| name.starts_with(MANAGED_IDENTITY)).cloned();
        let names: Vec<String> = by_workflows.cloned().chain(shared).chain(identities).collect();
        let values = names.iter().filter_map(|name| Some((name.as_str(), self.app_setting(name)?)));
        *locked(&self.in_use) = Arc::new(Finder::of_settings(values));
    }

    /// A run's payload with its secrets marked, also if the run is from before they were.
    pub fn marked(&self, start: &Start, Payload { value, mut secrecy }: Payload) -> Payload {
        if start.is_unmarked {
            secrecy = secrecy.joined(secrecy_of_request(&value)).joined(self.in_use().search(&value));
        }
        Payload { value, secrecy }
    }

    /// A message as it may be stored and shown, given the secrets that it may quote.
    pub(crate) fn scrub(&self, message: &str, secrets: &Secrets) -> String {
        if secrets.conceal_messages() {
            CONCEALED.to_owned()
        } else {
            self.in_use().scrub(&secrets.scrub(message)).into()
        }
    }

    /// Whether `Workflows.{workflow}.{setting}` has this value.
    pub(crate) fn workflow_has(&self, workflow: &str, setting: &str, value: &str) -> bool {
        let given = self.app_setting(&format!("Workflows.{workflow}.{setting}"));
        given.is_some_and(|given| given.split(',').any(|part| part.trim().eq_ignore_ascii_case(value)))
    }
}

/// The names in each `appsetting('Name')` within a value.
pub(crate) fn settings_named_in(value: &serde_json::Value) -> Vec<String> {
    wdl::project::names_read(value, "appsetting")
}

/// All that `parameters.json` may read.
struct Scope<'a>(&'a Settings, Trace);

impl Context for Scope<'_> {
    /// No function that reads the clock is allowed there.
    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.1.read(self.0.read(name)?)
    }

    fn trace(&self) -> Option<&Trace> {
        Some(&self.1)
    }
}

/// Whether an entry of `parameters.json` is a `securestring` or a `secureobject`.
pub(crate) fn has_secure_type(entry: &serde_json::Value) -> bool {
    member(entry, "type")
        .and_then(|kind| kind.as_str())
        .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("secure"))
}

/// The value at a JSON pointer, whose keys match in any letter case.
pub(crate) fn value_at<'a>(object: &'a Value, path: &str) -> Option<&'a Value> {
    pointer::keys(path).try_fold(object, |value, key| value.get(&key))
}

/// The name or the resource id by which a call's inputs refer to a connection of this section. Empty if they don't.
pub(crate) fn reference_in(section: wdl::connection::Section, inputs: &Value) -> &str {
    let mut given = section.reference_paths.iter().filter_map(|path| value_at(inputs, path)?.as_str());
    given.find(|text| !text.is_empty()).unwrap_or_default()
}
