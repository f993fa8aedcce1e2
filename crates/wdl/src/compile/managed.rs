//! Gives the inputs of managed connectors the one shape that the engine knows.

use serde_json::json;

use crate::Template;
use crate::connection::consumption_name;
use crate::symbols::Symbol;

/// `own_outputs` is the expression by which the trigger or action reads its outputs.
pub(super) fn normalize(node: &Symbol, mut inputs: Template, own_outputs: &str) -> Template {
    let type_name = node.entry.map_or("", |entry| entry.type_name);
    if !matches!(type_name, "ApiConnection" | "ApiConnectionWebhook") {
        return inputs;
    }
    // The name is all that is needed, so `$connections` needn't have a value.
    if let Some(name) = node.place.at("/inputs/host/connection/name").text().and_then(consumption_name) {
        let host = object([("connection", object([("name", Template::Literal(name.into()))]))]);
        if let Template::Object(members) = &mut inputs {
            let is_host = |key: &Template| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case("host"));
            members.iter_mut().filter(|(key, _)| is_host(key)).for_each(|(_, value)| *value = host.clone());
        }
    }
    if type_name == "ApiConnection" {
        return inputs;
    }
    // As an HttpWebhook, which deletes the subscription at the `Location` of the reply that made it.
    let location = json!(format!("@{own_outputs}?['subscribe']?['headers']?['Location']"));
    let copied = |key| inputs.field(key).cloned().unwrap_or(Template::NULL);
    let unsubscribe = object([
        ("host", copied("host")),
        ("path", copied("path")),
        ("method", Template::Literal("DELETE".into())),
        ("uri", Template::parse(&location).unwrap_or(Template::NULL)),
        ("retryPolicy", copied("retryPolicy")),
    ]);
    object([("subscribe", inputs), ("unsubscribe", unsubscribe)])
}

fn object<const N: usize>(members: [(&str, Template); N]) -> Template {
    Template::Object(members.map(|(key, value)| (Template::Literal(key.into()), value)).into())
}
