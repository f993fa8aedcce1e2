//! Tries a connection, a map or a schema outside any run.

use std::sync::Arc;
use std::time::Duration;

use expr::{Text, Value};
use wdl::catalogue::Entry;
use wdl::plan::{Kind, Settings};

use super::{Engine, reply_of};
use crate::Artifact;
use crate::connector::{Call, Origin, Purpose, Reply};
use crate::settings::credentials::typed_secrets;

/// All samples take one workflow's share of the worker, under a name that no workflow can have.
const SHARE: &str = "(samples)";
const TEST_TIME: Duration = Duration::from_secs(30);

impl Engine {
    /// Tries an evaluated entry. Either answer says what was found, and holds none of the entry's secrets.
    pub async fn test_connection(&self, connector: &str, entry: &Value) -> Result<String, String> {
        let operation = self.connector(connector).map_err(|failure| failure.message)?;
        let outcome = tokio::time::timeout(TEST_TIME, operation.test(entry)).await;
        let outcome = outcome.map_err(|_| format!("There was no answer in {} seconds.", TEST_TIME.as_secs()))?;
        let secrets = typed_secrets(&entry.into());
        outcome.map(|found| secrets.scrub(&found).into()).map_err(|failure| secrets.scrub(&failure.message).into())
    }

    /// Whether a test that succeeds shows that calls would work.
    pub fn is_test_conclusive(&self, connector: &str) -> bool {
        self.connector(connector).is_ok_and(|operation| operation.is_test_conclusive())
    }

    /// Says why the address of an evaluated entry can never work. That of an unknown connector passes.
    pub fn check_address(&self, connector: &str, entry: &Value) -> Result<(), String> {
        let checked = self.connector(connector).map_or(Ok(()), |operation| operation.check_address(entry));
        checked.map_err(|failure| failure.message)
    }

    /// Makes the call that a run would make for this action, with `artifact` in place of its saved namesake.
    pub async fn try_artifact(&self, action: &Entry, inputs: Value, artifact: Artifact) -> Reply {
        let live = self.settings();
        let mut artifacts = live.artifacts.clone();
        artifacts.insert(artifact);
        let (type_name, kind) = (action.type_name.to_owned(), action.kind.map(str::to_owned));
        let call = Call {
            purpose: Purpose::Action,
            inputs,
            state: None,
            context: None,
            settings: Arc::new(Settings { type_name, kind, ..Settings::default() }),
            origin: Origin {
                workflow: SHARE.into(),
                workflow_id: Text::default(),
                version: 0,
                kind: Kind::Stateless,
                operation: action.type_name.into(),
                run: None,
            },
            host: live.host.clone(),
            app_settings: live.app_settings.clone(),
            connections: Arc::default(),
            artifacts: Arc::new(artifacts),
            secrets: Default::default(),
            kept: None,
            notes: Default::default(),
            departure: None,
            room: self.budget().room(),
        };
        reply_of(self.perform(call).await)
    }
}
