//! The connections that a workflow names, and whether its project has them.

use std::collections::BTreeSet;

use engine::Connections;
use expr::Failure;
use wdl::connection::{self, Use};
use wdl::{Json, Problem, Severity};

/// Each address that the user must supply, as its place in `connections.json`.
pub fn endpoints(source: &str) -> BTreeSet<String> {
    let place = |Use { provider, section, reference, .. }: Use| {
        let name = section.name_in(reference.as_deref().unwrap_or("(computed)"));
        (!provider.is_service()).then(|| format!("{}.{name}.{}", section.key, provider.connection[0].key()))
    };
    Json::parse(source).iter().flat_map(connection::uses).filter_map(place).collect()
}

/// A problem at each use of a connection that can't serve.
pub(super) fn problems(file: &Json, connections: &Connections) -> Vec<Problem> {
    connection::uses(file).iter().filter_map(|used| problem(used, connections)).collect()
}

/// Warns of each connection that Millrace runs only in some forms, which a lone file can't show.
pub(super) fn unseen(file: &Json) -> Vec<Problem> {
    let warn = |used: Use| {
        let (name, title) = (used.reference.as_deref().unwrap_or("(computed)"), used.provider.title);
        let why = unsupported(&used, &Default::default())?.message;
        let message = format!("The {title} connection '{name}' must be one that Millrace can run. {why}");
        Some(Problem::warning("ConnectionNotFound", &used.pointer, message))
    };
    connection::uses(file).into_iter().filter_map(warn).collect()
}

fn unsupported(used: &Use, entry: &expr::Value) -> Option<Failure> {
    connectors::check_connection(used.provider, entry).err().filter(|failure| failure.error_code == "NotSupported")
}

fn problem(used: &Use, connections: &Connections) -> Option<Problem> {
    let (reference, title) = (used.reference.as_deref()?, used.provider.title);
    let name = used.section.name_in(reference);
    let known = connections.find(used.section.key, name);
    // One whose app settings are absent, as in a fresh clone, is what it was in Azure.
    let entry = known.map(|it| it.value.clone().unwrap_or_else(|_| (&it.written.clone().unwrap_or_default()).into()));
    if let Some(Failure { message, .. }) = entry.and_then(|entry| unsupported(used, &entry)) {
        let message = format!("Millrace can't run the {title} connection '{name}' yet. {message}");
        return Some(Problem::new(Severity::Unsupported, "NotRunnable", &used.pointer, message));
    }
    let why = match connections.referred_to(used.section, reference) {
        Ok(connection) => connectors::check_connection(used.provider, connection).err()?.message,
        Err(failure) => return Some(Problem::warning(&failure.error_code, &used.pointer, failure.message)),
    };
    Some(Problem::warning("InvalidConnection", &used.pointer, format!("The connection '{name}' can't be used. {why}")))
}
