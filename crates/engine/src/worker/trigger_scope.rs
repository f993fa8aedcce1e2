use std::cell::Cell;
use std::sync::Arc;

use expr::{Context, Names, Value};
use jiff::Timestamp;

use super::{Callback, Engine, now};
use crate::record::Secrecy;
use crate::{Settings, Version, Workflow};

/// What a trigger's own expressions see, before there is a run.
pub struct TriggerScope<'a> {
    engine: &'a Engine,
    version: &'a Version,
    trigger: usize,
    settings: Arc<Settings>,
    outputs: Option<&'a Value>,
    read_a_secret: Cell<bool>,
}

impl<'a> TriggerScope<'a> {
    pub fn new(engine: &'a Engine, workflow: &'a Workflow, trigger: usize) -> Self {
        Self::of_version(engine, &workflow.version, trigger, None)
    }

    pub(super) fn of_version(
        engine: &'a Engine,
        version: &'a Version,
        trigger: usize,
        outputs: Option<&'a Value>,
    ) -> Self {
        Self { engine, version, trigger, settings: engine.settings(), outputs, read_a_secret: Cell::new(false) }
    }

    fn name(&self) -> &str {
        &self.version.plan().triggers[self.trigger].name
    }

    /// An error's text, unless it may quote something secure.
    pub fn describe(&self, error: &impl std::fmt::Display) -> String {
        let settings = &self.version.plan().triggers[self.trigger].settings;
        if self.read_a_secret.get() || settings.secure_inputs || settings.secure_outputs {
            return "An expression failed. The details are hidden, because the trigger handles secured data."
                .to_owned();
        }
        error.to_string()
    }
}

impl Context for TriggerScope<'_> {
    fn now(&self) -> Timestamp {
        now()
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(self.version.plan())
    }

    fn trigger(&self) -> Option<Value> {
        let outputs = self.outputs?;
        let status = outputs.get("statusCode").and_then(Value::as_integer).and_then(|code| code.try_into().ok());
        let code = status.map(|status| ("code", expr::content::status_name(status).into()));
        let record = [("name", self.name().into()), ("outputs", outputs.clone()), ("status", "Succeeded".into())];
        Some(Value::object(record.into_iter().chain(code)))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        self.outputs.cloned()
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        let payload = self.version.parameter(parameter, &self.settings)?;
        self.read_a_secret.set(self.read_a_secret.get() || payload.secrecy != Secrecy::Clear);
        Some(payload.value)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.settings.app_setting(name).map(Value::from)
    }

    fn workflow(&self) -> Option<Value> {
        Some(self.version.describe(None))
    }

    fn callback_url(&self) -> Option<Value> {
        let workflow = self.engine.workflow(&self.version.workflow_name)?;
        Some(
            (self.engine.shared.callback_url)(
                self.engine.keyring(),
                &workflow,
                Callback::Trigger { name: self.name() },
            )
            .into(),
        )
    }
}
