//! Turns the admin token or a one-time link into a session cookie.

use api::Permission::Administer;
use api::path;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Form, Json};
use jiff::SignedDuration;
use serde::Deserialize;

use super::guard::{cookie_name, refuse_cross_site, session_secret};
use super::{ApiResult, Base, Route, Server, Shared};
use crate::auth::{Auth, SESSION_LIFETIME};

pub(super) fn routes() -> Vec<Route> {
    vec![Route::post(path::SIGN_IN_LINKS, Administer, "Make a sign-in link", create_link)]
}

#[derive(Deserialize)]
pub struct SignIn {
    token: String,
    #[serde(default)]
    next: String,
}

pub async fn with_token(
    State(server): State<Shared>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> ApiResult<Response> {
    refuse_cross_site(&headers)?;
    let next = if is_own_page(&form.next) { &form.next } else { "/" };
    admit(&server, &headers, server.auth.is_token(form.token.trim()), next).await
}

pub async fn with_link(server: &Server, headers: &HeaderMap, code: &str) -> ApiResult<Response> {
    admit(server, headers, server.auth.redeem_link(code).await?, "/").await
}

async fn admit(server: &Server, headers: &HeaderMap, proven: bool, next: &str) -> ApiResult<Response> {
    if !proven {
        let retry = path::with_query(path::SIGN_IN.into(), [("failed", "1"), ("next", next)]);
        return Ok(Redirect::to(&retry).into_response());
    }
    let cookie = cookie(server, headers, &server.auth.open_session().await?, SESSION_LIFETIME);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(next)).into_response())
}

pub async fn sign_out(State(server): State<Shared>, headers: HeaderMap) -> ApiResult<Response> {
    refuse_cross_site(&headers)?;
    if let Some(secret) = session_secret(&headers) {
        server.auth.close_session(secret).await?;
    }
    let cookie = cookie(&server, &headers, "", SignedDuration::ZERO);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(path::SIGN_IN)).into_response())
}

pub async fn create_link(State(server): State<Shared>, base: Base) -> ApiResult<Json<api::session::SignInLink>> {
    Ok(Json(link(&server.auth, &base.0).await?))
}

pub async fn link(auth: &Auth, base: &str) -> anyhow::Result<api::session::SignInLink> {
    let (code, expiry_time) = auth.create_link().await?;
    Ok(api::session::SignInLink { value: format!("{base}{}?code={code}", path::SIGN_IN), expiry_time })
}

fn cookie(server: &Server, headers: &HeaderMap, secret: &str, lifetime: SignedDuration) -> String {
    let secure = if Base::of(server, headers).0.starts_with("https:") { "; Secure" } else { "" };
    format!("{}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", cookie_name(headers), lifetime.as_secs())
}

/// Browsers read `//host` and `/\host` as another site, and ignore tabs and line breaks while they do.
fn is_own_page(next: &str) -> bool {
    next.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && next.bytes().all(|byte| byte.is_ascii_graphic())
}
