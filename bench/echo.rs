//! The benchmarks' back end: it answers with the JSON that it is sent, or with two SKUs for the enricher's look-up.

use axum::body::{Body, Bytes, to_bytes};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

const SKUS: Bytes = Bytes::from_static(br#"{"skus":["A","B"]}"#);

async fn answer(request: Request<Incoming>) -> anyhow::Result<Response<Body>> {
    let sent = to_bytes(Body::new(request.into_body()), usize::MAX).await?;
    let body = if sent.is_empty() { SKUS } else { sent };
    Ok(Response::builder().header("content-type", "application/json").body(body.into())?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)));
    }
}
