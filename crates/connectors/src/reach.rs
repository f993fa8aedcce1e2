//! Which hosts workflows may reach.

use std::io;
use std::net::{IpAddr, SocketAddr};

use expr::Failure;
use url::{Host, Url};

use crate::HostRule;

const LINK_LOCAL: &str = "a link-local address, where clouds keep a machine's credentials. Only --allow-host opens one";

/// With no rules, any host but a link-local address. It looks nothing up.
pub fn check_host(rules: &[HostRule], url: &Url) -> Result<(), Failure> {
    let address: Option<IpAddr> = match url.host() {
        Some(Host::Ipv4(address)) => Some(address.into()),
        Some(Host::Ipv6(address)) => Some(address.into()),
        _ => None,
    };
    let what = match rules {
        [] if address.is_some_and(is_link_local) => LINK_LOCAL,
        [_, ..] if !rules.iter().any(|rule| rule.allows(url)) => "not among the hosts of --allow-host",
        _ => return Ok(()),
    };
    Err(Failure::new("HostNotAllowed", format!("{} is {what}.", url.origin().ascii_serialization())))
}

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// What a name that no rule allows may lead to.
pub fn without_link_local(found: impl IntoIterator<Item = SocketAddr>) -> io::Result<Vec<SocketAddr>> {
    let (barred, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|socket| is_link_local(socket.ip()));
    if others.is_empty() && !barred.is_empty() {
        return Err(io::Error::other(format!("it leads to {LINK_LOCAL}")));
    }
    Ok(others)
}
