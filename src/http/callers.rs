//! What callers may take of this server: connections, time, and memory for their bodies.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use engine::heavy::NO_WORKFLOW;
use engine::{Budget, Room};
use expr::{Text, content};
use futures_util::{FutureExt, StreamExt};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};

use super::{ApiError, ApiResult};

/// How many connections over the limit are told why at once. More are just closed.
const MOST_REFUSALS: usize = 256;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
/// A body earns a second more for each of these that arrives.
const SLOWEST_BYTES_A_SECOND: f64 = 10_000.0;
/// A body up to this size needs no room, so that large ones can't keep small ones out.
const UNCOUNTED_BYTES: usize = 64 << 10;
/// What a connection's buffers grow to while a large body comes.
const CONNECTION_BYTES: usize = 512 << 10;
const DISCARDED_AT_MOST: usize = 256 << 20;

pub struct Callers {
    most_connections: u32,
    patience: Duration,
    budget: Budget,
}

#[derive(Clone, Copy)]
pub struct BodyLimit {
    pub bytes: usize,
    /// The setting of `host.json` that changes it.
    pub setting: Option<&'static str>,
}

/// A body, with room in the memory budget to decode and store it.
#[derive(Default)]
pub struct Received {
    pub bytes: Vec<u8>,
    pub room: Room,
}

impl AsRef<[u8]> for Received {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Callers {
    pub fn new(most_connections: u32, patience: Duration, budget: Budget) -> Self {
        Self { most_connections, patience, budget }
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
        http.timer(TokioTimer::new()).header_read_timeout(self.patience).preserve_header_case(true);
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

    /// The body keeps its room in the memory budget until it is dropped.
    pub async fn read_body(&self, body: Body, limit: BodyLimit) -> ApiResult<Bytes> {
        self.receive(body, limit, content::BINARY, &NO_WORKFLOW).await.map(Bytes::from_owner)
    }

    /// Reads on for a while after a refusal, since most clients see no answer until they have sent their whole body.
    pub async fn receive(
        &self,
        body: Body,
        limit: BodyLimit,
        content_type: &str,
        workflow: &Text,
    ) -> ApiResult<Received> {
        let (mut chunks, mut deadline) = (body.into_data_stream(), Instant::now() + self.patience);
        let (mut received, mut length) = (Ok(Received::default()), 0_usize);
        while length <= limit.bytes.saturating_add(DISCARDED_AT_MOST)
            && let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| self.too_slow())?
        {
            let chunk =
                chunk.map_err(|error| ApiError::invalid_content(format!("The body was not received: {error}.")))?;
            length += chunk.len();
            let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_A_SECOND);
            deadline = (deadline + earned).min(Instant::now() + self.patience);
            received = match received {
                _ if length > limit.bytes => Err(limit.exceeded()),
                Ok(mut received) if length <= UNCOUNTED_BYTES => {
                    received.bytes.extend_from_slice(&chunk);
                    Ok(received)
                }
                Ok(received) => {
                    // A wait for room is not the caller's delay.
                    let began = Instant::now();
                    let received = Box::pin(self.append(received, &chunk, workflow)).await;
                    deadline += began.elapsed();
                    received
                }
                refused => refused,
            };
        }
        let received = received?;
        if length > UNCOUNTED_BYTES {
            Box::pin(self.patiently(received.room.grow_to(content::footprint(content_type, &received.bytes)))).await?;
        }
        Ok(received)
    }

    /// Room is taken as the bytes come, so that a caller can't hold it by announcing a body.
    async fn append(&self, mut received: Received, chunk: &[u8], workflow: &Text) -> ApiResult<Received> {
        let length = received.bytes.len() + chunk.len();
        self.budget.check(content::least_footprint(length))?;
        if received.bytes.len() <= UNCOUNTED_BYTES {
            received.room = self.budget.room_of(workflow);
        }
        self.patiently(received.room.grow_slowly_to(length + CONNECTION_BYTES)).await?;
        received.bytes.extend_from_slice(chunk);
        Ok(received)
    }

    async fn patiently(&self, growing: impl Future<Output = Result<(), engine::OverBudget>>) -> ApiResult<()> {
        let message = "The worker has no room for this body just now (--memory-budget). Try again shortly.";
        let overloaded = |_| ApiError::new(StatusCode::TOO_MANY_REQUESTS, "WorkerOverloaded", message);
        Ok(timeout(self.patience, growing).await.map_err(overloaded)??)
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
    async fn large_bodies_are_refused_while_there_is_no_room_and_small_ones_are_not() {
        let budget = Budget::new(16 << 20);
        let callers = Callers::new(1, Duration::from_millis(50), budget.clone());
        let read = async |bytes| callers.read_body(vec![0; bytes].into(), BodyLimit::fixed(8 << 20)).await;
        let others = budget.reserve(budget.limit()).await.unwrap();
        assert_eq!(read(1 << 20).await.into_response().status(), StatusCode::TOO_MANY_REQUESTS);
        assert_eq!(read(1000).await.unwrap().len(), 1000);
        drop(others);
        assert_eq!(read(1 << 20).await.unwrap().len(), 1 << 20);
        assert_eq!(read(8 << 20).await.into_response().status(), StatusCode::PAYLOAD_TOO_LARGE);
        assert_eq!(budget.used(), 0);
    }
}
