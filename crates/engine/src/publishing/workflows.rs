//! Changes to a published workflow that make no new version: its state, its keys, and deleting it.

use store::{Alongside, Origin, Precondition, WorkflowChange};

use super::Publisher;
use crate::keyring::random_bytes;
use crate::registry::{KEY_LENGTH, KeyKind};
use crate::{Error, Result};

/// The code of a change that another worker's has overtaken.
pub(super) const CHANGED: &str = "WorkflowChanged";

impl Publisher {
    pub async fn set_enabled(&self, name: &str, enabled: bool, precondition: &Precondition) -> Result<()> {
        self.amend(name, precondition, |change| {
            if enabled && change.origin == Origin::Removed {
                let message = "Its file is no longer in the project. Put the file back, or publish the workflow anew.";
                return Err(Error::conflict("WorkflowFileRemoved", message));
            }
            change.enabled = enabled;
            Ok(())
        })
        .await
    }

    /// Addresses signed with the old key stop working.
    pub async fn regenerate_key(&self, name: &str, key: KeyKind) -> Result<()> {
        self.amend(name, &Precondition::NONE, |change| {
            let mut keys = self.keyring.unseal(&change.identity.access_keys)?;
            keys.splice(key as usize * KEY_LENGTH..(key as usize + 1) * KEY_LENGTH, random_bytes::<KEY_LENGTH>());
            change.identity.access_keys = self.keyring.seal(&keys);
            Ok(())
        })
        .await
    }

    pub async fn delete(&self, name: &str, precondition: &Precondition) -> Result<()> {
        let _publishing = self.workflows.publishing.lock().await;
        let workflow = self.workflows.named(name)?;
        if workflow.origin == Origin::Project {
            return Err(Error::conflict(
                "WorkflowFromProject",
                "It comes from the project folder. Remove its file first.",
            ));
        }
        workflow.check(precondition)?;
        let is_deleted = self.store.delete_workflow(workflow.id, workflow.version.id).await?;
        self.workflows.reload().await?;
        match self.workflows.get(name) {
            _ if is_deleted => Ok(()),
            None => Err(Error::NoWorkflow(name.to_owned())),
            Some(newer) if newer.version.id != workflow.version.id => newer.check(precondition).and(Err(overtaken())),
            Some(_) => Err(Error::open_runs()),
        }
    }

    async fn amend(
        &self,
        name: &str,
        precondition: &Precondition,
        edit: impl FnOnce(&mut WorkflowChange) -> Result<()>,
    ) -> Result<()> {
        let _publishing = self.workflows.publishing.lock().await;
        self.workflows.named(name)?.check(precondition)?;
        let mut change = self.workflows.registry().unchanged(name, &self.keyring);
        edit(&mut change)?;
        self.save(&[change], &Alongside::default()).await
    }

    /// The caller holds the publishing lock.
    pub(super) async fn save(&self, changes: &[WorkflowChange], alongside: &Alongside) -> Result<()> {
        let is_saved = self.store.save_workflows(changes, alongside).await?;
        self.workflows.reload().await?;
        is_saved.then_some(()).ok_or_else(overtaken)
    }
}

fn overtaken() -> Error {
    Error::conflict(CHANGED, "Someone else changed the workflow meanwhile. Try again.")
}
