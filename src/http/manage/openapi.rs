//! The OpenAPI document, made from the routes' declarations.

use api::Permission::View;
use api::path;
use axum::Json;
use serde_json::{Value, json};

use super::Route;

pub fn routes() -> Vec<Route> {
    vec![Route::get(path::OPENAPI, View, "Read this API's OpenAPI document", async || Json(document()))]
}

fn document() -> Value {
    let mut paths = json!({});
    for route in super::routes() {
        paths[&route.path][route.method.as_str().to_ascii_lowercase()] = operation(&route);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Millrace management API", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": path::BASE}],
        "paths": paths,
    })
}

fn operation(route: &Route) -> Value {
    let names = route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let parameter = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    json!({
        "summary": route.summary,
        "parameters": names.map(parameter).collect::<Value>(),
        "x-role": route.permission.least_role(),
        "x-audited": route.is_audited,
    })
}
