//! The one permission check, for the API, its event stream and the pages.

use api::{Permission, Role};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::{ApiError, ApiResult, Server, Shared, header};

pub const KEY_HEADER: &str = "x-functions-key";
pub const COOKIE_PREFIX: &str = "millrace-session";

/// Who is asking. Behind [`require_caller`], a handler gets it as an `Extension`.
#[derive(Debug, Clone)]
pub struct Caller {
    /// For the author of a version, a resubmit or a dismissal.
    pub name: String,
    pub role: Role,
}

impl Caller {
    pub fn require(&self, permission: Permission) -> ApiResult<()> {
        if self.role.may(permission) {
            return Ok(());
        }
        let (needed, held) = (permission.least_role().as_str(), self.role.as_str());
        let message = format!("This takes the {needed} role, and yours is {held}.");
        Err(ApiError::new(StatusCode::FORBIDDEN, "AuthorizationFailed", message))
    }
}

pub async fn require_caller(State(server): State<Shared>, mut request: Request, next: Next) -> ApiResult<Response> {
    let caller = identify(&server, request.method(), request.headers()).await?.ok_or_else(|| {
        let message = "Send the admin token as 'Authorization: Bearer' or 'x-functions-key', or sign in.";
        ApiError::new(StatusCode::UNAUTHORIZED, "AuthenticationFailed", message)
    })?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

/// None without a valid credential.
pub async fn identify(server: &Server, method: &Method, headers: &HeaderMap) -> ApiResult<Option<Caller>> {
    let admin = || Caller { name: "admin".into(), role: Role::Admin };
    if tokens(headers).any(|token| server.auth.is_token(token)) {
        return Ok(Some(admin()));
    }
    // A browser attaches what follows by itself, to a request that another site makes it send as well.
    let allowed = if server.no_auth {
        refuse_foreign_host(server, headers)?;
        true
    } else {
        match session_secret(headers) {
            Some(secret) => server.auth.is_session(secret).await?,
            None => false,
        }
    };
    if allowed && !method.is_safe() {
        refuse_cross_site(headers)?;
    }
    Ok(allowed.then(admin))
}

fn tokens(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let authorization = header(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer =
        authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    bearer.into_iter().chain(header(headers, KEY_HEADER))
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

/// Browsers say where a request comes from in one of two headers. Other programs send neither.
pub fn refuse_cross_site(headers: &HeaderMap) -> ApiResult<()> {
    let same_origin = match (header(headers, "sec-fetch-site"), header(headers, ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, HOST)),
        (None, None) => true,
    };
    if same_origin {
        return Ok(());
    }
    Err(ApiError::new(
        StatusCode::FORBIDDEN,
        "CrossSiteRequest",
        "A page of another site may not change anything here.",
    ))
}

/// Stops DNS rebinding, in which another site points its own name at loopback to share an origin with this server.
fn refuse_foreign_host(server: &Server, headers: &HeaderMap) -> ApiResult<()> {
    let is_ours = |host: Authority| {
        let name = host.host().to_ascii_lowercase();
        name == "localhost"
            || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
            || server.public_url.as_ref().is_some_and(|url| url.host_str() == Some(&name))
    };
    if host(headers).is_some_and(is_ours) {
        return Ok(());
    }
    let message = "With --no-auth, the server answers only to localhost, a loopback address or its --public-url.";
    Err(ApiError::new(StatusCode::FORBIDDEN, "HostNotAllowed", message))
}

pub fn host(headers: &HeaderMap) -> Option<Authority> {
    header(headers, HOST)?.parse().ok()
}
