use jiff::Timestamp;
use wdl::plan::{ActionId, VariableId};

use crate::Value;

/// Turns names into indexes: once at compile time when a name is a literal, else on each evaluation.
pub trait Names {
    fn action(&self, name: &str) -> Option<ActionId>;
    fn variable(&self, name: &str) -> Option<VariableId>;
    fn parameter(&self, name: &str) -> Option<usize>;
}

impl Names for wdl::Plan {
    fn action(&self, name: &str) -> Option<ActionId> {
        self.action_id(name)
    }

    fn variable(&self, name: &str) -> Option<VariableId> {
        self.variable_id(name)
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.parameter_id(name)
    }
}

/// What an expression can see. `None` means "not available here", which the calling function reports by name.
pub trait Context {
    fn now(&self) -> Timestamp;

    fn names(&self) -> Option<&dyn Names> {
        None
    }

    /// The record that `trigger()` gives.
    fn trigger(&self) -> Option<Value> {
        None
    }

    fn trigger_outputs(&self) -> Option<Value> {
        None
    }

    /// The record that `actions(name)` gives.
    fn action(&self, _action: ActionId) -> Option<Value> {
        None
    }

    /// Null for an action that has none. After a Foreach, an array with an element per iteration.
    fn outputs(&self, _action: ActionId) -> Option<Value> {
        None
    }

    /// `outputs(name).body`, per iteration after a Foreach.
    fn body(&self, _action: ActionId) -> Option<Value> {
        None
    }

    /// The record that `action()` gives.
    fn current_action(&self) -> Option<Value> {
        None
    }

    fn result(&self, _container: ActionId) -> Option<Value> {
        None
    }

    /// The element of the innermost Foreach. Data operations supply their own.
    fn item(&self) -> Option<Value> {
        None
    }

    fn items(&self, _foreach: ActionId) -> Option<Value> {
        None
    }

    fn iteration_index(&self, _enclosing_loop: ActionId) -> Option<u32> {
        None
    }

    fn variable(&self, _variable: VariableId) -> Option<Value> {
        None
    }

    fn parameter(&self, _parameter: usize) -> Option<Value> {
        None
    }

    fn app_setting(&self, _name: &str) -> Option<Value> {
        None
    }

    fn workflow(&self) -> Option<Value> {
        None
    }

    fn callback_url(&self) -> Option<Value> {
        None
    }
}
