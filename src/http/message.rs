//! Between HTTP messages and the values that a workflow sees.

use std::collections::HashMap;

use axum::body::{Body, Bytes};
use axum::http::header::{
    ALLOW, AUTHORIZATION, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, COOKIE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use connectors::headers::{CLIENT_TRACKING_ID, Spellings, joined, spelled_as};
use engine::{Answer, Engine, Firing, RawBody, Version, heavy};
use expr::{Text, Value, content};
use wdl::plan::Trigger;

use super::address::Parameters;
use super::guard::{COOKIE_PREFIX, KEY_HEADER};
use super::{ApiError, ApiResult, header};

pub const SCHEMA_MISMATCH: &str = "TriggerInputSchemaMismatch";

/// A page that a workflow answers with gets an origin of its own, so it can't use a visitor's session.
const SANDBOX: HeaderValue = HeaderValue::from_static("sandbox allow-scripts allow-forms allow-popups allow-downloads");

/// A call to a trigger or to a webhook action.
#[derive(Default)]
pub struct Incoming<'a> {
    pub headers: HeaderMap,
    pub spellings: Spellings,
    pub queries: Parameters<'a>,
    pub path_parameters: Vec<(&'a str, String)>,
    pub body: Bytes,
}

impl Incoming<'_> {
    /// Refuses a body that fails the trigger's schema, when that is enforced.
    pub async fn firing(self, engine: &Engine, version: &Version, trigger: usize) -> ApiResult<Firing> {
        let planned = &version.plan().triggers[trigger];
        let firing = heavy::run_if(self.is_large(), &version.workflow_name, || self.unchecked_firing(planned)).await?;
        refuse_violations(&engine.worker.schema_violations(version, trigger, firing.outputs.get("body")).await?)?;
        Ok(Firing { trigger, ..firing })
    }

    /// Whether parsing the body is heavy work.
    pub fn is_large(&self) -> bool {
        self.body.len() > heavy::BRIEF
    }

    pub fn unchecked_firing(self, trigger: &Trigger) -> ApiResult<Firing> {
        let outputs = self.outputs(trigger.settings.has_option("IncludeAuthorizationHeadersInOutputs"))?;
        let content_type = header(&self.headers, CONTENT_TYPE).unwrap_or(content::BINARY).into();
        Ok(Firing {
            outputs,
            tracking_id: header(&self.headers, CLIENT_TRACKING_ID).filter(|id| !id.is_empty()).map(Into::into),
            raw: (!self.body.is_empty()).then_some(RawBody::new(content_type, self.body)),
            ..Firing::default()
        })
    }

    /// `{headers, queries, relativePathParameters, body}`, less the parts that are empty.
    pub fn outputs(&self, with_authorization: bool) -> ApiResult<Value> {
        let body = content::decode(header(&self.headers, CONTENT_TYPE), &self.body)
            .map_err(|error| ApiError::invalid_content(format!("The body can't be read: {error}.")))?;
        let path_parameters = self.path_parameters.iter().map(|(name, value)| (*name, value.as_str().into()));
        let parts = [
            ("headers", Some(self.header_values(with_authorization))),
            ("queries", (!self.queries.is_empty()).then(|| self.query_values())),
            ("relativePathParameters", (!self.path_parameters.is_empty()).then(|| Value::object(path_parameters))),
            ("body", body),
        ];
        Ok(Value::object(parts.into_iter().filter_map(|(name, value)| Some((name, value?)))))
    }

    fn header_values(&self, with_authorization: bool) -> Value {
        let is_credential = |name: &HeaderName| name == AUTHORIZATION || name == KEY_HEADER;
        let shown = self.headers.keys().filter(|name| with_authorization || !is_credential(name));
        Value::object(shown.filter_map(|name| {
            let text = if name == COOKIE {
                without_session(&joined(&self.headers, name, "; "))?.into()
            } else {
                joined(&self.headers, name, ",")
            };
            Some((self.spellings.name(name), (*text).into()))
        }))
    }

    /// The values of a repeated name are joined by commas, as those of a header are.
    fn query_values(&self) -> Value {
        let mut values = HashMap::<&str, Vec<&str>>::new();
        for (name, value) in &self.queries {
            values.entry(name).or_default().push(value);
        }
        Value::object(
            self.queries.iter().filter_map(|(name, _)| Some((&**name, values.remove(&**name)?.join(",").into()))),
        )
    }
}

/// Answers a request that only asks about an address, as a mail scanner's does, and so must start or complete nothing.
/// A service may check a webhook's address in this way before it subscribes, so the answer is a success.
pub fn answer_to_probe(method: &Method) -> Option<Response> {
    let status = match *method {
        Method::HEAD | Method::OPTIONS => StatusCode::OK,
        Method::GET | Method::POST | Method::PUT | Method::PATCH | Method::DELETE => return None,
        _ => StatusCode::METHOD_NOT_ALLOWED,
    };
    Some((status, [(ALLOW, "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS")]).into_response())
}

/// Refuses a request that a browser makes ahead of a click, or for a preview. It must not be a success, which the browser
/// would show at the click instead of asking again.
pub fn answer_to_prefetch(method: &Method, headers: &HeaderMap) -> Option<Response> {
    const HEADERS: [&str; 4] = ["sec-purpose", "purpose", "x-purpose", "x-moz"];
    const PURPOSES: [&str; 2] = ["prefetch", "preview"];
    let values = HEADERS.into_iter().filter_map(|name| header(headers, name));
    let mut words = values.flat_map(|value| value.split([',', ';'])).map(str::trim);
    (method == Method::GET && words.any(|word| PURPOSES.iter().any(|known| known.eq_ignore_ascii_case(word)))).then(
        || {
            let message = "Calling this address has an effect, so it can't be prefetched or previewed.";
            let refusal = ApiError::new(StatusCode::FORBIDDEN, "PrefetchRefused", message);
            ([(CACHE_CONTROL, "no-store")], refusal).into_response()
        },
    )
}

/// A signed-in browser sends its session cookie to triggers too, and history is no place for it.
fn without_session(cookies: &str) -> Option<String> {
    let others: Vec<_> =
        cookies.split(';').map(str::trim).filter(|cookie| !cookie.starts_with(COOKIE_PREFIX)).collect();
    (!others.is_empty()).then(|| others.join("; "))
}

fn refuse_violations(violations: &[expr::Violation]) -> ApiResult<()> {
    const MOST_SHOWN: usize = 10;
    let violations: Vec<_> = violations.iter().take(MOST_SHOWN).map(ToString::to_string).collect();
    if violations.is_empty() {
        return Ok(());
    }
    let message = format!("The body does not match the trigger's schema: {}", violations.join("; "));
    Err(ApiError::bad_request(SCHEMA_MISMATCH, message))
}

/// What a Response action gave, as HTTP.
pub async fn response(workflow: &Text, answer: &Answer) -> ApiResult<Response> {
    heavy::run_if(answer.body.as_ref().is_some_and(heavy::is_large), workflow, || encode(answer)).await
}

fn encode(answer: &Answer) -> ApiResult<Response> {
    let unsendable = |what: String| {
        ApiError::new(StatusCode::BAD_GATEWAY, "InvalidResponse", format!("The Response can't be sent: {what}."))
    };
    let (mut headers, mut names) = (HeaderMap::with_capacity(16), Vec::new());
    for (name, value) in answer.headers.as_object().into_iter().flat_map(expr::Object::iter) {
        let (Ok(valid_name), Ok(valid_value)) =
            (HeaderName::try_from(&**name), HeaderValue::try_from(&*value.to_text()))
        else {
            return Err(unsendable(format!("its header '{name}' has characters that HTTP doesn't allow")));
        };
        if !is_dropped(valid_name.as_str()) {
            headers.append(valid_name, valid_value);
            names.push(&**name);
        }
    }

    let body = answer.body.as_ref().unwrap_or(&Value::Null);
    let encoded = content::encode(body, header(&headers, CONTENT_TYPE));
    let mut response = Response::new(Body::empty());
    if let Some(encoded) = encoded.map_err(|error| unsendable(format!("as for its body, {error}")))? {
        if !encoded.content_type.starts_with("application/json;") || encoded.content_type.contains(',') {
            headers.append(CONTENT_SECURITY_POLICY, SANDBOX);
            headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        }
        let content_type = HeaderValue::try_from(encoded.content_type);
        headers.insert(CONTENT_TYPE, content_type.map_err(|_| unsendable("its content type is not valid".into()))?);
        *response.body_mut() = encoded.bytes.into();
    }
    *response.status_mut() = answer.status.try_into().map_err(|_| unsendable("its status is not valid".into()))?;
    *response.headers_mut() = headers;
    *response.extensions_mut() = spelled_as(names);
    Ok(response)
}

/// Azure's list, and the headers that belong to one connection.
fn is_dropped(name: &str) -> bool {
    match name {
        "content-disposition" | "content-encoding" | "content-type" => false,
        "allow" | "cookie" | "expires" | "last-modified" | "set-cookie" | "transfer-encoding" => true,
        "connection" | "keep-alive" | "trailer" | "upgrade" => true,
        _ => name.starts_with("content-"),
    }
}
