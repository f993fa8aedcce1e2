//! Calls made from the browser.

use std::sync::atomic::{AtomicBool, Ordering};

use gloo_net::http::{Headers, Method, RequestBuilder};
use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;
use crate::url;
use api::ErrorBody;
use api::path::BASE;

pub async fn get<T: DeserializeOwned>(path: &str) -> Result<T, Error> {
    Request::get(path).send().await
}

#[must_use]
#[derive(Clone, PartialEq)]
pub struct Request {
    method: Method,
    pub(super) address: String,
    headers: Vec<(&'static str, String)>,
    body: Option<Body>,
    may_be_refused: bool,
}

#[derive(Clone, PartialEq)]
enum Body {
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy)]
pub struct IdempotencyKey(u64, u64);

impl IdempotencyKey {
    pub fn random() -> Self {
        Self(js_sys::Math::random().to_bits(), js_sys::Math::random().to_bits())
    }
}

/// A successful answer.
pub struct Reply {
    pub status: u16,
    pub body: String,
    headers: Headers,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name)
    }
}

impl Request {
    pub fn get(path: impl AsRef<str>) -> Self {
        Self::new(Method::GET, path.as_ref())
    }

    pub fn post(path: impl AsRef<str>) -> Self {
        Self::new(Method::POST, path.as_ref())
    }

    pub fn put(path: impl AsRef<str>) -> Self {
        Self::new(Method::PUT, path.as_ref())
    }

    pub fn patch(path: impl AsRef<str>) -> Self {
        Self::new(Method::PATCH, path.as_ref())
    }

    pub fn delete(path: impl AsRef<str>) -> Self {
        Self::new(Method::DELETE, path.as_ref())
    }

    /// Reads a link that the API gave out. Only its path is used, since behind a proxy the server may not know the
    /// host by which the browser reaches it.
    pub fn follow(link: &str) -> Self {
        let after_scheme = link.split_once("://").map_or(link, |(_, rest)| rest);
        let path = after_scheme.find('/').map_or("/", |start| &after_scheme[start..]);
        Self { address: path.to_owned(), ..Self::get("") }
    }

    fn new(method: Method, path: &str) -> Self {
        Self { method, address: format!("{BASE}{path}"), headers: Vec::new(), body: None, may_be_refused: false }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Lets the server recognise a repeat, such as a double click, and give the first answer again.
    pub fn once(self, key: IdempotencyKey) -> Self {
        self.header(api::bulk::IDEMPOTENCY_KEY_HEADER, format!("ui-{:x}{:x}", key.0, key.1))
    }

    /// The server refuses with 412 unless this is still the resource's etag. With none, it refuses if the resource exists.
    pub fn expecting(self, etag: Option<&str>) -> Self {
        match etag {
            Some(etag) => self.header("if-match", format!("\"{etag}\"")),
            None => self.header("if-none-match", "*"),
        }
    }

    /// For a preview, to which a refusal is an ordinary answer. It is still an [`Error`] here, but the server sends
    /// it as a 200, which the browser doesn't log.
    pub fn may_be_refused(mut self) -> Self {
        self.may_be_refused = true;
        self.header("prefer", "refusal=200")
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        self.json_text(serde_json::to_string(body).expect("the API's types have only string keys"))
    }

    /// Sends JSON exactly as it is written.
    pub fn json_text(self, body: String) -> Self {
        self.text("application/json", body)
    }

    pub fn text(mut self, content_type: &str, body: String) -> Self {
        self.body = Some(Body::Text(body));
        self.header("content-type", content_type)
    }

    pub fn bytes(self, body: Vec<u8>) -> Self {
        Self { body: Some(Body::Bytes(body)), ..self }
    }

    /// Sends the request and reads the answer as JSON.
    pub async fn send<T: DeserializeOwned>(self) -> Result<T, Error> {
        Ok(serde_json::from_str(&self.reply().await?.body)?)
    }

    pub async fn reply(self) -> Result<Reply, Error> {
        let may_be_refused = self.may_be_refused;
        let reply = self.fetch().await.map_err(|_| Error::Unreachable)?;
        if reply.status == 401 {
            go_to_sign_in();
        }
        match reply.status {
            200 if may_be_refused && serde_json::from_str::<ErrorBody>(&reply.body).is_ok() => {
                Err(Error::refusal(200, &reply.body))
            }
            200..300 => Ok(reply),
            status => Err(Error::refusal(status, &reply.body)),
        }
    }

    async fn fetch(self) -> Result<Reply, gloo_net::Error> {
        let mut builder = RequestBuilder::new(&self.address).method(self.method);
        for (name, value) in &self.headers {
            builder = builder.header(name, value);
        }
        let request = match self.body {
            Some(Body::Text(text)) => builder.body(text)?,
            Some(Body::Bytes(bytes)) => builder.body(js_sys::Uint8Array::from(&bytes[..]))?,
            None => builder.build()?,
        };
        let response = request.send().await?;
        Ok(Reply { status: response.status(), headers: response.headers(), body: response.text().await? })
    }
}

static IS_LEAVING: AtomicBool = AtomicBool::new(false);

/// Says that the browser is on its way to the sign-in page. A request that is refused meanwhile must not send it there
/// a second time, which would wipe what has been typed.
pub fn note_leaving() {
    IS_LEAVING.store(true, Ordering::Relaxed);
}

fn go_to_sign_in() {
    if IS_LEAVING.load(Ordering::Relaxed) {
        return;
    }
    let location = window().location();
    let here = location.pathname().unwrap_or_default() + &location.search().unwrap_or_default();
    _ = location.assign(&url::with_query(api::path::SIGN_IN, &[("next", &here)]));
}
