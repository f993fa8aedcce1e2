//! Who may do what. The server enforces it, and the UI reads it to offer only what will be allowed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each role may do all that the one before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Viewer,
    Operator,
    Developer,
    Admin,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Operator, Self::Developer, Self::Admin];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Operator => "operator",
            Self::Developer => "developer",
            Self::Admin => "admin",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.as_str().eq_ignore_ascii_case(text))
    }

    pub fn may(self, permission: Permission) -> bool {
        self >= permission.least_role()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Names, statuses, times and counts.
    View,
    /// Whatever a run or a message carries, text that may quote it, and signed addresses.
    ReadPayloads,
    /// Starting, resubmitting and cancelling runs; gates, queues and workers.
    Operate,
    /// Publishing, settings and connections, and reading the credentials that a definition holds.
    Develop,
    /// Users, the audit log, and the installation itself.
    Administer,
}

impl Permission {
    pub fn least_role(self) -> Role {
        match self {
            Self::View => Role::Viewer,
            Self::ReadPayloads | Self::Operate => Role::Operator,
            Self::Develop => Role::Developer,
            Self::Administer => Role::Admin,
        }
    }
}
