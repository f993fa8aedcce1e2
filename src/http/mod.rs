//! The HTTP server.
//!
//! There are four kinds of address: triggers ([`invoke`]) and a run's addresses ([`run_addresses`]), which are signed;
//! and the management API ([`manage`]) and the [`pages`], which need a credential ([`guard`]).

pub mod address;
mod api_page;
mod assets;
mod audit;
mod callers;
mod conditional;
mod error;
mod extract;
mod guard;
mod handler;
mod idempotency;
mod invoke;
mod manage;
mod media;
mod message;
mod origin;
mod pages;
mod permission;
mod present;
mod relative_path;
mod reply;
mod run_addresses;
pub mod sign_in;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{AsHeaderName, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use engine::Engine;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tower::ServiceExt as _;
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::set_header::SetResponseHeaderLayer;
use url::Url;

use crate::auth::{Auth, Caller};
use callers::BodyLimit;
pub use callers::Callers;
use conditional::{Conditional, Tagged, etag_header};
use error::{ApiError, ApiResult};
use extract::{Base, FilteredPaging, JsonBody, JsonObject, Paging, Top};
use handler::Input;
use manage::openapi::Description;
use manage::{ManagementApi, Route};

pub struct Server {
    pub engine: Engine,
    /// For what the server reads and keeps for itself, such as users, the audit log and lists.
    pub store: Arc<dyn store::Store>,
    pub auth: Auth,
    pub no_auth: bool,
    /// For a drain that names no time.
    pub drain_time: Duration,
    pub callers: Callers,
    /// Where this process listens, as a URL with no path.
    pub url: String,
    pub public_url: Option<Url>,
    /// What the last load of `--project` found.
    pub project: watch::Receiver<api::project::Project>,
    /// With `--editable`.
    pub editable: Option<crate::project::EditableFolder>,
    /// Set to true when the server should close, which also ends event streams.
    pub stopping: watch::Sender<bool>,
}

type Shared = Arc<Server>;

/// Answers requests until [`Server::stopping`] is set and those under way have their answers.
pub async fn serve(listener: TcpListener, server: Arc<Server>) {
    let (mut stopping, site) = (server.stopping.subscribe(), Arc::new(Site::new(server.clone())));
    let stopped = async move { _ = stopping.wait_for(|stopping| *stopping).await };
    server.callers.serve(listener, stopped, move |request| site.clone().answer(request)).await;
}

struct Site {
    server: Shared,
    api: ManagementApi,
    others: Router,
}

impl Site {
    fn new(server: Shared) -> Self {
        let api = ManagementApi::new(server.clone());
        let others = Router::new()
            .route("/healthz", get("ok"))
            .route("/readyz", get(readiness))
            .merge(run_addresses::routes(server.clone()))
            .with_state(server.clone())
            .merge(assets::routes())
            .merge(pages::routes(server.clone(), api.clone()));
        Self { server, api, others: with_common_layers(others) }
    }

    /// Triggers are the hot path, so they pass no router and no middleware. The boxes keep their future small.
    async fn answer(self: Arc<Self>, request: Request) -> Response {
        if !matches!(request.uri().path(), "/healthz" | "/readyz") {
            self.server.engine.workflows.catch_up().await;
        }
        let path = request.uri().path();
        if below(path, invoke::PREFIX).is_some() {
            invoke::answer(&self.server, request).await
        } else if ManagementApi::serves(path) {
            Box::pin(self.api.answer(request)).await
        } else {
            Box::pin(self.others.clone().oneshot(request)).await.into_response()
        }
    }
}

fn with_common_layers(router: Router) -> Router {
    router.layer(SetResponseHeaderLayer::overriding(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")))
}

/// For pages and API replies, which are made anew each time.
fn compression() -> CompressionLayer {
    CompressionLayer::new().quality(CompressionLevel::Fastest)
}

async fn readiness(State(server): State<Shared>) -> (StatusCode, &'static str) {
    if server.engine.worker.is_draining() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining")
    } else if !server.store.is_writable() {
        (StatusCode::SERVICE_UNAVAILABLE, "the store can't be written")
    } else {
        (StatusCode::OK, "ok")
    }
}

/// The rest of a path that starts with these segments, in any letter case.
fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(prefix.len())?;
    (start.eq_ignore_ascii_case(prefix) && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
}

fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    str::from_utf8(headers.get(name)?.as_bytes()).ok()
}
