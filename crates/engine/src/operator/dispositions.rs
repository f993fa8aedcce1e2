use store::{Dismissal, DispositionKind, RunId};

use super::Operator;
use super::selection::Skip;
use crate::{Error, Result};

impl Operator {
    /// Takes a failure out of Needs attention. False if it had been dismissed already, which changes nothing.
    pub async fn dismiss(&self, run: RunId, dismissal: Dismissal<'_>) -> Result<bool> {
        if self.store.dismiss(run, dismissal).await? {
            return Ok(true);
        }
        match self.disposition(run).await? {
            Some(DispositionKind::Dismissed) => Ok(false),
            Some(DispositionKind::Resubmitted) => Err(conflict(Skip::Resubmitted)),
            None => Err(conflict(Skip::NotAFailure)),
        }
    }

    /// Puts a dismissed failure back. A run that has no disposition stays as it is.
    pub async fn undo_dismissal(&self, run: RunId) -> Result<()> {
        self.store.undo_dismissal(run).await?;
        match self.disposition(run).await? {
            Some(DispositionKind::Resubmitted) => Err(conflict(Skip::Resubmitted)),
            Some(DispositionKind::Dismissed) | None => Ok(()),
        }
    }

    async fn disposition(&self, run: RunId) -> Result<Option<DispositionKind>> {
        Ok(self.archive.run(run).await?.disposition)
    }
}

fn conflict(skip: Skip) -> Error {
    let (code, message) = skip.reason();
    Error::conflict(code, message)
}
