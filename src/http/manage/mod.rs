//! The management API: a module per resource, each of which declares its [`Route`]s.

mod actions;
mod artifact_editing;
mod artifacts;
mod audit_log;
mod connections;
mod drafts;
mod gates;
mod inventory;
mod lookup;
mod metrics;
mod monitor;
mod notes;
pub mod openapi;
mod projects;
mod queues;
mod resources;
mod resubmit;
mod route;
mod runs;
mod saved_drafts;
mod settings;
mod tokens;
mod triggers;
mod users;
mod versions;
mod workers;
mod workflow_files;
mod workflows;

use api::path::{AZURE_BASE, BASE};
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use tower::ServiceExt;
use tower_http::set_header::SetResponseHeaderLayer;

use super::extract::Prefix;
use super::{ApiError, ApiResult, Shared, below, compression, error, guard, header, sign_in, with_common_layers};
pub use route::Route;

/// Whatever an answer holds, a browser that opens it runs nothing.
const INERT: HeaderValue = HeaderValue::from_static("sandbox; default-src 'none'; frame-ancestors 'none'");

fn routes() -> Vec<Route> {
    let resources = [
        actions::routes(),
        artifact_editing::routes(),
        artifacts::routes(),
        connections::routes(),
        audit_log::routes(),
        drafts::routes(),
        gates::routes(),
        inventory::routes(),
        metrics::routes(),
        monitor::routes(),
        openapi::routes(),
        projects::routes(),
        queues::routes(),
        resubmit::routes(),
        runs::routes(),
        saved_drafts::routes(),
        settings::routes(),
        sign_in::routes(),
        tokens::routes(),
        triggers::routes(),
        users::routes(),
        versions::routes(),
        workers::routes(),
        workflow_files::routes(),
        workflows::routes(),
    ];
    resources.into_iter().flatten().collect()
}

#[derive(Clone)]
pub struct ManagementApi(Router);

impl ManagementApi {
    pub fn new(server: Shared) -> Self {
        let router = routes()
            .into_iter()
            .fold(Router::new(), |router, route| route.add_to(router, &server))
            .fallback(async || no_route())
            .layer(from_fn_with_state(server.clone(), guard::require_caller))
            .with_state(server);
        // Wrapped whole, since a router's own layers don't see its refusals of a method.
        let outer = Router::new()
            .fallback_service(router)
            .layer(map_response(error::as_json))
            .layer(SetResponseHeaderLayer::if_not_present(CACHE_CONTROL, HeaderValue::from_static("no-store")))
            .layer(SetResponseHeaderLayer::overriding(CONTENT_SECURITY_POLICY, INERT))
            .layer(compression());
        Self(with_common_layers(outer))
    }

    pub fn serves(path: &str) -> bool {
        split_prefix(path).is_some()
    }

    pub async fn answer(&self, mut request: Request) -> Response {
        let Some((prefix, uri)) = route_of(request.uri()) else { return no_route().into_response() };
        *request.uri_mut() = uri;
        request.extensions_mut().insert(prefix);
        self.0.clone().oneshot(request).await.into_response()
    }
}

fn no_route() -> ApiError {
    ApiError::not_found("NotFound", "The management API has no such route.")
}

/// A browser logs every refusal as an error, so a page that expects one asks to get it with a 200.
fn refusable<T>(headers: &HeaderMap, answer: ApiResult<T>) -> ApiResult<Json<T>> {
    let is_expected = header(headers, "prefer") == Some("refusal=200");
    answer.map(Json).map_err(|refusal| if is_expected { refusal.with_status(StatusCode::OK) } else { refusal })
}

fn split_prefix(path: &str) -> Option<(Prefix, &str)> {
    [BASE, AZURE_BASE].into_iter().find_map(|prefix| Some((Prefix(prefix), below(path, prefix)?)))
}

/// A route's segments are by turns a fixed word, which is put in lower case, and a name. Below `/runs` all are words.
fn route_of(uri: &Uri) -> Option<(Prefix, Uri)> {
    let (prefix, path) = split_prefix(uri.path())?;
    let only_words = below(path, "/runs").is_some();
    let segments = path.trim_matches('/').split('/').enumerate();
    let mut route: String = segments
        .map(|(place, text)| if only_words || place % 2 == 0 { text.to_ascii_lowercase() } else { text.to_owned() })
        .fold(String::new(), |route, segment| route + "/" + &segment);
    route.extend(uri.query().into_iter().flat_map(|query| ["?", query]));
    Some((prefix, route.parse().ok()?))
}
