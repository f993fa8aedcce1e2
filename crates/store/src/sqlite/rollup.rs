use sqlx::SqliteConnection;

use crate::{Result, RunWrite};

/// Sees every accepted write of a batch, inside its transaction, after the run tables have been written.
pub async fn record(_connection: &mut SqliteConnection, _writes: &[&RunWrite]) -> Result<()> {
    Ok(())
}
