//! Credentials typed straight into a definition, where every reader of a version can see them.

use super::Checker;
use crate::place::Place;
use crate::project::is_secure;

/// The code of the warning. The server masks each place that has it, for those who may not publish.
pub const CREDENTIAL_IN_DEFINITION: &str = "CredentialInDefinition";

const AUTHENTICATION_KEYS: [&str; 5] = ["password", "secret", "pfx", "value", "parameter"];
/// History masks their values too.
pub const CREDENTIAL_HEADERS: [&str; 7] = [
    "Authorization",
    "Proxy-Authorization",
    "Cookie",
    "Ocp-Apim-Subscription-Key",
    "api-key",
    "x-api-key",
    "x-functions-key",
];
const QUERY_KEYS: [&str; 6] = ["sig", "api_key", "apikey", "access_token", "client_secret", "subscription-key"];
/// An Azure function's key goes in `code`, where others put short, harmless values.
const SHORTEST_FUNCTION_KEY: usize = 40;

impl Checker<'_> {
    pub(super) fn check_credentials(&mut self) {
        let outline = self.outline;
        for node in outline.nodes().filter(|node| node.entry.is_none_or(|entry| entry.effect)) {
            let inputs = node.place.get("inputs");
            [inputs.get("subscribe"), inputs.get("unsubscribe"), inputs]
                .iter()
                .for_each(|call| self.check_call_of(call));
        }
        for (name, declaration) in outline.parts.definition.get("parameters").members() {
            let values = [declaration.get("defaultValue"), outline.parts.values.get(name).get("value")];
            let is_filled = |value: &&Place| is_typed_in(value) || value.members().next().is_some();
            values.iter().filter(|_| is_secure(&declaration)).filter(is_filled).for_each(|value| self.found(value));
        }
    }

    fn check_call_of(&mut self, call: &Place) {
        for (section, keys) in
            [("authentication", &AUTHENTICATION_KEYS[..]), ("headers", &CREDENTIAL_HEADERS), ("queries", &QUERY_KEYS)]
        {
            let Some(section) = call.get(section).given() else { continue };
            keys.iter().map(|key| section.get(key)).filter(is_typed_in).for_each(|place| self.found(&place));
        }
        let (uri, cookie, code) = (call.get("uri"), call.get("cookie"), call.at("/queries/code"));
        if is_typed_in(&call.get("subscriptionKey")) {
            self.found(&call.get("subscriptionKey"));
        }
        if uri.text().is_some_and(holds_credential) {
            self.found(&uri);
        }
        if is_typed_in(&cookie) {
            self.found(&cookie);
        }
        if is_typed_in(&code) && code.text().is_some_and(|text| is_secret_query("code", text)) {
            self.found(&code);
        }
    }

    fn found(&mut self, place: &Place) {
        let message = format!(
            "'{}' holds a credential that anyone who can read the file will see. \
             Keep it in an app setting, and read it with appsetting() or a secure parameter.",
            place.key()
        );
        self.warn(place, CREDENTIAL_IN_DEFINITION, message);
    }
}

fn is_typed_in(place: &Place) -> bool {
    place.text().is_some_and(|text| !text.is_empty()) && !place.is_computed()
}

fn is_secret_query(key: &str, value: &str) -> bool {
    QUERY_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key))
        || key == "code" && value.len() >= SHORTEST_FUNCTION_KEY
}

fn holds_credential(uri: &str) -> bool {
    let is_literal = |secret: &str| !secret.is_empty() && !secret.starts_with(['@', '\'']);
    let (address, query) = uri.split_once('?').unwrap_or((uri, ""));
    let authority = address.split('/').nth(2).filter(|_| !uri.starts_with('@')).unwrap_or_default();
    let user = authority.split_once('@').filter(|(_, host)| !host.starts_with('{'));
    let password = user.and_then(|(user, _)| user.split_once(':')).map(|(_, password)| password);
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let secrets = pairs.filter(|(key, value)| is_secret_query(key, value));
    secrets.map(|(_, secret)| secret).chain(password).any(is_literal)
}
