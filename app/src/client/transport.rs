use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Error;

/// How a page reads the API while it renders on the server, which provides one as context for each request.
#[derive(Clone)]
pub struct Transport(Arc<dyn Fn(String) -> BoxFuture<'static, (u16, String)> + Send + Sync>);

impl Transport {
    /// `get` answers a GET of a path and query, made as the visitor, with its status and body.
    pub fn new<F>(get: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = (u16, String)> + Send + 'static,
    {
        Self(Arc::new(move |path| get(path).boxed()))
    }

    pub(super) async fn get(&self, address: String) -> Result<String, Error> {
        match (self.0)(address).await {
            (200..300, body) => Ok(body),
            (status, body) => Err(Error::refusal(status, &body)),
        }
    }
}
