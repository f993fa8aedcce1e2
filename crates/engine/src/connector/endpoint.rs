//! The connection of a managed connector, a function or an API Management call.

use expr::{Failure, Value};
use url::Url;
use wdl::connection::{EndpointKind, name_in};
use wdl::plan::same_name;

use crate::settings::{Connections, text_at};

pub struct Endpoint<'a> {
    pub kind: EndpointKind,
    /// The entry of `connections.json`.
    pub connection: &'a Value,
    /// It may hold a key, so no message shows more than its origin.
    pub address: Url,
}

impl<'a> Endpoint<'a> {
    /// Where a call will go, if it is of such a type and its connection is sound.
    pub(crate) fn address_of(type_name: &str, inputs: &Value, connections: &'a Connections) -> Option<Url> {
        Some(Self::of(EndpointKind::of(type_name)?, inputs, connections).ok()?.address)
    }

    pub fn of(kind: EndpointKind, inputs: &Value, connections: &'a Connections) -> Result<Self, Failure> {
        let reference = kind.reference_paths().into_iter().find_map(|path| text_at(inputs, path));
        Self::named(kind, reference.unwrap_or_default(), connections)
    }

    /// `reference` is a connection's name, or a resource id that the connection has or that ends in its name.
    pub fn named(kind: EndpointKind, reference: &str, connections: &'a Connections) -> Result<Self, Failure> {
        let has_id = |it: &&Value| text_at(it, kind.id_path()).is_some_and(|id| id.eq_ignore_ascii_case(reference));
        let name = name_in(reference);
        let section = connections.iter().filter(|known| same_name(&known.section, kind.section()));
        let connection = match section.flat_map(|known| &known.value).find(has_id) {
            Some(connection) => connection,
            None => connections.get(kind.section(), name)?,
        };
        Self::at(kind, connection).map_err(|failure| Failure {
            message: format!("The connection '{name}' can't be used. {}", failure.message),
            ..failure
        })
    }

    pub fn at(kind: EndpointKind, connection: &'a Value) -> Result<Self, Failure> {
        let address = connection.get(kind.address_key()).and_then(|address| Url::parse(address.as_str()?).ok());
        let address = address.filter(|address| matches!(address.scheme(), "http" | "https")).ok_or_else(|| {
            let message =
                format!("Its '{}' must be an address that starts with http:// or https://.", kind.address_key());
            Failure::bad_request("InvalidConnection", message)
        })?;
        Ok(Self { kind, connection, address })
    }
}
