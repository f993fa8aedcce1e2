//! The OpenAPI document, made from the routes and their handlers' signatures.

use api::{ErrorBody, path};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::Route;
use crate::http::Shared;
use crate::http::guard::KEY_HEADER;
use crate::http::permission::View;

/// The resources below a workflow that have enough routes for a heading of their own.
const INNER_TAGS: [&str; 4] = ["actions", "runs", "triggers", "versions"];

pub fn routes() -> Vec<Route> {
    vec![Route::get(path::OPENAPI, View, "Read this API's OpenAPI document", read)]
}

#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Document(Value);

async fn read(_: State<Shared>) -> Json<Document> {
    Json(Document(document()))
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
    let names = segments().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let tag = segments().filter(|word| INNER_TAGS.contains(word)).last().or(segments().next());
    let operation = json!({
        "operationId": identifier(route),
        "summary": route.summary,
        "tags": [tag],
        "x-role": route.permission.least_role(),
        "x-audited": route.is_audited,
    });
    let mut description = Description { schemas, parameters: in_path.collect(), operation };
    (route.describe)(&mut description);
    if route.takes_idempotency_key() {
        description.header("Idempotency-Key", "A repeat with the same key acts once, and gets the first answer");
    }
    let refusal = description.json::<ErrorBody>();
    let Description { parameters, mut operation, .. } = description;
    operation["parameters"] = parameters.into();
    operation["responses"]["default"] = json!({"description": "Refused", "content": refusal});
    operation
}

/// A route's OpenAPI operation, which its handler's inputs and reply fill in.
pub struct Description<'a> {
    schemas: &'a mut SchemaGenerator,
    parameters: Vec<Value>,
    operation: Value,
}

impl Description<'_> {
    pub fn parameter(&mut self, place: &str, name: &str, meaning: &str, schema: Value) {
        self.parameters.push(json!({"name": name, "in": place, "description": meaning, "schema": schema}));
    }

    pub fn header(&mut self, name: &str, meaning: &str) {
        self.parameter("header", name, meaning, json!({"type": "string"}));
    }

    pub fn query(&mut self, name: &str, meaning: &str) {
        self.parameter("query", name, meaning, json!({"type": "string"}));
    }

    /// Adds a query parameter for each field of `T`, whose doc comment gives its meaning.
    pub fn query_fields<T: JsonSchema>(&mut self) {
        let mut object = T::json_schema(self.schemas).to_value();
        for (name, schema) in object["properties"].as_object_mut().into_iter().flatten() {
            let meaning = schema.as_object_mut().and_then(|schema| schema.remove("description")).unwrap_or_default();
            self.parameter("query", name, meaning.as_str().unwrap_or_default(), schema.take());
        }
    }

    pub fn body(&mut self, content: Value) {
        self.operation["requestBody"]["content"] = content;
    }

    pub fn reply(&mut self, status: StatusCode, content: Option<Value>) {
        let reply = &mut self.operation["responses"][status.as_str()];
        reply["description"] = status.canonical_reason().into();
        if let Some(content) = content {
            reply["content"] = content;
        }
    }

    /// The `content` of a body or a reply that is a `T` in JSON.
    pub fn json<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    /// The `content` of a body or a reply that has no schema.
    pub fn raw(media_type: &str) -> Value {
        json!({media_type: {}})
    }
}

/// Such as `put_gates_by_gate`.
fn identifier(route: &Route) -> String {
    let words = route.path.replace('{', "by_").replace('}', "").replace(['/', '.'], "_");
    route.method.as_str().to_ascii_lowercase() + &words
}
