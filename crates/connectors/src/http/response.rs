use std::time::{Duration, SystemTime};

use bytes::Bytes;
use engine::connector::{Fault, Outcome, Reply, is_retryable};
use expr::{Failure, Value, content};
use hyper::StatusCode;
use hyper::header::{AsHeaderName, CONTENT_TYPE, HeaderMap, LOCATION, RETRY_AFTER};
use jiff::fmt::rfc2822::DateTimeParser;
use url::Url;
use wdl::Status;

use super::Error;
use super::compression::is_compressed;
use super::headers::{Spellings, joined};
use crate::reach::origin;

/// No server gets to park a run for longer than this at a time.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// A reply that has been read to its end.
pub struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub spellings: Spellings,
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
        Error::fatal("InvalidProtocolResponse", format!("{} {what_it_did}.", origin(&self.url))).in_doubt()
    }

    /// Gives an error this reply as its outputs.
    pub fn explaining(&self, error: Error) -> Error {
        error.with_outputs(self.reply(self.content().unwrap_or_else(|_| Some(self.as_it_came()))).outputs)
    }

    /// An error status stands without its body, and still decides whether the call is tried again.
    pub fn with_unreadable_body(self, error: Error) -> Result<Self, Error> {
        if self.status.as_u16() >= 400 { Ok(self) } else { Err(self.explaining(error)) }
    }

    /// Given as seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?;
        let wait = match text.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => {
                let in_any_zone = || DateTimeParser::new().parse_timestamp(text).and_then(SystemTime::try_from);
                let time = httpdate::parse_http_date(text).or_else(|_| in_any_zone()).ok()?;
                time.duration_since(SystemTime::now()).unwrap_or_default()
            }
        };
        Some(wait.min(LONGEST_WAIT))
    }

    pub fn content(&self) -> Result<Option<Value>, Failure> {
        if is_compressed(&self.headers) && !self.body.is_empty() {
            return Ok(Some(self.binary()));
        }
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
            // A 303, or a 302 used as one, follows a POST that was done.
            in_doubt: matches!(self.status, StatusCode::FOUND | StatusCode::SEE_OTHER),
            error: Some(Fault { code: reply.code.clone(), message: message.into() }),
            ..reply
        }
    }

    /// The body is kept. Error pages are often not what their type says, and their status tells more.
    fn undecodable(&self, failure: Failure) -> Reply {
        let reply = self.reply(Some(self.as_it_came()));
        if reply.status == Status::Failed {
            return reply;
        }
        Reply { in_doubt: true, ..Failure { outputs: reply.outputs, ..failure }.into() }
    }

    /// The body as text where it is that, and otherwise as bytes, so that none is lost.
    fn as_it_came(&self) -> Value {
        let text = content::decode_text(self.header(CONTENT_TYPE).unwrap_or_default(), &self.body);
        text.map_or_else(|_| self.binary(), |text| (*text).into())
    }

    fn binary(&self) -> Value {
        content::envelope(self.header(CONTENT_TYPE).unwrap_or(content::BINARY), &self.body)
    }

    pub fn headers_value(&self) -> Value {
        let value = |name| (*joined(&self.headers, name, ",")).into();
        Value::object(self.headers.keys().map(|name| (self.spellings.name(name), value(name))))
    }
}
