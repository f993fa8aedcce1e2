//! Calls to a connector that are no step of a run: a trigger's, and a webhook action's `unsubscribe`.

use std::sync::Arc;
use std::time::Duration;

use expr::secrecy::Secrets;
use expr::{Failure, Text, Value};
use serde::{Deserialize, Serialize};
use wdl::RetryPolicy;
use wdl::plan::{Kind, Settings};

use super::Worker;
use crate::connector::{Call, Origin, Outcome, Purpose, Reply};
use crate::settings::value_at;
use crate::{Version, retry};

/// All that a call needs to know of its trigger or action, in a form that can outlive the workflow.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallSpec {
    workflow: Text,
    workflow_id: Text,
    version: u32,
    kind: Kind,
    trigger: Text,
    type_name: String,
    options: Vec<String>,
    runtime_configuration: serde_json::Value,
}

/// How many times in a row the call at hand has been tried again.
#[derive(Debug, Default)]
pub struct Retries(u32);

impl CallSpec {
    pub fn of_trigger(version: &Version, trigger: usize) -> Self {
        let trigger = &version.plan().triggers[trigger];
        Self::new(&version.origin(trigger.name.as_str().into()), &trigger.settings)
    }

    pub fn new(origin: &Origin, settings: &Settings) -> Self {
        Self {
            workflow: origin.workflow.clone(),
            workflow_id: origin.workflow_id.clone(),
            version: origin.version,
            kind: origin.kind,
            trigger: origin.operation.clone(),
            type_name: settings.type_name.clone(),
            options: settings.options.clone(),
            runtime_configuration: settings.runtime_configuration.clone(),
        }
    }

    pub async fn call(&self, worker: &Worker, purpose: Purpose, inputs: Value, state: Option<Value>) -> Outcome {
        worker.perform(self.describe(worker, purpose, inputs, state)).await
    }

    pub fn describe(&self, worker: &Worker, purpose: Purpose, inputs: Value, state: Option<Value>) -> Call {
        let Self { workflow, workflow_id, version, kind, trigger, type_name, options, runtime_configuration } =
            self.clone();
        // A stored call has only its type and its inputs. A webhook action has the provider of the trigger of its type.
        let input = |path: &str| value_at(&inputs, path.strip_prefix("/inputs")?)?.as_str();
        let entry = wdl::catalogue::trigger(|path| if path == "/type" { Some(&type_name) } else { input(path) });
        let settings = Settings { entry, type_name, options, runtime_configuration, ..Settings::default() };
        let origin = Origin { workflow, workflow_id, version, kind, operation: trigger, run: None };
        Call { state, ..worker.call_outside_run(purpose, origin, settings, inputs) }
    }
}

impl Worker {
    /// A call with the live settings, and with nothing that a run would add.
    pub(super) fn call_outside_run(&self, purpose: Purpose, origin: Origin, settings: Settings, inputs: Value) -> Call {
        let live = self.workflows.settings();
        Call {
            purpose,
            inputs,
            secrets: Secrets::default(),
            state: None,
            context: None,
            settings: Arc::new(settings),
            room: self.budget.room_of(&origin.workflow),
            origin,
            host: live.host.clone(),
            app_settings: live.app_settings.clone(),
            connections: live.connections.clone(),
            artifacts: Arc::default(),
            kept: None,
            notes: Default::default(),
            departure: None,
        }
    }
}

impl Retries {
    /// The wait before another try, if the outcome calls for one and the `retryPolicy` in `inputs` allows it.
    pub fn wait(&mut self, worker: &Worker, purpose: Purpose, inputs: &Value, outcome: &Outcome) -> Option<Duration> {
        let so_far = std::mem::take(&mut self.0);
        let Outcome::Retryable { after, .. } = outcome else { return None };
        let policy = inputs.get("retryPolicy").map(serde_json::Value::from).unwrap_or_default();
        let host = worker.workflows.settings().host.clone();
        let defaults = if purpose == Purpose::Poll { &host.http } else { &host.webhook };
        let wait = retry::wait_before(&RetryPolicy::from_value(&policy).ok()?, so_far, *after, defaults)?;
        self.0 = so_far + 1;
        Some(wait)
    }
}

pub fn reply_of(outcome: Outcome) -> Reply {
    match outcome {
        Outcome::Done(reply)
        | Outcome::Noted { reply, .. }
        | Outcome::Received { reply, .. }
        | Outcome::Retryable { reply, .. }
        | Outcome::Polled { reply, .. } => reply,
        Outcome::Pending { .. } | Outcome::Staged { .. } => {
            Failure::new("NotSupported", "A trigger's call can't be left pending.").into()
        }
    }
}
