//! The UI's files, which build.rs embeds.

use axum::Router;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

struct Asset {
    path: &'static str,
    plain: &'static [u8],
    /// By content coding, the smaller first. Only a release build has any.
    compressed: &'static [(&'static str, &'static [u8])],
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
        let accepted = super::header(request, ACCEPT_ENCODING).unwrap_or_default();
        match self.compressed.iter().find(|(coding, _)| accepted.contains(coding)) {
            Some(&(coding, bytes)) => (headers, [(CONTENT_ENCODING, coding)], bytes).into_response(),
            None => (headers, self.plain).into_response(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_browser_gets_the_smallest_form_that_it_takes() {
        let asset = Asset { path: "/a.wasm", plain: b"plain", compressed: &[("br", b"br"), ("gzip", b"gzip")] };
        for (accepted, sent) in [("gzip, deflate, br, zstd", "br"), ("gzip, deflate", "gzip"), ("identity", "plain")] {
            let response = asset.serve(&HeaderMap::from_iter([(ACCEPT_ENCODING, accepted.parse().unwrap())]));
            assert_eq!(super::super::header(response.headers(), CONTENT_ENCODING).unwrap_or("plain"), sent);
            assert_eq!(axum::body::to_bytes(response.into_body(), 100).await.unwrap(), sent);
        }
    }
}
