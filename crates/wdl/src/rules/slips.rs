//! What Azure saves, but is bound to fail or does something else than it seems to. These are only warnings.

use serde_json::Value;

use super::Checker;
use crate::catalogue::{Control, Role};
use crate::located::Located;
use crate::plan::{Step, VariableChange, VariableType};
use crate::symbols::Symbol;

impl Checker<'_> {
    pub(super) fn check_slips(&mut self) {
        let (symbols, plan) = (self.symbols, self.plan);
        for (declaration, variable) in symbols.variables.iter().zip(&plan.variables) {
            // A type that isn't known is an error already.
            if declaration.place.get("type").is(&type_name(variable.kind)) {
                self.check_assignment(&declaration.place.get("value"), &variable.name, variable.kind);
            }
        }
        for (node, action) in symbols.actions.iter().zip(&plan.actions) {
            if let Step::ChangeVariable(variable, change) = action.step {
                self.check_change(node, &plan.variables[variable].name, plan.variables[variable].kind, change);
            }
            if node.is(Role::If) || node.is(Role::Until) {
                self.check_condition(&node.place.get("expression"));
            }
            if action.static_result.is_some() {
                let message =
                    format!("'{}' is mocked: real runs too get its static result, and it makes no call.", node.name);
                self.warn(&node.place.at("/runtimeConfiguration/staticResult"), "Mocked", message);
            }
            let fields = node.entry.into_iter().flat_map(|entry| entry.fields);
            for zone in
                fields.filter(|field| matches!(field.control, Control::TimeZone)).map(|it| node.place.at(it.path))
            {
                if let Some(message) = self.unknown_time_zone(&zone) {
                    self.warn(&zone, "ActionWillFail", message);
                }
            }
        }
    }

    fn check_assignment(&mut self, given: &Located, name: &str, kind: VariableType) {
        let (found, fits) = match given.value {
            Value::Null => return,
            Value::String(_) if given.is_computed() => return,
            Value::String(_) => ("text", kind == VariableType::String),
            Value::Number(number) => {
                ("a number", kind == VariableType::Float || kind == VariableType::Integer && number.is_i64())
            }
            Value::Bool(_) => ("a boolean", kind == VariableType::Boolean),
            Value::Array(_) => ("an array", kind == VariableType::Array),
            Value::Object(_) => ("an object", kind == VariableType::Object),
        };
        if !fits {
            let hint = if kind == VariableType::String { " Put it in double quotes to make it text." } else { "" };
            let (kind, value) = (type_name(kind), given.quoted());
            let message = format!("'{name}' is of type {kind} and {value} is {found}, so the action will fail.{hint}");
            self.warn(given, "ActionWillFail", message);
        }
    }

    fn check_change(&mut self, node: &Symbol, name: &str, kind: VariableType, change: VariableChange) {
        let (is_possible, assigns) = match change {
            VariableChange::Set => (true, true),
            VariableChange::Increment | VariableChange::Decrement => {
                (matches!(kind, VariableType::Integer | VariableType::Float), true)
            }
            VariableChange::AppendToString => (kind == VariableType::String, false),
            VariableChange::AppendToArray => (kind == VariableType::Array, false),
        };
        if !is_possible {
            let message =
                format!("'{name}' is of type {}, which this action can't change, so it will fail.", type_name(kind));
            self.warn(&node.place.at("/inputs/name"), "ActionWillFail", message);
        } else if assigns {
            self.check_assignment(&node.place.at("/inputs/value"), name, kind);
        }
    }

    fn check_condition(&mut self, clause: &Located) {
        for (function, operands) in clause.members() {
            if function.eq_ignore_ascii_case("not") && operands.value.is_object() {
                self.check_condition(&operands);
            } else if ["and", "or", "not"].iter().any(|logic| logic.eq_ignore_ascii_case(function)) {
                operands.items().for_each(|inner| self.check_condition(&inner));
            } else if operands.items().count() == 2 && operands.items().all(|operand| operand.value == "") {
                let message =
                    "Both sides of a comparison are empty, so it always comes out the same. Fill it in or remove it.";
                operands.items().take(1).for_each(|left| self.warn(&left, "EmptyCondition", message));
            }
        }
    }
}

fn type_name(kind: VariableType) -> String {
    format!("{kind:?}").to_lowercase()
}
