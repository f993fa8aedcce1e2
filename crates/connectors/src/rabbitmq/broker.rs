//! Where a connection leads. No message quotes its connection string, which holds a password.

use std::net::Ipv6Addr;

use engine::connector::Parameters;
use expr::Failure;
use lapin::tcp::OwnedTLSConfig;
use lapin::types::ShortString;
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties};
use url::{Host, Url};

use super::Error;
use crate::HostRule;

#[derive(PartialEq, Eq)]
pub struct Broker {
    /// The host and port.
    pub address: String,
    uri: AMQPUri,
    trusted_certificates: Option<String>,
}

impl Broker {
    pub fn of(connection: Parameters, allowed_hosts: &[HostRule]) -> Result<Self, Failure> {
        let invalid = || {
            let message = "The 'connectionString' must look like amqp://user:password@host:5672/vhost, or begin with \
                           amqps://. Percent-encode any / ? or # in the password.";
            Failure::bad_request("InvalidConnection", message)
        };
        let mut uri: AMQPUri = connection.required_text("connectionString")?.parse().map_err(|_| invalid())?;
        // Azure's strings end in a slash when they mean the default virtual host.
        if uri.vhost.is_empty() {
            uri.vhost = "/".to_owned();
        }
        let name = &uri.authority.host;
        let host = name.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(name)).map_err(|_| invalid())?;
        let address = format!("{host}:{}", uri.authority.port);
        let url = Url::parse(&format!("http://{address}")).map_err(|_| invalid())?;
        let refused = |refusal: Failure| Failure { message: refusal.message.replacen("http://", "", 1), ..refusal };
        crate::check_host(allowed_hosts, &url).map_err(refused)?;
        Ok(Self { address, uri, trusted_certificates: connection.text("trustedCertificates") })
    }

    /// `name` is what the broker's management pages show. It closes when it and all its channels are dropped.
    pub async fn connect(&self, name: &str) -> Result<Connection, Error> {
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let tls = OwnedTLSConfig { identity: None, cert_chain: self.trusted_certificates.clone() };
        let runtime = lapin::runtime::default_runtime()?;
        Ok(Connection::connect_uri_with_config(self.uri.clone(), properties, tls, runtime).await?)
    }
}

/// A parameter that AMQP limits to 255 bytes.
pub fn short(parameters: Parameters, name: &str) -> Result<ShortString, Failure> {
    let too_long = |_| Failure::bad_request("InvalidParameter", format!("The parameter '{name}' is over 255 bytes."));
    ShortString::try_new(parameters.required_text(name)?).map_err(too_long)
}
