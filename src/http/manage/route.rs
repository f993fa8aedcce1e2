//! The one declaration of a management route. The router, the permission check, the audit log and the OpenAPI document
//! are all made from it and from its handler's signature.

use api::Permission;
use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequest, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use store::PendingEntry;

use crate::http::handler::{Handler, Input};
use crate::http::permission::Required;
use crate::http::reply::Reply;
use crate::http::{ApiError, ApiResult, Caller, Description, Shared, audit, guard, header, idempotency};

pub struct Route {
    pub method: Method,
    /// With `{name}` for each parameter. Its fixed words match in any letter case.
    pub path: String,
    pub permission: Permission,
    /// An imperative phrase, such as "Cancel a run". The audit log shows it too.
    pub summary: &'static str,
    pub is_audited: bool,
    has_own_idempotency: bool,
    /// Adds what the handler takes and gives.
    pub describe: fn(&mut Description),
    handler: MethodRouter<Shared>,
}

macro_rules! constructors {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<P: Required, I, M: 'static, H>(
            path: impl Into<String>,
            _: P,
            summary: &'static str,
            handler: H,
        ) -> Self
        where
            I: Input + FromRequest<Shared, M> + Send + 'static,
            H: Handler<I, Output: Reply<P>>,
        {
            let answer = move |caller: Caller, inputs: I| async move {
                handler.handle(inputs).await.respond(caller.role)
            };
            Self {
                method: Method::$method,
                path: path.into(),
                permission: P::PERMISSION,
                summary,
                is_audited: !Method::$method.is_safe(),
                has_own_idempotency: false,
                describe: |description| {
                    I::describe(description);
                    H::Output::describe(StatusCode::OK, description);
                },
                handler: on(MethodFilter::$method, answer),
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
    caller: Caller,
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
    caller: Caller,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let target = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let entry = audit::entry(&caller.name, &caller.credential.to_string(), summary, &target);
    let task = tokio::spawn(async move {
        let response = PendingEntry::scope(Some(entry.clone()), next.run(request)).await;
        audit::record_answer(&server, &entry, response).await
    });
    task.await.map_err(ApiError::internal)
}
