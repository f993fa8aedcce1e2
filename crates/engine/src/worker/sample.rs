//! Tries a connection, a map or a schema outside any run.

use std::sync::Arc;
use std::time::Duration;

use expr::{Text, Value};
use wdl::catalogue::{Entry, Provider};
use wdl::plan::{Kind, Settings};

use super::{Worker, reply_of};
use crate::Artifact;
use crate::connector::{Call, Origin, Purpose, Reply, Tested};
use crate::settings::credentials::typed_secrets;

/// All samples take one workflow's share of the worker, under a name that no workflow can have.
const SHARE: &str = "(samples)";
const TEST_TIME: Duration = Duration::from_secs(30);

impl Worker {
    /// Tries an evaluated entry. Either answer says what was found, and holds none of the entry's secrets.
    pub async fn test_connection(&self, provider: &Provider, entry: &Value) -> Result<Tested, String> {
        let connector = self.connectors.of(provider).map_err(|failure| failure.message)?;
        let outcome = tokio::time::timeout(TEST_TIME, connector.test(entry)).await;
        let outcome = outcome.map_err(|_| format!("There was no answer in {} seconds.", TEST_TIME.as_secs()))?;
        let secrets = typed_secrets(&entry.into());
        let scrubbed = |text: String| secrets.scrub(&text).into_owned();
        match outcome.map_err(|failure| scrubbed(failure.message))? {
            Tested::Works(found) => Ok(Tested::Works(scrubbed(found))),
            Tested::Reached(found) => Ok(Tested::Reached(scrubbed(found))),
        }
    }

    /// Makes the call that a run would make for this action, with `artifact` in place of its saved namesake.
    pub async fn try_artifact(&self, action: &'static Entry, inputs: Value, artifact: Artifact) -> Reply {
        let mut artifacts = self.workflows.settings().artifacts.clone();
        artifacts.insert(artifact);
        let (type_name, kind) = (action.type_name.to_owned(), action.kind.map(str::to_owned));
        let settings = Settings { entry: Some(action), type_name, kind, ..Settings::default() };
        let (workflow, workflow_id, operation) = (SHARE.into(), Text::default(), action.type_name.into());
        let origin = Origin { workflow, workflow_id, version: 0, kind: Kind::Stateless, operation, run: None };
        let call = self.call_outside_run(Purpose::Action, origin, settings, inputs);
        let call =
            Call { artifacts: Arc::new(artifacts), connections: Arc::default(), room: self.budget.room(), ..call };
        reply_of(self.perform(call).await)
    }
}
