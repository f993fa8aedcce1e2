//! The fields of a connection, and what each holds.

/// A member of an entry of `connections.json`. One that no provider describes is taken for a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ConnectionField {
    /// A JSON pointer into the entry.
    pub path: &'static str,
    pub label: &'static str,
    pub help: &'static str,
    pub holds: Holds,
    /// The text that a new connection starts with. It is no secret, whatever the field holds.
    pub initial: &'static str,
}

/// What a connection's field holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Text,
    /// True or false.
    Flag,
    Secret,
    /// A host's name or IP address.
    Host,
    /// The host's port, with the one that is used if it is left out.
    Port(u16),
    /// An address that starts with `http://` or `https://`.
    Url,
    /// An address and a secret in one. If it is a URL, these are its schemes, each with its usual port.
    ConnectionString(&'static [(&'static str, u16)]),
    /// PEM certificates that the connection's TLS trusts besides the system's.
    Certificates,
}

/// A type of a connection's `authentication`.
#[derive(Debug, PartialEq, Eq)]
pub struct Authentication {
    pub title: &'static str,
    pub type_name: &'static str,
    /// The JSON that it starts as.
    pub starter: &'static str,
    pub fields: &'static [ConnectionField],
}

/// The field for a private authority or a self-signed certificate, in any provider that speaks TLS. Azure has none.
pub(super) const TRUSTED_CERTIFICATES: ConnectionField =
    field("/parameterValues/trustedCertificates", "Trusted certificates", Holds::Certificates)
        .help("The PEM text of a private authority or a self-signed certificate, to trust besides the system's.");

pub(super) const fn field(path: &'static str, label: &'static str, holds: Holds) -> ConnectionField {
    ConnectionField { path, label, help: "", holds, initial: "" }
}

impl ConnectionField {
    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// The member's own name.
    pub fn key(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

impl Holds {
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Secret | Self::ConnectionString(_))
    }

    /// Whether it says where or how safely the secrets are sent, so that whoever changes it must give them again.
    pub fn guards_secrets(self) -> bool {
        self.is_address() || matches!(self, Self::Flag | Self::Certificates)
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Host | Self::Port(_) | Self::Url | Self::ConnectionString(_))
    }
}
