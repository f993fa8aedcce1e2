//! Which site a browser's request comes from, and by which name it has reached this server.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;

use super::{ApiError, ApiResult, Server, header};

pub fn host(headers: &HeaderMap) -> Option<Authority> {
    header(headers, HOST)?.parse().ok()
}

/// Browsers say where a request comes from in one of two headers. Other programs send neither.
pub fn refuse_cross_site(server: &Server, headers: &HeaderMap) -> ApiResult<()> {
    let same_origin = match (header(headers, "sec-fetch-site"), header(headers, ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(headers, HOST))
                || server.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
        }
        (None, None) => true,
    };
    if same_origin {
        return Ok(());
    }
    Err(ApiError::forbidden("CrossSiteRequest", "A page of another site may not change anything here."))
}

/// Stops DNS rebinding, in which another site points its own name at loopback to share an origin with this server.
pub fn refuse_foreign_host(server: &Server, headers: &HeaderMap) -> ApiResult<()> {
    let is_loopback = |name: String| name == "localhost" || address(&name).is_some_and(|address| address.is_loopback());
    if host_name(headers).is_some_and(is_loopback) || is_public_host(server, headers) {
        return Ok(());
    }
    let message = "With --no-auth, the server answers only to localhost, a loopback address or its --public-url.";
    Err(ApiError::forbidden("HostNotAllowed", message))
}

/// Whether the name could be another site's. Such a site gets no visitor's cookie, but it could try passwords.
pub fn may_be_rebound(server: &Server, headers: &HeaderMap) -> bool {
    let is_domain = |name: String| name.contains('.') && address(&name).is_none();
    host_name(headers).is_some_and(is_domain) && !is_public_host(server, headers)
}

/// Whether the browser's own connection, to a proxy, is encrypted.
pub fn is_over_tls(server: &Server, headers: &HeaderMap) -> bool {
    header(headers, "x-forwarded-proto") == Some("https")
        || header(headers, ORIGIN).is_some_and(|origin| origin.starts_with("https:"))
        || is_public_host(server, headers) && server.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
}

fn is_public_host(server: &Server, headers: &HeaderMap) -> bool {
    server.public_url.as_ref().is_some_and(|url| url.host_str() == host_name(headers).as_deref())
}

fn host_name(headers: &HeaderMap) -> Option<String> {
    host(headers).map(|host| host.host().to_ascii_lowercase())
}

fn address(name: &str) -> Option<IpAddr> {
    name.trim_matches(['[', ']']).parse().ok()
}
