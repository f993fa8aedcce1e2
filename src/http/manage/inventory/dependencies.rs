//! What one trigger or action depends on.

use api::inventory::{Dependency, DependencyKind};
use api::{Permission, Role};
use engine::connector::address_from;
use engine::{ArtifactKind, Naming, Settings, Version, credentials};
use url::Url;
use wdl::catalogue::{Holds, Named, OTHER_CONNECTION_FIELDS, Provider};
use wdl::connection::{Section, URI};
use wdl::plan::{self, Action, Step, same_name};
use wdl::{Json, Template, pointer};

use super::passage::lines_of;
use super::scope::Scope;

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
        let by_host =
            addresses.into_iter().flat_map(|it| gates.guarding(|| Some(it))).filter_map(|it| gates.name_of(it));
        by_host.chain(action.gate.as_deref()).for_each(|gate| found.add(DependencyKind::Gate, gate));
        found
    }

    /// What triggers and actions have in common: their hosts, connections and queues.
    pub fn of_call(&self, settings: &plan::Settings, inputs: &Template) -> Found {
        let mut found = Found::default();
        let call = if settings.is_webhook() { inputs.field("subscribe").unwrap_or(inputs) } else { inputs };
        let text = |path: &str| self.scope.text(at(call, path)?);
        let Some(entry) = settings.entry else { return found };
        let queues = entry.naming(Named::Queue).filter_map(|field| text(field.path.strip_prefix("/inputs")?));
        queues.for_each(|queue| found.add(DependencyKind::Queue, &queue));
        // A service provider that Millrace lacks still names a connection.
        let unknown = (entry.type_name == "ServiceProvider").then_some(Section::SERVICE_PROVIDERS);
        match entry.provider.map_or(unknown, |provider| provider.section) {
            Some(section) => {
                let mut references = section.reference_paths.iter().filter_map(|path| text(path));
                let reference = references.find(|text| !text.is_empty()).unwrap_or_default();
                self.add_use(&mut found, entry.provider, section, &reference);
            }
            None if entry.effect && entry.provider.is_some() => {
                found.add_address(call.field(URI).and_then(|uri| self.scope.address(uri)));
                let farewell = inputs.field("unsubscribe").and_then(|call| self.scope.address(call.field(URI)?));
                farewell.into_iter().for_each(|address| found.add_address(Some(address)));
            }
            None => {}
        }
        found
    }

    /// Adds a connection, and the host that it leads to.
    fn add_use(&self, found: &mut Found, provider: Option<&Provider>, section: Section, reference: &str) {
        let has_id = |connection: &&engine::Connection| {
            let id = || self.of_connections.text(at(&self.template(connection), section.id_path?)?);
            reference.contains('/') && id().is_some_and(|id| id.eq_ignore_ascii_case(reference))
        };
        let by_id =
            self.settings.connections.iter().filter(|known| same_name(&known.section, section.key)).find(has_id);
        let entry = self.add_connection(found, section.key, by_id.map_or(section.name_in(reference), |it| &it.name));
        let field = provider.map_or(&OTHER_CONNECTION_FIELDS[0], |provider| &provider.connection[0]);
        let text = |path: &str| self.of_connections.text(at(&entry, path)?);
        match (at(&entry, field.path), provider) {
            _ if !field.holds.is_address() => {}
            // A call through a connection that doesn't exist reaches no host at all.
            (None, _) if !reference.is_empty() => {}
            (None, _) => found.add_address(None),
            (_, Some(provider)) if field.holds == Holds::Host => {
                found.add_address(address_from(provider, text).ok().flatten());
            }
            (Some(written), _) => match self.of_connections.address(written) {
                // A connection string that is known may be no address at all, such as `builtin`.
                None if field.holds != Holds::Url && text(field.path).is_some() => {}
                address => {
                    let with_port = provider.and_then(|provider| address_from(provider, text).ok().flatten());
                    found.add_address(with_port.or(address));
                }
            },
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
