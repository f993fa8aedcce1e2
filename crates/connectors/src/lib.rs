//! What actions do outside the engine: HTTP calls and scripts, each behind [`engine::connector::Operation`].
//!
//! A connector makes one attempt and says how it ended. It knows nothing of retries, waits or history.

mod error;
mod file_system;
mod heavy;
mod http;
mod managed;
mod rabbitmq;
mod reach;
mod script;
mod service_bus;
mod transform;

use std::sync::Arc;

use engine::connector::{Operation, Operations};
use wdl::connection::EndpointKind;

pub use engine::HostRule;
pub use file_system::{Folders, check_mount_path};
pub use http::{headers, identity_settings};
pub use rabbitmq::check_broker;
pub use reach::{check_host, without_link_local};
pub use script::syntax_error;
pub use service_bus::{Receivers, Unreceived, check_built_in, log_unreceived, read_message, show_message};
pub use transform::{action_problem, artifact_error, cut_map_error};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The only hosts that workflows may reach. Empty allows any but link-local addresses.
    pub allowed_hosts: Vec<HostRule>,
    pub folders: Folders,
}

/// Every connector, by the trigger or action type that it serves. Nothing is loaded or connected until its first use.
pub fn operations(options: Options) -> Operations {
    install_tls();
    let http = Arc::new(http::Http::new(options.allowed_hosts.clone()));
    let managed = |kind| -> Arc<dyn Operation> { Arc::new(managed::Managed { http: http.clone(), kind }) };
    let script: Arc<dyn Operation> = Arc::new(script::Script::default());
    let transforms = transform::Transforms::default();
    let operations: [(_, Arc<dyn Operation>); _] = [
        ("JavaScriptCode", script),
        ("Http", http.clone()),
        ("HttpWebhook", http.clone()),
        ("ApiConnection", managed(EndpointKind::Managed)),
        ("ApiConnectionWebhook", managed(EndpointKind::Managed)),
        ("Function", managed(EndpointKind::Function)),
        ("ApiManagement", managed(EndpointKind::ApiManagement)),
        ("filesystem", Arc::new(file_system::FileSystem::new(options.folders))),
        ("servicebus", Arc::new(service_bus::ServiceBus::default())),
        ("rabbitmq", Arc::new(rabbitmq::RabbitMq::new(options.allowed_hosts))),
        ("Liquid", transforms.operation(transform::Liquid::default())),
        ("Xslt", transforms.operation(transform::Xslt::default())),
    ];
    let mut operations = Operations::from(operations);
    operations.extend(transforms.with_schemas());
    operations
}

/// Chooses the process's TLS cryptography, which any HTTP client needs before it is built.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is the one library that all else here uses")]
pub fn install_tls() {
    // This only fails when a provider is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
