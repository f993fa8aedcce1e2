//! The functions that expressions call, and the actions, loops, variables and parameters that they name.

use std::collections::{HashMap, HashSet};

use super::Checker;
use crate::catalogue::{FUNCTIONS, Role, Subject};
use crate::compile::{Call, Owner, Usage, script};
use crate::plan::{ActionId, Step, VariableChange, VariableId};
use crate::symbols::Symbol;
use crate::{Problem, Severity, pointer};

impl<'a> Checker<'a> {
    pub(super) fn check_references(&mut self) {
        for usage in self.usages {
            let mut found: Vec<_> = usage.calls.iter().filter_map(|call| self.check_call(usage, call)).collect();
            found.dedup();
            self.problems.append(&mut found);
        }
        for (id, (node, action)) in self.symbols.actions.iter().zip(&self.plan.actions).enumerate() {
            if let Step::ChangeVariable(variable, _) = action.step
                && let Err(message) = self.is_initialized(variable, Owner::Action(id))
            {
                self.error(&node.place.at("/inputs/name"), "InvalidVariable", message);
            }
            if node.is(Role::Script) {
                self.check_script(id);
            }
        }
        self.check_parameter_values();
    }

    fn check_call(&self, usage: &Usage, call: &Call) -> Option<Problem> {
        let problem = |severity, code, message| Some(Problem::new(severity, code, &usage.pointer, message));
        let Some(function) = call.function else {
            let nearest = self.symbols.nearest(&call.name, FUNCTIONS.iter().map(|function| function.name));
            // Azure lets one pass in an argument that goes unevaluated.
            let severity = if call.is_certain { Severity::Error } else { Severity::Warning };
            return problem(severity, "UnknownFunction", format!("There is no function '{}'.{nearest}", call.name));
        };
        if !function.takes(call.arguments) {
            let message = format!("{} will fail when called with {} arguments.", function.signature, call.arguments);
            return problem(Severity::Warning, "WrongArgumentCount", message);
        }
        let name = call.target.as_deref()?;
        let verdict = match function.subject? {
            Subject::Action | Subject::Container => self.check_action(usage, name),
            Subject::LoopItem => self.check_loop(usage, name, Symbol::has_items, "a Foreach"),
            Subject::LoopIndex => self.check_loop(usage, name, Symbol::is_loop, "a loop"),
            Subject::Variable if self.sets_what_it_reads(usage, name) => {
                let message =
                    format!("SetVariable can't read '{name}', which it sets. Compute the value in a Compose.");
                return problem(Severity::Error, "WorkflowRunActionInputsInvalidProperty", message);
            }
            Subject::Variable => match self.symbols.variable_id(name) {
                Some(variable) => self.is_initialized(variable, usage.owner),
                None => Err(self.symbols.no_such_variable(name)),
            },
            Subject::Trigger | Subject::Item | Subject::Parameter => Ok(()),
        };
        problem(Severity::Error, "InvalidTemplate", verdict.err()?)
    }

    fn check_action(&self, usage: &Usage, name: &str) -> Result<(), String> {
        let symbols = self.symbols;
        let target = symbols.action_id(name).ok_or_else(|| symbols.no_such_action(name))?;
        let reader = match usage.owner {
            Owner::Outputs => return Ok(()),
            Owner::Trigger => return Err(format!("A trigger can't read the action '{name}'.")),
            Owner::Action(reader) => reader,
        };
        if self.before[reader][target] || symbols.holds(reader, target) && self.looks_back(usage, reader) {
            Ok(())
        } else if reader == target {
            Err("An action can't read its own result.".to_owned())
        } else if symbols.holds(target, reader) {
            Err(format!("'{name}' holds this action, so it has no result yet."))
        } else {
            let reader = symbols.actions[reader].name;
            Err(format!("'{reader}' can't read '{name}', since it doesn't run after it."))
        }
    }

    fn check_loop(&self, usage: &Usage, name: &str, fits: fn(&Symbol<'a>) -> bool, noun: &str) -> Result<(), String> {
        let symbols = self.symbols;
        let target = symbols.action_id(name).ok_or_else(|| symbols.no_such_action(name))?;
        if symbols.actions[target].entry.is_some() && !fits(&symbols.actions[target]) {
            return Err(format!("'{name}' is not {noun}."));
        }
        match usage.owner {
            Owner::Action(id) if symbols.holds(target, id) && (id != target || self.looks_back(usage, id)) => Ok(()),
            _ => Err(format!("The loop '{name}' can be read this way only from inside it.")),
        }
    }

    /// Whether the expression is evaluated once its action has done its work.
    fn looks_back(&self, usage: &Usage, id: ActionId) -> bool {
        let action = &self.symbols.actions[id];
        let is_in = |path| pointer::is_within(&usage.pointer, &action.place.at(path).pointer);
        action.is(Role::Until) && is_in("/expression")
            || is_in("/trackedProperties")
            || action.is(Role::Operation) && is_in("/inputs/unsubscribe")
    }

    fn sets_what_it_reads(&self, usage: &Usage, name: &str) -> bool {
        let Owner::Action(id) = usage.owner else { return false };
        let Step::ChangeVariable(set, VariableChange::Set) = self.plan.actions[id].step else { return false };
        self.symbols.variable_id(name) == Some(set) && !self.looks_back(usage, id)
    }

    fn is_initialized(&self, variable: VariableId, reader: Owner) -> Result<(), String> {
        let variable = &self.symbols.variables[variable];
        let (name, initializer) = (variable.name, self.symbols.actions[variable.action].name);
        match reader {
            Owner::Trigger => Err(format!("A trigger can't read the variable '{name}'.")),
            Owner::Action(id) if !self.before[id][variable.action] => {
                Err(format!("'{name}' is initialized by '{initializer}', and this action doesn't run after that."))
            }
            _ => Ok(()),
        }
    }

    /// Only warnings, since what looks like a mention may be in a comment.
    fn check_script(&mut self, id: ActionId) {
        let inputs = self.symbols.actions[id].place.get("inputs");
        let mut seen = HashSet::new();
        for name in script::mentions(&inputs).actions.into_iter().filter(|name| seen.insert(*name)) {
            let message = match self.symbols.action_id(name) {
                None => self.symbols.no_such_action(name),
                Some(target) if self.before[id][target] => continue,
                Some(_) => format!("The script reads '{name}', but doesn't run after it."),
            };
            self.warn(&inputs.get("code"), "ScriptReference", message);
        }
    }

    /// Reports each parameter without a value once, where it is first read.
    fn check_parameter_values(&mut self) {
        let given = self.environment.parameters.as_deref();
        let unset = self.plan.parameters.iter().filter(|parameter| parameter.default.is_none());
        let mut unset: HashMap<_, _> =
            unset.map(|parameter| (parameter.name.to_lowercase(), &parameter.name)).collect();
        given.into_iter().flatten().for_each(|name| _ = unset.remove(&name.to_lowercase()));
        let with_default = self.plan.parameters.iter().filter(|parameter| parameter.default.is_some());
        let set = with_default.map(|parameter| &parameter.name).chain(given.into_iter().flatten()).map(String::as_str);
        for usage in self.usages {
            let reads = usage.calls.iter().filter(|call| call.subject() == Some(Subject::Parameter));
            for name in reads.filter_map(|call| unset.remove(&call.target.as_ref()?.to_lowercase())) {
                let (severity, place) = match given {
                    Some(_) => (Severity::Error, "in the definition or in parameters.json"),
                    None => (Severity::Warning, "in this file; parameters.json must give it one"),
                };
                let nearest = self.symbols.nearest(name, set.clone());
                let message = format!("The parameter '{name}' has no value {place}.{nearest}");
                self.problems.push(Problem::new(severity, "UnknownParameter", &usage.pointer, message));
            }
        }
    }
}
