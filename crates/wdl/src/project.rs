//! The files beside a project's workflows. Each reader gives what it could make out, and the problems.

use serde_json::Value;

use crate::catalogue::{self, Subject};
use crate::located::{Located, read_file};
use crate::syntax::ExprKind;
use crate::{Problem, Template};

/// An entry of `parameters.json`.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub secure: bool,
    /// Not yet evaluated: it may call `appsetting()`.
    pub value: Value,
}

/// An entry of `connections.json`.
#[derive(Debug, Clone, PartialEq)]
pub struct Connection {
    /// Such as `serviceProviderConnections`.
    pub section: String,
    pub name: String,
    /// Not yet evaluated: it may call `appsetting()` and `parameters()`.
    pub value: Value,
}

/// Reads `parameters.json`.
pub fn parameters(text: &str) -> (Vec<Parameter>, Vec<Problem>) {
    read_file(text, |file, problems| {
        let read = |(name, entry): (&str, Located)| {
            if !entry.has("value") {
                let message = format!("The parameter '{name}' needs a 'type' and a 'value'.");
                problems.push(entry.error("InvalidParameter", message));
                return None;
            }
            let value = entry.get("value");
            check_expressions(&value, None, problems);
            Some(Parameter { name: name.to_owned(), secure: is_secure(&entry), value: value.value.clone() })
        };
        file.members().filter_map(read).collect()
    })
}

/// Reads `connections.json`.
pub fn connections(text: &str) -> (Vec<Connection>, Vec<Problem>) {
    read_file(text, |file, problems| {
        let mut connections = Vec::new();
        for (section, entries) in file.members() {
            problems.extend(entries.expect_object().filter(|_| !entries.is_computed()));
            for (name, entry) in entries.members() {
                problems.extend(entry.expect_object().filter(|_| !entry.is_computed()));
                check_expressions(&entry, Some(Subject::Parameter), problems);
                let (section, name) = (section.to_owned(), name.to_owned());
                connections.push(Connection { section, name, value: entry.value.clone() });
            }
        }
        connections
    })
}

/// Reads `local.settings.json`: each name with its value.
pub fn app_settings(text: &str) -> (Vec<(String, String)>, Vec<Problem>) {
    read_file(text, |file, problems| {
        let (encrypted, values) = (file.get("IsEncrypted"), file.get("Values"));
        if encrypted.value == true {
            let message = "Millrace can't read encrypted settings. Decrypt them with `func settings decrypt`.";
            problems.push(encrypted.error("InvalidSetting", message));
            return Vec::new();
        }
        problems.extend(values.expect_object());
        let read = |(name, setting): (&str, Located)| match setting.value {
            Value::String(text) => Some((name.to_owned(), text.clone())),
            Value::Bool(_) | Value::Number(_) => Some((name.to_owned(), setting.value.to_string())),
            Value::Null => None,
            Value::Array(_) | Value::Object(_) => {
                problems.push(setting.error("InvalidSetting", format!("The setting '{name}' must be text.")));
                None
            }
        };
        values.members().filter_map(read).collect()
    })
}

/// The name in each call of a function such as `appsetting` within a value. Names that are computed are left out.
pub fn names_read(value: &Value, function: &str) -> Vec<String> {
    let mut names = Vec::new();
    Template::observed(value, "", &mut |_, parsed| {
        let Ok(source) = parsed else { return };
        source.expr.walk(&mut |expr| {
            names.extend(
                expr.arguments_to(function).and_then(|arguments| arguments.first()?.as_str()).map(str::to_owned),
            );
        });
    });
    names
}

/// Whether a parameter is declared as `SecureString` or `SecureObject`.
pub(crate) fn is_secure(declaration: &Located) -> bool {
    let kind = declaration.get("type");
    kind.is("SecureString") || kind.is("SecureObject")
}

/// These files are evaluated outside any run, so only `allowed` can be read.
fn check_expressions(place: &Located, allowed: Option<Subject>, problems: &mut Vec<Problem>) {
    Template::observed(place.value, &place.pointer, &mut |pointer, parsed| match parsed {
        Ok(source) => source.expr.walk(&mut |expr| {
            let ExprKind::Call { name, .. } = &expr.kind else { return };
            if catalogue::function(name).is_none_or(|known| known.subject.is_some() && known.subject != allowed) {
                let message = format!("The function '{name}' can't be used in this file.");
                problems.push(Problem::error("InvalidTemplate", pointer, message));
            }
        }),
        // The text is left out of the message, since it may be a secret that happens to begin with `@`.
        Err(_) => {
            let message = "This is not a valid expression. To begin plain text with '@', write '@@'.";
            problems.push(Problem::error("InvalidTemplate", pointer, message));
        }
    });
}
