//! The settings that triggers and actions share: options, concurrency, secure data, static results and extensions.

use super::Checker;
use crate::Status;
use crate::catalogue::{Entry, Role};
use crate::symbols::Symbol;

const MOST_REPETITIONS: u32 = 50;
/// Flags that Azure has, and that change nothing on a type whose entry lacks them.
const IGNORED_OPTIONS: [&str; 3] =
    ["DisableAutomaticDecompression", "PreserveHttpContent", "PersistRequestContextForConcurrencyControl"];

impl Checker<'_> {
    pub(super) fn check_settings(&mut self) {
        let symbols = self.symbols;
        for (node, entry) in symbols.nodes().filter_map(|node| Some((node, node.entry?))) {
            self.problems.extend(node.place.get("runtimeConfiguration").expect_object());
            self.check_options(node, entry);
            self.check_concurrency(node);
            self.check_secure_data(node, entry);
            self.check_timeout(node);
            self.check_extensions(node);
        }
        for (_, result) in symbols.parts.definition.get("staticResults").members() {
            let status = result.get("status");
            if !status.text().and_then(Status::parse).is_some_and(Status::is_final) {
                self.error(&status, "InvalidValue", "A static result needs a 'status', such as Succeeded or Failed.");
            }
        }
    }

    fn check_options(&mut self, node: &Symbol, entry: &Entry) {
        let place = node.place.get("operationOptions");
        if place.exists() && place.text().is_none() {
            self.error(&place, "InvalidValue", "'operationOptions' must be text: flags with commas between them.");
        }
        let is_allowed = |flag: &str| entry.options.iter().chain(&["None"]).any(|own| own.eq_ignore_ascii_case(flag));
        for flag in node.options().filter(|flag| !is_allowed(flag)) {
            if IGNORED_OPTIONS.iter().any(|ignored| ignored.eq_ignore_ascii_case(flag)) {
                self.warn(&place, "SettingNotHonoured", format!("Millrace doesn't honour the option '{flag}'."));
                continue;
            }
            let nearest = self.symbols.nearest(flag, entry.options.iter().copied());
            let message = format!("The type {} has no operation option '{flag}'.{nearest}", entry.type_name);
            self.error(&place, "ValueNotSupported", message);
        }
    }

    fn check_concurrency(&mut self, node: &Symbol) {
        let (concurrency, host) = (node.place.at("/runtimeConfiguration/concurrency"), &self.environment.host);
        self.problems.extend(concurrency.expect_object());
        self.check_count(&concurrency.get("maximumWaitingRuns"), host.max_waiting_runs);
        let caps =
            [("repetitions", MOST_REPETITIONS, "Sequential"), ("runs", host.max_run_concurrency, "SingleInstance")];
        for (key, most, rival) in caps {
            let cap = concurrency.get(key);
            self.check_count(&cap, most);
            if cap.exists() && node.has_option(rival) {
                let message = format!("'{key}' can't be set together with the option {rival}. Keep one of them.");
                self.error(&cap, "InvalidConcurrencyConfiguration", message);
            }
        }
    }

    fn check_secure_data(&mut self, node: &Symbol, entry: &Entry) {
        let Some(secure) = node.place.at("/runtimeConfiguration/secureData").given() else { return };
        let parts = secure.get("properties");
        // A slip here would put secrets into the history.
        if !parts.value.is_array() || parts.items().any(|part| !part.is("inputs") && !part.is("outputs")) {
            self.error(&parts, "InvalidValue", "'secureData' needs 'properties': a list of 'inputs' and 'outputs'.");
        }
        if parts.items().next().is_none() {
            return;
        }
        let is_variable = matches!(entry.role, Role::InitializeVariables | Role::ChangeVariable(_));
        if is_variable || !entry.branches.is_empty() || matches!(entry.role, Role::Terminate | Role::Recurrence) {
            self.warn(
                &secure,
                "SecureDataNotOffered",
                format!("Azure doesn't offer 'secureData' on {}.", entry.type_name),
            );
        } else if node.place.get("trackedProperties").members().next().is_some() {
            self.warn(&secure, "SecureDataNotOffered", "Azure doesn't offer 'secureData' with 'trackedProperties'.");
        }
    }

    fn check_extensions(&mut self, node: &Symbol) {
        let extensions = node.place.at("/metadata/millrace");
        self.problems.extend(extensions.expect_object());
        for (key, place) in extensions.members() {
            match key.to_ascii_lowercase().as_str() {
                "checkpoint" if !place.value.is_boolean() => {
                    self.error(&place, "InvalidValue", "'checkpoint' must be true or false.");
                }
                "gate" if place.text().is_none() => self.error(&place, "InvalidValue", "'gate' must be a gate's name."),
                "gate" if !matches!(node.role(), Some(Role::Operation | Role::Script | Role::Workflow) | None) => {
                    let message = "Only an action that calls something passes a gate. Put the gate on those actions.";
                    self.warn(&place, "GateHasNoEffect", message);
                }
                "checkpoint" | "gate" => {}
                _ => {
                    let nearest = self.symbols.nearest(key, ["checkpoint", "gate"]);
                    self.warn(&place, "UnknownKey", format!("Millrace has no extension '{key}'.{nearest}"));
                }
            }
        }
    }
}
