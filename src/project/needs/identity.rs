//! The managed identities that a workflow signs in with, for which app settings must stand in.

use engine::{Connection, Settings};
use expr::Value;
use wdl::connection::{self, Use};
use wdl::edit::Outline;
use wdl::lenient::member;
use wdl::{Json, Problem};

const PLACES: [&str; 3] =
    ["/inputs/authentication", "/inputs/subscribe/authentication", "/inputs/unsubscribe/authentication"];

/// A warning wherever a trigger or an action, or its connection, has an identity that isn't set up.
pub(super) fn problems(file: &Json, settings: &Settings) -> Vec<Problem> {
    let mut found = Vec::new();
    for node in &Outline::of(file).nodes {
        found.extend(PLACES.iter().filter_map(|place| Some((node.get(place)?.to_value(), node.locate(place)))));
    }
    found.extend(connection::uses(file).into_iter().filter_map(|it| Some((of_connection(&it, settings)?, it.pointer))));
    let warn = |(authentication, pointer): (serde_json::Value, String)| {
        let fields = evaluated(&authentication, settings);
        fields.get("type")?.as_str().filter(|kind| kind.eq_ignore_ascii_case("ManagedServiceIdentity"))?;
        let failure = connectors::identity_settings(&fields, &settings.app_settings).err()?;
        Some(Problem::warning(&failure.error_code, &pointer, failure.message))
    };
    found.into_iter().filter_map(warn).collect()
}

/// As it is written, since the rest of the connection may be impossible to evaluate.
fn of_connection(used: &Use, settings: &Settings) -> Option<serde_json::Value> {
    let name = used.section.name_in(used.reference.as_deref()?);
    let connection = settings.connections.find(used.section.key, name).filter(|_| !used.provider.is_service())?;
    let entry = connection.written.clone().or_else(|| connection.value.as_ref().ok().map(Into::into))?;
    member(&entry, "authentication").cloned()
}

/// A member that only a run can evaluate is left out.
fn evaluated(authentication: &serde_json::Value, settings: &Settings) -> Value {
    let evaluate = |value| Connection::evaluate(value, settings).ok();
    let field = |name| Some((name, evaluate(member(authentication, name)?)?));
    evaluate(authentication).unwrap_or_else(|| Value::object(["type", "identity"].into_iter().filter_map(field)))
}
