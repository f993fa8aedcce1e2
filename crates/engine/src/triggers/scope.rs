//! Evaluates a trigger's own expressions, and tells when what they stand for has changed.

use std::cell::RefCell;

use expr::secrecy::{Failed, Secrets, Trace};
use expr::{Compiled, Context, Names, Value};
use jiff::Timestamp;
use url::Position;
use wdl::{Part, Template};

use super::cursor::Reason;
use super::trigger::Trigger;
use crate::TriggerScope;
use crate::connector::connection_address;
use crate::sequencer::credentials::{mask, secrets_of_call};
use crate::trigger_state::Fingerprint;

pub struct Evaluated {
    pub value: Value,
    pub fingerprint: Fingerprint,
    /// Those that a call with this value sends.
    pub secrets: Secrets,
}

/// Notes each value that is read from outside the template.
struct Noting<'a> {
    scope: &'a dyn Context,
    outputs: Option<Value>,
    read: RefCell<Vec<Value>>,
}

impl Trigger {
    /// `outputs` is what `triggerOutputs()` gives.
    pub fn evaluate(&self, template: &Template, outputs: Option<Value>) -> Result<Evaluated, Reason> {
        let scope = TriggerScope::new(&self.worker, &self.workflow.version, self.index, None);
        let noting = Noting { scope: &scope, outputs, read: RefCell::default() };
        let compiled = Compiled::new(template, scope.names());
        // Tracing reads some values twice, so it is no part of the fingerprint.
        let traced = compiled.trace(&noting);
        noting.read.take();
        let value = compiled.evaluate(&noting).map_err(|error| {
            let secrets = traced.as_ref().err().map(|failed| failed.secrets.clone()).unwrap_or_default();
            Reason::failed("InvalidTemplate", scope.describe(&Failed { error, secrets }))
        })?;
        let (shown, credentials) = mask(&traced.unwrap_or_default().hidden_if(self.plan().settings.secure_inputs));
        let secrets = secrets_of_call(&shown, credentials.as_ref(), &self.worker.workflows.settings());
        // A connection that leads elsewhere needs a new subscription, and polling from the start.
        let connections = self.worker.workflows.settings().connections.clone();
        let endpoint = connection_address(&self.plan().settings, &value, &connections);
        noting.note(endpoint.map(|address| address[..Position::AfterPath].into()));
        let inputs = Value::array([spelling(template), noting.read.take().into()]);
        let digest = self.worker.keyring.digest("trigger basis", inputs.to_json().as_bytes());
        Ok(Evaluated {
            value,
            secrets,
            fingerprint: Fingerprint(u128::from_le_bytes(std::array::from_fn(|byte| digest[byte]))),
        })
    }
}

/// The template as plain data, with its expressions as text.
pub fn spelling(template: &Template) -> Value {
    match template {
        Template::Literal(value) => value.into(),
        Template::Expression(source) => format!("@{}", source.text).into(),
        Template::Interpolation(parts) => Value::array(parts.iter().map(|part| match part {
            Part::Text(text) => text.as_str().into(),
            Part::Expression(source) => format!("@{}", source.text).into(),
        })),
        Template::Array(elements) => Value::array(elements.iter().map(spelling)),
        Template::Object(members) => {
            let mut members: Vec<_> =
                members.iter().map(|(key, value)| (spelling(key).to_json(), spelling(value))).collect();
            // Editors reorder keys, which changes nothing.
            members.sort_by(|left, right| left.0.cmp(&right.0));
            Value::object(members)
        }
        Template::Call { name, arguments } => {
            Value::object([(name.as_str(), Value::array(arguments.iter().map(spelling)))])
        }
    }
}

impl Noting<'_> {
    fn note(&self, value: Option<Value>) -> Option<Value> {
        self.read.borrow_mut().extend(value.clone());
        value
    }
}

impl Context for Noting<'_> {
    fn now(&self) -> Timestamp {
        self.scope.now()
    }

    fn names(&self) -> Option<&dyn Names> {
        self.scope.names()
    }

    fn trace(&self) -> Option<&Trace> {
        self.scope.trace()
    }

    fn trigger(&self) -> Option<Value> {
        Some(Value::object([("outputs", self.outputs.clone().unwrap_or_default())]))
    }

    fn trigger_outputs(&self) -> Option<Value> {
        Some(self.outputs.clone().unwrap_or_default())
    }

    fn parameter(&self, parameter: usize) -> Option<Value> {
        self.note(self.scope.parameter(parameter))
    }

    fn app_setting(&self, name: &str) -> Option<Value> {
        self.note(self.scope.app_setting(name))
    }

    fn workflow(&self) -> Option<Value> {
        self.scope.workflow()
    }

    fn callback_url(&self) -> Option<Value> {
        self.note(self.scope.callback_url())
    }
}
