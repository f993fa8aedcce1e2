//! Triggers, and how they fit with Response actions.

use std::collections::HashSet;

use super::Checker;
use super::fields::settled;
use crate::catalogue::{Entry, Role};
use crate::located::Located;
use crate::plan::Trigger;
use crate::symbols::Symbol;
use crate::{Recurrence, suggestion};

impl Checker<'_> {
    pub(super) fn check_triggers(&mut self) {
        let symbols = self.symbols;
        if symbols.triggers.is_empty() {
            let message = "The workflow has no trigger, so nothing will start it.";
            self.warn(&symbols.parts.definition.get("triggers"), "NoTrigger", message);
        }
        let mut names = HashSet::new();
        for (node, trigger) in symbols.triggers.iter().zip(&self.plan.triggers) {
            if !names.insert(node.name.to_lowercase()) {
                self.error(&node.place, "DuplicateName", format!("Another trigger is named '{}'.", node.name));
            }
            if let Some(entry) = node.entry {
                self.check_recurrence(node, entry);
                self.check_request(node);
                self.check_filters(node);
                self.check_responses_to(node, trigger);
            }
        }
    }

    fn check_recurrence(&mut self, node: &Symbol, entry: &Entry) {
        let recurrence = node.place.get("recurrence");
        let is_needed = entry.fields.iter().any(|field| field.path.starts_with("/recurrence"));
        if entry.role == Role::Listening || recurrence.is_computed() || !recurrence.exists() && !is_needed {
            return;
        }
        let stand_ins = [("frequency", "Second".into()), ("interval", 1.into())];
        let mut known = settled(&recurrence, &stand_ins);
        // What a schedule may have depends on the frequency.
        if let Some(members) = known.as_object_mut().filter(|_| recurrence.get("frequency").holds_expression()) {
            members.retain(|key, _| !key.eq_ignore_ascii_case("schedule"));
        }
        if let Err(message) = Recurrence::from_value(&known) {
            self.error(&recurrence, "InvalidRecurrence", message);
        }
        let zone = recurrence.get("timeZone");
        if let Some(message) = self.unknown_time_zone(&zone) {
            self.error(&zone, "InvalidRecurrence", message);
        }
    }

    /// What to say, if this names a time zone that there isn't.
    pub(super) fn unknown_time_zone(&self, zone: &Located) -> Option<String> {
        let name = zone.text().filter(|name| !name.is_empty() && !zone.holds_expression())?;
        let known =
            self.environment.time_zones.filter(|known| !known.iter().any(|it| it.eq_ignore_ascii_case(name)))?;
        Some(format!("'{name}' is not a time zone.{}", suggestion(name, known.iter().map(String::as_str))))
    }

    fn check_request(&mut self, node: &Symbol) {
        let (path, method) = (node.place.at("/inputs/relativePath"), node.place.at("/inputs/method"));
        let is_set = |text: Option<&str>| text.is_some_and(|text| !text.is_empty());
        if node.is(Role::Request) && is_set(path.text()) && !is_set(method.text()) {
            self.error(&path, "MissingField", "A trigger with a 'relativePath' needs a 'method'.");
        }
    }

    fn check_filters(&mut self, node: &Symbol) {
        if let Some(split_on) = node.place.get("splitOn").literal() {
            self.error(&split_on, "InvalidValue", "'splitOn' must be an expression that gives an array.");
        }
        let Some(conditions) = node.place.get("conditions").given() else { return };
        if !conditions.value.is_array() || conditions.items().any(|item| !item.get("expression").exists()) {
            self.error(&conditions, "InvalidValue", "'conditions' must be a list of objects with an 'expression'.");
        }
    }

    fn check_responses_to(&mut self, node: &Symbol, trigger: &Trigger) {
        let name = node.name;
        for response in self.symbols.actions.iter().filter(|action| action.is(Role::Response)) {
            if trigger.recurrence.is_some() {
                let message = format!("'{name}' fires on a recurrence, so there is no caller to respond to.");
                self.error(&response.place, "InvalidWorkflowRunAction", message);
            } else if trigger.max_runs.is_some() && !response.has_option("Asynchronous") {
                let message = format!("'{name}' limits concurrent runs, so a Response needs the option Asynchronous.");
                self.error(&response.place, "InvalidConcurrencyConfiguration", message);
            } else if trigger.split_on.is_some() {
                let message =
                    format!("'{name}' has 'splitOn', so the caller gets 202 at once and never this Response.");
                self.warn(&response.place, "ResponseNotSent", message);
            }
        }
    }
}
