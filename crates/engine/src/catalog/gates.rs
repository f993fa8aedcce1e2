//! The gates in force, and changing them.

use store::{GateId, Precondition};
use url::Url;
use wdl::{GATE_NAME_RULE, GateSettings, is_workflow_name};

use super::Settings;
use crate::{Engine, Error, HostRule, Result};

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
    pub(super) fn new(stored: Vec<store::Gate>) -> Self {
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
    pub fn guarding(&self, address: &str) -> impl Iterator<Item = GateId> {
        let url = self.0.iter().any(|gate| !gate.hosts.is_empty()).then(|| Url::parse(address).ok()).flatten();
        let guards = move |gate: &&Gate| url.as_ref().is_some_and(|url| gate.hosts.iter().any(|host| host.allows(url)));
        self.0.iter().filter(guards).map(|gate| gate.id)
    }
}

fn is_named(name: &str, wanted: &str) -> bool {
    name == wanted || name.to_lowercase() == wanted.to_lowercase()
}

fn check(name: &str, settings: &GateSettings) -> Result<()> {
    let invalid = |message| Error::bad_request("InvalidGate", message);
    if !is_workflow_name(name) {
        return Err(invalid(format!("'{name}' can't name a gate. {GATE_NAME_RULE}")));
    }
    let fault = settings.hosts.iter().find_map(|host| host.parse::<HostRule>().err());
    fault.map_or(Ok(()), |fault| Err(invalid(format!("In the gate '{name}', {fault}."))))
}

impl Engine {
    pub async fn gate(&self, name: &str) -> Result<store::Gate> {
        let gate = self.store().gates().await?.into_iter().find(|gate| is_named(&gate.name, name));
        gate.ok_or_else(|| Error::NoGate(name.to_owned()))
    }

    /// Takes effect at once, on every worker, and counts the calls in flight to its hosts. True if the gate is new.
    pub async fn save_gate(&self, name: &str, settings: &GateSettings, precondition: &Precondition) -> Result<bool> {
        check(name, settings)?;
        let before = self.registry();
        let is_new = self.store().save_gate(name, settings, precondition).await?;
        self.refresh().await?;
        if self.settings().gates != before.settings.gates {
            self.calls_counted(before.revision.unwrap_or_default() + 1).await?;
        }
        Ok(is_new)
    }

    /// Calls in flight end, and the rest wait. The gate keeps its settings.
    pub async fn pause_gate(&self, name: &str, precondition: &Precondition) -> Result<()> {
        self.store().pause_gate(name, precondition).await?.then_some(()).ok_or_else(|| Error::NoGate(name.to_owned()))
    }

    /// Without a `limit`, at its last one above 0.
    pub async fn resume_gate(&self, name: &str, limit: Option<u32>, precondition: &Precondition) -> Result<()> {
        if limit == Some(0) {
            return Err(Error::bad_request("InvalidGate", "To resume a gate, its 'limit' must be 1 or more."));
        }
        if !self.store().resume_gate(name, limit, precondition).await? {
            let name = self.gate(name).await?.name;
            let message = format!("The gate '{name}' has never had a limit above 0. Give the 'limit' to resume it at.");
            return Err(Error::conflict("GateHasNoLimit", message));
        }
        self.refresh().await
    }

    /// Refused if more calls than `most_waiting` wait at it.
    pub async fn delete_gate(&self, name: &str, most_waiting: u64, precondition: &Precondition) -> Result<()> {
        if !self.store().delete_gate(name, most_waiting, precondition).await? {
            let message = format!(
                "Calls are waiting at the gate '{}'. If it is deleted, those that name it fail with GateNotFound, and \
                 those that came by host go on at once, with no limit. Add ?force=true to delete it all the same.",
                self.gate(name).await?.name
            );
            return Err(Error::conflict("GateHasWaiters", message));
        }
        self.refresh().await
    }

    /// An entry of `host.json` that is as it was leaves its gate alone, so that an operator's change outlasts a restart.
    pub(super) async fn declare_gates(&self, new: &Settings, old: &Settings, dry_run: bool) -> Result<()> {
        new.host.gates.iter().try_for_each(|(name, settings)| check(name, settings))?;
        for (name, settings) in &new.host.gates {
            if !dry_run && (old.host.gates.get(name) != Some(settings) || old.gates.named(name).is_none()) {
                self.store().save_gate(name, settings, &Precondition::NONE).await?;
            }
        }
        Ok(())
    }
}
