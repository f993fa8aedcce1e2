//! The places in a request that hold a credential, whatever its value came from. The validator, history and the roles
//! all go by these.

use crate::lenient::is_among;

const HEADERS: [&str; 7] = [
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
/// The members of `authentication` that say who is calling without proving it.
const IDENTIFYING: [&str; 10] =
    ["type", "name", "username", "tenant", "audience", "clientId", "authority", "identity", "scheme", "credentialType"];

/// The inputs and headers that say only how to call. Any reply may have a `POST` or an `application/json` of its own.
const MANNER: [&str; 6] = ["method", "retryPolicy", "host", "serviceProviderConfiguration", "content-type", "accept"];

pub fn is_manner_of_calling(name: &str) -> bool {
    is_among(name, &MANNER)
}

/// For an input that may hold credentials: what tells them among its members, by name and value.
pub fn credential_test(input: &str, is_object: bool) -> Option<fn(&str, &str) -> bool> {
    Some(match input.to_ascii_lowercase().as_str() {
        "authentication" => |member, _| is_authentication_secret(member),
        "headers" => |header, _| is_credential_header(header),
        "queries" if is_object => is_credential_query,
        "cookie" | "subscriptionkey" => |_, _| true,
        _ => return None,
    })
}

pub fn is_credential_header(name: &str) -> bool {
    is_among(name, &HEADERS)
}

pub fn is_credential_query(key: &str, value: &str) -> bool {
    is_among(key, &QUERY_KEYS) || key.eq_ignore_ascii_case("code") && value.len() >= SHORTEST_FUNCTION_KEY
}

pub fn is_authentication_secret(member: &str) -> bool {
    !is_among(member, &IDENTIFYING)
}

/// Whether an address has a password or a key in its query, other than one that an expression gives.
pub fn holds_credential(uri: &str) -> bool {
    credentials_in(uri).any(|secret| !secret.starts_with(['@', '\'']))
}

/// The password and the keys of an address, in the order that it has them.
pub fn credentials_in(uri: &str) -> impl Iterator<Item = &str> {
    let (address, query) = uri.split_once('?').unwrap_or((uri, ""));
    let authority = address.split('/').nth(2).filter(|_| !uri.starts_with('@')).unwrap_or_default();
    let user = authority.split_once('@').filter(|(_, host)| !host.starts_with('{'));
    let password = user.and_then(|(user, _)| user.split_once(':')).map(|(_, password)| password);
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    let secrets = pairs.filter(|(key, value)| is_credential_query(key, value));
    password.into_iter().chain(secrets.map(|(_, secret)| secret)).filter(|secret| !secret.is_empty())
}
