//! Keeps a call's credentials apart from the inputs that history shows.

use std::sync::Arc;

use expr::{Object, Text, Value};
use wdl::plan::same_name;

const MASK: &str = "*sanitized*";
/// The members of `authentication` that say who is calling without proving it.
const PUBLIC: [&str; 8] = ["type", "username", "tenant", "audience", "clientId", "authority", "identity", "scheme"];

/// The inputs as shown, and the real value of each member that differs.
pub fn mask(inputs: &Value) -> (Value, Option<Value>) {
    let among = |names: &[&str], name: &str| names.iter().any(|known| same_name(known, name));
    let mut shown = inputs.clone();
    let mut credentials = Object::default();
    for (name, real) in inputs.as_object().into_iter().flat_map(Object::iter) {
        let masked = match name.to_ascii_lowercase().as_str() {
            "authentication" => mask_members(real, |member| !among(&PUBLIC, member)),
            "headers" => mask_members(real, |header| among(&wdl::CREDENTIAL_HEADERS, header)),
            "cookie" | "subscriptionkey" => MASK.into(),
            _ => continue,
        };
        if masked != *real {
            credentials.insert(name.clone(), real.clone());
            set(&mut shown, name, masked);
        }
    }
    (shown, (!credentials.is_empty()).then(|| credentials.into()))
}

pub fn unmask(shown: &Value, credentials: Option<&Value>) -> Value {
    let mut inputs = shown.clone();
    for (name, real) in credentials.and_then(Value::as_object).into_iter().flat_map(Object::iter) {
        set(&mut inputs, name, real.clone());
    }
    inputs
}

pub fn set(object: &mut Value, name: &str, value: Value) {
    if let Value::Object(object) = object {
        Arc::make_mut(object).set(name, value);
    }
}

fn mask_members(object: &Value, is_secret: impl Fn(&str) -> bool) -> Value {
    let member =
        |(name, value): (&Text, &Value)| (name.clone(), if is_secret(name) { MASK.into() } else { value.clone() });
    match object {
        Value::Object(members) => Value::object(members.iter().map(member)),
        Value::Null => Value::Null,
        _ => MASK.into(),
    }
}
