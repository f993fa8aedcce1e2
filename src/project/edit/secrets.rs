//! Keeps secrets out of the files that are committed, by turning each into an app setting.

use engine::{Error, Result, credentials};
use serde_json::Value;
use wdl::Template;
use wdl::edit::free_name;
use wdl::lenient::member;
use wdl::plan::same_name;

use super::Edit;
use crate::project::settings::{APP_SETTING, readers};
use crate::project::{LOCAL_SETTINGS, environment};

/// The connection or parameter that holds a secret.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub name: &'a str,
    /// Whether its new secrets take the place of its old ones. If not, another git branch may still need those.
    pub replaces_secrets: bool,
    /// The app settings that a branch reads for another address or user, whose secrets are never replaced.
    pub kept: &'a [String],
}

impl Edit {
    /// Puts a reference in place of each new secret in `value`, which is the member `key` of `owner`.
    /// `shown` is `value` with null for what is secret, and `old` is what the file has there.
    pub(super) fn move_secrets(
        &mut self,
        owner: Owner<'_>,
        key: Option<&str>,
        value: &mut Value,
        shown: &Value,
        old: &Value,
    ) -> Result<()> {
        match value {
            Value::Object(members) => members.iter_mut().try_for_each(|(key, inner)| {
                self.move_secrets(owner, Some(key), inner, &shown[key], member(old, key).unwrap_or(&Value::Null))
            }),
            Value::Array(items) => (items.iter_mut().enumerate())
                .try_for_each(|(index, item)| self.move_secrets(owner, key, item, &shown[index], &old[index])),
            Value::Null | Value::Bool(_) => Ok(()),
            Value::String(text) if text.is_empty() || credentials::is_reference(text) => Ok(()),
            secret if shown.is_null() && *secret != *old => {
                let wanted = key.map_or_else(|| owner.name.to_owned(), |key| format!("{}_{key}", owner.name));
                let (text, is_text) = match Template::parse(secret) {
                    Ok(Template::Literal(Value::String(text))) => (text, true),
                    Ok(Template::Literal(number)) => (number.to_string(), false),
                    _ => return Err(mixed(key.unwrap_or(owner.name))),
                };
                let name = self.setting_for(owner, &wanted, old, &text)?;
                let reference =
                    if is_text { format!("@appsetting('{name}')") } else { format!("@json(appsetting('{name}'))") };
                *secret = reference.into();
                self.set_app_setting(&name, Some(text))
            }
            _ => Ok(()),
        }
    }

    /// The app setting that `old` reads, if nothing else does, the file decides its value, and `text` destroys no secret
    /// that may be needed. Otherwise a new one.
    fn setting_for(&self, owner: Owner<'_>, wanted: &str, old: &Value, text: &str) -> Result<String> {
        let in_file = self.member(LOCAL_SETTINGS, &["Values"])?;
        let registry = self.engine.registry();
        let (read, variables) = (readers(&registry, APP_SETTING), environment());
        let reads = |name: &str| read.iter().filter(|(known, _)| same_name(known, name)).count();
        let is_variable = |name: &str| variables.keys().any(|known| same_name(known, name));
        let may_replace = |name: &str| owner.replaces_secrets && !owner.kept.iter().any(|kept| same_name(kept, name));
        if let [own] = &wdl::project::names_read(old, APP_SETTING)[..]
            && (*old == format!("@appsetting('{own}')") || *old == format!("@json(appsetting('{own}'))"))
            && reads(own) == 1
            && !is_variable(own)
            && (may_replace(own) || member(&in_file, own).and_then(Value::as_str) == Some(text))
        {
            return Ok(own.clone());
        }
        // Only what can also be the name of an environment variable.
        let wanted = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        Ok(free_name(&wanted, |name| member(&in_file, name).is_some() || is_variable(name) || reads(name) > 0))
    }
}

/// The app settings that these texts of `connections.json` read for another address or user than `entry` has.
pub(super) fn read_by_other_accounts(files: &[String], entry: &Value, shown: &Value) -> Vec<String> {
    let connections = files.iter().flat_map(|text| wdl::project::connections(text).0);
    let others = connections.filter(|other| !is_same_account(entry, shown, &other.value));
    others.flat_map(|other| wdl::project::names_read(&other.value, APP_SETTING)).collect()
}

/// Whether a connection's entry still has the address and the user of `old`. `shown` has null for its secrets.
pub(super) fn is_same_account(entry: &Value, shown: &Value, old: &Value) -> bool {
    credentials::same_address(entry, old) && agrees(shown, old)
}

fn agrees(shown: &Value, old: &Value) -> bool {
    let Value::Object(members) = shown else { return shown.is_null() || shown == old };
    let mut members = members.iter().filter(|(key, _)| !same_name(key, "displayName"));
    members.all(|(key, inner)| agrees(inner, member(old, key).unwrap_or(&Value::Null)))
}

fn mixed(key: &str) -> Error {
    let message = format!(
        "'{key}' is secret and holds an expression, so it can't be moved to {LOCAL_SETTINGS}. Give plain text, or put \
         the whole value in an app setting and give @appsetting('Name')."
    );
    Error::bad_request("SecretInExpression", message)
}
