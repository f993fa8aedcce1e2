//! The connections that a workflow names, and whether its project has them.

use std::collections::BTreeSet;

use engine::connector::{Endpoint, Parameters};
use engine::{Connection, Connections};
use wdl::connection::{self, EndpointKind, PROVIDER_SECTION, Use, name_in};
use wdl::{Json, Problem, Severity};

const NO_REAL_BUS: &str =
    "A real Service Bus is not supported; for Millrace's own queues, make its 'connectionString' the word builtin.";

/// Each address that the user must supply, as its place in `connections.json`.
pub fn endpoints(source: &str) -> BTreeSet<String> {
    let place = |used: Use| {
        let kind = EndpointKind::of(used.entry.type_name)?;
        let name = used.reference.as_deref().map_or("(computed)", name_in);
        Some(format!("{}.{name}.{}", kind.section(), kind.address_key()))
    };
    Json::parse(source).iter().flat_map(connection::uses).filter_map(place).collect()
}

/// A problem at each use of a connection that can't serve.
pub(super) fn problems(file: &Json, connections: &Connections) -> Vec<Problem> {
    connection::uses(file).iter().filter_map(|used| problem(used, connections)).collect()
}

/// A lone file can't show whether its Service Bus connections are built in.
pub(super) fn unseen_buses(file: &Json) -> Vec<Problem> {
    let warn = |used: Use| {
        let name = used.reference.as_deref().unwrap_or("(computed)");
        let message = format!("The Service Bus connection '{name}' must be Millrace's own queues. {NO_REAL_BUS}");
        Problem::warning("ConnectionNotFound", &used.pointer, message)
    };
    connection::uses(file).into_iter().filter(|used| is_of(used, "serviceBus")).map(warn).collect()
}

fn is_of(used: &Use, provider: &str) -> bool {
    used.entry.operation.is_some_and(|operation| operation.provider.eq_ignore_ascii_case(provider))
}

fn problem(used: &Use, connections: &Connections) -> Option<Problem> {
    let reference = used.reference.as_deref()?;
    if is_of(used, "serviceBus") && connections.find(PROVIDER_SECTION, reference).is_some_and(is_real_bus) {
        let message = format!("Millrace can't run the Service Bus connection '{reference}' yet. {NO_REAL_BUS}");
        return Some(Problem::new(Severity::Unsupported, "NotRunnable", &used.pointer, message));
    }
    let found = match EndpointKind::of(used.entry.type_name) {
        Some(kind) => Endpoint::named(kind, reference, connections).map(|endpoint| endpoint.connection),
        None => connections.get(PROVIDER_SECTION, reference),
    };
    let connection = match found {
        Ok(connection) => Parameters::of_connection(connection),
        Err(failure) => return Some(Problem::warning(&failure.error_code, &used.pointer, failure.message)),
    };
    // The value is not quoted, as it may come from an app setting.
    let lack = if is_of(used, "FileSystem") && connectors::check_mount_path(connection).is_err() {
        "a 'mountPath' that is a folder on this machine"
    } else if is_of(used, "rabbitmq") && connectors::check_broker(connection).is_err() {
        "a 'connectionString' such as amqp://user:password@host:5672/vhost"
    } else {
        return None;
    };
    Some(Problem::warning("InvalidConnection", &used.pointer, format!("The connection '{reference}' needs {lack}.")))
}

/// One whose app settings are absent, as in a fresh clone, is what it was in Azure.
fn is_real_bus(connection: &Connection) -> bool {
    let entry = connection.value.clone().ok().or_else(|| connection.written.as_ref().map(Into::into));
    connectors::check_built_in(Parameters::of_connection(&entry.unwrap_or_default())).is_err()
}
