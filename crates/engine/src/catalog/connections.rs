//! The entries of `connections.json`, evaluated.

use expr::{Compiled, Context, Failure, Names, Value};
use jiff::Timestamp;
use wdl::Template;
use wdl::lenient::member;
use wdl::plan::{ActionId, VariableId, same_name};

use super::Settings;

#[derive(Debug, Default)]
pub struct Connections(Vec<Connection>);

#[derive(Debug)]
struct Connection {
    section: String,
    name: String,
    /// One that can't be evaluated fails only the calls that use it.
    value: Result<Value, String>,
}

/// All that `connections.json` may read.
struct Scope<'a>(&'a Settings);

impl Connections {
    pub fn evaluate(settings: &Settings) -> Self {
        let mut connections = Vec::new();
        let files = [&settings.configuration.connections, &settings.configuration.managed.connections];
        for (section, entries) in files.into_iter().filter_map(serde_json::Value::as_object).flatten() {
            let mut add = |name: &str, value| {
                connections.push(Connection { section: section.clone(), name: name.to_owned(), value })
            };
            match entries.as_object() {
                Some(entries) => entries.iter().for_each(|(name, entry)| add(name, Scope(settings).evaluate(entry))),
                // An expression may stand for a whole section.
                None => {
                    let entries = Scope(settings).evaluate(entries).unwrap_or_default();
                    let entries = entries.as_object().into_iter().flat_map(|entries| entries.iter());
                    entries.for_each(|(name, entry)| add(name, Ok(entry.clone())));
                }
            }
        }
        Self(connections)
    }

    /// `section` is such as `serviceProviderConnections`. Both match in any letter case.
    pub fn get(&self, section: &str, name: &str) -> Result<&Value, Failure> {
        let found = self.0.iter().find(|known| same_name(&known.section, section) && same_name(&known.name, name));
        let absent = format!("There is no connection named '{name}' in '{section}'.");
        let connection = found.ok_or_else(|| Failure::bad_request("ConnectionNotFound", absent))?;
        connection.value.as_ref().map_err(|reason| {
            Failure::bad_request("InvalidConnection", format!("The connection '{name}' can't be read. {reason}"))
        })
    }
}

impl Scope<'_> {
    fn evaluate(&self, entry: &serde_json::Value) -> Result<Value, String> {
        let template = Template::parse(entry).map_err(|_| "It holds an expression that is not valid.".to_owned())?;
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
