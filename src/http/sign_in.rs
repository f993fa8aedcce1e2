//! Turns a password, the admin token or a one-time link into a session cookie.

use api::path;
use api::session::SignInLink;
use axum::extract::State;
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Form, Json};
use jiff::SignedDuration;
use serde::Deserialize;
use store::{Holder, PendingEntry, UserId};

use super::guard::{cookie_name, session_secret};
use super::origin::{is_over_tls, may_be_rebound, refuse_cross_site};
use super::permission::Administer;
use super::{ApiResult, Base, Caller, Route, Server, Shared, audit};
use crate::auth::passwords::Verdict;
use crate::auth::{Auth, Credential, SESSION_LIFETIME};

const SIGN_IN: &str = "Sign in";

pub(super) fn routes() -> Vec<Route> {
    vec![Route::post(path::SIGN_IN_LINKS, Administer, "Make a sign-in link", create_link)]
}

#[derive(Deserialize)]
pub struct SignIn {
    /// Empty for the admin token.
    #[serde(default)]
    user: String,
    #[serde(alias = "token")]
    password: String,
    #[serde(default)]
    next: String,
}

pub async fn with_form(
    State(server): State<Shared>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> ApiResult<Response> {
    refuse_cross_site(&server, &headers)?;
    let (name, next) = (form.user.trim(), if is_own_page(&form.next) { &form.next } else { "/" });
    // A password manager files the admin token under that name.
    if (name.is_empty() || name == Caller::ADMIN_NAME) && server.auth.is_admin_token(form.password.trim()).await {
        return admit(&server, &headers, &Holder::Admin, &Credential::AdminToken.to_string(), next).await;
    }
    if name.is_empty() {
        return Ok(refuse("1", next));
    }
    if may_be_rebound(&server, &headers) {
        return Ok(refuse("host", next));
    }
    match server.auth.check_password(name, &form.password).await? {
        Verdict::Right(user) => admit(&server, &headers, &Holder::User(user), "password", next).await,
        Verdict::TooSoon => Ok(refuse("soon", next)),
        // A name that nobody has stays out of the log: it may be a password, typed into the wrong field.
        Verdict::Wrong(None) => Ok(refuse("1", next)),
        Verdict::Wrong(Some(user)) => {
            audit::record(&server, &audit::entry(&user.name, "password", SIGN_IN, ""), StatusCode::UNAUTHORIZED).await;
            Ok(refuse("1", next))
        }
    }
}

pub async fn with_link(server: &Server, headers: &HeaderMap, code: &str) -> ApiResult<Response> {
    match server.auth.redeem_link(code).await? {
        Some(holder) => admit(server, headers, &holder, "sign-in link", "/").await,
        None => Ok(refuse("1", "/")),
    }
}

/// The sign-in page has words for each `reason`.
fn refuse(reason: &str, next: &str) -> Response {
    Redirect::to(&path::with_query(path::SIGN_IN.into(), [("failed", reason), ("next", next)])).into_response()
}

async fn admit(server: &Server, headers: &HeaderMap, holder: &Holder, by: &str, next: &str) -> ApiResult<Response> {
    let entry = audit::entry(holder.user().map_or(Caller::ADMIN_NAME, |user| &user.name), by, SIGN_IN, "");
    let secret = PendingEntry::scope(Some(entry.clone()), server.auth.open_session(holder)).await?;
    audit::record(server, &entry, if secret.is_some() { StatusCode::OK } else { StatusCode::UNAUTHORIZED }).await;
    let Some(secret) = secret else { return Ok(refuse("1", next)) };
    Ok(([(SET_COOKIE, cookie(server, headers, &secret, SESSION_LIFETIME))], Redirect::to(next)).into_response())
}

pub async fn sign_out(State(server): State<Shared>, headers: HeaderMap) -> ApiResult<Response> {
    refuse_cross_site(&server, &headers)?;
    if let Some(secret) = session_secret(&headers)
        && let Some(caller) = server.auth.session_caller(secret).await?
    {
        let entry = audit::entry(&caller.name, &caller.credential.to_string(), "Sign out", "");
        PendingEntry::scope(Some(entry.clone()), server.auth.close_session(secret)).await?;
        audit::record(&server, &entry, StatusCode::OK).await;
    }
    let cookie = cookie(&server, &headers, "", SignedDuration::ZERO);
    Ok(([(SET_COOKIE, cookie)], Redirect::to(path::SIGN_IN)).into_response())
}

async fn create_link(State(server): State<Shared>, caller: Caller, Base(base): Base) -> ApiResult<Json<SignInLink>> {
    caller.refuse_api_token()?;
    Ok(Json(link(&server.auth, &base, caller.user).await?))
}

pub async fn link(auth: &Auth, base: &str, user: Option<UserId>) -> anyhow::Result<SignInLink> {
    let (code, expiry_time) = auth.create_link(user).await?;
    Ok(SignInLink { value: format!("{base}{}?code={code}", path::SIGN_IN), expiry_time })
}

fn cookie(server: &Server, headers: &HeaderMap, secret: &str, lifetime: SignedDuration) -> String {
    let secure = if is_over_tls(server, headers) { "; Secure" } else { "" };
    format!("{}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{secure}", cookie_name(headers), lifetime.as_secs())
}

/// Browsers read `//host` and `/\host` as another site, and ignore tabs and line breaks while they do.
fn is_own_page(next: &str) -> bool {
    next.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']))
        && next.bytes().all(|byte| byte.is_ascii_graphic())
}
