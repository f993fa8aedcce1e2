use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{OwnedRwLockWriteGuard, RwLock};

use super::eventually;

/// A back end on loopback that keeps every call. It answers 200 unless told otherwise, and ends with its test.
#[derive(Clone)]
pub struct Mock {
    base: String,
    paths: Arc<Mutex<HashMap<String, Path>>>,
    gate: Arc<RwLock<()>>,
}

#[derive(Default)]
struct Path {
    status: StatusCode,
    calls: Vec<Call>,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub headers: HeaderMap,
    pub body: String,
}

impl Mock {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self { base, paths: Arc::default(), gate: Arc::default() };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(mock.clone())).into_future());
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

async fn answer(State(mock): State<Mock>, uri: Uri, headers: HeaderMap, body: String) -> (StatusCode, Json<Value>) {
    let reply = {
        let mut paths = mock.paths.lock().unwrap();
        let path = paths.entry(uri.path().to_owned()).or_default();
        path.calls.push(Call { headers, body });
        (path.status, Json(json!({"call": path.calls.len()})))
    };
    let _open = mock.gate.read().await;
    reply
}
