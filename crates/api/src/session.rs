use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::Time;

/// The answer of `POST /signInLinks`: an address that signs in the first browser to open it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignInLink {
    pub value: String,
    #[schemars(with = "Time")]
    pub expiry_time: Timestamp,
}
