//! Functions that read the run: its trigger, actions, loops, variables and settings.

use super::{Arguments, Body, Function, plain};
use crate::content::{self, FORM_KEY, PARTS_KEY};
use crate::error::{Result, fail, quoted};
use crate::{Context, Error, Names, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("trigger", |call| available(call.scope.context.trigger(), "the trigger")),
    plain("triggerOutputs", |call| available(call.scope.context.trigger_outputs(), "the trigger")),
    plain("triggerBody", trigger_body),
    plain("action", |call| available(call.scope.context.current_action(), "the current action")),
    plain("workflow", |call| available(call.scope.context.workflow(), "the workflow")),
    plain("listCallbackUrl", |call| available(call.scope.context.callback_url(), "a callback address")),
    plain("item", item),
    plain("appsetting", app_setting),
    reference("actions", Reference::Action),
    reference("outputs", Reference::Outputs),
    reference("body", Reference::Body),
    reference("result", Reference::Result),
    reference("items", Reference::Items),
    reference("iterationIndexes", Reference::IterationIndex),
    reference("variables", Reference::Variable),
    reference("parameters", Reference::Parameter),
    plain("triggerFormDataValue", |call| form_value(&whole_trigger_body(call)?, call.string(0)?)),
    plain("triggerFormDataMultiValues", |call| Ok(form_values(&whole_trigger_body(call)?, call.string(0)?)?.into())),
    plain("triggerMultipartBody", |call| part_body(&whole_trigger_body(call)?, call.count(0)?)),
    plain("formDataValue", |call| form_value(&action_body(call)?, call.string(1)?)),
    plain("formDataMultiValues", |call| Ok(form_values(&action_body(call)?, call.string(1)?)?.into())),
    plain("multipartBody", |call| part_body(&action_body(call)?, call.count(1)?)),
];

const fn reference(name: &'static str, reference: Reference) -> Function {
    Function { name, body: Body::Reference(reference) }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Reference {
    Action,
    Outputs,
    Body,
    Result,
    Items,
    IterationIndex,
    Variable,
    Parameter,
}

impl Reference {
    pub fn index(self, names: &dyn Names, name: &str) -> Option<usize> {
        match self {
            Self::Variable => names.variable(name),
            Self::Parameter => names.parameter(name),
            _ => names.action(name),
        }
    }

    pub fn read_named(self, context: &dyn Context, name: &str) -> Result {
        let noun = match self {
            Self::Variable => "variable",
            Self::Parameter => "parameter",
            _ => "action",
        };
        match context.names().and_then(|names| self.index(names, name)) {
            Some(index) => self.read(context, index, name),
            None => fail!("there is no {noun} {}", quoted(name)),
        }
    }

    pub fn read(self, context: &dyn Context, index: usize, name: &str) -> Result {
        const NOT_ENDED: &str = "has not ended at this point of the run";
        let (value, otherwise) = match self {
            Self::Action => (context.action(index), NOT_ENDED),
            Self::Outputs => (context.outputs(index), NOT_ENDED),
            Self::Body => (context.body(index), NOT_ENDED),
            Self::Result => (context.result(index), "is not a scope, loop or condition that has ended"),
            Self::Items => (context.items(index), "is not a Foreach around this action"),
            Self::IterationIndex => {
                (context.iteration_index(index).map(|pass| i64::from(pass).into()), "is not a loop around this action")
            }
            Self::Variable => (context.variable(index), "has not been initialised"),
            Self::Parameter => (context.parameter(index), "has no value"),
        };
        value.ok_or_else(|| Error::new(format!("{} {otherwise}", quoted(name))))
    }
}

fn available(value: Option<Value>, subject: &str) -> Result {
    value.ok_or_else(|| Error::new(format!("{subject} is not available here")))
}

fn trigger_body(call: &Arguments) -> Result {
    let outputs = available(call.scope.context.trigger_outputs(), "the trigger")?;
    Ok(call.scope.context.open(outputs)?.get("body").cloned().unwrap_or_default())
}

fn whole_trigger_body(call: &Arguments) -> Result {
    call.scope.context.whole(trigger_body(call)?)
}

fn action_body(call: &Arguments) -> Result {
    call.scope.context.whole(Reference::Body.read_named(call.scope.context, call.string(0)?)?)
}

fn item(call: &Arguments) -> Result {
    let item = call.scope.item.cloned().or_else(|| call.scope.context.item());
    item.ok_or_else(|| Error::new("there is an item only inside a Foreach, Query, Select or Table"))
}

fn app_setting(call: &Arguments) -> Result {
    let name = call.string(0)?;
    call.scope.context.app_setting(name).ok_or_else(|| Error::new(format!("there is no app setting {}", quoted(name))))
}

fn form_value(body: &Value, key: &str) -> Result {
    let mut values = form_values(body, key)?;
    if values.len() > 1 {
        fail!("the form has {} fields named {}", values.len(), quoted(key));
    }
    Ok(values.pop().unwrap_or_default())
}

fn form_values(body: &Value, key: &str) -> Result<Vec<Value>> {
    if let Some(fields) = body.get(FORM_KEY).and_then(Value::as_array) {
        let named = fields.iter().filter(|field| field.get("key").and_then(Value::as_str) == Some(key));
        return Ok(named.filter_map(|field| field.get("value").cloned()).collect());
    }
    let Some(parts) = body.get(PARTS_KEY).and_then(Value::as_array) else { fail!("the body is not a form") };
    Ok(parts.iter().filter_map(|part| content::field_value(part, key)).collect())
}

fn part_body(body: &Value, index: usize) -> Result {
    let Some(parts) = body.get(PARTS_KEY).and_then(Value::as_array) else { fail!("the body is not multipart") };
    let Some(part) = parts.get(index) else { fail!("there is no part {index}: the body has {}", parts.len()) };
    Ok(part.get("body").cloned().unwrap_or_default())
}
