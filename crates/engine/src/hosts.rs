use std::net::Ipv6Addr;
use std::str::FromStr;

use url::{Host, Url};

/// A host, as `--allow-host` and gates list them: on any port, unless one is named.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostRule {
    host: Host,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error("'{0}' is not a host: write a name or an address, with a port if you wish, such as erp.example.com:8443")]
pub struct InvalidHostRule(String);

impl HostRule {
    /// Compares the address as it is written, so nothing is looked up.
    pub fn allows(&self, url: &Url) -> bool {
        host_of(url).is_some_and(|host| host == self.host)
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

/// An address's host. `url` leaves it unparsed under a scheme that it doesn't know, such as `amqp`.
pub fn host_of(url: &Url) -> Option<Host> {
    if url.is_special() { url.host().map(|host| host.to_owned()) } else { Host::parse(url.host_str()?).ok() }
}

impl FromStr for HostRule {
    type Err = InvalidHostRule;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self { host: Host::Ipv6(address), port: None });
        }
        let invalid = || InvalidHostRule(text.to_owned());
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, Some(port.parse().map_err(|_| invalid())?)),
            _ => (text, None),
        };
        // `Host` would take a wildcard as part of a name, which then matches nothing.
        if host.contains(['*', ',']) {
            return Err(invalid());
        }
        Ok(Self { host: Host::parse(host).map_err(|_| invalid())?, port })
    }
}
