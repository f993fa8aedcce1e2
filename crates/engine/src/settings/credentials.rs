//! Which parts of a connection are secret, and keeping them through an edit by someone who can't see them.

use expr::secrecy::{Payload, Secrets};
use serde_json::Value;
use url::Url;
use wdl::catalogue::{ConnectionField, OTHER_CONNECTION_FIELDS, PROVIDERS, Provider};
use wdl::connection::Section;
use wdl::credentials::is_authentication_secret;
use wdl::lenient::member;
use wdl::plan::same_name;

use crate::{Error, Result};

/// A value of an entry that is neither an object nor an array.
pub(super) struct Leaf<'a> {
    /// Such as `authentication.value`.
    pub path: String,
    pub value: &'a Value,
    provider: Option<&'static Provider>,
}

impl Leaf<'_> {
    fn key(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    pub fn is_secret(&self) -> bool {
        is_secret(self.provider, self.key(), self.value)
    }
}

pub(super) fn leaves(entry: &Value) -> Vec<Leaf<'_>> {
    let (mut found, mut waiting, provider) = (Vec::new(), vec![(String::new(), entry)], service_provider(entry));
    while let Some((path, value)) = waiting.pop() {
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        match value {
            Value::Object(members) => waiting.extend(members.iter().rev().map(|(key, inner)| (below(key), inner))),
            Value::Array(items) => waiting.extend(items.iter().rev().map(|item| (path.clone(), item))),
            _ => found.push(Leaf { path, value, provider }),
        }
    }
    found
}

fn service_provider(entry: &Value) -> Option<&'static Provider> {
    Provider::of_connection(Section::SERVICE_PROVIDERS, entry)
}

/// The description of a member. An entry that names no service provider may be of any of the other sections.
fn described(provider: Option<&'static Provider>, key: &str) -> Option<&'static ConnectionField> {
    let own = provider.into_iter().chain(PROVIDERS.iter().filter(|other| !other.is_service()));
    own.flat_map(Provider::all_fields).chain(OTHER_CONNECTION_FIELDS).find(|field| same_name(field.key(), key))
}

fn is_secret(provider: Option<&'static Provider>, key: &str, value: &Value) -> bool {
    match (value, described(provider, key)) {
        (Value::Null | Value::Bool(_), _) => false,
        (Value::String(text), _) if text.is_empty() || is_reference(text) => false,
        (Value::String(text), Some(field)) if field.holds.is_secret() => !same_name(text.trim(), field.initial),
        // A user's password or a function's key may be part of an address.
        (Value::String(text), Some(field)) if field.holds.is_address() => text.replace("@{", "").contains(['@', '?']),
        (_, Some(field)) => field.holds.is_secret(),
        (_, None) => is_authentication_secret(key),
    }
}

/// Whether the text only reads a setting or a parameter, and so is no secret itself.
pub fn is_reference(text: &str) -> bool {
    let template = wdl::Template::parse(&text.into()).unwrap_or(wdl::Template::NULL);
    let start = template.sole_expression().map(|expr| expr.access_chain().0);
    start.is_some_and(|start| start.arguments_to("appsetting").or(start.arguments_to("parameters")).is_some())
}

/// Puts null in place of each secret.
pub fn withhold(entry: &mut Value) {
    withhold_at(None, "", entry);
}

fn withhold_at(provider: Option<&'static Provider>, key: &str, value: &mut Value) {
    let provider = provider.or_else(|| service_provider(value));
    match value {
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, inner)| withhold_at(provider, key, inner));
        }
        // An array is kept or replaced whole.
        Value::Array(_) if leaves(value).iter().all(|leaf| !leaf.is_secret()) => {}
        _ if is_secret(provider, key, value) => *value = Value::Null,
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
    if !kept.is_empty() && !same_address(&entry, saved) {
        let paths = Vec::from_iter(kept.iter().map(|leaf| format!("'{}'", leaf.path))).join(" and ");
        let message =
            format!("The address or TLS of the connection '{name}' has changed, so {paths} must be given again.");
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

/// Whether two entries send their secrets to the same place.
pub fn same_address(entry: &Value, other: &Value) -> bool {
    addresses(entry) == addresses(other)
}

fn addresses(entry: &Value) -> Vec<(String, String)> {
    let is_address =
        |leaf: &Leaf| described(leaf.provider, leaf.key()).is_some_and(|field| field.holds.guards_secrets());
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
