//! What a handler of the management API returns. The type gives the statuses and schemas of its OpenAPI description.

use api::Role;
use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, IntoResponseParts, NoContent, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::media::Media;
use super::permission::Sends;
use super::{ApiResult, Description, audit};

/// The answer of a route that asks for the permission `P`.
pub trait Reply<P> {
    /// Adds each form of success. `status` holds unless the reply sets its own.
    fn describe(status: StatusCode, description: &mut Description);

    fn respond(self, role: Role) -> Response;
}

impl<P: Sends<T>, T: Serialize + JsonSchema> Reply<P> for Json<T> {
    fn describe(status: StatusCode, description: &mut Description) {
        let content = description.json::<T>();
        description.reply(status, Some(content));
    }

    fn respond(mut self, role: Role) -> Response {
        P::restrict(&mut self.0, role);
        self.into_response()
    }
}

/// A reply that isn't JSON. It is sent as it is, so for viewers `M` must hold no run's data.
pub struct Raw<M>(pub M, pub Response);

impl<P: Sends<M>, M: Media> Reply<P> for Raw<M> {
    fn describe(status: StatusCode, description: &mut Description) {
        description.reply(status, Some(Description::raw(M::TYPE)));
    }

    fn respond(self, _: Role) -> Response {
        self.1
    }
}

impl<P> Reply<P> for () {
    fn describe(status: StatusCode, description: &mut Description) {
        description.reply(status, None);
    }

    fn respond(self, _: Role) -> Response {
        self.into_response()
    }
}

impl<P> Reply<P> for NoContent {
    fn describe(_: StatusCode, description: &mut Description) {
        description.reply(StatusCode::NO_CONTENT, None);
    }

    fn respond(self, _: Role) -> Response {
        self.into_response()
    }
}

impl<P, R: Reply<P>> Reply<P> for ApiResult<R> {
    fn describe(status: StatusCode, description: &mut Description) {
        R::describe(status, description);
    }

    fn respond(self, role: Role) -> Response {
        self.map(|reply| reply.respond(role)).into_response()
    }
}

impl<P, Headers: IntoResponseParts, R: Reply<P>> Reply<P> for (Headers, R) {
    fn describe(status: StatusCode, description: &mut Description) {
        R::describe(status, description);
    }

    fn respond(self, role: Role) -> Response {
        (self.0, self.1.respond(role)).into_response()
    }
}

macro_rules! statuses {
    ($($name:ident $status:ident),*) => {$(
        pub struct $name<R>(pub R);

        impl<P, R: Reply<P>> Reply<P> for $name<R> {
            fn describe(_: StatusCode, description: &mut Description) {
                R::describe(StatusCode::$status, description);
            }

            fn respond(self, role: Role) -> Response {
                (StatusCode::$status, self.0.respond(role)).into_response()
            }
        }
    )*};
}

statuses!(Created CREATED, Accepted ACCEPTED);

/// The answer to a PUT: 201 if it made the resource, and otherwise 200.
pub struct Saved<R> {
    pub is_new: bool,
    pub reply: R,
}

impl<P, R: Reply<P>> Reply<P> for Saved<R> {
    fn describe(status: StatusCode, description: &mut Description) {
        R::describe(status, description);
        R::describe(StatusCode::CREATED, description);
    }

    fn respond(self, role: Role) -> Response {
        if self.is_new { Created(self.reply).respond(role) } else { self.reply.respond(role) }
    }
}

/// The answer to a write that takes `dryRun`. A dry run is left out of the audit log.
pub enum Attempt<Preview, R> {
    DryRun(Preview),
    Applied(R),
}

impl<P, Preview: Reply<P>, R: Reply<P>> Reply<P> for Attempt<Preview, R> {
    fn describe(status: StatusCode, description: &mut Description) {
        Preview::describe(status, description);
        R::describe(status, description);
    }

    fn respond(self, role: Role) -> Response {
        match self {
            Self::DryRun(preview) => audit::omit(preview.respond(role)),
            Self::Applied(reply) => reply.respond(role),
        }
    }
}
