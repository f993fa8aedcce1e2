//! What Millrace can't run, and what stateless workflows can't do.

use super::Checker;
use crate::catalogue::{Entry, Role};
use crate::compile::Owner;
use crate::connection::consumption_name;
use crate::located::Located;
use crate::symbols::Symbol;
use crate::{Problem, Severity};

impl Checker<'_> {
    pub(super) fn check_support(&mut self) {
        let symbols = self.symbols;
        for (nodes, noun) in [(&symbols.triggers, "trigger"), (&symbols.actions, "action")] {
            for (node, entry) in nodes.iter().filter_map(|node| Some((node, node.entry?))) {
                if entry.runnable {
                    self.check_details(node);
                } else {
                    let message =
                        format!("Millrace can't run the {} {noun} '{}' yet.", describe(node, entry), node.name);
                    self.unsupported(&node.place.get("type").pointer, message);
                }
            }
        }
        self.check_functions();
        if self.is_stateless() {
            self.check_stateless();
        }
    }

    fn check_details(&mut self, node: &Symbol) {
        let monthly = node.place.at("/recurrence/schedule/monthlyOccurrences");
        if monthly.is_computed() || monthly.items().next().is_some() {
            self.unsupported(&monthly.pointer, "Millrace can't schedule by 'monthlyOccurrences' yet.".to_owned());
        }
        let sessions = node.place.at("/inputs/parameters/isSessionsEnabled");
        if node.is(Role::Listening) && (*sessions.value == true || sessions.is("true")) {
            self.unsupported(&sessions.pointer, "Millrace can't receive from Service Bus sessions yet.".to_owned());
        }
        if node.is(Role::Request) {
            let inputs = node.place.get("inputs");
            let enforced_schema = node.has_option("EnableSchemaValidation").then(|| inputs.get("schema"));
            let fixed = [inputs.get("method"), inputs.get("relativePath")].into_iter().chain(enforced_schema);
            for place in fixed.filter(Located::holds_expression).chain(Some(inputs).filter(Located::is_computed)) {
                let message = format!("Millrace can't take an expression in a Request trigger's '{}'.", place.key());
                self.unsupported(&place.pointer, message);
            }
        }
    }

    fn check_functions(&mut self) {
        let symbols = self.symbols;
        let in_agent = |id| symbols.containers(id).any(|container| symbols.actions[container].is(Role::Agent));
        // An agent has been reported already.
        for usage in self.usages.iter().filter(|usage| !matches!(usage.owner, Owner::Action(id) if in_agent(id))) {
            if let Some(function) = usage.calls.iter().filter_map(|call| call.function).find(|known| !known.runnable) {
                self.unsupported(&usage.pointer, format!("Millrace can't run the function '{}' yet.", function.name));
            }
        }
    }

    fn check_stateless(&mut self) {
        let symbols = self.symbols;
        let needs_state = |node: &Symbol| node.entry.filter(|entry| !entry.stateless).map(|entry| entry.type_name);
        for trigger in &symbols.triggers {
            if let Some(kind) = needs_state(trigger) {
                let message = format!("A stateless workflow can't have a {kind} trigger. Make it Stateful.");
                self.error(&trigger.place.get("type"), "NotStateless", message);
            }
            // A queue keeps each message until its run has ended, so a batch needs no store.
            if let Some(split_on) = trigger.place.get("splitOn").given().filter(|_| !trigger.is(Role::Listening)) {
                self.error(&split_on, "NotStateless", "A stateless workflow can't use 'splitOn'. Make it Stateful.");
            }
        }
        for action in &symbols.actions {
            if let Some(kind) = needs_state(action) {
                let message =
                    format!("Azure doesn't support {kind} in a stateless workflow, whose runs are short-lived.");
                self.warn(&action.place.get("type"), "NotStateless", message);
            }
            if let Some(transfer) = action.place.at("/runtimeConfiguration/contentTransfer").given() {
                self.warn(&transfer, "NotStateless", "A stateless workflow doesn't transfer content in chunks.");
            }
            if let Some(checkpoint) =
                action.place.at("/metadata/millrace/checkpoint").given().filter(|c| c.value == true)
            {
                self.warn(&checkpoint, "NotStateless", "A stateless run keeps no history to resume from.");
            }
        }
    }

    fn unsupported(&mut self, pointer: &str, message: String) {
        self.problems.push(Problem::new(Severity::Unsupported, "NotRunnable", pointer, message));
    }
}

/// The type, with the service and the operation where the type alone says little.
fn describe(node: &Symbol, entry: &Entry) -> String {
    let text = |path| node.place.at(path).text();
    let provider = text("/inputs/serviceProviderConfiguration/serviceProviderId").and_then(|id| id.rsplit('/').next());
    let connection = text("/inputs/host/connection/name").and_then(consumption_name);
    let service = provider.or(text("/inputs/host/connection/referenceName")).or(connection.as_deref());
    let operation = text("/inputs/serviceProviderConfiguration/operationId");
    let details: Vec<_> = [service, operation, entry.kind].into_iter().flatten().collect();
    if details.is_empty() { entry.type_name.to_owned() } else { format!("{} ({})", entry.type_name, details.join(" ")) }
}
