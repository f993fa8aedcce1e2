//! Connections. The body of a `PUT` or a test is an entry of `connections.json`, in which null keeps a saved secret.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Resource;

/// Its `type` is the key of its [`wdl::connection::Section`].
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
