//! What callers may take of this server: connections, time, and memory for their bodies.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use futures_util::{FutureExt, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::{ApiError, ApiResult};

/// How many connections over the limit are told why at once. More are just closed.
const MOST_REFUSALS: usize = 256;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// A body earns a second more for each of these that arrives.
const SLOWEST_BYTES_A_SECOND: f64 = 10_000.0;
/// Of all the bodies that are arriving, but for the first bytes of each, so that large ones can't keep small ones out.
const MOST_ARRIVING_BYTES: usize = 1 << 30;
const UNCOUNTED_BYTES: usize = 64 << 10;
const DISCARDED_AT_MOST: usize = 256 << 20;

pub struct Callers {
    most_connections: u32,
    patience: Duration,
    arriving_bytes: AtomicUsize,
}

#[derive(Clone, Copy)]
pub struct BodyLimit {
    pub bytes: usize,
    /// The setting of `host.json` that changes it.
    pub setting: Option<&'static str>,
}

/// A body's share of [`MOST_ARRIVING_BYTES`].
struct Share<'a>(&'a AtomicUsize, usize);

impl Callers {
    pub fn new(most_connections: u32, patience: Duration) -> Self {
        Self { most_connections, patience, arriving_bytes: AtomicUsize::new(0) }
    }

    /// Answers requests until `stopped` ends and those under way have their answers.
    pub async fn serve<Answer: Future<Output = Response> + Send + 'static>(
        &self,
        mut listener: TcpListener,
        stopped: impl Future,
        answer: impl Fn(Request) -> Answer + Clone + Send + 'static,
    ) {
        self.allow_enough_files();
        let [places, refusals] = [self.most_connections as usize, MOST_REFUSALS].map(Semaphore::new).map(Arc::new);
        let (open, mut stopped) = (GracefulShutdown::new(), pin!(stopped));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.patience);
        loop {
            let stream = tokio::select! {
                (stream, _) = Listener::accept(&mut listener) => self.tuned(stream),
                _ = &mut stopped => break,
            };
            if let Ok(place) = places.clone().try_acquire_owned() {
                let answer = answer.clone();
                let service = service_fn(move |request: Request<Incoming>| surviving(answer(request.map(Body::new))));
                tokio::spawn(open.watch(http.serve_connection(stream, service)).map(|_| drop(place)));
            } else if let Ok(place) = refusals.clone().try_acquire_owned() {
                tokio::spawn(refuse(stream, self.most_connections).map(|()| drop(place)));
            }
        }
        drop(listener);
        open.shutdown().await;
    }

    fn allow_enough_files(&self) {
        let most = u64::from(self.most_connections);
        if let Ok(files) = rlimit::increase_nofile_limit(u64::MAX)
            && files <= most
        {
            tracing::warn!("the system allows {files} open files, too few for {most} connections (--max-connections)");
        }
    }

    fn tuned(&self, stream: TcpStream) -> TokioIo<TcpStream> {
        _ = stream.set_nodelay(true);
        // Closes the connection of a caller that has stopped reading.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.patience));
        TokioIo::new(stream)
    }

    /// Reads on for a while past the limit, since most clients see no answer until they have sent their whole body.
    pub async fn read_body(&self, body: Body, limit: BodyLimit) -> ApiResult<Bytes> {
        let (mut chunks, began) = (body.into_data_stream(), Instant::now());
        let (mut content, mut length, mut share) = (Ok(Vec::new()), 0_usize, Share(&self.arriving_bytes, 0));
        let mut deadline = began + self.patience;
        while length <= limit.bytes.saturating_add(DISCARDED_AT_MOST)
            && let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| self.too_slow())?
        {
            let chunk =
                chunk.map_err(|error| ApiError::invalid_content(format!("The body was not received: {error}.")))?;
            length += chunk.len();
            let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_A_SECOND);
            deadline = (deadline + earned).min(Instant::now() + self.patience);
            content = match content {
                _ if length > limit.bytes => Err(limit.exceeded()),
                Ok(_) if length > UNCOUNTED_BYTES && !share.grow(chunk.len(), limit.bytes) => Err(too_many_bodies()),
                Ok(mut content) => {
                    content.extend_from_slice(&chunk);
                    Ok(content)
                }
                refused => refused,
            };
            if content.is_err() {
                share = Share(&self.arriving_bytes, 0);
            }
        }
        content.map(Bytes::from)
    }

    fn too_slow(&self) -> ApiError {
        let message = format!(
            "The body fell {:?} behind a pace of {SLOWEST_BYTES_A_SECOND} bytes a second (--caller-time).",
            self.patience
        );
        ApiError::new(StatusCode::REQUEST_TIMEOUT, "RequestTimeout", message)
    }
}

impl BodyLimit {
    pub const fn fixed(bytes: usize) -> Self {
        Self { bytes, setting: None }
    }

    fn exceeded(self) -> ApiError {
        let setting = self.setting.map(|setting| format!(" ({setting} in host.json)")).unwrap_or_default();
        let message = format!("The body is larger than the limit of {} bytes{setting}.", self.bytes);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "RequestEntityTooLarge", message)
    }
}

impl Share<'_> {
    /// There is always room for one body of the size that is allowed.
    fn grow(&mut self, bytes: usize, largest_body: usize) -> bool {
        self.1 += bytes;
        self.0.fetch_add(bytes, Ordering::Relaxed) < MOST_ARRIVING_BYTES.max(largest_body)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if self.1 > 0 {
            self.0.fetch_sub(self.1, Ordering::Relaxed);
        }
    }
}

fn too_many_bodies() -> ApiError {
    let message = format!("Bodies of {MOST_ARRIVING_BYTES} bytes in all are arriving already. Try again shortly.");
    ApiError::new(StatusCode::TOO_MANY_REQUESTS, "WorkerOverloaded", message)
}

async fn surviving(answer: impl Future<Output = Response>) -> Result<Response, Infallible> {
    let answered = AssertUnwindSafe(answer).catch_unwind().await;
    Ok(answered.unwrap_or_else(|_| ApiError::internal("its handler panicked").into_response()))
}

async fn refuse(stream: TokioIo<TcpStream>, most_connections: u32) {
    let refusal = service_fn(async |_| {
        let message = format!("The server has its limit of {most_connections} open connections (--max-connections).");
        Ok::<_, Infallible>(
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "TooManyConnections", message).into_response(),
        )
    });
    _ = tokio::time::timeout(REFUSAL_TIME, http1::Builder::new().keep_alive(false).serve_connection(stream, refusal))
        .await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_costs_one_request() {
        let Ok(response) = surviving(async { panic!("a fault in a handler") }).await;
        assert_eq!(response.status(), StatusCode::INTERNAL_SERVER_ERROR);
    }

    #[tokio::test]
    async fn large_bodies_are_refused_while_too_many_arrive_and_small_ones_are_not() {
        let callers = Callers::new(1, Duration::from_mins(1));
        let read = async |bytes| callers.read_body(vec![0; bytes].into(), BodyLimit::fixed(1 << 20)).await;
        let mut others = Share(&callers.arriving_bytes, 0);
        others.grow(MOST_ARRIVING_BYTES, 0);
        assert_eq!(read(1 << 20).await.into_response().status(), StatusCode::TOO_MANY_REQUESTS);
        assert_eq!(read(1000).await.unwrap().len(), 1000);
        drop(others);
        assert_eq!(read(1 << 20).await.unwrap().len(), 1 << 20);
        assert_eq!(callers.arriving_bytes.load(Ordering::Relaxed), 0);
    }
}
