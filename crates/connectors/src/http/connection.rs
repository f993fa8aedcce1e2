//! Opens the connections of a client's pool: to a server, or through a proxy.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::Uri;
use hyper::http::Extensions;
use hyper::http::uri::Scheme;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tower_service::Service;

use crate::reach::look_up;

const KEEPALIVE: Duration = Duration::from_secs(15);
const KEEPALIVE_PROBES: u32 = 3;

#[derive(Clone)]
pub struct Connector {
    direct: HttpsConnector<HttpConnector<Resolver>>,
    tls: Arc<ClientConfig>,
    proxies: Option<Arc<Matcher>>,
}

impl Connector {
    /// It sets no time limit of its own, so a server may be as slow to read a body as the call's limit allows.
    pub fn new(resolver: Resolver, tls: ClientConfig, proxies: Option<Arc<Matcher>>) -> Self {
        let (mut tcp, tls) = (HttpConnector::new_with_resolver(resolver), Arc::new(tls));
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
        Self { direct: (tcp, tls.clone()).into(), tls, proxies }
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Stream>;
    type Error = Box<dyn std::error::Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let Self { mut direct, tls, proxies } = self.clone();
        Box::pin(async move {
            Ok(match proxies.and_then(|proxies| proxies.intercept(&server)) {
                None => Stream::over(direct.call(server).await?, false),
                Some(proxy) if server.scheme() == Some(&Scheme::HTTP) => {
                    Stream::over(direct.call(proxy.uri().clone()).await?, true)
                }
                Some(proxy) => {
                    let mut tunnel = Tunnel::new(proxy.uri().clone(), direct);
                    if let Some(credentials) = proxy.basic_auth() {
                        tunnel = tunnel.with_auth(credentials.clone());
                    }
                    Stream::over(HttpsConnector::from((tunnel, tls)).call(server).await?, false)
                }
            })
        })
    }
}

/// The connection is made to the very addresses that were checked here.
#[derive(Clone, Copy)]
pub struct Resolver {
    pub allows_link_local: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unresolved(#[from] io::Error);

impl Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Unresolved;
    type Future = BoxFuture<'static, Result<Self::Response, Unresolved>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Unresolved>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let allows_link_local = self.allows_link_local;
        Box::pin(async move { Ok(look_up(name.as_str(), 0, allows_link_local).await?.into_iter()) })
    }
}

pub trait Io: hyper::rt::Read + hyper::rt::Write + Send + Unpin {}

impl<T: hyper::rt::Read + hyper::rt::Write + Send + Unpin> Io for T {}

/// A connection that notes whether the server has begun to answer, which hyper's errors don't tell.
pub struct Stream {
    io: TokioIo<Box<dyn Io>>,
    to_proxy: bool,
    answered: Answered,
    /// The server has hung up on the request, perhaps with an answer that has yet to be read.
    is_hung_up: bool,
}

/// Whether a byte has come since the last one went out.
#[derive(Clone, Default)]
struct Answered(Arc<AtomicBool>);

pub fn has_answered(connection: &Connected) -> bool {
    let mut extras = Extensions::new();
    connection.get_extras(&mut extras);
    extras.get::<Answered>().is_some_and(|answered| answered.0.load(Ordering::Relaxed))
}

impl Stream {
    fn over(io: impl Io + 'static, to_proxy: bool) -> TokioIo<Self> {
        TokioIo::new(Self {
            io: TokioIo::new(Box::new(io)),
            to_proxy,
            answered: Answered::default(),
            is_hung_up: false,
        })
    }

    /// A write that finds the server gone counts as done, so that hyper goes on to read what the server said first.
    fn forgiving<T>(&mut self, written: io::Result<T>, as_if: T) -> io::Result<T> {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
        self.is_hung_up =
            written.as_ref().is_err_and(|it| matches!(it.kind(), BrokenPipe | ConnectionReset | ConnectionAborted));
        if self.is_hung_up { Ok(as_if) } else { written }
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.to_proxy).extra(self.answered.clone())
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = ready!(Pin::new(&mut self.io).poll_read(cx, buffer));
        if buffer.filled().len() > before {
            self.answered.0.store(true, Ordering::Relaxed);
        }
        // Many servers close without TLS's closing message. A body that is short of its length still fails.
        Poll::Ready(
            read.or_else(|error| if error.kind() == io::ErrorKind::UnexpectedEof { Ok(()) } else { Err(error) }),
        )
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let length = slices.iter().map(|slice| slice.len()).sum();
        if self.is_hung_up {
            return Poll::Ready(Ok(length));
        }
        self.answered.0.store(false, Ordering::Relaxed);
        Pin::new(&mut self.io).poll_write_vectored(cx, slices).map(|written| self.forgiving(written, length))
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_hung_up {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.io).poll_flush(cx).map(|flushed| self.forgiving(flushed, ()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
