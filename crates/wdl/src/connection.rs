//! How triggers and actions name their connections.

use crate::Json;
use crate::catalogue::{self, Entry};
use crate::edit::{Node, Outline};
use crate::syntax::expression_spans;

pub const PROVIDER_SECTION: &str = "serviceProviderConnections";

/// The types that are an HTTP call to an address in their connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EndpointKind {
    Managed,
    Function,
    ApiManagement,
}

/// A trigger's or action's need of a connection.
#[derive(Debug, Clone)]
pub struct Use {
    pub entry: &'static Entry,
    /// A name or a resource id. Absent when it is computed.
    pub reference: Option<String>,
    /// To where it is named.
    pub pointer: String,
}

impl EndpointKind {
    /// `type_name` is in the catalogue's spelling.
    pub fn of(type_name: &str) -> Option<Self> {
        match type_name {
            "ApiConnection" | "ApiConnectionWebhook" => Some(Self::Managed),
            "Function" => Some(Self::Function),
            "ApiManagement" => Some(Self::ApiManagement),
            _ => None,
        }
    }

    /// Of `connections.json`.
    pub const fn section(self) -> &'static str {
        match self {
            Self::Managed => "managedApiConnections",
            Self::Function => "functionConnections",
            Self::ApiManagement => "apiManagementConnections",
        }
    }

    /// The member of a connection that holds its address.
    pub const fn address_key(self) -> &'static str {
        match self {
            Self::Managed => "connectionRuntimeUrl",
            Self::Function => "triggerUrl",
            Self::ApiManagement => "baseUrl",
        }
    }

    /// Where a connection has its resource id.
    pub fn id_path(self) -> &'static str {
        match self {
            Self::Managed => "/connection/id",
            Self::Function => "/function/id",
            Self::ApiManagement => "/apiId",
        }
    }

    /// Where `inputs` name the connection: Standard by its name, Consumption by a resource id.
    pub fn reference_paths(self) -> [&'static str; 2] {
        match self {
            Self::Managed => ["/host/connection/referenceName", "/host/connection/name"],
            Self::Function => ["/function/connectionName", "/function/id"],
            Self::ApiManagement => ["/apiManagement/connection", "/api/id"],
        }
    }
}

/// A resource id ends in a name.
pub fn name_in(reference: &str) -> &str {
    reference.rsplit('/').next().unwrap_or(reference)
}

/// The `x` of `@parameters('$connections')['x']['connectionId']`, which is how Consumption names a managed connection.
pub(crate) fn consumption_name(expression: &str) -> Option<&str> {
    match expression.split('\'').collect::<Vec<_>>()[..] {
        ["@parameters(", "$connections", ")[" | ")?[", name, "][" | "]?[", "connectionId", "]"] => Some(name),
        _ => None,
    }
}

/// Those of the triggers and actions in a workflow's file that Millrace runs.
pub fn uses(file: &Json) -> Vec<Use> {
    Outline::of(file).nodes.iter().filter_map(use_by).collect()
}

pub fn use_by(node: &Node) -> Option<Use> {
    let text = |path: &str| node.text(path);
    let entry = if node.is_trigger { catalogue::trigger(text) } else { catalogue::action(text) };
    let entry = entry.filter(|entry| entry.runnable)?;
    let paths = match entry.operation {
        Some(_) => vec!["/serviceProviderConfiguration/connectionName"],
        None => EndpointKind::of(entry.type_name)?.reference_paths().to_vec(),
    };
    let path = paths.iter().map(|path| format!("/inputs{path}")).find(|path| node.text(path).is_some())?;
    let written = node.text(&path)?;
    let reference = consumption_name(written).or(Some(written).filter(|text| expression_spans(text).is_empty()));
    Some(Use { entry, reference: reference.map(str::to_owned), pointer: node.locate(&path) })
}
