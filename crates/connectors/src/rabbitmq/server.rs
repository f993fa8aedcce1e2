//! Where a connection leads. No message quotes its connection string, which holds a password.

use expr::Failure;
use lapin::tcp::OwnedTLSConfig;
use lapin::types::ShortString;
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties};
use serde::Deserialize;

use super::Error;
use crate::reach::Dialer;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    connection_string: String,
    trusted_certificates: Option<String>,
}

#[derive(Clone)]
pub struct Server {
    pub dialer: Dialer,
    uri: AMQPUri,
    trusted_certificates: Option<String>,
}

impl Server {
    pub fn new(config: Config, dialer: Dialer) -> Result<Self, Error> {
        let message = "Its 'connectionString' must look like amqp://user:password@host:5672/vhost.";
        let invalid = |_| Failure::bad_request("InvalidConnection", message);
        let mut uri: AMQPUri = config.connection_string.parse().map_err(invalid)?;
        // The host that was checked is the one that is reached, however lapin reads the string.
        (uri.authority.host, uri.authority.port) = (dialer.host.clone(), dialer.port);
        // Azure's strings end in a slash when they mean the default virtual host.
        if uri.vhost.is_empty() {
            uri.vhost = "/".to_owned();
        }
        Ok(Self { dialer, uri, trusted_certificates: config.trusted_certificates })
    }

    /// `name` is what the broker's management pages show. It closes when it and all its channels are dropped.
    pub async fn connect(&self, name: &str) -> Result<Connection, Error> {
        // lapin looks the name up for itself, and would follow it to a link-local address.
        self.dialer.look_up().await?;
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let tls = OwnedTLSConfig { identity: None, cert_chain: self.trusted_certificates.clone() };
        let runtime = lapin::runtime::default_runtime()?;
        Ok(Connection::connect_uri_with_config(self.uri.clone(), properties, tls, runtime).await?)
    }
}

/// A parameter that AMQP limits to 255 bytes.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub ShortString);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        ShortString::try_new(text).map(Self).map_err(|_| "is over 255 bytes")
    }
}
