use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::net::TcpListener;

/// A back end that takes a fixed time over each call, and notes how many it had at once. The body `fail` gets 500.
#[derive(Clone)]
pub struct Gauge {
    pub host: String,
    call_time: Duration,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Debug, Default, Clone)]
pub struct Seen {
    pub calls: usize,
    pub keys: HashSet<String>,
    pub most_at_once: usize,
    at_once: usize,
}

impl Gauge {
    pub async fn start(call_time: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let gauge = Self { host: listener.local_addr().unwrap().to_string(), call_time, seen: Arc::default() };
        tokio::spawn(axum::serve(listener, Router::new().fallback(answer).with_state(gauge.clone())).into_future());
        gauge
    }

    /// An Http action that posts the trigger's body and doesn't retry.
    pub fn action(&self) -> Value {
        let uri = format!("http://{}/", self.host);
        json!({"type": "Http", "inputs": {"method": "POST", "uri": uri, "body": "@triggerBody()", "retryPolicy": {"type": "none"}}})
    }

    pub fn seen(&self) -> Seen {
        self.seen.lock().unwrap().clone()
    }
}

async fn answer(State(gauge): State<Gauge>, headers: HeaderMap, body: String) -> StatusCode {
    {
        let mut seen = gauge.seen.lock().unwrap();
        seen.keys.insert(headers["idempotency-key"].to_str().unwrap().to_owned());
        (seen.calls, seen.at_once) = (seen.calls + 1, seen.at_once + 1);
        seen.most_at_once = seen.most_at_once.max(seen.at_once);
    }
    // On a task of its own, as a back end works on when its caller hangs up.
    let work = tokio::spawn(async move {
        tokio::time::sleep(gauge.call_time).await;
        gauge.seen.lock().unwrap().at_once -= 1;
    });
    work.await.unwrap();
    if body == "fail" { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK }
}
