//! The description of a connector: its connection, its triggers and its actions.

use icondata_core::Icon;
use serde_json::{Value, json};

use super::fields::{RETRY_POLICY, required};
use super::{Authentication, Category, ConnectionField, Control, Entry, Field, Named, PROVIDERS, Role};
use crate::Json;
use crate::connection::{Section, name_in};
use crate::lenient::member;
use crate::plan::same_name;

const CONNECTION: Field = required("/inputs/serviceProviderConfiguration/connectionName", "Connection", Control::Text)
    .naming(Named::Connection);

const RETRIES: Field = RETRY_POLICY.help("Applies to failures that may pass, such as a lost connection.");

/// All that the rest of Millrace knows of a connector. Its forms, cards and reference page are made from this, and so
/// are the masking of its secrets and the host that gates and `--allow-host` go by.
#[derive(Debug, Eq)]
pub struct Provider {
    /// The last part of its `serviceProviderId`, or else the type of its actions.
    pub id: &'static str,
    pub title: &'static str,
    /// For those of its triggers and actions that have no icon of their own.
    pub icon: Icon,
    /// Where `connections.json` has its connections. Absent if it needs none.
    pub section: Option<Section>,
    /// The fields of a connection. The first says where it leads, and is required.
    pub connection: &'static [ConnectionField],
    /// The types of `authentication` that a connection may have.
    pub authentications: &'static [Authentication],
    /// The [`Entry::summary`] of those of its triggers and actions that have none of their own.
    pub summary: &'static [&'static str],
    pub triggers: &'static [Entry],
    pub actions: &'static [Entry],
}

/// A trigger or an action of a service provider. The fields for its connection and its retry policy are added for it.
pub(super) const fn operation(id: &'static str, title: &'static str, fields: &'static [Field]) -> Entry {
    let entry = Entry::new("ServiceProvider", title, Category::Connectors, Role::Operation);
    Entry { operation: Some(id), fields, effect: true, ..entry }
}

/// Marks an operation that only reads, or that finds its work done the second time.
pub(super) const fn repeatable(entry: Entry) -> Entry {
    Entry { repeatable: true, ..entry }
}

/// Marks a trigger that waits for messages.
pub(super) const fn listening(entry: Entry) -> Entry {
    Entry { role: Role::Listening, options: &["SingleInstance"], ..entry }
}

/// Marks an operation that still runs, though the designer offers its successor.
pub(super) const fn superseded(entry: Entry) -> Entry {
    Entry { superseded: true, ..entry }
}

impl PartialEq for Provider {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Provider {
    /// A provider that needs no connection.
    pub(super) const fn new(id: &'static str, title: &'static str, icon: Icon) -> Self {
        let (connection, authentications) = (&[], &[]);
        Self { id, title, icon, section: None, connection, authentications, summary: &[], triggers: &[], actions: &[] }
    }

    /// A provider whose triggers and actions have the type `ServiceProvider`.
    pub(super) const fn service(id: &'static str, title: &'static str, icon: Icon) -> Self {
        Self { section: Some(Section::SERVICE_PROVIDERS), ..Self::new(id, title, icon) }
    }

    /// Finds a provider by its id in any letter case, with or without `/serviceProviders/` before it.
    pub fn named(id: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| same_name(provider.id, name_in(id.trim_end_matches('/'))))
    }

    /// The `serviceProvider.id` of an entry of `connections.json`.
    pub fn id_in(connection: &Value) -> Option<&str> {
        member(member(connection, "serviceProvider")?, "id")?.as_str()
    }

    /// Finds the provider that an entry of this section is for.
    pub fn of_connection(section: Section, connection: &Value) -> Option<&'static Self> {
        let mut serving = PROVIDERS.iter().filter(|provider| provider.section == Some(section));
        match section {
            Section::SERVICE_PROVIDERS => Self::named(Self::id_in(connection)?).filter(|it| it.is_service()),
            _ => serving.next(),
        }
    }

    pub fn is_service(&self) -> bool {
        self.section == Some(Section::SERVICE_PROVIDERS)
    }

    /// The fields of a connection, and those of each type of its authentication.
    pub fn all_fields(&'static self) -> impl Iterator<Item = &'static ConnectionField> {
        self.connection.iter().chain(self.authentications.iter().flat_map(|authentication| authentication.fields))
    }

    /// The entry of `connections.json` that a new connection starts as.
    pub fn new_connection(&self) -> Json {
        let own = if self.is_service() { json!({"serviceProvider": {"id": self.path()}}) } else { json!({}) };
        let mut entry = Json::from(own);
        for field in self.connection.iter().filter(|field| !field.initial.is_empty()) {
            _ = entry.set(field.path, field.initial);
        }
        entry
    }

    fn path(&self) -> String {
        format!("/serviceProviders/{}", self.id)
    }

    /// Fills in what an entry has from its provider. It is called once for each, so what it allocates is never freed.
    pub(super) fn complete(&'static self, entry: &Entry) -> Entry {
        let icon = if entry.icon == entry.category.icon() { self.icon } else { entry.icon };
        let summary = if entry.summary.is_empty() { self.summary } else { entry.summary };
        let entry = Entry { provider: Some(self), icon, summary, ..*entry };
        let Some(operation) = entry.operation else { return entry };
        let retries: &[Field] = if entry.role == Role::Operation { &[RETRIES] } else { &[] };
        let fields = [&[CONNECTION], entry.fields, retries].concat().leak();
        Entry { fields, starter: self.starter(operation, &entry).leak(), ..entry }
    }

    fn starter(&self, operation: &str, entry: &Entry) -> String {
        let names = json!({"connectionName": "", "operationId": operation, "serviceProviderId": self.path()});
        let inputs = json!({"parameters": {}, "serviceProviderConfiguration": names});
        let mut starter = Json::from(json!({"type": entry.type_name, "inputs": inputs}));
        if entry.role == Role::Polling {
            _ = starter.set("/kind", "Polling");
        }
        for field in entry.fields.iter().filter(|field| field.required || !field.initial.is_empty()) {
            _ = starter.set(field.path, serde_json::from_str(field.initial).unwrap_or(json!("")));
        }
        starter.to_value().to_string()
    }
}
