//! Which hosts workflows may reach, and connecting to one.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use expr::Failure;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::{Host, Url};

use crate::error::Error;
use crate::{HostRule, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LINK_LOCAL: &str = "a link-local address, where clouds keep a machine's credentials. Only --allow-host opens one";

/// With no rules, any host but a link-local address. It looks nothing up.
pub fn check_host(rules: &[HostRule], url: &Url) -> Result<(), Failure> {
    let address: Option<IpAddr> = match engine::host_of(url) {
        Some(Host::Ipv4(address)) => Some(address.into()),
        Some(Host::Ipv6(address)) => Some(address.into()),
        _ => None,
    };
    let what = match rules {
        [] if address.is_some_and(is_link_local) => LINK_LOCAL,
        [_, ..] if !rules.iter().any(|rule| rule.allows(url)) => "not among the hosts of --allow-host",
        _ => return Ok(()),
    };
    Err(Failure::new("HostNotAllowed", format!("{} is {what}.", origin(url))))
}

/// As much of an address as a message may show. The rest may hold a secret.
pub fn origin(url: &Url) -> String {
    match url.is_special() {
        true => url.origin().ascii_serialization(),
        false => url[url::Position::BeforeHost..url::Position::AfterPort].to_owned(),
    }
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

/// Looks a name up. Only a host that a rule has allowed may lead to a link-local address.
pub async fn look_up(name: &str, port: u16, is_allowed_by_rule: bool) -> io::Result<Vec<SocketAddr>> {
    let found = tokio::net::lookup_host((name, port)).await?;
    if is_allowed_by_rule { Ok(found.collect()) } else { without_link_local(found) }
}

/// The way to a connection's host, which `--allow-host` has already allowed.
#[derive(Debug, Clone, Default)]
pub struct Dialer {
    /// A name or an IP address. Empty if the provider's description has no host.
    pub host: String,
    pub port: u16,
    /// The whole address, which may hold a secret.
    pub url: Option<Url>,
    /// How a message names the host.
    pub origin: String,
    is_allowed_by_rule: bool,
    /// The connection's own certificates, which are trusted besides the system's.
    trusted: Vec<CertificateDer<'static>>,
    /// Made on first use, since loading the system's certificates is slow.
    tls: OnceCell<Arc<rustls::ClientConfig>>,
}

impl Dialer {
    pub fn new(address: Option<Url>, rules: &[HostRule]) -> Self {
        let Some(address) = address else { return Self::default() };
        let host = address.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let port = address.port_or_known_default().unwrap_or_default();
        let (origin, is_allowed_by_rule) = (origin(&address), !rules.is_empty());
        Self { host, port, origin, url: Some(address), is_allowed_by_rule, ..Self::default() }
    }

    /// Adds a connection's `trustedCertificates` to those that [`Self::secure`] trusts.
    pub fn trusting(self, pem: &str) -> Result<Self, Failure> {
        let invalid =
            |why| Failure::bad_request("InvalidConnection", format!("Its 'trustedCertificates' can't be read: {why}."));
        Ok(Self { trusted: tls::certificates(pem).map_err(invalid)?, tls: OnceCell::new(), ..self })
    }

    /// The host's addresses, for a library that makes its own connections.
    pub async fn look_up(&self) -> Result<Vec<SocketAddr>, Error> {
        look_up(&self.host, self.port, self.is_allowed_by_rule).await.map_err(|error| self.unreachable(error))
    }

    pub async fn connect(&self) -> Result<TcpStream, Error> {
        let addresses = self.look_up().await?;
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await;
        let stream = connected.unwrap_or_else(|late| Err(late.into())).map_err(|error| self.unreachable(error))?;
        stream.set_nodelay(true).map(|()| stream).map_err(|error| self.unreachable(error))
    }

    /// Starts TLS on a stream to the host, at once or after a protocol's STARTTLS, and verifies the host's certificate.
    pub async fn secure(&self, stream: TcpStream) -> Result<TlsStream<TcpStream>, Error> {
        let load = || engine::heavy::off_thread(|| tls::trusting(self.trusted.clone()));
        let config = self.tls.get_or_try_init(|| async { load().map(|it| Arc::new(it.with_no_client_auth())) }).await?;
        let name = ServerName::try_from(self.host.clone()).map_err(|error| tls::unusable(&self.origin, error))?;
        let secured = tokio::time::timeout(CONNECT_TIMEOUT, TlsConnector::from(config.clone()).connect(name, stream));
        secured.await.unwrap_or_else(|late| Err(late.into())).map_err(|error| {
            let advice = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(_)) => {
                    " To trust a private authority or a self-signed certificate, put it in the connection's \
                     'trustedCertificates'."
                }
                _ => "",
            };
            Error::retryable("ConnectionFailed", format!("TLS with {} failed: {error}.{advice}", self.origin))
        })
    }

    fn unreachable(&self, error: io::Error) -> Error {
        Error::retryable("ConnectionFailed", format!("{} can't be reached: {error}.", self.origin))
    }
}
