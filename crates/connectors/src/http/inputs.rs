//! Reads the request that a workflow asks for.

use std::borrow::Cow;

use expr::content::{self, Encoded};
use expr::{Failure, Text, Value};
use hyper::Method;
use hyper::header::{CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::Error;

const MAX_URL_LENGTH: usize = 16_384;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Inputs<'a> {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// The names in `headers` as they were written, the last first.
    pub names: Vec<&'a str>,
    pub authentication: Option<&'a Value>,
    body: Option<&'a Value>,
}

impl<'a> Inputs<'a> {
    pub fn read(inputs: &'a Value) -> Result<Self, Error> {
        let method = required(inputs, "method")?.trim().to_ascii_uppercase();
        let method = method.parse().map_err(|_| Error::invalid_inputs(format!("'{method}' is not an HTTP method.")))?;
        let (url, (headers, names)) = (url(inputs)?, headers(inputs)?);
        Ok(Self {
            method,
            url,
            headers,
            names,
            authentication: given(inputs, "authentication"),
            // A file that reads as empty text may still have bytes.
            body: given(inputs, "body").or_else(|| inputs.get("body").filter(|body| body.file_bytes().is_some())),
        })
    }

    pub fn body(&self) -> Result<Option<Encoded>, Error> {
        let Some(body) = self.body else { return Ok(None) };
        let content_type = self.headers.get(CONTENT_TYPE).and_then(|value| str::from_utf8(value.as_bytes()).ok());
        Ok(content::encode(body, content_type).map_err(Failure::from)?)
    }
}

/// A member that is there and is neither null nor empty text, which is what an unset parameter gives.
pub fn given<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).filter(|value| !value.is_null() && value.as_str() != Some(""))
}

pub fn required<'a>(object: &'a Value, name: &str) -> Result<Cow<'a, str>, Error> {
    given(object, name)
        .map(Value::to_text)
        .ok_or_else(|| Error::invalid_inputs(format!("'{name}' is missing or empty.")))
}

pub fn header_value(name: &str, text: &str) -> Result<HeaderValue, Error> {
    HeaderValue::from_bytes(text.trim().as_bytes()).map_err(|_| {
        Error::invalid_inputs(format!("The header '{name}' holds a line break or another control character."))
    })
}

fn members<'a>(inputs: &'a Value, name: &str) -> Result<impl Iterator<Item = (&'a Text, &'a Value)> + use<'a>, Error> {
    let object = given(inputs, name).map(|value| {
        let wrong_type = || format!("'{name}' must be an object, and is of type {}.", value.type_name());
        value.as_object().ok_or_else(|| Error::invalid_inputs(wrong_type()))
    });
    Ok(object.transpose()?.into_iter().flat_map(|object| object.iter()))
}

fn url(inputs: &Value) -> Result<Url, Error> {
    let mut url = Url::parse(&required(inputs, "uri")?)
        .map_err(|error| Error::invalid_inputs(format!("'uri' is not an absolute address: {error}.")))?;
    let escape = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    let added: Vec<String> =
        members(inputs, "queries")?.map(|(name, value)| escape(name) + "=" + &escape(&value.to_text())).collect();
    if !added.is_empty() {
        let written = url.query().filter(|query| !query.is_empty());
        let pairs: Vec<&str> = written.into_iter().chain(added.iter().map(String::as_str)).collect();
        url.set_query(Some(&pairs.join("&")));
    }
    if url.as_str().len() > MAX_URL_LENGTH {
        return Err(Error::invalid_inputs(format!("The address is over the limit of {MAX_URL_LENGTH} characters.")));
    }
    Ok(url)
}

fn headers(inputs: &Value) -> Result<(HeaderMap, Vec<&str>), Error> {
    let (mut headers, mut names) = (HeaderMap::new(), Vec::new());
    let mut insert = |name: HeaderName, value: &Value| {
        let value = header_value(name.as_str(), &value.to_text())?;
        headers.try_insert(name, value).map_err(|_| Error::invalid_inputs("There are too many headers."))
    };
    for (written, value) in members(inputs, "headers")? {
        let invalid = |_| Error::invalid_inputs(format!("'{written}' is not a valid header name."));
        let name: HeaderName = written.trim().parse().map_err(invalid)?;
        if !is_dropped(name.as_str()) {
            insert(name, value)?;
            names.push(written.trim());
        }
    }
    if let Some(cookie) = given(inputs, "cookie") {
        insert(COOKIE, cookie)?;
    }
    names.reverse();
    Ok((headers, names))
}

/// The headers that Azure removes without a word, so that a workflow can pass on those that it was called with.
fn is_dropped(name: &str) -> bool {
    match name {
        "accept-version" | "content-disposition" | "content-encoding" | "content-type" => false,
        "allow" | "cookie" | "expires" | "host" | "last-modified" | "origin" | "set-cookie" | "transfer-encoding" => {
            true
        }
        _ => name.starts_with("accept-") || name.starts_with("content-"),
    }
}
