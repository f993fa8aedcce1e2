//! Where actions may stand, and the rules of single types.

use std::collections::{HashMap, HashSet};

use super::Checker;
use crate::catalogue::Role;
use crate::plan::{ActionId, Case, LoopKind, ROOT, Step, same_name};
use crate::symbols::Symbol;

impl Checker<'_> {
    pub(super) fn check_control(&mut self) {
        for (id, (node, action)) in self.symbols.actions.iter().zip(&self.plan.actions).enumerate() {
            match &action.step {
                Step::InitializeVariables(_) if node.block != ROOT => {
                    self.error(&node.place, "InvalidVariable", "Variables can be initialized only at the top level.");
                }
                Step::Response => self.check_outside_loops(id),
                Step::Terminate => {
                    self.check_outside_loops(id);
                    self.check_run_error(node);
                }
                Step::Switch { cases, .. } => self.check_switch(node, cases),
                Step::Loop { kind: LoopKind::Until { .. }, .. } => self.check_until(node),
                Step::Wait => self.check_wait(node),
                Step::Workflow { child } => self.check_child(node, child),
                _ => {}
            }
        }
        self.check_responses();
    }

    fn check_outside_loops(&mut self, id: ActionId) {
        let actions = &self.symbols.actions;
        if let Some(around) = self.symbols.containers(id).find(|container| actions[*container].is_loop()) {
            let (kind, name) = (&self.plan.actions[id].settings.type_name, actions[around].name);
            let message = format!("A {kind} action can't be inside a loop. Move it after '{name}'.");
            self.error(&actions[id].place, "InvalidWorkflowRunAction", message);
        }
    }

    fn check_run_error(&mut self, node: &Symbol) {
        let (status, error) = (node.place.at("/inputs/runStatus"), node.place.at("/inputs/runError"));
        if error.exists() && status.literal().is_some_and(|status| !status.is("Failed")) {
            self.error(&error, "InvalidValue", "'runError' goes only with the 'runStatus' Failed.");
        }
    }

    fn check_switch(&mut self, node: &Symbol, cases: &[Case]) {
        if let Some(on) = node.place.get("expression").literal().filter(|on| on.value != "") {
            self.error(&on, "InvalidValue", "A Switch needs an expression to switch on, not a fixed value.");
        }
        let mut values = HashSet::new();
        for (case, (_, branch)) in cases.iter().zip(node.place.get("cases").members()) {
            let value = branch.get("case");
            if !value.exists() {
                self.error(&value, "MissingField", format!("The case '{}' needs a value in 'case'.", case.name));
            } else if case.value.constant().is_some_and(|constant| !values.insert(constant)) {
                self.error(&value, "DuplicateCase", format!("An earlier case has the value {}.", value.quoted()));
            }
        }
    }

    fn check_until(&mut self, node: &Symbol) {
        let limit = node.place.get("limit");
        if !limit.get("count").exists() && !limit.get("timeout").exists() {
            self.error(&limit, "MissingField", "An Until needs a 'limit' with a 'count' or a 'timeout'.");
        }
        if limit.get("count").whole_number().is_some() {
            self.check_count(&limit.get("count"), self.environment.host.until_count.of(self.plan.kind));
        }
    }

    fn check_wait(&mut self, node: &Symbol) {
        let inputs = node.place.get("inputs");
        let (interval, until) = (inputs.get("interval"), inputs.get("until"));
        let is_sound = match (interval.exists(), until.exists()) {
            (true, false) => interval.is_computed() || interval.get("count").exists() && interval.get("unit").exists(),
            (false, true) => until.is_computed() || until.get("timestamp").exists(),
            _ => inputs.is_computed(),
        };
        if !is_sound {
            let message =
                "A Wait needs either an 'interval' with a 'count' and a 'unit', or 'until' with a 'timestamp'.";
            self.error(&inputs, "MissingField", message);
        }
    }

    fn check_child(&mut self, node: &Symbol, child: &str) {
        let paths = ["/inputs", "/inputs/host", "/inputs/host/workflow", "/inputs/host/workflow/id"];
        let places = paths.map(|path| node.place.at(path));
        if let Some(computed) = places.iter().find(|place| place.is_computed()) {
            return self.error(computed, "InvalidValue", "The workflow to call must be named, not computed.");
        }
        let [.., id] = &places;
        match &self.environment.workflows {
            _ if id.text().is_none_or(str::is_empty) => {}
            None => self.warn(id, "UnknownWorkflow", format!("This file alone can't show that '{child}' exists.")),
            Some(known) if known.iter().any(|name| same_name(name, child)) => {}
            Some(known) => {
                let nearest = self.symbols.nearest(child, known.iter().map(String::as_str));
                self.error(id, "NestedWorkflowNotFound", format!("There is no valid workflow '{child}'.{nearest}"));
            }
        }
    }

    fn check_responses(&mut self) {
        let mut schemas = HashMap::new();
        for node in self.symbols.actions.iter().filter(|action| action.is(Role::Response)) {
            let (status, schema) = (node.place.at("/inputs/statusCode"), node.place.at("/inputs/schema"));
            let Some(code) = status.whole_number() else { continue };
            if !matches!(code, 200..300 | 400..600) {
                let message = format!("A Response answers with 2xx, 4xx or 5xx. With {code} it will fail.");
                self.warn(&status, "ResponseWillFail", message);
            }
            if !schema.exists() {
                continue;
            }
            let (other, its_schema) = *schemas.entry(code).or_insert((node.name, schema.value));
            if its_schema != schema.value {
                self.error(&schema, "InvalidValue", format!("'{other}' also answers {code}, with another 'schema'."));
            }
        }
    }
}
