//! What triggers and actions do outside the engine: HTTP, files, queues, scripts and transforms.
//!
//! A connector makes one attempt and says how it ended. It knows nothing of retries, gates or history. Start at
//! `connector.rs`, and at `docs/writing-a-connector.md`.

mod adapter;
mod broker;
mod connector;
mod error;
mod file_store;
mod file_system;
mod heavy;
mod http;
mod managed;
mod parameters;
mod rabbitmq;
mod reach;
mod script;
mod service_bus;
mod smtp;
mod tls;
mod transform;

use std::sync::{Arc, LazyLock};

use engine::Connectors;
pub use engine::HostRule;
use expr::{Failure, Value};
pub use file_system::Folders;
pub use http::{headers, identity_settings};
pub use reach::{Dialer, check_host, without_link_local};
pub use script::syntax_error;
pub use service_bus::{Receivers, Unreceived, log_unreceived, read_message, show_message};
pub use transform::{action_problem, artifact_error, cut_map_error};
use wdl::catalogue::Provider;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The only hosts that workflows may reach. Empty allows any but link-local addresses.
    pub allowed_hosts: Vec<HostRule>,
    pub folders: Folders,
}

/// Every connector, under the id of its provider in the catalogue. Nothing is loaded or connected until its first use.
pub fn all(Options { allowed_hosts, folders }: Options) -> Connectors {
    install_tls();
    let http = Arc::new(http::Http::new(allowed_hosts.clone()));
    let services = engine::Services::default();
    let mut registry = adapter::Registry::new(allowed_hosts);
    registry.add("Http", http.clone());
    registry.add("JavaScriptCode", script::Script::default());
    registry.add("FileSystem", file_system::FileSystem::new(folders, services.clone()));
    registry.add("Transforms", Arc::new(transform::Transforms::default()));
    registry.add("serviceBus", service_bus::ServiceBus(services.clone()));
    registry.add("rabbitmq", rabbitmq::RabbitMq::default());
    registry.add("Smtp", smtp::Smtp);
    for id in ["ApiConnection", "Function", "ApiManagement"] {
        registry.add(id, managed::Managed(http.clone()));
    }
    Connectors { handlers: registry.handlers, services }
}

/// Says why an evaluated entry of `connections.json` can never work. It contacts nothing.
pub fn check_connection(provider: &Provider, connection: &Value) -> Result<(), Failure> {
    static UNATTACHED: LazyLock<Connectors> = LazyLock::new(|| all(Options::default()));
    UNATTACHED.of(provider)?.check(connection)
}

/// Chooses the process's TLS cryptography, which any HTTP client needs before it is built.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is the one library that all else here uses")]
pub fn install_tls() {
    // This only fails when a provider is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
