//! Keeps a call's credentials apart from the inputs that history shows.

use expr::Value;
use expr::secrecy::{MASK, Secrets, Sight, Span};
use wdl::connection::URI;
use wdl::credentials::{credential_test, credentials_in};

use crate::Settings;
use crate::record::{Payload, Secrecy};

/// The inputs as shown, and the real value of each member that differs.
pub fn mask(inputs: &Payload) -> (Payload, Option<Payload>) {
    let (mut shown, mut credentials) = (inputs.clone(), Vec::new());
    for (name, value) in inputs.value.members() {
        let Some(is_secret) = credential_test(name, value.as_object().is_some()) else { continue };
        let Some((masked, real)) = inputs.member(name).and_then(|real| mask_members(real, is_secret)) else { continue };
        shown.set(name, masked);
        credentials.push((name.clone(), real));
    }
    if let Some(uri) = inputs.value.get(URI).and_then(Value::as_str).filter(|_| inputs.secrecy.member(URI).is_clear()) {
        // The rest of the address stays in the inputs, for gates and for people.
        let span = |secret: &str| {
            let start = secret.as_ptr().addr() - uri.as_ptr().addr();
            Span { bytes: start..start + secret.len(), source: Default::default() }
        };
        shown.secrecy.add_to_member(URI, Secrecy::of_spans(credentials_in(uri).map(span).collect()));
    }
    (shown, (!credentials.is_empty()).then(|| Payload::object(credentials)))
}

pub fn unmask(shown: &Payload, credentials: Option<&Payload>) -> Payload {
    let mut inputs = shown.clone();
    credentials.into_iter().flat_map(Payload::members).for_each(|(name, credential)| inputs.set(name, credential));
    inputs
}

/// All that a call sends which its reply or its error must not show: in its inputs, its credentials and its connection.
pub fn secrets_of_call(shown: &Payload, credentials: Option<&Payload>, settings: &Settings) -> Secrets {
    let mut secrets = Secrets::of([shown]);
    credentials.into_iter().for_each(|credentials| secrets.add_credential(credentials));
    settings.connections.named_in(&shown.value).for_each(|connection| secrets.extend(&connection.secrets));
    secrets
}

/// What is shown, and the real value with its credentials marked. None if it has none.
fn mask_members(mut real: Payload, is_secret: fn(&str, &str) -> bool) -> Option<(Payload, Payload)> {
    let Value::Object(members) = real.value.clone() else {
        return (!real.value.is_null()).then(|| mask_whole(real));
    };
    let (mut shown, mut secrets) =
        (real.clone(), members.iter().filter(|(name, value)| is_secret(name, &value.to_text())).peekable());
    secrets.peek()?;
    for (name, value) in secrets {
        let (masked, marked) = mask_whole(Payload { value: value.clone(), secrecy: real.secrecy.member(name) });
        real.secrecy.add_to_member(name, marked.secrecy);
        shown.set(name, masked);
    }
    Some((shown, real))
}

/// A credential from an app setting goes by the setting's name, for every role.
fn mask_whole(real: Payload) -> (Payload, Payload) {
    match real.secrecy {
        Secrecy::Setting(_) | Secrecy::Spans(_) => {
            (Payload::clear(real.secrecy.masked(&real.value, Sight::Names)), real)
        }
        _ => (Payload::clear(MASK.into()), real.hidden_if(true)),
    }
}
