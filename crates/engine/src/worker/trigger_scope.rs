use std::sync::Arc;

use expr::secrecy::{Failed, Trace};
use expr::{Context, Names, Value};
use jiff::Timestamp;

use super::{Callback, Worker, now};
use crate::record::Payload;
use crate::settings::CONCEALED;
use crate::{Settings, Version};

/// What a trigger's own expressions see, before there is a run.
pub struct TriggerScope<'a> {
    worker: &'a Worker,
    version: &'a Version,
    trigger: usize,
    settings: Arc<Settings>,
    outputs: Option<Payload>,
    trace: Trace,
}

impl<'a> TriggerScope<'a> {
    /// `outputs` are those of a firing, if there has been one.
    pub fn new(worker: &'a Worker, version: &'a Version, trigger: usize, outputs: Option<Payload>) -> Self {
        Self { worker, version, trigger, settings: worker.workflows.settings(), outputs, trace: Trace::default() }
    }

    fn name(&self) -> &str {
        &self.version.plan().triggers[self.trigger].name
    }

    /// An error's text, as a trigger's history may have it.
    pub fn describe(&self, Failed { error, secrets }: &Failed) -> String {
        let settings = &self.version.plan().triggers[self.trigger].settings;
        if settings.secure_inputs || settings.secure_outputs {
            return CONCEALED.to_owned();
        }
        self.settings.scrub(&error.to_string(), secrets)
    }
}

impl Context for TriggerScope<'_> {
    fn now(&self) -> Timestamp {
        now()
    }

    fn names(&self) -> Option<&dyn Names> {
        Some(self.version.plan())
    }

    fn trace(&self) -> Option<&Trace> {
        Some(&self.trace)
    }

    fn trigger(&self) -> Option<Value> {
        let (outputs, text) = (self.outputs.clone()?, |text: &str| Payload::clear(text.into()));
        let status = outputs.value.get("statusCode").and_then(Value::as_integer).and_then(|code| code.try_into().ok());
        let code = status.map(|status| ("code", text(&expr::content::status_name(status))));
        let record = [("name", text(self.name())), ("outputs", outputs), ("status", text("Succeeded"))];
        self.trace.read(Payload::object(record.into_iter().chain(code)))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        self.trace.read(self.outputs.clone()?)
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        self.trace.read(self.version.parameter(parameter, &self.settings)?)
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.trace.read(self.settings.read(name)?)
    }

    fn workflow(&self) -> Option<Value> {
        Some(self.version.describe(None))
    }

    fn callback_url(&self) -> Option<Value> {
        let workflow = self.worker.workflows.get(&self.version.workflow_name)?;
        let callback = Callback::Trigger { name: self.name() };
        Some((self.worker.callback_url)(&self.worker.keyring, &workflow, callback).into())
    }
}
