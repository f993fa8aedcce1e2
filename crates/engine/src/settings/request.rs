//! The credentials in a request that has come in.

use expr::Value;
use expr::secrecy::Secrecy;
use wdl::credentials::{credentials_in, is_credential_header, is_credential_query};

/// The secrecy of a request that has come in: its credentials are hidden.
pub fn secrecy_of_request(outputs: &Value) -> Secrecy {
    let hidden = |part: &str, is_credential: fn(&str, &str) -> bool| {
        let mut secrecy = Secrecy::Clear;
        for (name, value) in outputs.get(part).into_iter().flat_map(Value::members) {
            secrecy
                .add_to_member(name, Secrecy::Clear.hidden_if(is_credential(name, value.as_str().unwrap_or_default())));
        }
        secrecy
    };
    let mut secrecy = Secrecy::Clear;
    // A proxy may pass on the whole address, with its signature.
    let is_in_header = |name: &str, value: &str| {
        is_credential_header(name) || value.contains('?') && credentials_in(value).next().is_some()
    };
    secrecy.add_to_member("headers", hidden("headers", is_in_header));
    secrecy.add_to_member("queries", hidden("queries", is_credential_query));
    secrecy
}
