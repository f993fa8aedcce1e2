//! The entries of `connections.json`, evaluated.

use expr::secrecy::{Payload, Secrets, Trace};
use expr::{Compiled, Context, Failure, Names, Value};
use jiff::Timestamp;
use wdl::Template;
use wdl::connection::Section;
use wdl::lenient::member;
use wdl::plan::{ActionId, VariableId, same_name};

use super::credentials::{Leaf, leaves, typed_secrets};
use super::{Settings, has_secure_type, reference_in, value_at};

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
    /// Its credentials, and what it takes from app settings.
    pub(crate) secrets: Secrets,
}

/// All that `connections.json` may read.
struct Scope<'a>(&'a Settings, Trace);

impl Connection {
    /// A failure quotes no secret, though it may be in the very expression that failed.
    pub fn evaluate(entry: &serde_json::Value, settings: &Settings) -> Result<Value, String> {
        Self::trace(entry, settings).map(|entry| entry.value)
    }

    fn trace(entry: &serde_json::Value, settings: &Settings) -> Result<Payload, String> {
        Scope::evaluate(settings, entry).map_err(|_| {
            let fault = |leaf: Leaf| {
                let reason = Scope::evaluate(settings, leaf.value).err()?;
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
            let mut add = |name: &str, written: Option<serde_json::Value>, entry: Result<Payload, String>| {
                if self.find(section, name).is_none() {
                    let mut secrets = written.as_ref().map(typed_secrets).unwrap_or_default();
                    entry.iter().for_each(|entry| secrets.add_credential(entry));
                    let (section, value) = (section.clone(), entry.map(|entry| entry.value));
                    self.0.push(Connection { section, name: name.into(), written, value, is_managed, secrets });
                }
            };
            match entries.as_object() {
                Some(entries) => {
                    for (name, entry) in entries {
                        add(name, Some(entry.clone()), Connection::trace(entry, settings));
                    }
                }
                // An expression may stand for a whole section.
                None => {
                    let entries = Scope::evaluate(settings, entries).unwrap_or_default();
                    entries.members().for_each(|(name, entry)| add(name, None, Ok(entry)));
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

    /// Those that a call's inputs name, in whichever section.
    pub(crate) fn named_in<'a>(&'a self, inputs: &'a Value) -> impl Iterator<Item = &'a Connection> {
        let sections = Section::ALL.into_iter().filter(|_| !self.0.is_empty());
        let names = sections.map(|section| section.name_in(reference_in(section, inputs)));
        names.flat_map(|name| self.iter().filter(move |known| same_name(&known.name, name)))
    }

    /// The evaluated entry that a call refers to: by its name, or by a resource id that it has or that ends in its name.
    pub fn referred_to(&self, section: Section, reference: &str) -> Result<&Value, Failure> {
        let id_of = |entry| value_at(entry, section.id_path?)?.as_str().filter(|id| !id.is_empty());
        let mut entries = self.iter().filter(|known| same_name(&known.section, section.key)).flat_map(|it| &it.value);
        if let Some(entry) = entries.find(|entry| id_of(*entry).is_some_and(|id| id.eq_ignore_ascii_case(reference))) {
            return Ok(entry);
        }
        let (name, section) = (section.name_in(reference), section.key);
        let connection = self.find(section, name).ok_or_else(|| {
            Failure::bad_request("ConnectionNotFound", format!("There is no connection named '{name}' in '{section}'."))
        })?;
        connection.value.as_ref().map_err(|reason| {
            Failure::bad_request("InvalidConnection", format!("The connection '{name}' can't be read. {reason}"))
        })
    }
}

impl Scope<'_> {
    fn evaluate(settings: &Settings, entry: &serde_json::Value) -> Result<Payload, String> {
        let (scope, template) = (Scope(settings, Trace::default()), Template::parse(entry));
        let compiled = Compiled::new(&template.map_err(|_| "It is not valid.".to_owned())?, Some(&scope));
        compiled.trace(&scope).map_err(|failed| settings.scrub(&failed.error.to_string(), &failed.secrets))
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
        Timestamp::UNIX_EPOCH
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(self)
    }

    fn trace(&self) -> Option<&Trace> {
        Some(&self.1)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.1.read(self.0.read(name)?)
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        let entry = self.0.configuration.parameters.values().nth(parameter)?;
        let value = self.0.evaluate(&Compiled::new(&Template::parse(member(entry, "value")?).ok()?, None))?;
        self.1.read(value.hidden_if(has_secure_type(entry)))
    }
}
