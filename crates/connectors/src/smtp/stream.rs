//! The dialer's streams as lettre takes them. lettre's own TLS would trust other certificates than the dialer does.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};

use lettre::transport::smtp::client::AsyncTokioStream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;

/// Two handles on one socket, which stays open until both are dropped.
pub fn with_twin(stream: TcpStream) -> io::Result<[TcpStream; 2]> {
    let stream = stream.into_std()?;
    Ok([TcpStream::from_std(stream.try_clone()?)?, TcpStream::from_std(stream)?])
}

#[derive(Debug)]
pub struct Secured {
    /// What is read before anything from the server.
    greeting: &'static [u8],
    stream: TlsStream<TcpStream>,
}

impl Secured {
    pub fn new(stream: TlsStream<TcpStream>) -> Self {
        Self { greeting: b"", stream }
    }

    /// A stream that STARTTLS has secured. The server doesn't greet again, but lettre waits for that on any new stream.
    pub fn after_greeting(stream: TlsStream<TcpStream>) -> Self {
        Self { greeting: b"220 ready\r\n", stream }
    }
}

impl AsyncTokioStream for Secured {
    fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.stream.get_ref().0.peer_addr()
    }
}

impl AsyncRead for Secured {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        match self.greeting {
            [] => Pin::new(&mut self.stream).poll_read(context, into),
            _ => Pin::new(&mut self.greeting).poll_read(context, into),
        }
    }
}

impl AsyncWrite for Secured {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
