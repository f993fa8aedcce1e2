//! Tries a map or a schema outside any run.

use std::sync::Arc;

use expr::{Text, Value};
use wdl::catalogue::Entry;
use wdl::plan::{Kind, Settings};

use super::Engine;
use crate::Artifact;
use crate::connector::{Call, Origin, Purpose, Reply};
use crate::triggers::reply_of;

/// All samples take one workflow's share of the worker, under a name that no workflow can have.
const SHARE: &str = "(samples)";

impl Engine {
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
