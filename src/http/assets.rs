//! The UI's files, which build.rs embeds.

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

struct Asset {
    path: &'static str,
    plain: &'static [u8],
    /// Only in a release build.
    gzip: Option<&'static [u8]>,
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn routes() -> Router {
    ASSETS.iter().fold(Router::new(), |router, asset| {
        router.route(asset.path, get(move |headers: HeaderMap| async move { asset.serve(&headers) }))
    })
}

impl Asset {
    fn serve(&self, request: &HeaderMap) -> Response {
        let versioned = self.path.contains(BUNDLE_DIR);
        let headers = [
            (CONTENT_TYPE, mime_guess::from_path(self.path).first_raw().unwrap_or("application/octet-stream")),
            (CACHE_CONTROL, if versioned { "public, max-age=31536000, immutable" } else { "public, max-age=3600" }),
            (VARY, "accept-encoding"),
        ];
        match self.gzip {
            Some(gzip) if super::header(request, ACCEPT_ENCODING).is_some_and(|codings| codings.contains("gzip")) => {
                (headers, [(CONTENT_ENCODING, "gzip")], gzip).into_response()
            }
            _ => (headers, self.plain).into_response(),
        }
    }
}
