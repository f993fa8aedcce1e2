//! The entries of `connections.json`, evaluated.

use expr::{Compiled, Context, Failure, Names, Value};
use jiff::Timestamp;
use wdl::Template;
use wdl::lenient::member;
use wdl::plan::{ActionId, VariableId, same_name};

use super::Settings;
use super::credentials::{Leaf, leaves};

#[derive(Debug, Default)]
pub struct Connections(Vec<Connection>);

#[derive(Debug, Clone)]
pub struct Connection {
    pub section: String,
    pub name: String,
    /// With its secrets. Absent when an expression stands for its whole section.
    pub written: Option<serde_json::Value>,
    /// One that can't be evaluated fails only the calls that use it.
    pub value: Result<Value, String>,
    /// Made through the API.
    pub is_managed: bool,
}

/// All that `connections.json` may read.
struct Scope<'a>(&'a Settings);

impl Connection {
    /// A failure quotes no secret, though it may be in the very expression that failed.
    pub fn evaluate(entry: &serde_json::Value, settings: &Settings) -> Result<Value, String> {
        Scope(settings).evaluate(entry).map_err(|_| {
            let fault = |leaf: Leaf| {
                let reason = Scope(settings).evaluate(leaf.value).err()?;
                let reason = if leaf.is_secret() { String::new() } else { format!(" {reason}") };
                Some(format!("The expression in '{}' can't be evaluated.{reason}", leaf.path))
            };
            leaves(entry).into_iter().find_map(fault).unwrap_or_else(|| "One of its keys can't be evaluated.".into())
        })
    }
}

impl Connections {
    pub fn evaluate(settings: &Settings) -> Self {
        let mut connections = Self::default();
        connections.add(&settings.configuration.connections, false, settings);
        connections.add(&settings.configuration.managed.connections, true, settings);
        connections
    }

    /// Leaves out the namesakes of those that it has.
    fn add(&mut self, file: &serde_json::Value, is_managed: bool, settings: &Settings) {
        for (section, entries) in file.as_object().into_iter().flatten() {
            let mut add = |name: &str, written, value| {
                if self.find(section, name).is_none() {
                    self.0.push(Connection { section: section.clone(), name: name.into(), written, value, is_managed });
                }
            };
            match entries.as_object() {
                Some(entries) => {
                    for (name, entry) in entries {
                        add(name, Some(entry.clone()), Connection::evaluate(entry, settings));
                    }
                }
                // An expression may stand for a whole section.
                None => {
                    let entries = Scope(settings).evaluate(entries).unwrap_or_default();
                    let entries = entries.as_object().into_iter().flat_map(|entries| entries.iter());
                    entries.for_each(|(name, entry)| add(name, None, Ok(entry.clone())));
                }
            }
        }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Connection> {
        self.0.iter()
    }

    /// `section` is such as `serviceProviderConnections`. Both match in any letter case.
    pub fn find(&self, section: &str, name: &str) -> Option<&Connection> {
        self.iter().find(|known| same_name(&known.section, section) && same_name(&known.name, name))
    }

    /// The evaluated entry, for a call.
    pub fn get(&self, section: &str, name: &str) -> Result<&Value, Failure> {
        let connection = self.find(section, name).ok_or_else(|| {
            Failure::bad_request("ConnectionNotFound", format!("There is no connection named '{name}' in '{section}'."))
        })?;
        connection.value.as_ref().map_err(|reason| {
            Failure::bad_request("InvalidConnection", format!("The connection '{name}' can't be read. {reason}"))
        })
    }
}

impl Scope<'_> {
    fn evaluate(&self, entry: &serde_json::Value) -> Result<Value, String> {
        let template = Template::parse(entry).map_err(|_| "It is not valid.".to_owned())?;
        Compiled::new(&template, Some(self)).evaluate(self).map_err(|error| error.to_string())
    }
}

impl Names for Scope<'_> {
    fn action(&self, _name: &str) -> Option<ActionId> {
        None
    }

    fn variable(&self, _name: &str) -> Option<VariableId> {
        None
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.0.configuration.parameters.keys().position(|known| same_name(known, name))
    }
}

impl Context for Scope<'_> {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(self)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        Context::app_setting(self.0, name)
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        let value = member(self.0.configuration.parameters.values().nth(parameter)?, "value")?;
        Compiled::new(&Template::parse(value).ok()?, None).evaluate(self.0).ok()
    }
}
