use jiff::Timestamp;
use wdl::plan::{ActionId, VariableId};

use crate::secrecy::Trace;
use crate::value::Stub;
use crate::{Error, Value};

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

    /// Whether what it gives may hold stubs.
    fn has_stubs(&self) -> bool {
        false
    }

    /// The value that a stub stands for, which may hold more of them. None fails the evaluation, to be tried again.
    fn load(&self, _stub: &Stub) -> Option<Value> {
        None
    }

    /// Absent when nothing that it gives is secret, or nobody asks what is.
    fn trace(&self) -> Option<&Trace> {
        None
    }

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

impl dyn Context + '_ {
    /// A value with no stub at its top, which is enough to see its length or pick a member.
    pub fn open(&self, mut value: Value) -> Result<Value, Error> {
        while let Value::Stub(stub) = &value {
            value = self.load(stub).ok_or_else(not_loaded)?;
        }
        Ok(value)
    }

    /// A value with no stub anywhere. It asks for all that it lacks before it fails.
    #[inline]
    pub fn whole(&self, value: Value) -> Result<Value, Error> {
        if self.has_stubs() { self.with_stubs_loaded(value) } else { Ok(value) }
    }

    fn with_stubs_loaded(&self, value: Value) -> Result<Value, Error> {
        if value.as_str().is_none() {
            crate::effort::spend_on(std::slice::from_ref(&value))?;
        }
        let mut lacks = false;
        let whole = value.with_stubs_loaded(&mut |stub| {
            let loaded = self.load(stub);
            lacks |= loaded.is_none();
            loaded
        });
        if lacks { Err(not_loaded()) } else { Ok(whole.unwrap_or(value)) }
    }
}

fn not_loaded() -> Error {
    Error::new("a large value that it reads is not in memory")
}
