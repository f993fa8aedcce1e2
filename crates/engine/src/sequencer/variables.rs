//! The variable actions.

use expr::{Failure, Value};
use wdl::plan::{Kind, VariableChange, VariableId, VariableType};

use super::Sequencer;
use super::ending::{Ending, Refusal};
use crate::record::{Change, ChangeKind, Payload, Place, Secrecy};

fn refusal(code: &'static str, message: String) -> Refusal {
    Refusal::plain(Failure::bad_request(code, message))
}

fn empty(kind: VariableType) -> Value {
    match kind {
        VariableType::String => "".into(),
        VariableType::Integer => Value::Integer(0),
        VariableType::Float => Value::Float(0.0),
        VariableType::Boolean => Value::Bool(false),
        VariableType::Array => Value::array([]),
        VariableType::Object => Value::Null,
    }
}

fn holds(kind: VariableType, value: &Value) -> bool {
    matches!(
        (kind, value),
        (_, Value::Null)
            | (VariableType::String, Value::String(_))
            | (VariableType::Integer | VariableType::Float, Value::Integer(_))
            | (VariableType::Float, Value::Float(_) | Value::Numeral(_))
            | (VariableType::Boolean, Value::Bool(_))
            | (VariableType::Array, Value::Array(_))
            | (VariableType::Object, Value::Object(_))
    )
}

impl Sequencer {
    pub(super) fn initialize(&self, place: &Place, variables: &[VariableId]) -> Result<Ending, Refusal> {
        let inputs = self.inputs(place)?;
        let entries = inputs.value.get("variables").and_then(Value::as_array).unwrap_or_default();
        let mut changes = Vec::with_capacity(variables.len());
        for (index, (variable, entry)) in variables.iter().copied().zip(entries).enumerate() {
            let kind = self.state.program().plan.variables[variable].kind;
            let value = entry.get("value").cloned().unwrap_or_else(|| empty(kind));
            self.check_assignment(variable, &value)?;
            let operand = Payload { value, secrecy: inputs.secrecy.member("variables").element(index).member("value") };
            changes.push(Change { variable, kind: ChangeKind::Set, operand });
        }
        Ok(Ending { inputs: Some(inputs), changes, ..Ending::quiet() })
    }

    pub(super) fn change(&self, place: &Place, variable: VariableId, how: VariableChange) -> Result<Ending, Refusal> {
        let inputs = self.inputs(place)?;
        let given = inputs.value.get("value").cloned().unwrap_or_default();
        let planned = match how {
            VariableChange::Set => {
                self.check_assignment(variable, &given).map(|()| (ChangeKind::Set, given.clone(), Some(given)))
            }
            VariableChange::Increment => self.add(place, variable, given, 1),
            VariableChange::Decrement => self.add(place, variable, given, -1),
            VariableChange::AppendToString => self.append_text(variable, &given),
            VariableChange::AppendToArray => self.append_element(variable, given),
        };
        let (kind, value, result) = match planned {
            Ok(planned) => planned,
            Err(refusal) => return Ok(Ending { inputs: Some(inputs), ..self.refused(place, refusal) }),
        };
        let secrecy = match (kind, inputs.secrecy.member("value")) {
            // The operand is then the text of what was given.
            (ChangeKind::AppendText, parts @ Secrecy::Parts(_)) => parts.flattened(),
            (_, secrecy) => secrecy,
        };
        let outputs = result.map(|value| {
            let name = Payload::clear(self.state.program().plan.variables[variable].name.as_str().into());
            let kept = Some(self.state.variable_at(place, variable)).filter(|_| kind != ChangeKind::Set);
            let secrecy = kept.map(|kept| kept.secrecy.clone()).unwrap_or_default().joined(secrecy.clone());
            let body = Payload::object([("name", name), ("value", Payload { value, secrecy })]);
            Payload::object([("body", body)]).hidden_if(inputs.is_hidden())
        });
        let changes = vec![Change { variable, kind, operand: Payload { value, secrecy } }];
        Ok(Ending { inputs: Some(inputs), outputs, changes, ..Ending::quiet() })
    }

    fn add(&self, place: &Place, variable: VariableId, step: Value, sign: i8) -> Result<Planned, Refusal> {
        self.check_type(variable, "be counted", |kind| matches!(kind, VariableType::Integer | VariableType::Float))?;
        self.check_assignment(variable, &step)?;
        let step = match step.rounded() {
            Value::Float(step) => Some(Value::Float(step * f64::from(sign))),
            step => step.as_integer().unwrap_or(1).checked_mul(sign.into()).map(Value::Integer),
        };
        let sum = step.as_ref().and_then(|step| self.state.variable_at(place, variable).plus(step));
        let overflow = || refusal("InvalidVariableOperation", "The result is too large for the variable.".to_owned());
        step.zip(sum).map(|(step, sum)| (ChangeKind::Add, step, Some(sum))).ok_or_else(overflow)
    }

    fn append_text(&self, variable: VariableId, more: &Value) -> Result<Planned, Refusal> {
        self.check_type(variable, "have text appended", |kind| kind == VariableType::String)?;
        let text = more.to_text();
        self.check_size(variable, self.state.variables[variable].size + text.len())?;
        Ok((ChangeKind::AppendText, if more.as_str().is_some() { more.clone() } else { (*text).into() }, None))
    }

    fn append_element(&self, variable: VariableId, element: Value) -> Result<Planned, Refusal> {
        self.check_type(variable, "have an element appended", |kind| kind == VariableType::Array)?;
        if matches!(element, Value::Array(_) | Value::Null) {
            let message = format!("A value of type {} can't be appended to an array variable.", element.type_name());
            return Err(refusal("InvalidVariableOperation", message));
        }
        let held = &self.state.variables[variable];
        let limit = self.settings.host.array_variable_items;
        if held.value().as_array().is_some_and(|elements| elements.len() >= limit) {
            let message =
                format!("An array variable holds {limit} items (Runtime.Backend.DefaultAppendArrayItemsLimit).");
            return Err(refusal("VariableSizeLimitExceeded", message));
        }
        self.check_size(variable, held.size + element.size())?;
        Ok((ChangeKind::AppendElement, element, None))
    }

    fn check_assignment(&self, variable: VariableId, value: &Value) -> Result<(), Refusal> {
        let action = format_args!("take a value of type {}", value.type_name());
        self.check_type(variable, action, |kind| holds(kind, value))?;
        self.check_size(variable, value.as_str().map_or_else(|| value.size(), str::len))
    }

    fn check_type(
        &self,
        variable: VariableId,
        action: impl std::fmt::Display,
        allows: impl Fn(VariableType) -> bool,
    ) -> Result<(), Refusal> {
        let wdl::plan::Variable { name, kind } = &self.state.program().plan.variables[variable];
        if allows(*kind) {
            return Ok(());
        }
        Err(refusal("InvalidVariableOperation", format!("The variable '{name}' of type {kind:?} can't {action}.")))
    }

    fn check_size(&self, variable: VariableId, size: usize) -> Result<(), Refusal> {
        let plan = &self.state.program().plan;
        let limit = self.settings.host.variable_size.of(plan.kind);
        if size <= limit {
            return Ok(());
        }
        let (name, stateless) =
            (&plan.variables[variable].name, if plan.kind == Kind::Stateless { "Stateless" } else { "" });
        let setting = format!("Runtime.Backend.VariableOperation.Maximum{stateless}VariableSize");
        let message = format!("The variable '{name}' would hold {size} bytes, and the limit is {limit} ({setting}).");
        Err(refusal("VariableSizeLimitExceeded", message))
    }
}

/// A change, its operand, and the variable's new value when that is cheap to record.
type Planned = (ChangeKind, Value, Option<Value>);
