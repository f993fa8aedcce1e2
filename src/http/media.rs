//! Bodies of the management API that aren't JSON.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::{FromRequest, Request};

use super::{Description, Input, Shared};

pub trait Media: Default {
    const TYPE: &str;
}

macro_rules! media {
    ($($name:ident $media_type:literal),*) => {$(
        #[derive(Default)]
        pub struct $name;

        impl Media for $name {
            const TYPE: &str = $media_type;
        }
    )*};
}

media!(
    ArtifactFile "application/octet-stream",
    Changes "text/event-stream",
    DraftText "text/plain",
    MessageBody "*/*",
    Metrics "text/plain"
);

/// A request's body, still unread.
pub struct RawBody<M>(pub M, pub Body);

impl<M: Media> FromRequest<Shared> for RawBody<M> {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &Shared) -> Result<Self, Infallible> {
        Ok(Self(M::default(), request.into_body()))
    }
}

impl<M: Media> Input for RawBody<M> {
    fn describe(description: &mut Description) {
        description.body(Description::raw(M::TYPE));
    }
}
