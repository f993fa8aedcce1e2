//! The gates in force.

use store::GateId;
use url::Url;
use wdl::{GATE_NAME_RULE, GateSettings, is_workflow_name};

use crate::{Error, HostRule, Result};

/// Just what decides which gates a call passes. Their limits are the store's business.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gates(Vec<Gate>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Gate {
    id: GateId,
    name: String,
    hosts: Vec<HostRule>,
}

impl Gates {
    pub(crate) fn new(stored: Vec<store::Gate>) -> Self {
        let gate = |store::Gate { id, name, settings, .. }| Gate {
            id,
            name,
            hosts: settings.hosts.iter().filter_map(|host| host.parse().ok()).collect(),
        };
        Self(stored.into_iter().map(gate).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn named(&self, name: &str) -> Option<GateId> {
        self.0.iter().find(|gate| is_named(&gate.name, name)).map(|gate| gate.id)
    }

    pub fn name_of(&self, id: GateId) -> Option<&str> {
        self.0.iter().find(|gate| gate.id == id).map(|gate| gate.name.as_str())
    }

    /// Those that list the host of an address.
    pub fn guarding(&self, address: impl FnOnce() -> Option<Url>) -> impl Iterator<Item = GateId> {
        let url = self.0.iter().any(|gate| !gate.hosts.is_empty()).then(address).flatten();
        let guards = move |gate: &&Gate| url.as_ref().is_some_and(|url| gate.hosts.iter().any(|host| host.allows(url)));
        self.0.iter().filter(guards).map(|gate| gate.id)
    }
}

pub fn is_named(name: &str, wanted: &str) -> bool {
    name == wanted || name.to_lowercase() == wanted.to_lowercase()
}

pub fn check_gate(name: &str, settings: &GateSettings) -> Result<()> {
    let invalid = |message| Error::bad_request("InvalidGate", message);
    if !is_workflow_name(name) {
        return Err(invalid(format!("'{name}' can't name a gate. {GATE_NAME_RULE}")));
    }
    let fault = settings.hosts.iter().find_map(|host| host.parse::<HostRule>().err());
    fault.map_or(Ok(()), |fault| Err(invalid(format!("In the gate '{name}', {fault}."))))
}
