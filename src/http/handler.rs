//! Handlers of the management API, whose signatures are their description in the OpenAPI document.

use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use schemars::JsonSchema;

use super::{ApiResult, Base, Caller, Description, Shared};

/// An async function of [`Input`]s, which `Inputs` lists as a tuple. Where several routes share a function, each
/// gives its first argument in a pair with it, such as `(ArtifactKind::Map, save)`.
pub trait Handler<Inputs>: Clone + Send + Sync + 'static {
    type Output;

    fn handle(self, inputs: Inputs) -> impl Future<Output = Self::Output> + Send;
}

/// Implements [`Handler`] for functions with these parameters, and for those with fewer.
macro_rules! handlers {
    () => {};
    ($first:ident $First:ident $($input:ident $Input:ident)*) => {
        impl<Function, Work, $First, $($Input),*> Handler<($First, $($Input),*)> for Function
        where
            Function: FnOnce($First, $($Input),*) -> Work + Clone + Send + Sync + 'static,
            Work: Future + Send,
        {
            type Output = Work::Output;

            fn handle(self, ($first, $($input),*): ($First, $($Input),*)) -> impl Future<Output = Work::Output> + Send {
                self($first, $($input),*)
            }
        }

        impl<Fixed: Clone + Send + Sync + 'static, Function, Work, $First, $($Input),*>
            Handler<($First, $($Input),*)> for (Fixed, Function)
        where
            Function: FnOnce(Fixed, $First, $($Input),*) -> Work + Clone + Send + Sync + 'static,
            Work: Future + Send,
        {
            type Output = Work::Output;

            fn handle(self, ($first, $($input),*): ($First, $($Input),*)) -> impl Future<Output = Work::Output> + Send {
                self.1(self.0, $first, $($input),*)
            }
        }

        impl<$First: Input, $($Input: Input),*> Input for ($First, $($Input),*) {
            fn describe(description: &mut Description) {
                $First::describe(description);
                $($Input::describe(description);)*
            }
        }

        handlers!($($input $Input)*);
    };
}

handlers!(a A b B c C d D e E f F g G);

/// An extractor that a [`Handler`] may take. axum's plain `Body` and `Request` aren't, as they say nothing of the body.
pub trait Input {
    /// Adds the query parameters, headers or body that it reads. The route's path has its own parameters.
    fn describe(_: &mut Description) {}
}

impl Input for State<Shared> {}
impl<T> Input for Extension<T> {}
impl<T> Input for Path<T> {}
impl Input for Base {}
impl Input for Caller {}
impl Input for HeaderMap {}
impl Input for Parts {}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(description: &mut Description) {
        description.query_fields::<T>();
    }
}

impl<T: Input> Input for ApiResult<T> {
    fn describe(description: &mut Description) {
        T::describe(description);
    }
}
