//! Where a call leads, as its provider's description says. Gates, `--allow-host` and the worker's shares all go by this.

use expr::{Failure, Value};
use url::{Host, Url};
use wdl::catalogue::{Holds, Provider};
use wdl::connection::URI;
use wdl::plan::Settings;

use crate::settings::{Connections, reference_in, value_at};

/// The address of a call with these inputs, if it has a host. It may hold a secret.
pub(crate) fn address_of(settings: &Settings, inputs: &Value, connections: &Connections) -> Option<Url> {
    match settings.provider()?.section {
        Some(_) => connection_address(settings, inputs, connections),
        None => Url::parse(inputs.get(URI)?.as_str()?).ok(),
    }
}

/// The address of the connection that these inputs name, if it is sound and has a host.
pub(crate) fn connection_address(settings: &Settings, inputs: &Value, connections: &Connections) -> Option<Url> {
    let provider = settings.provider()?;
    let connection = connections.referred_to(provider.section?, reference_in(provider.section?, inputs)).ok()?;
    address_in(provider, connection).ok()?
}

/// The address in an evaluated entry of `connections.json`. None for a provider that reaches no host.
pub fn address_in(provider: &Provider, connection: &Value) -> Result<Option<Url>, Failure> {
    address_from(provider, |path| value_at(connection, path).map(|value| value.to_text().into_owned()))
}

/// As [`address_in`], where `text` gives the value at a JSON pointer into the entry. No message quotes a value.
pub fn address_from(provider: &Provider, text: impl Fn(&str) -> Option<String>) -> Result<Option<Url>, Failure> {
    let Some(field) = provider.connection.first() else { return Ok(None) };
    let text = |path| text(path).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let invalid =
        |key: &str, rule: &str| Failure::bad_request("InvalidConnection", format!("Its '{key}' must be {rule}"));
    let url = |schemes: &[(&str, u16)], advice: &str| {
        let parsed = || {
            let mut url = Url::parse(&text(field.path)?).ok().filter(|url| crate::hosts::host_of(url).is_some())?;
            let (_, usual_port) = schemes.iter().find(|(scheme, _)| *scheme == url.scheme())?;
            url.set_port(url.port().or(Some(*usual_port))).ok().map(|()| url)
        };
        let starts = Vec::from_iter(schemes.iter().map(|(scheme, _)| format!("{scheme}://"))).join(" or ");
        parsed()
            .ok_or_else(|| invalid(field.key(), format!("an address that starts with {starts}. {advice}").trim_end()))
    };
    match field.holds {
        Holds::Url => url(&[("http", 80), ("https", 443)], "").map(Some),
        Holds::ConnectionString(schemes @ [_, ..]) => url(schemes, field.help).map(Some),
        Holds::Host => {
            let port = provider.connection.iter().find_map(|field| {
                let Holds::Port(usual) = field.holds else { return None };
                let port = text(field.path).map_or(Some(usual), |text| text.parse().ok()).filter(|port| *port > 0);
                Some(port.ok_or_else(|| invalid(field.key(), "a whole number from 1 to 65535.")))
            });
            let port = port.transpose()?.unwrap_or_default();
            let host =
                text(field.path).and_then(|name| name.parse().map(Host::Ipv6).or_else(|_| Host::parse(&name)).ok());
            let url = host.and_then(|host| Url::parse(&format!("{}://{host}:{port}", provider.id)).ok());
            url.map(Some).ok_or_else(|| invalid(field.key(), "a host's name or IP address, with no port or scheme."))
        }
        _ => Ok(None),
    }
}
