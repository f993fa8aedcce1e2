//! The one permission check, for the API, its event stream and the pages.

use std::time::Duration;

use api::Permission;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use store::Change;

use super::origin::{host, refuse_cross_site, refuse_foreign_host};
use super::{ApiError, ApiResult, Caller, Server, Shared, header};
use crate::auth::Credential;

pub const KEY_HEADER: &str = "x-functions-key";
pub const COOKIE_PREFIX: &str = "millrace-session";

/// Nothing announces that a credential has expired, and an announcement may be lost.
const RECHECK_INTERVAL: Duration = Duration::from_secs(5);

impl Caller {
    pub(super) fn require(&self, permission: Permission) -> ApiResult<()> {
        if self.role.may(permission) {
            return Ok(());
        }
        let (needed, held) = (permission.least_role().as_str(), self.role.as_str());
        Err(ApiError::forbidden("AuthorizationFailed", format!("This takes the {needed} role, and yours is {held}.")))
    }

    /// What an API token made to sign in with would outlast that token's expiry or revocation.
    pub(super) fn refuse_api_token(&self) -> ApiResult<()> {
        if !matches!(self.credential, Credential::ApiToken(_)) {
            return Ok(());
        }
        let message = "An API token can't make tokens or sign-in links. Sign in, or use the admin token.";
        Err(ApiError::forbidden("TokenNotAllowed", message))
    }
}

pub async fn require_caller(State(server): State<Shared>, mut request: Request, next: Next) -> ApiResult<Response> {
    let caller = identify(&server, request.method(), request.headers()).await?.ok_or_else(|| {
        let message = "Send a valid token as 'Authorization: Bearer' or 'x-functions-key', or sign in.";
        ApiError::new(StatusCode::UNAUTHORIZED, "AuthenticationFailed", message)
    })?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

/// None without a valid credential.
pub async fn identify(server: &Server, method: &Method, headers: &HeaderMap) -> ApiResult<Option<Caller>> {
    for token in tokens(headers) {
        if let Some(token) = token
            && let Some(caller) = server.auth.token_caller(token).await?
        {
            return Ok(Some(caller));
        }
    }
    // A browser attaches what follows by itself, to a request that another site makes it send as well.
    let caller = if server.no_auth {
        refuse_foreign_host(server, headers)?;
        Some(Caller::admin(Credential::None))
    } else {
        match session_secret(headers) {
            Some(secret) => server.auth.session_caller(secret).await?,
            None => None,
        }
    };
    if caller.is_some() && !method.is_safe() {
        refuse_cross_site(server, headers)?;
    }
    Ok(caller)
}

/// Ends once the request with these headers would be refused. A stream lasts no longer.
pub async fn until_refused(server: Shared, headers: HeaderMap, permission: Permission) {
    let mut changes = server.store.changes_of(&[Change::Access]);
    while !matches!(tokio::time::timeout(RECHECK_INTERVAL, changes.next()).await, Ok(None)) {
        // While the database can't answer, the stream has nothing to tell either.
        if let Ok(caller) = identify(&server, &Method::GET, &headers).await
            && caller.is_none_or(|caller| !caller.role.may(permission))
        {
            return;
        }
    }
}

fn tokens(headers: &HeaderMap) -> [Option<&str>; 2] {
    let authorization = header(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer =
        authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    [bearer, header(headers, KEY_HEADER)]
}

/// A browser shares cookies between the ports of a host, so the name keeps two servers' sessions apart.
pub fn cookie_name(headers: &HeaderMap) -> String {
    match host(headers).and_then(|host| host.port_u16()) {
        Some(port) => format!("{COOKIE_PREFIX}-{port}"),
        None => COOKIE_PREFIX.to_owned(),
    }
}

pub fn session_secret(headers: &HeaderMap) -> Option<&str> {
    let wanted = cookie_name(headers);
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let mut cookies = lines.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
    cookies.find(|(name, _)| *name == wanted).map(|(_, secret)| secret)
}
