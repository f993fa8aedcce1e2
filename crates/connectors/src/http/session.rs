//! The requests of one call: the one that the workflow wrote, and those that a server's links lead to.

use std::borrow::Cow;

use bytes::Bytes;
use engine::connector::{Call, Outcome, Purpose};
use engine::{Room, heavy};
use expr::Text;
use hyper::header::{
    AUTHORIZATION, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RANGE,
};
use hyper::http::Extensions;
use hyper::{Method, StatusCode};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use url::{Origin, Url};

use super::authentication::{Authenticator, Credentials};
use super::headers::{CLIENT_TRACKING_ID, RUN_ID, WORKFLOW_ID, WORKFLOW_NAME, WORKFLOW_VERSION};
use super::inputs::{Inputs, header_value};
use super::limits::Limits;
use super::response::Response;
use super::spelling::spelled_as;
use super::tls::TRUSTED_CERTIFICATES;
use super::transport::{Channel, Request};
use super::{Error, Http};

const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const OPERATION_NAME: HeaderName = HeaderName::from_static("x-ms-workflow-operation-name");

const USUAL_HEADERS: usize = 12;
/// Such as `Host` and `Content-Length`.
const ADDED_BY_CLIENT: usize = 6;

/// These describe the first request alone. A server that saw its key again would repeat its first answer.
const NOT_REPEATED: [HeaderName; 5] = [IDEMPOTENCY_KEY, CONTENT_TYPE, CONTENT_ENCODING, CONTENT_DISPOSITION, RANGE];

pub struct Session<'a> {
    channel: Channel<'a>,
    authenticator: &'a Authenticator,
    workflow: &'a Text,
    /// The only origin that sees the credentials and the workflow's headers, any of which may be a key.
    home: Origin,
    credentials: Credentials,
    /// Those that Millrace adds, then the workflow's, then the credentials.
    headers: Vec<(HeaderName, HeaderValue)>,
    names: &'a [&'a str],
}

impl<'a> Session<'a> {
    pub async fn open(http: &'a Http, call: &'a Call, inputs: &'a Inputs<'a>) -> Result<Self, Error> {
        // Before a token is fetched for a call that can't be made.
        http.transport.check(&inputs.url)?;
        let channel = Channel {
            transport: &http.transport,
            limits: Limits::of(call)?,
            room: &call.room,
            trusted_certificates: call.app_settings.get(TRUSTED_CERTIFICATES).map_or("", String::as_str),
        };
        let credentials = match inputs.authentication {
            Some(given) => Box::pin(http.authenticator.credentials(given, &call.app_settings, channel)).await?,
            None => Credentials::None,
        };
        let mut headers = tracking_headers(call)?;
        headers.extend(inputs.headers.iter().map(|(name, value)| (name.clone(), value.clone())));
        headers.extend(credentials.authorization().map(|authorization| (AUTHORIZATION, authorization.clone())));
        let (authenticator, workflow, home) = (&http.authenticator, &call.origin.workflow, inputs.url.origin());
        Ok(Self { channel, authenticator, workflow, home, credentials, headers, names: &inputs.names })
    }

    pub fn room(&self) -> &Room {
        self.channel.room
    }

    pub fn limits(&self) -> &Limits {
        &self.channel.limits
    }

    /// Of two with one name, the later wins.
    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(self.headers.len().min(USUAL_HEADERS) + ADDED_BY_CLIENT);
        for (name, value) in &self.headers {
            headers.insert(name, value.clone());
        }
        headers
    }

    /// Azure's own headers are in lower case.
    fn spellings(&self) -> Extensions {
        let own = self.headers.iter().map(|(name, _)| name.as_str()).filter(|name| name.starts_with("x-ms-"));
        spelled_as(self.names.iter().copied().chain(own))
    }

    /// The request as the workflow wrote it.
    pub fn first(&self, inputs: &Inputs) -> Result<Request, Error> {
        let mut headers = self.headers();
        let mut body = Bytes::new();
        if let Some(encoded) = inputs.body()? {
            headers.insert(CONTENT_TYPE, header_value("Content-Type", &encoded.content_type)?);
            body = encoded.bytes;
        }
        Ok(Request {
            method: inputs.method.clone(),
            url: inputs.url.clone(),
            headers,
            spellings: self.spellings(),
            body,
        })
    }

    /// A request to an address that a server gave.
    pub fn follow(&self, method: Method, url: Url) -> Request {
        let mut headers = if url.origin() == self.home { self.headers() } else { HeaderMap::new() };
        for name in NOT_REPEATED {
            headers.remove(name);
        }
        Request { method, url, headers, spellings: self.spellings(), body: Bytes::new() }
    }

    /// Parsing a large body is heavy work.
    pub async fn decode<T>(&self, response: &Response, decode: impl FnOnce(&Response) -> T) -> T {
        heavy::run_if(response.body.len() > heavy::BRIEF, self.workflow, || decode(response)).await
    }

    pub async fn outcome(&self, response: &Response) -> Outcome {
        self.decode(response, Response::outcome).await
    }

    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let at_home = request.url.origin() == self.home;
        let response = self.channel.send(request, self.credentials.certificate().filter(|_| at_home)).await?;
        if at_home && response.status == StatusCode::UNAUTHORIZED {
            self.authenticator.refused(&self.credentials);
        }
        Ok(response)
    }
}

fn tracking_headers(call: &Call) -> Result<Vec<(HeaderName, HeaderValue)>, Error> {
    let origin = &call.origin;
    let mut headers = Vec::with_capacity(USUAL_HEADERS);
    let mut add = |name: HeaderName, text: &str| {
        // Names and tracking ids are any text, and many servers refuse a header that isn't ASCII.
        let value = header_value(name.as_str(), &Cow::from(utf8_percent_encode(text, CONTROLS)))?;
        headers.push((name, value));
        Ok::<_, Error>(())
    };
    if let Some(run) = &origin.run {
        let suffix = if call.purpose == Purpose::Unsubscribe { "-unsubscribe" } else { "" };
        add(IDEMPOTENCY_KEY, &[&run.idempotency_key, suffix].concat())?;
    }
    if !call.settings.has_option("SuppressWorkflowHeaders") {
        add(WORKFLOW_ID, &origin.workflow_id)?;
        add(WORKFLOW_NAME, &origin.workflow)?;
        add(WORKFLOW_VERSION, &origin.version.to_string())?;
        add(OPERATION_NAME, &origin.operation)?;
        if let Some(run) = &origin.run {
            add(RUN_ID, &run.name)?;
            add(CLIENT_TRACKING_ID, &run.client_tracking_id)?;
        }
    }
    Ok(headers)
}
