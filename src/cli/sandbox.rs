//! An engine on a throw-away store, so that a command sees a project exactly as a server would.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use engine::{Config, Connectors, Engine, StandIn};
use store::SqliteStore;
use tempfile::TempDir;

/// No other worker will ever look at the store.
const LEASE_TIME: Duration = Duration::from_secs(3600);
/// A reserved name: nothing can call back a command.
const CALLBACK_URL: &str = "http://callback.invalid/";

pub struct Sandbox {
    pub engine: Engine,
    _folder: TempDir,
}

impl Sandbox {
    pub async fn open(
        connectors: Connectors,
        stand_in: Option<StandIn>,
        environment: HashMap<String, String>,
    ) -> Result<Self> {
        let folder = TempDir::with_prefix("millrace-").context("cannot make a temporary folder")?;
        let config = Config {
            worker_name: "command".into(),
            lease_time: LEASE_TIME,
            memory_budget: super::memory_budget::default(),
            secret_key: crate::auth::random_secret()?,
            connectors,
            environment,
            callback_url: Arc::new(|_, _, _| CALLBACK_URL.to_owned()),
            stand_in,
        };
        let engine = Engine::open(Arc::new(SqliteStore::open(folder.path()).await?), config).await?;
        Ok(Self { engine, _folder: folder })
    }
}
