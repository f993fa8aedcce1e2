//! Masks the credentials that were typed into a definition: those that the validator warns of.

use std::borrow::Cow;
use std::sync::Arc;

use api::{Permission, Role};
use engine::Version;
use expr::Value;
use expr::secrecy::MASK;
use serde_json::json;
use wdl::{CREDENTIAL_IN_DEFINITION, Json, Problem, pointer};

/// A version's text, as this role may see it.
pub fn source(version: &Version, role: Role) -> String {
    if role.may(Permission::Develop) || found_in(version).next().is_none() {
        return version.source.clone();
    }
    let Ok(mut file) = Json::parse(&version.source) else { return String::new() };
    for Problem { pointer, .. } in found_in(version) {
        // What isn't text is the default of a secure object.
        let mask = file.get(pointer).and_then(Json::as_str).map_or(json!({}), |typed| masked(typed).into());
        if file.set(pointer, mask).is_err() {
            return String::new();
        }
    }
    file.to_string()
}

/// An action's recorded inputs, less what they took from such credentials. No role is shown them.
pub fn inputs(version: &Version, action: &str, mut inputs: Value) -> Value {
    for problem in found_in(version).filter(|problem| problem.action.as_deref() == Some(action)) {
        let keys: Vec<_> = pointer::keys(&problem.pointer).collect();
        // A webhook's record may hold just one of its two calls, so each ending of the pointer is tried.
        (0..keys.len()).for_each(|start| mask_at(&mut inputs, &keys[start..]));
    }
    inputs
}

fn mask_at(value: &mut Value, keys: &[Cow<str>]) {
    let Some((key, rest)) = keys.split_first() else {
        *value = masked(value.as_str().unwrap_or_default()).as_str().into();
        return;
    };
    if let Some(mut member) = value.get(key).cloned()
        && let Value::Object(object) = value
    {
        mask_at(&mut member, rest);
        Arc::make_mut(object).set(key, member);
    }
}

fn found_in(version: &Version) -> impl Iterator<Item = &Problem> {
    version.problems.iter().filter(|problem| problem.code == CREDENTIAL_IN_DEFINITION)
}

/// An address keeps its host and path, unless a password or an expression may be among them.
fn masked(typed: &str) -> String {
    match typed.split_once('?') {
        Some((address, _)) if address.starts_with("http") && address.contains("://") && !address.contains('@') => {
            format!("{address}?{MASK}")
        }
        _ => MASK.to_owned(),
    }
}
