use std::time::Duration;

use bytes::Bytes;
use engine::operation::{Fault, Outcome, Reply, is_retryable};
use expr::{Failure, Value, content};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::{AsHeaderName, CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use url::Url;
use wdl::Status;

use super::Error;
use super::headers::joined;
use super::transport::origin;

/// No server gets to park a run for longer than this at a time.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// A reply that has been read to its end.
pub struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn location(&self) -> Result<Option<Url>, Error> {
        self.header(LOCATION).map(|link| self.resolve(link)).transpose()
    }

    /// A link in this reply, which may be relative.
    pub fn resolve(&self, link: &str) -> Result<Url, Error> {
        self.url.join(link).map_err(|error| self.invalid(&format!("gave a link that is not an address: {error}")))
    }

    /// The server broke the protocol that it was speaking.
    pub fn invalid(&self, what_it_did: &str) -> Error {
        Error::fatal("InvalidProtocolResponse", format!("{} {what_it_did}.", origin(&self.url)))
    }

    /// Given as seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?;
        let wait = match text.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => {
                let time = DateTimeParser::new().parse_timestamp(text).ok()?;
                Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
            }
        };
        Some(wait.min(LONGEST_WAIT))
    }

    pub fn content(&self) -> Result<Option<Value>, Failure> {
        Ok(content::decode(self.header(CONTENT_TYPE), &self.body)?)
    }

    pub fn outcome(&self) -> Outcome {
        let reply = self.content().map_or_else(|failure| self.undecodable(failure), |body| self.reply(body));
        if is_retryable(self.status.as_u16()) {
            Outcome::Retryable { reply, after: self.retry_after() }
        } else {
            Outcome::Done(reply)
        }
    }

    pub fn reply(&self, body: Option<Value>) -> Reply {
        let reply = Reply::http(self.status.as_u16(), self.headers_value(), body);
        if !self.status.is_redirection() || self.status == StatusCode::NOT_MODIFIED {
            return reply;
        }
        // What was asked for has not been done, so this must not pass for success.
        let message =
            "The server answered with a redirect, which is not followed. Its address is in the Location header.";
        Reply {
            status: Status::Failed,
            error: Some(Fault { code: reply.code.clone(), message: message.into() }),
            ..reply
        }
    }

    /// The body is kept as text. Error pages are often not what their type says, and their status tells more.
    fn undecodable(&self, failure: Failure) -> Reply {
        let reply = self.reply(Some(String::from_utf8_lossy(&self.body).as_ref().into()));
        if reply.status == Status::Failed { reply } else { Failure { outputs: reply.outputs, ..failure }.into() }
    }

    fn headers_value(&self) -> Value {
        let value = |name| (*joined(&self.headers, name, ",")).into();
        Value::object(self.headers.keys().map(|name| (content::header_name(name.as_str()), value(name))))
    }
}
