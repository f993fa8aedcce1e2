//! Conditional requests, by which a write acts only on what its sender has seen.

use std::convert::Infallible;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::HeaderName;
use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::request::Parts;
use store::{Etags, Precondition};

use super::{Description, Input, Shared};

/// `If-Match` and `If-None-Match`. Pass it on to the write, whose [`Precondition::check`] leads to a 412.
pub struct Conditional(pub Precondition);

impl FromRequestParts<Shared> for Conditional {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self, Infallible> {
        let etags = |name| {
            let lines: Vec<_> =
                parts.headers.get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes())).collect();
            let bare = |etag: &str| etag.trim().trim_start_matches("W/").trim_matches('"').to_owned();
            match lines.join(",").trim() {
                _ if lines.is_empty() => None,
                "*" => Some(Etags::Any),
                list => Some(Etags::OneOf(list.split(',').map(bare).collect())),
            }
        };
        Ok(Self(Precondition { if_match: etags(IF_MATCH), if_none_match: etags(IF_NONE_MATCH) }))
    }
}

impl Input for Conditional {
    fn describe(description: &mut Description) {
        description.header("If-Match", "Refuses with 412 unless this is the resource's etag");
        description.header("If-None-Match", "With *, refuses with 412 if the resource exists");
    }
}

type EtagHeader = Option<[(HeaderName, String); 1]>;

/// A resource, with its `ETag` if it has one.
pub type Tagged<T> = (EtagHeader, Json<T>);

pub fn etag_header(etag: &str) -> EtagHeader {
    Some([(ETAG, format!("\"{etag}\""))])
}
