//! What one trigger or action depends on.

use api::inventory::{Dependency, DependencyKind};
use api::{Permission, Role};
use engine::{ArtifactKind, Naming, Settings, Version, credentials};
use url::Url;
use wdl::connection::{EndpointKind, PROVIDER_SECTION, name_in};
use wdl::plan::{self, Action, Step, same_name};
use wdl::{Json, Template, pointer};

use super::passage::lines_of;
use super::scope::Scope;

/// The parameters by which a service provider's operation names a queue or a topic.
const QUEUE_PARAMETERS: [&str; 3] = ["queueName", "topicName", "entityName"];

/// Finds dependencies, as far as a role may see them.
pub struct Finder<'a> {
    pub settings: &'a Settings,
    pub scope: &'a Scope<'a>,
    pub of_connections: &'a Scope<'a>,
    pub role: Role,
}

#[derive(Default)]
pub struct Found {
    pub uses: Vec<Dependency>,
    pub unknown_addresses: u64,
    /// What a search should find it by, beside its own text.
    pub lines: Vec<String>,
    addresses: Vec<Url>,
}

impl Found {
    pub fn add(&mut self, kind: DependencyKind, name: &str) {
        if !name.is_empty() {
            self.lines.push(format!("Uses the {} {name}", kind.as_str()));
            self.uses.push(Dependency { kind, name: name.to_owned() });
        }
    }

    /// Only the host is told, since the rest of an address may hold a key.
    fn add_address(&mut self, address: Option<Url>) {
        let Some(address) = address else {
            self.unknown_addresses += 1;
            return;
        };
        let port = address.port().map(|port| format!(":{port}")).unwrap_or_default();
        let host = format!("{}{port}", address.host_str().unwrap_or_default());
        self.lines.push(format!("Calls {}://{host}/", address.scheme()));
        self.add(DependencyKind::Host, &host);
        self.addresses.push(address);
    }
}

pub fn artifact_kind(kind: ArtifactKind) -> DependencyKind {
    match kind {
        ArtifactKind::Map => DependencyKind::Map,
        ArtifactKind::Schema => DependencyKind::Schema,
    }
}

fn at<'t>(template: &'t Template, path: &str) -> Option<&'t Template> {
    pointer::keys(path).try_fold(template, |template, key| template.field(&key))
}

impl Finder<'_> {
    pub fn of_action(&self, action: &Action, version: &Version) -> Found {
        let mut found = self.of_call(&action.settings, &action.inputs);
        if let Step::Workflow { child } = &action.step {
            found.add(DependencyKind::Workflow, child);
        }
        if let Some((kind, Naming::Fixed(name))) = Naming::of(action) {
            found.add(artifact_kind(kind), version.artifacts.find(kind, name).map_or(name, |file| &file.name));
        }
        let (gates, addresses) = (&self.settings.gates, std::mem::take(&mut found.addresses));
        let over_http = addresses.iter().filter(|address| address.scheme().starts_with("http"));
        let by_host = over_http.flat_map(|address| gates.guarding(address.as_str())).filter_map(|it| gates.name_of(it));
        by_host.chain(action.gate.as_deref()).for_each(|gate| found.add(DependencyKind::Gate, gate));
        found
    }

    /// What triggers and actions have in common: their hosts, connections and queues.
    pub fn of_call(&self, settings: &plan::Settings, inputs: &Template) -> Found {
        let mut found = Found::default();
        let call = if settings.is_webhook() { inputs.field("subscribe").unwrap_or(inputs) } else { inputs };
        let text = |path: &str| self.scope.text(at(call, path)?);
        match (settings.type_name.as_str(), EndpointKind::of(&settings.type_name)) {
            ("Http" | "HttpWebhook", _) => {
                found.add_address(call.field("uri").and_then(|uri| self.scope.address(uri)));
                let farewell = at(inputs, "/unsubscribe/uri").and_then(|uri| self.scope.address(uri));
                farewell.into_iter().for_each(|address| found.add_address(Some(address)));
            }
            ("ServiceProvider", _) => {
                let queues = QUEUE_PARAMETERS.iter().filter_map(|key| text(&format!("/parameters/{key}")));
                queues.for_each(|queue| found.add(DependencyKind::Queue, &queue));
                let name = text("/serviceProviderConfiguration/connectionName").unwrap_or_default();
                self.add_provider(&mut found, &name);
            }
            (_, Some(kind)) => {
                let reference = kind.reference_paths().into_iter().filter_map(text).find(|text| !text.is_empty());
                self.add_endpoint(&mut found, kind, &reference.unwrap_or_default());
            }
            _ => {}
        }
        found
    }

    fn add_provider(&self, found: &mut Found, name: &str) {
        let entry = self.add_connection(found, PROVIDER_SECTION, name);
        let Some(string) = at(&entry, "/parameterValues/connectionString") else { return };
        // A connection string that is known may be no address at all, such as `builtin`.
        let address = self.of_connections.address(string);
        if address.is_some() || self.of_connections.text(string).is_none() {
            found.add_address(address);
        }
    }

    fn add_endpoint(&self, found: &mut Found, kind: EndpointKind, reference: &str) {
        let has_id = |connection: &&engine::Connection| {
            let id = at(&self.template(connection), kind.id_path()).and_then(|id| self.of_connections.text(id));
            id.is_some_and(|id| id.eq_ignore_ascii_case(reference))
        };
        let mut section = self.settings.connections.iter().filter(|known| same_name(&known.section, kind.section()));
        let by_id = reference.contains('/').then(|| section.find(has_id)).flatten();
        let entry = self.add_connection(found, kind.section(), by_id.map_or(name_in(reference), |it| &it.name));
        // A call through a connection that doesn't exist reaches no host at all.
        if reference.is_empty()
            || by_id.or(self.settings.connections.find(kind.section(), name_in(reference))).is_some()
        {
            found.add_address(entry.field(kind.address_key()).and_then(|address| self.of_connections.address(address)));
        }
    }

    /// Gives the connection's entry, or null if there is none.
    fn add_connection(&self, found: &mut Found, section: &str, name: &str) -> Template {
        let connection = self.settings.connections.find(section, name);
        found.add(DependencyKind::Connection, connection.map_or(name, |known| &known.name));
        let Some(connection) = connection else { return Template::NULL };
        let lines = lines_of(name, &Json::from(withheld(connection)));
        found.lines.extend(lines.into_iter().map(|line| format!("Connection {name}, {line}")));
        self.template(connection)
    }

    /// A developer is told the host even of an address that holds a secret.
    fn template(&self, connection: &engine::Connection) -> Template {
        let whole = connection.written.clone().filter(|_| self.role.may(Permission::Develop));
        Template::parse(&whole.unwrap_or_else(|| withheld(connection))).unwrap_or(Template::NULL)
    }
}

/// A connection's entry as every role may read it.
fn withheld(connection: &engine::Connection) -> serde_json::Value {
    let mut entry = connection.written.clone().unwrap_or_default();
    credentials::withhold(&mut entry);
    entry
}
