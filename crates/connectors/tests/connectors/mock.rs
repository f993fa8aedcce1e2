use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, DefaultBodyLimit};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tower_http::compression::CompressionLayer;

#[derive(Debug, Clone)]
pub struct Seen {
    pub peer: SocketAddr,
    pub method: Method,
    /// The path and query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn form(&self) -> HashMap<String, String> {
        url::form_urlencoded::parse(&self.body).into_owned().collect()
    }
}

/// A loopback server that keeps what it is sent, and compresses its replies when that is allowed.
pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    pub async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, answer) = (mock.seen.clone(), Arc::new(answer));
        let handler = async move |ConnectInfo(peer): ConnectInfo<SocketAddr>, method, uri: Uri, headers, body| {
            let request = Seen { peer, method, target: uri.to_string(), headers, body };
            seen.lock().unwrap().push(request.clone());
            answer(&request)
        };
        let router = Router::new().fallback(handler).layer(DefaultBodyLimit::disable()).layer(CompressionLayer::new());
        tokio::spawn(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future());
        mock
    }

    pub async fn ok() -> Self {
        Self::start(|_| answer(200, &[], "")).await
    }

    /// Gives these answers in turn.
    pub async fn sequence(answers: impl IntoIterator<Item = Response>) -> Self {
        let answers = Mutex::new(answers.into_iter().collect::<Vec<_>>().into_iter());
        Self::start(move |_| answers.lock().unwrap().next().expect("one request too many")).await
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn targets(&self) -> Vec<String> {
        self.seen().iter().map(|seen| format!("{} {}", seen.method, seen.target)).collect()
    }

    pub fn host(&self) -> &str {
        self.url.trim_start_matches("http://")
    }
}

/// Answers one request, which has no body, with these very bytes. Gives its address, and then the request's head.
pub async fn raw(reply: impl Into<Vec<u8>>) -> (String, oneshot::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (url, reply) = (format!("http://{}", listener.local_addr().unwrap()), reply.into());
    let (sender, receiver) = oneshot::channel();
    tokio::spawn(async move {
        let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
        while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
        _ = sender.send(head);
        _ = stream.write_all(&reply).await;
    });
    (url, receiver)
}

pub fn answer(status: u16, headers: &[(&'static str, &str)], body: &str) -> Response {
    let mut response = (StatusCode::from_u16(status).unwrap(), body.to_owned()).into_response();
    for &(name, value) in headers {
        response.headers_mut().insert(name, value.parse().unwrap());
    }
    response
}

pub fn json_answer(status: u16, body: serde_json::Value) -> Response {
    answer(status, &[("content-type", "application/json")], &body.to_string())
}
