//! Which parts of a connection are secret, and keeping them through an edit by someone who can't see them.

use expr::secrecy::{Payload, Secrets};
use serde_json::Value;
use url::Url;
use wdl::credentials::is_authentication_secret;
use wdl::lenient::member;

use crate::{Error, Result};

/// The members that say where a secret is sent, in lower case. Here and below, any other member is a secret.
const ADDRESSES: [&str; 9] = [
    "authority",
    "baseurl",
    "connectionruntimeurl",
    "fullyqualifiednamespace",
    "port",
    "portnumber",
    "serveraddress",
    "sshhostaddress",
    "triggerurl",
];
/// Beside those that say who is calling.
const DESCRIPTIONS: [&str; 7] =
    ["apiid", "displayname", "enablessl", "id", "mountpath", "parametersetname", "rootdirectory"];
/// An address and a secret in one.
const CONNECTION_STRING: &str = "connectionstring";

/// A value of an entry that is neither an object nor an array.
pub(super) struct Leaf<'a> {
    /// Such as `authentication.value`.
    pub path: String,
    pub value: &'a Value,
}

impl Leaf<'_> {
    fn key(&self) -> String {
        self.path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase()
    }

    pub fn is_secret(&self) -> bool {
        is_secret(&self.key(), self.value)
    }
}

pub(super) fn leaves(entry: &Value) -> Vec<Leaf<'_>> {
    let (mut found, mut waiting) = (Vec::new(), vec![(String::new(), entry)]);
    while let Some((path, value)) = waiting.pop() {
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        match value {
            Value::Object(members) => waiting.extend(members.iter().rev().map(|(key, inner)| (below(key), inner))),
            Value::Array(items) => waiting.extend(items.iter().rev().map(|item| (path.clone(), item))),
            _ => found.push(Leaf { path, value }),
        }
    }
    found
}

fn is_secret(key: &str, value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        Value::String(text) if text.is_empty() || is_reference(text) => false,
        Value::String(text) if key == CONNECTION_STRING => !text.trim().eq_ignore_ascii_case("builtin"),
        // A user's password or a function's key may be part of an address.
        Value::String(text) if ADDRESSES.contains(&key) => text.replace("@{", "").contains(['@', '?']),
        _ => !ADDRESSES.contains(&key) && !DESCRIPTIONS.contains(&key) && is_authentication_secret(key),
    }
}

/// Whether the text only reads a setting or a parameter, and so is no secret itself.
pub fn is_reference(text: &str) -> bool {
    let braced = || text.strip_prefix("@{")?.strip_suffix('}').filter(|inner| !inner.contains('}'));
    let call = braced().or_else(|| text.strip_prefix('@')).unwrap_or_default().to_ascii_lowercase();
    call.starts_with("appsetting(") || call.starts_with("parameters(")
}

/// Puts null in place of each secret.
pub fn withhold(entry: &mut Value) {
    withhold_at("", entry);
}

fn withhold_at(key: &str, value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, inner)| withhold_at(&key.to_ascii_lowercase(), inner));
        }
        // An array is kept or replaced whole.
        Value::Array(_) if leaves(value).iter().all(|leaf| !leaf.is_secret()) => {}
        _ if is_secret(key, value) => *value = Value::Null,
        _ => {}
    }
}

/// Fills each null of an entry from the saved one. Whoever changes the address must give the secrets again, or else
/// could have them sent to a server of their own.
pub fn keep_secrets(name: &str, given: &Value, saved: &Value) -> Result<Value> {
    let mut entry = given.clone();
    fill(&mut entry, saved);
    let given = leaves(given);
    let is_kept = |leaf: &Leaf| !given.iter().any(|given| given.path == leaf.path && given.value == leaf.value);
    let kept: Vec<_> = leaves(&entry).into_iter().filter(|leaf| leaf.is_secret() && is_kept(leaf)).collect();
    if !kept.is_empty() && addresses(&entry) != addresses(saved) {
        let paths = Vec::from_iter(kept.iter().map(|leaf| format!("'{}'", leaf.path))).join(" and ");
        let message = format!("The address of the connection '{name}' has changed, so {paths} must be given again.");
        return Err(Error::bad_request("SecretRequired", message));
    }
    Ok(entry)
}

fn fill(given: &mut Value, saved: &Value) {
    match given {
        Value::Null => *given = saved.clone(),
        Value::Object(members) => members.retain(|key, inner| {
            fill(inner, member(saved, key).unwrap_or(&Value::Null));
            !inner.is_null()
        }),
        _ => {}
    }
}

fn addresses(entry: &Value) -> Vec<(String, String)> {
    let is_address = |leaf: &Leaf| ADDRESSES.contains(&&*leaf.key()) || leaf.key() == CONNECTION_STRING;
    let found = leaves(entry).into_iter().filter(|leaf| is_address(leaf) && !leaf.value.is_null());
    let mut found: Vec<_> = found.map(|leaf| (leaf.path.to_ascii_lowercase(), leaf.value.to_string())).collect();
    found.sort();
    found
}

/// The secrets that are typed into an entry. Of an address, that is its password and its query.
pub(crate) fn typed_secrets(entry: &Value) -> Secrets {
    let mut secrets = Secrets::default();
    for text in leaves(entry).iter().filter(|leaf| leaf.is_secret()).filter_map(|leaf| leaf.value.as_str()) {
        let url = Url::parse(text).ok().filter(Url::has_host);
        let parts = url.as_ref().map_or(vec![text], |url| url.password().into_iter().chain(url.query()).collect());
        parts.into_iter().for_each(|part| secrets.add_credential(&Payload::clear(part.into()).hidden_if(true)));
    }
    secrets
}
