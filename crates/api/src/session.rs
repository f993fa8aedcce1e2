use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The answer of `POST /signInLinks`: an address that signs in the first browser to open it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    pub value: String,
    pub expiry_time: Timestamp,
}
