//! The OpenAPI document, made from the routes' declarations.

use api::Permission::View;
use api::{ErrorBody, path};
use axum::Json;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{Content, Route};
use crate::http::guard::KEY_HEADER;

/// The resources below a workflow that have enough routes for a heading of their own.
const INNER_TAGS: [&str; 4] = ["actions", "runs", "triggers", "versions"];

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(path::OPENAPI, View, "Read this API's OpenAPI document", async || Json(document())).gives::<Value>(),
    ]
}

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in super::routes() {
        paths[&route.path][route.method.as_str().to_ascii_lowercase()] = operation(&route, &mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Millrace management API",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each operation's x-role is the least role that may call it, and x-audited says whether \
                            the audit log records it.",
        },
        "servers": [{"url": path::BASE}, {"url": path::AZURE_BASE}],
        "security": [{"bearer": []}, {"functionsKey": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "functionsKey": {"type": "apiKey", "in": "header", "name": KEY_HEADER},
            },
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let segments = || route.path.split('/').skip(1);
    let text = json!({"type": "string"});
    let names = segments().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": text}));
    let in_query = route.query.iter();
    let in_query =
        in_query.map(|(name, meaning)| json!({"name": name, "in": "query", "description": meaning, "schema": text}));
    let headers = [
        (
            "Idempotency-Key",
            "A repeat with the same key acts once, and gets the first answer",
            route.takes_idempotency_key(),
        ),
        ("If-Match", "Refuses with 412 unless this is the resource's etag", route.is_conditional),
        (
            "If-None-Match",
            "With *, refuses with 412 if the resource exists",
            route.is_conditional && route.method == "PUT",
        ),
    ];
    let in_headers = headers.into_iter().filter(|(.., applies)| *applies);
    let in_headers = in_headers
        .map(|(name, meaning, _)| json!({"name": name, "in": "header", "description": meaning, "schema": text}));
    let tag = segments().filter(|word| INNER_TAGS.contains(word)).last().or(segments().next());

    let mut operation = json!({
        "operationId": identifier(route),
        "summary": route.summary,
        "tags": [tag],
        "x-role": route.permission.least_role(),
        "x-audited": route.is_audited,
        "parameters": in_path.chain(in_query).chain(in_headers).collect::<Value>(),
    });
    if let Some(request) = route.request {
        operation["requestBody"]["content"] = media(request, schemas);
    }
    let replies = route.replies.iter().map(|(status, content)| (status.as_str(), status.canonical_reason(), *content));
    for (status, description, content) in
        replies.chain([("default", Some("Refused"), Some(Content::json::<ErrorBody>()))])
    {
        operation["responses"][status]["description"] = description.into();
        if let Some(content) = content {
            operation["responses"][status]["content"] = media(content, schemas);
        }
    }
    if route.replies.is_empty() {
        operation["responses"]["2XX"]["description"] = "Done".into();
    }
    operation
}

fn media(content: Content, schemas: &mut SchemaGenerator) -> Value {
    match content {
        Content::Json(schema) => json!({"application/json": {"schema": schema(schemas)}}),
        Content::Other(media_type) => json!({media_type: {}}),
    }
}

/// Such as `put_gates_by_gate`.
fn identifier(route: &Route) -> String {
    let words = route.path.replace('{', "by_").replace('}', "").replace(['/', '.'], "_");
    route.method.as_str().to_ascii_lowercase() + &words
}
