//! How triggers and actions say where they lead: by naming a connection, or by an address of their own.

use crate::catalogue::Provider;
use crate::outline::{Node, Outline};
use crate::plan::same_name;
use crate::syntax::expression_spans;
use crate::{Json, Template};

/// The input that holds the address of a request which has no connection.
pub const URI: &str = "uri";
/// The input whose members are added to the [`URI`].
pub const QUERIES: &str = "queries";

/// A part of `connections.json`. A name is unique only within one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Section {
    pub key: &'static str,
    /// Where `inputs` name a connection: Standard by its name, then Consumption by a resource id.
    pub reference_paths: &'static [&'static str],
    /// Where a connection has its resource id.
    pub id_path: Option<&'static str>,
}

impl Section {
    pub const SERVICE_PROVIDERS: Self = Self {
        key: "serviceProviderConnections",
        reference_paths: &["/serviceProviderConfiguration/connectionName"],
        id_path: None,
    };
    pub const MANAGED: Self = Self {
        key: "managedApiConnections",
        reference_paths: &["/host/connection/referenceName", "/host/connection/name"],
        id_path: Some("/connection/id"),
    };
    pub const FUNCTIONS: Self = Self {
        key: "functionConnections",
        reference_paths: &["/function/connectionName", "/function/id"],
        id_path: Some("/function/id"),
    };
    pub const API_MANAGEMENT: Self = Self {
        key: "apiManagementConnections",
        reference_paths: &["/apiManagement/connection", "/api/id"],
        id_path: Some("/apiId"),
    };
    pub const ALL: [Self; 4] = [Self::SERVICE_PROVIDERS, Self::MANAGED, Self::FUNCTIONS, Self::API_MANAGEMENT];

    /// The connection's name in a reference to it.
    pub fn name_in(self, reference: &str) -> &str {
        if self.id_path.is_some() { name_in(reference) } else { reference }
    }
}

/// A trigger's or action's need of a connection.
#[derive(Debug, Clone)]
pub struct Use {
    pub provider: &'static Provider,
    pub section: Section,
    /// A name or a resource id. Absent when it is computed.
    pub reference: Option<String>,
    /// To where it is named.
    pub pointer: String,
}

/// A resource id ends in a name.
pub fn name_in(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or(reference)
}

/// The `x` of `@parameters('$connections')['x']['connectionId']`, which is how Consumption names a managed connection.
pub(crate) fn consumption_name(written: &str) -> Option<String> {
    let template = Template::parse(&written.into()).ok()?;
    let (start, keys) = template.sole_expression()?.access_chain();
    let ([parameter], [name, member]) = (start.arguments_to("parameters")?, &keys[..]) else { return None };
    let is_connection = same_name(parameter.as_str()?, "$connections") && same_name(member.as_str()?, "connectionId");
    name.as_str().filter(|_| is_connection).map(str::to_owned)
}

/// Those of the triggers and actions in a workflow's file that Millrace runs.
pub fn uses(file: &Json) -> Vec<Use> {
    Outline::of(file).nodes.iter().filter_map(use_by).collect()
}

pub fn use_by(node: &Node) -> Option<Use> {
    let provider = node.entry?.provider?;
    let section = provider.section?;
    let mut paths = section.reference_paths.iter().map(|path| format!("/inputs{path}"));
    let path = paths.find(|path| node.text(path).is_some())?;
    let written = node.text(&path)?;
    let reference =
        consumption_name(written).or_else(|| expression_spans(written).is_empty().then(|| written.to_owned()));
    Some(Use { provider, section, reference, pointer: node.locate(&path) })
}
