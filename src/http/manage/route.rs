//! The one declaration of a management route. The router, the permission check, the audit log and the OpenAPI document
//! are all made from it.

use api::Permission;
use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Router};

use crate::http::{ApiResult, Caller, Shared};

pub struct Route {
    pub method: Method,
    /// With `{name}` for each parameter. Its fixed words match in any letter case.
    pub path: String,
    pub permission: Permission,
    /// An imperative phrase, such as "Cancel a run". The audit log shows it too.
    pub summary: &'static str,
    pub is_audited: bool,
    handler: MethodRouter<Shared>,
}

macro_rules! constructors {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<T: 'static>(
            path: impl Into<String>,
            permission: Permission,
            summary: &'static str,
            handler: impl Handler<T, Shared>,
        ) -> Self {
            let (method, handler) = (Method::$method, on(MethodFilter::$method, handler));
            Self { is_audited: !method.is_safe(), method, path: path.into(), permission, summary, handler }
        }
    )*};
}

impl Route {
    constructors!(get GET, post POST, put PUT, patch PATCH, delete DELETE);

    /// Every method but GET is audited unless this says otherwise, as for a POST that changes nothing.
    pub fn audited(self, is_audited: bool) -> Self {
        Self { is_audited, ..self }
    }

    pub(super) fn add_to(self, router: Router<Shared>) -> Router<Shared> {
        let fold = |word: &str| if word.starts_with('{') { word.to_owned() } else { word.to_ascii_lowercase() };
        let path = self.path.split('/').map(fold).collect::<Vec<_>>().join("/");
        router.route(&path, self.handler.route_layer(from_fn_with_state(self.permission, check)))
    }
}

async fn check(
    State(permission): State<Permission>,
    Extension(caller): Extension<Caller>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    caller.require(permission)?;
    Ok(next.run(request).await)
}
