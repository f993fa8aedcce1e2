//! The UI's pages. They read their data through the management API, as the visitor.

use api::{Role, path};
use app::client::Transport;
use axum::body::{Body, to_bytes};
use axum::extract::{Query, Request, State};
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::FutureExt;
use leptos::config::LeptosOptions;
use leptos::nonce::use_nonce;
use leptos::prelude::{provide_context, use_context};
use leptos::reactive::owner::Sandboxed;
use leptos_axum::ResponseOptions;
use serde::Deserialize;

use super::manage::{ManagementApi, openapi};
use super::{ApiResult, Shared, api_page, assets, guard, sign_in};

/// Less the rule for scripts. The canvas places its cards by `style` attributes, which can load nothing from elsewhere.
const POLICY: &str = "default-src 'self'; style-src-attr 'unsafe-inline'; img-src 'self' data: blob:; \
                      object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub fn routes(server: Shared, api: ManagementApi) -> Router {
    // Also starts the executor that Leptos runs its resources on.
    let listings = leptos_axum::generate_route_list(app::App);
    let paths: std::collections::BTreeSet<_> = listings.iter().map(|listing| listing.path()).collect();
    paths
        .into_iter()
        .filter(|page| *page != path::SIGN_IN)
        .fold(Router::new(), |router, path| router.route(path, get(page)))
        .route(path::SIGN_IN, get(sign_in_page).post(sign_in::with_form))
        .route(path::SIGN_OUT, post(sign_in::sign_out))
        .route(path::API_REFERENCE, get(api_reference))
        .fallback(get(missing_page))
        .layer(Extension(api))
        .layer(super::compression())
        .with_state(server)
}

async fn page(
    State(server): State<Shared>,
    Extension(api): Extension<ManagementApi>,
    request: Request,
) -> ApiResult<Response> {
    Ok(match guard::identify(&server, request.method(), request.headers()).await? {
        Some(caller) => render(api, request, Some(caller.role)).await,
        None => to_sign_in(request.uri()),
    })
}

async fn api_reference(State(server): State<Shared>, uri: Uri, headers: HeaderMap) -> ApiResult<Response> {
    if guard::identify(&server, &Method::GET, &headers).await?.is_none() {
        return Ok(to_sign_in(&uri));
    }
    let policy = format!("{POLICY}; script-src 'none'");
    Ok(([(CONTENT_SECURITY_POLICY, policy)], Html(api_page::render(&openapi::document()))).into_response())
}

fn to_sign_in(from: &Uri) -> Response {
    Redirect::to(&path::with_query(path::SIGN_IN.into(), [("next", from.to_string())])).into_response()
}

#[derive(Deserialize)]
struct SignInQuery {
    code: Option<String>,
}

async fn sign_in_page(
    State(server): State<Shared>,
    Extension(api): Extension<ManagementApi>,
    Query(query): Query<SignInQuery>,
    request: Request,
) -> ApiResult<Response> {
    if guard::identify(&server, request.method(), request.headers()).await?.is_some() {
        return Ok(Redirect::to("/").into_response());
    }
    let (parts, body) = request.into_parts();
    match query.code {
        Some(code) => sign_in::with_link(&server, &parts.headers, &code).await,
        None => Ok(render(api, Request::from_parts(parts, body), None).await),
    }
}

async fn missing_page(Extension(api): Extension<ManagementApi>, request: Request) -> impl IntoResponse {
    (StatusCode::NOT_FOUND, render(api, request, None).await)
}

async fn render(api: ManagementApi, request: Request, role: Option<Role>) -> Response {
    let mut visitor = request.headers().clone();
    visitor.remove(ACCEPT_ENCODING);
    let transport = Transport::new(move |path| read(api.clone(), visitor.clone(), path));
    let options = LeptosOptions::builder().output_name(assets::BUNDLE_NAME).site_pkg_dir(assets::BUNDLE_DIR).build();
    let provide = move || {
        provide_context(transport.clone());
        restrict_page();
    };
    let mut page =
        leptos_axum::render_app_async_with_context(provide, move || app::shell(options.clone(), role))(request);
    // Leptos reads a page's title from whichever request's signals the thread saw last. The first poll makes this
    // request's, and `Sandboxed` brings them back for every later one.
    match (&mut page).now_or_never() {
        Some(response) => response,
        None => Sandboxed::new(page).await,
    }
}

async fn read(api: ManagementApi, visitor: HeaderMap, path: String) -> (u16, String) {
    let Ok(uri) = Uri::try_from(path) else { return (StatusCode::BAD_REQUEST.as_u16(), String::new()) };
    let mut request = Request::new(Body::empty());
    *request.uri_mut() = uri;
    *request.headers_mut() = visitor;
    let (head, body) = api.answer(request).await.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    (head.status.as_u16(), String::from_utf8_lossy(&body).into_owned())
}

/// Only the page's own scripts run, and no other site may frame it or learn its address.
fn restrict_page() {
    let (Some(response), Some(nonce)) = (use_context::<ResponseOptions>(), use_nonce()) else { return };
    let policy = format!("{POLICY}; script-src 'self' 'nonce-{nonce}' 'wasm-unsafe-eval'");
    if let Ok(policy) = HeaderValue::try_from(policy) {
        response.insert_header(CONTENT_SECURITY_POLICY, policy);
    }
    response.insert_header(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response.insert_header(CACHE_CONTROL, HeaderValue::from_static("no-store"));
}
