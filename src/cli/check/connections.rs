//! The connections that a workflow names, and whether its project has them.

use std::collections::BTreeSet;

use engine::Connections;
use engine::operation::{Endpoint, Parameters};
use wdl::connection::{self, EndpointKind, PROVIDER_SECTION, Use, name_in};
use wdl::{Json, Problem, Severity};

/// Each address that the user must supply, as its place in `connections.json`.
pub fn endpoints(source: &str) -> BTreeSet<String> {
    let place = |used: Use| {
        let kind = EndpointKind::of(used.entry.type_name)?;
        let name = used.reference.as_deref().map_or("(computed)", name_in);
        Some(format!("{}.{name}.{}", kind.section(), kind.address_key()))
    };
    Json::parse(source).iter().flat_map(connection::uses).filter_map(place).collect()
}

/// A problem at the first use of each connection that can't serve.
pub fn problems(source: &str, connections: &Connections) -> Vec<Problem> {
    let Ok(file) = Json::parse(source) else { return Vec::new() };
    let mut seen = BTreeSet::new();
    let found = connection::uses(&file).into_iter().filter_map(|used| problem(&used, connections));
    let mut problems: Vec<_> = found.filter(|problem| seen.insert(problem.message.to_lowercase())).collect();
    file.locate(&mut problems);
    problems
}

fn problem(used: &Use, connections: &Connections) -> Option<Problem> {
    let reference = used.reference.as_deref()?;
    let found = match EndpointKind::of(used.entry.type_name) {
        Some(kind) => Endpoint::named(kind, reference, connections).map(|endpoint| endpoint.connection),
        None => connections.get(PROVIDER_SECTION, reference),
    };
    let connection = match found {
        Ok(connection) => Parameters::of_connection(connection),
        Err(failure) => return Some(Problem::warning(&failure.error_code, &used.pointer, failure.message)),
    };
    (used.entry.operation?.provider == "serviceBus" && connectors::check_built_in(connection).is_err()).then(|| {
        let message = format!(
            "Millrace can't run the Service Bus connection '{reference}' yet. A real Service Bus is not supported; for \
             Millrace's own queues, make its 'connectionString' the word builtin."
        );
        Problem::new(Severity::Unsupported, "NotRunnable", &used.pointer, message)
    })
}
