//! The one declaration of a management route. The router, the permission check, the audit log and the OpenAPI document
//! are all made from it.

use api::Permission;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Router};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use store::PendingEntry;

use crate::http::{ApiError, ApiResult, Caller, Shared, audit, guard, header, idempotency};

pub struct Route {
    pub method: Method,
    /// With `{name}` for each parameter. Its fixed words match in any letter case.
    pub path: String,
    pub permission: Permission,
    /// An imperative phrase, such as "Cancel a run". The audit log shows it too.
    pub summary: &'static str,
    pub is_audited: bool,
    has_own_idempotency: bool,
    /// Whether it honours `If-Match` and `If-None-Match`.
    pub is_conditional: bool,
    /// The name and meaning of each query parameter.
    pub query: Vec<(&'static str, &'static str)>,
    pub request: Option<Content>,
    /// Of success. Every refusal has an [`api::ErrorBody`].
    pub replies: Vec<(StatusCode, Option<Content>)>,
    handler: MethodRouter<Shared>,
}

#[derive(Clone, Copy)]
pub enum Content {
    Json(fn(&mut SchemaGenerator) -> Schema),
    /// By its media type.
    Other(&'static str),
}

impl Content {
    pub fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }
}

macro_rules! constructors {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<T: 'static>(
            path: impl Into<String>,
            permission: Permission,
            summary: &'static str,
            handler: impl Handler<T, Shared>,
        ) -> Self {
            Self {
                method: Method::$method,
                path: path.into(),
                permission,
                summary,
                is_audited: !Method::$method.is_safe(),
                has_own_idempotency: false,
                is_conditional: false,
                query: Vec::new(),
                request: None,
                replies: Vec::new(),
                handler: on(MethodFilter::$method, handler),
            }
        }
    )*};
}

impl Route {
    constructors!(get GET, post POST, put PUT, patch PATCH, delete DELETE);

    /// Every method but GET is audited unless this says otherwise, as for a POST that changes nothing.
    pub fn audited(self, is_audited: bool) -> Self {
        Self { is_audited, ..self }
    }

    /// For a handler that stores its `Idempotency-Key` in the commit of its write. Other writes get
    /// [`idempotency::once`].
    pub fn own_idempotency(self) -> Self {
        Self { has_own_idempotency: true, ..self }
    }

    pub fn takes_idempotency_key(&self) -> bool {
        self.has_own_idempotency || (self.is_audited && !self.method.is_safe())
    }

    /// For a handler that takes [`Conditional`](crate::http::Conditional).
    pub fn conditional(self) -> Self {
        Self { is_conditional: true, ..self }
    }

    pub fn query(mut self, name: &'static str, meaning: &'static str) -> Self {
        self.query.push((name, meaning));
        self
    }

    /// For a handler that takes [`Paging`](crate::http::Paging).
    pub fn paged(self) -> Self {
        self.query("$top", "The size of a page: 100 unless given, and at most 1000")
            .query("$skiptoken", "Where a page starts, as in the nextLink of the one before")
    }

    /// Paged, and with Azure's `$filter`.
    pub fn odata(self) -> Self {
        self.paged().query("$filter", "Such as status eq 'Failed' and startTime ge 2025-01-31T08:00:00Z")
    }

    pub fn takes<T: JsonSchema>(self) -> Self {
        self.takes_content(Content::json::<T>())
    }

    pub fn takes_content(self, content: Content) -> Self {
        Self { request: Some(content), ..self }
    }

    /// Answers 200 with this.
    pub fn gives<T: JsonSchema>(self) -> Self {
        self.gives_as::<T>(StatusCode::OK)
    }

    pub fn gives_as<T: JsonSchema>(self, status: StatusCode) -> Self {
        self.answers(status, Some(Content::json::<T>()))
    }

    pub fn answers(mut self, status: StatusCode, content: Option<Content>) -> Self {
        self.replies.push((status, content));
        self
    }

    pub(super) fn add_to(self, router: Router<Shared>, server: &Shared) -> Router<Shared> {
        let fold = |word: &str| if word.starts_with('{') { word.to_owned() } else { word.to_ascii_lowercase() };
        let path = self.path.split('/').map(fold).collect::<Vec<_>>().join("/");
        let needs_receipt = self.takes_idempotency_key() && !self.has_own_idempotency;
        let mut handler = self.handler;
        if needs_receipt {
            handler = handler.route_layer(from_fn_with_state(server.clone(), idempotency::once));
        }
        handler = handler.route_layer(from_fn_with_state((server.clone(), self.permission), check));
        if self.is_audited {
            handler = handler.route_layer(from_fn_with_state((server.clone(), self.summary), record));
        }
        router.route(&path, handler)
    }
}

async fn check(
    State((server, permission)): State<(Shared, Permission)>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    caller.require(permission)?;
    let headers = request.headers().clone();
    let response = next.run(request).await;
    if header(response.headers(), CONTENT_TYPE) != Some("text/event-stream") {
        return Ok(response);
    }
    let refused = guard::until_refused(server, headers, permission);
    Ok(response.map(|events| Body::from_stream(events.into_data_stream().take_until(refused))))
}

/// In a task of its own, so that a caller can't keep a deed out of the log by hanging up.
async fn record(
    State((server, summary)): State<(Shared, &'static str)>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let target = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let entry = audit::entry(&caller.name, &caller.credential.to_string(), summary, &target);
    let task = tokio::spawn(async move {
        let mut response = PendingEntry::scope(Some(entry.clone()), next.run(request)).await;
        audit::record_answer(&server, &entry, &mut response).await;
        response
    });
    task.await.map_err(ApiError::internal)
}
