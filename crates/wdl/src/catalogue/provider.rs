//! What the operations of the built-in connectors, whose type is `ServiceProvider`, share.

use super::fields::required;
use super::{Control, Entry, Field, Role};

/// What tells one `ServiceProvider` entry from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProviderOperation {
    /// The last part of `serviceProviderId`.
    pub provider: &'static str,
    pub id: &'static str,
}

pub(super) const CONNECTION: Field =
    required("/inputs/serviceProviderConfiguration/connectionName", "Connection", Control::Text);

/// An entry whose starter has these `parameters`, and any further members after its `inputs`.
macro_rules! provided {
    ($provider:literal, $id:literal, $title:literal, $parameters:expr $(, $members:literal)?) => {
        Entry {
            operation: Some(super::ProviderOperation { provider: $provider, id: $id }),
            effect: true,
            starter: concat!(
                r#"{"type":"ServiceProvider","inputs":{"parameters":{"#,
                $parameters,
                r#"},"serviceProviderConfiguration":{"connectionName":"","operationId":""#,
                $id,
                r#"","serviceProviderId":"/serviceProviders/"#,
                $provider,
                r#""}}"#,
                $(",", $members,)?
                "}"
            ),
            ..Entry::new("ServiceProvider", $title, super::Category::Connectors, super::Role::Operation)
        }
    };
}

pub(super) use provided;

/// For an operation that only reads, or that finds its work done the second time.
pub(super) const fn repeatable(entry: Entry) -> Entry {
    Entry { repeatable: true, ..entry }
}

/// For a trigger that waits for messages.
pub(super) const fn listening(entry: Entry) -> Entry {
    Entry { role: Role::Listening, options: &["SingleInstance"], ..entry }
}
