use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};

use super::eventually;

/// A back end on loopback that keeps every call. It answers 200 unless told otherwise, and ends with its test.
/// At paths that start with `/echo`, it answers with what it was sent.
#[derive(Clone)]
pub struct Mock {
    base: String,
    paths: Arc<Mutex<HashMap<String, Path>>>,
    gate: Arc<RwLock<()>>,
}

#[derive(Default)]
struct Path {
    status: StatusCode,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
    calls: Vec<Call>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub method: Method,
    pub query: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Mock {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self { base, paths: Arc::default(), gate: Arc::default() };
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, router.with_state(mock.clone())).into_future());
        mock
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// An Http action that posts to `path` and doesn't retry.
    pub fn action(&self, path: &str) -> Value {
        json!({"type": "Http", "inputs": {"method": "POST", "uri": self.url(path), "retryPolicy": {"type": "none"}}})
    }

    pub fn answer(&self, path: &str, status: u16) {
        self.paths.lock().unwrap().entry(path.to_owned()).or_default().status = status.try_into().unwrap();
    }

    /// Gives the answers at `path` this body, in place of the call's number.
    pub fn say(&self, path: &str, content_type: &str, body: &[u8]) {
        let mut paths = self.paths.lock().unwrap();
        let path = paths.entry(path.to_owned()).or_default();
        path.headers.insert("content-type", content_type.parse().unwrap());
        path.body = Some(body.to_vec());
    }

    /// Adds a `Location` to the answers at `path`.
    pub fn locate(&self, path: &str, location: &str) {
        let mut paths = self.paths.lock().unwrap();
        paths.entry(path.to_owned()).or_default().headers.insert("location", location.parse().unwrap());
    }

    /// Calls are counted but not answered until the guard is dropped.
    pub async fn hold(&self) -> OwnedRwLockWriteGuard<()> {
        self.gate.clone().write_owned().await
    }

    pub fn calls(&self, path: &str) -> Vec<Call> {
        self.paths.lock().unwrap().get(path).map(|path| path.calls.clone()).unwrap_or_default()
    }

    /// Waits for the first call to `path`.
    pub async fn called(&self, path: &str) -> Call {
        eventually(&format!("a call to {path}"), async || self.calls(path).into_iter().next()).await
    }
}

async fn answer(
    State(mock): State<Mock>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> impl IntoResponse {
    let reply = {
        let mut paths = mock.paths.lock().unwrap();
        let path = paths.entry(uri.path().to_owned()).or_default();
        if uri.path().starts_with("/echo") {
            let sent: HashMap<_, _> =
                headers.iter().map(|(name, value)| (name.as_str(), value.to_str().ok())).collect();
            let echo = json!({"message": format!("You sent {body} to {uri}"), "body": body, "headers": sent});
            path.headers.insert("content-type", "application/json".parse().unwrap());
            path.body = Some(echo.to_string().into());
        }
        path.calls.push(Call { method, query: uri.query().unwrap_or_default().to_owned(), headers, body });
        let numbered = || Json(json!({"call": path.calls.len()})).into_response();
        (path.status, path.headers.clone(), path.body.clone().map_or_else(numbered, IntoResponse::into_response))
    };
    let _open = mock.gate.read().await;
    reply
}
