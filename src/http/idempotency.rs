//! `Idempotency-Key`: a write that is sent again acts once, and gets its first answer, on whichever worker.

use std::time::Duration;

use api::Role;
use api::bulk::IDEMPOTENCY_KEY_HEADER;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use engine::Keyring;
use serde::{Deserialize, Serialize};
use store::Receipt;
use tokio::time::{Instant, sleep};

use super::extract::MANAGEMENT_BODY_LIMIT;
use super::permission::Operate;
use super::reply::Reply;
use super::{ApiError, ApiResult, Caller, Description, Server, Shared, audit, header};

/// How long a repeat waits for the first request's answer.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A request that has a key. A key belongs to one caller, method and path.
pub struct KeyedRequest {
    /// Without an answer.
    receipt: Receipt,
    /// Made from the key, which is not stored: an answer may hold a token's secret.
    keyring: Keyring,
}

/// The answer of a handler that stores its own receipt.
pub enum Keyed<R> {
    First(R),
    /// The stored answer to the first request with the key.
    Repeat(Response),
}

impl<R: Reply<Operate>> Reply<Operate> for Keyed<R> {
    fn describe(status: StatusCode, description: &mut Description) {
        R::describe(status, description);
    }

    fn respond(self, role: Role) -> Response {
        match self {
            Self::First(reply) => reply.respond(role),
            Self::Repeat(response) => response,
        }
    }
}

/// The first line of a stored answer, which its body follows.
#[derive(Serialize, Deserialize)]
struct Head {
    status: u16,
    headers: Vec<(String, Vec<u8>)>,
}

impl KeyedRequest {
    pub fn of(server: &Server, caller: &Caller, head: &Parts, body: &[u8]) -> Option<Self> {
        let scope = format!("{:?} {} {} {}\n", caller.user, caller.credential, head.method, head.uri.path());
        let key = [scope.as_bytes(), key_of(&head.headers)?].concat();
        let digest = |purpose| server.engine.keyring.digest(purpose, &key);
        let keyring = Keyring::new(&BASE64_STANDARD.encode(digest("receipt's secret")));
        let described = format!("{:?} {:?}", head.uri.query(), header(&head.headers, CONTENT_TYPE));
        let receipt = Receipt {
            key_digest: digest("receipt's key").into(),
            request_digest: keyring.sign(&described, body).into(),
            answer: None,
        };
        Some(Self { receipt, keyring })
    }

    /// The receipt that says this was answered so, and the answer to go on with.
    pub async fn answered(&self, response: Response) -> ApiResult<(Receipt, Response)> {
        let (parts, body) = response.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?;
        let headers = parts.headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
        let head = Head { status: parts.status.as_u16(), headers: headers.collect() };
        let head = serde_json::to_vec(&head).map_err(ApiError::internal)?;
        let answer = self.keyring.seal(&[&head, &b"\n"[..], &body].concat());
        Ok((Receipt { answer: Some(answer), ..self.receipt.clone() }, Response::from_parts(parts, body.into())))
    }

    /// Waits for the answer to the first request with this key. None if there is no such request, or it was refused.
    pub async fn first_answer(&self, server: &Server) -> ApiResult<Option<Response>> {
        let deadline = Instant::now() + PATIENCE;
        while let Some(first) = server.store.receipt(&self.receipt.key_digest).await? {
            match first.answer {
                Some(_) if first.request_digest != self.receipt.request_digest => return Err(key_reused()),
                Some(answer) => return Ok(Some(audit::omit(self.open(server, answer)?))),
                None if Instant::now() >= deadline => return Err(unanswered()),
                None => sleep(POLL_INTERVAL).await,
            }
        }
        Ok(None)
    }

    fn open(&self, server: &Server, answer: Vec<u8>) -> anyhow::Result<Response> {
        // A rotation of the secret key puts a second seal around it.
        let answer = server.engine.keyring.unseal(&answer).unwrap_or(answer);
        let answer = Bytes::from(self.keyring.unseal(&answer)?);
        let line = answer.split(|byte| *byte == b'\n').next().unwrap_or_default();
        let head: Head = serde_json::from_slice(line)?;
        let mut response = Response::new(Body::from(answer.slice(line.len() + 1..)));
        *response.status_mut() = head.status.try_into()?;
        for (name, value) in head.headers {
            response.headers_mut().append(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        Ok(response)
    }
}

/// Takes the key before the handler runs, so that even a crash in between can't let a repeat act again.
pub async fn once(State(server): State<Shared>, caller: Caller, request: Request, next: Next) -> ApiResult<Response> {
    if key_of(request.headers()).is_none() {
        return Ok(next.run(request).await);
    }
    let (store, (head, body)) = (&server.store, request.into_parts());
    // The handler takes room for the body in its turn, and would wait in vain for what was held here.
    let body = server
        .callers
        .receive(body, MANAGEMENT_BODY_LIMIT, expr::content::BINARY, &engine::heavy::NO_WORKFLOW)
        .await?
        .bytes;
    let keyed = KeyedRequest::of(&server, &caller, &head, &body).expect("the request has a key");
    while !store.add_receipt(&keyed.receipt).await? {
        if let Some(answer) = keyed.first_answer(&server).await? {
            return Ok(answer);
        }
    }
    let response = next.run(Request::from_parts(head, body.into())).await;
    let (key, status) = (&keyed.receipt.key_digest, response.status());
    let did_nothing =
        status.is_client_error() || status == StatusCode::SERVICE_UNAVAILABLE || audit::is_omitted(&response);
    let (stored, response) = if did_nothing {
        (store.remove_receipt(key).await, response)
    } else {
        let (receipt, response) = keyed.answered(response).await?;
        (store.answer_receipt(key, &receipt.answer.unwrap_or_default()).await, response)
    };
    if let Err(error) = stored {
        tracing::error!(%error, "cannot store what came of a request with an Idempotency-Key");
    }
    Ok(response)
}

fn key_of(headers: &HeaderMap) -> Option<&[u8]> {
    headers.get(IDEMPOTENCY_KEY_HEADER).map(HeaderValue::as_bytes).filter(|key| !key.is_empty())
}

fn key_reused() -> ApiError {
    let message = "A different request has been carried out with this Idempotency-Key. Give each request its own.";
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, api::error::KEY_REUSED, message)
}

fn unanswered() -> ApiError {
    let message = "An earlier try has no answer: it is still under way, or its server stopped meanwhile. Look whether \
                   it took effect before you start anew.";
    ApiError::conflict("RequestInProgress", message)
}
