//! Connections. The body of a `PUT` or a test is an entry of `connections.json`, in which null keeps a saved secret.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wdl::connection::{EndpointKind, PROVIDER_SECTION};

use crate::Resource;

/// Its `type` is the key of its [`Section`].
pub type Connection = Resource<ConnectionProperties>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionProperties {
    /// Of a service provider, the end of its id in lower case, such as `filesystem`. Otherwise the type of the actions
    /// that use it, such as `Function`.
    pub connector: String,
    /// As it was written, with null for each secret.
    pub entry: serde_json::Value,
    pub read_only: bool,
    /// The workflows whose latest version names it.
    pub used_by: Vec<String>,
    /// Changes with its content, and with `usedBy`.
    pub etag: String,
}

/// What trying a connection came to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub succeeded: bool,
    /// False if it succeeded only in reaching the address: no call was tried.
    pub conclusive: bool,
    pub message: String,
}

/// A part of `connections.json`. A name is unique only within one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Section {
    pub key: &'static str,
    /// Absent when each entry names its own.
    pub connector: Option<&'static str>,
    /// The member that no entry can do without.
    pub required: &'static str,
    /// Where a trigger or an action names an entry.
    pub named_at: &'static str,
}

impl Section {
    pub const PROVIDERS: Self = Self {
        key: PROVIDER_SECTION,
        connector: None,
        required: "serviceProvider",
        named_at: "/inputs/serviceProviderConfiguration/connectionName",
    };
    pub const MANAGED: Self = Self {
        key: EndpointKind::Managed.section(),
        connector: Some("ApiConnection"),
        required: EndpointKind::Managed.address_key(),
        named_at: "/inputs/host/connection/referenceName",
    };
    pub const FUNCTIONS: Self = Self {
        key: EndpointKind::Function.section(),
        connector: Some("Function"),
        required: EndpointKind::Function.address_key(),
        named_at: "/inputs/function/connectionName",
    };
    pub const API_MANAGEMENT: Self = Self {
        key: EndpointKind::ApiManagement.section(),
        connector: Some("ApiManagement"),
        required: EndpointKind::ApiManagement.address_key(),
        named_at: "/inputs/apiManagement/connection",
    };
    pub const ALL: [Self; 4] = [Self::PROVIDERS, Self::MANAGED, Self::FUNCTIONS, Self::API_MANAGEMENT];

    /// `provider_id` is such as `/serviceProviders/FileSystem`.
    pub fn connector_of(self, provider_id: &str) -> String {
        let provider = || provider_id.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
        self.connector.map_or_else(provider, str::to_owned)
    }
}
