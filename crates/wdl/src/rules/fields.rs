//! Each trigger and action against the fields of its entry in the catalogue.

use std::time::Duration;

use serde_json::Value;

use super::Checker;
use crate::catalogue::{Control, Entry, Field, Role};
use crate::located::Located;
use crate::symbols::Symbol;
use crate::{RetryPolicy, duration, pointer};

const STATELESS_RETRY_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_mins(1)];

const AUTHENTICATION_TYPES: &[&str] =
    &["None", "Basic", "Raw", "ClientCertificate", "ActiveDirectoryOAuth", "ManagedServiceIdentity"];

const COMMON_KEYS: &[&str] =
    &["type", "kind", "inputs", "operationOptions", "runtimeConfiguration", "description", "metadata"];
const TRIGGER_KEYS: &[&str] = &["recurrence", "evaluatedRecurrence", "conditions", "splitOn", "correlation"];
const ACTION_KEYS: &[&str] = &["runAfter", "limit", "trackedProperties"];

impl Checker<'_> {
    pub(super) fn check_fields(&mut self) {
        let symbols = self.symbols;
        for key in ["parameters", "outputs", "staticResults"] {
            self.problems.extend(symbols.parts.definition.get(key).expect_object());
        }
        for (nodes, keys) in [(&symbols.triggers, TRIGGER_KEYS), (&symbols.actions, ACTION_KEYS)] {
            for (node, entry) in nodes.iter().filter_map(|node| Some((node, node.entry?))) {
                if entry.runnable {
                    self.check_keys(node, entry, keys);
                } else if let Some(policy) = node.place.at("/inputs/retryPolicy").literal() {
                    self.check_retry_policy(&policy);
                }
                // A recurrence is checked as a whole, and variables when they are declared.
                let is_own = |field: &&Field| {
                    !field.path.starts_with("/recurrence")
                        && !matches!(field.control, Control::Variable | Control::Variables)
                };
                entry.fields.iter().filter(is_own).for_each(|field| self.check_field(node, field));
            }
        }
    }

    fn check_keys(&mut self, node: &Symbol, entry: &Entry, usual: &[&str]) {
        let paths = entry.fields.iter().map(|field| field.path).chain(entry.branches.iter().map(|shape| shape.path()));
        let own = paths.filter_map(|path| path.split('/').nth(1));
        let known = || COMMON_KEYS.iter().chain(usual).copied().chain(own.clone());
        for (key, place) in node.place.members().filter(|(key, _)| !known().any(|k| k.eq_ignore_ascii_case(key))) {
            let is_input = |field: &Field| field.path.strip_prefix("/inputs/") == Some(key);
            let hint = match entry.fields.iter().any(is_input) {
                true => " It belongs inside 'inputs'.".to_owned(),
                false => self.symbols.nearest(key, known()),
            };
            self.warn(&place, "UnknownKey", format!("'{key}' has no effect here.{hint}"));
        }
    }

    fn check_field(&mut self, node: &Symbol, field: &Field) {
        let (mut parent, mut place) = (node.place.clone(), node.place.clone());
        for key in pointer::keys(field.path) {
            if place.is_computed() {
                return;
            }
            (place, parent) = (place.get(&key), place);
        }
        let is_missing = match field.control {
            Control::Any => !parent.has(&place.key()),
            _ => !place.exists() || place.text() == Some(""),
        };
        let is_elsewhere = || field.consumption_path().is_some_and(|path| node.place.at(path).exists());
        if is_missing && field.required && !is_elsewhere() {
            self.error(&place, "MissingField", format!("'{}' needs '{}'.", node.name, place.key()));
        } else if !is_missing && !place.is_computed() {
            self.check_value(&place, field.control);
        }
    }

    fn check_value(&mut self, place: &Located, control: Control) {
        let expected = match control {
            Control::RetryPolicy => return self.check_retry_policy(place),
            Control::Authentication if place.value.is_object() => {
                let kind = place.get("type").literal();
                return kind.iter().for_each(|kind| self.check_value(kind, Control::Choice(AUTHENTICATION_TYPES)));
            }
            // HTTP has more methods than the form offers.
            Control::Choice(choices) if !choices.contains(&"GET") && !choices.iter().any(|choice| place.is(choice)) => {
                format!("one of {}", choices.join(", "))
            }
            Control::Integer if place.whole_number().is_none() => "a whole number".to_owned(),
            Control::Duration if place.text().and_then(duration::iso8601).is_none() => {
                "an ISO 8601 duration such as PT5M".to_owned()
            }
            Control::Map | Control::Authentication if !place.value.is_object() => "an object".to_owned(),
            Control::Columns if !place.value.is_array() => "an array".to_owned(),
            Control::Code | Control::Workflow | Control::TimeZone | Control::Timestamp if place.text().is_none() => {
                "text".to_owned()
            }
            _ => return,
        };
        self.error(place, "InvalidValue", format!("'{}' must be {expected}.", place.key()));
    }

    fn check_retry_policy(&mut self, policy: &Located) {
        let stand_ins = [("type", "none".into()), ("count", 1.into()), ("interval", "PT5S".into())];
        match RetryPolicy::from_value(&settled(policy, &stand_ins)) {
            Err(message) => return self.error(policy, "InvalidRetryPolicy", message),
            Ok(RetryPolicy::Default | RetryPolicy::None) => return,
            Ok(_) => {}
        }
        let host = &self.environment.host;
        if let Some(count) = policy.get("count").literal() {
            self.check_count(&count, host.max_retry_count);
        }
        let [least, most] = if self.is_stateless() {
            STATELESS_RETRY_INTERVALS
        } else {
            [host.min_retry_interval, host.max_retry_interval]
        };
        for key in ["interval", "minimumInterval", "maximumInterval"] {
            let place = policy.get(key);
            if place.text().and_then(duration::iso8601).is_some_and(|interval| !(least..=most).contains(&interval)) {
                let [least, most] = [least, most].map(duration::to_iso8601);
                let message = format!("A retry '{key}' must be from {least} to {most}, not {}.", place.quoted());
                self.error(&place, "OutOfRange", message);
            }
        }
    }

    pub(super) fn check_timeout(&mut self, node: &Symbol) {
        if let Some(timeout) = node.place.at("/limit/timeout").literal().filter(|_| !node.is(Role::Until)) {
            self.check_value(&timeout, Control::Duration);
        }
    }
}

/// An object whose computed members are replaced by their stand-ins, or else dropped, so that the rest can be checked.
pub(super) fn settled(object: &Located, stand_ins: &[(&str, Value)]) -> Value {
    let settle = |(key, member): (&str, Located)| {
        let stand_in = || stand_ins.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|found| &found.1);
        let value = if member.holds_expression() { stand_in()? } else { member.value };
        Some((key.to_owned(), value.clone()))
    };
    object.members().filter_map(settle).collect()
}
