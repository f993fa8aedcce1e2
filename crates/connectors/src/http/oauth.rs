//! The client credentials grant of Microsoft Entra ID, and of any server that speaks like it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use engine::connector::is_retryable;
use expr::Value;
use hyper::Method;
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use jiff::Timestamp;
use serde_json::json;
use url::{Url, form_urlencoded};

use super::Error;
use super::cache::Fingerprint;
use super::certificate::Certificate;
use super::inputs::header_value;
use super::response::Response;
use super::transport::{Channel, Request};
use crate::reach::origin;

const DEFAULT_AUTHORITY: &str = "https://login.microsoftonline.com";
const ASSERTION_LIFETIME_SECONDS: i64 = 600;
/// A token is replaced this long before it expires, so that it lasts through the call that uses it.
const EXPIRY_MARGIN: Duration = Duration::from_secs(300);

pub struct Grant {
    pub endpoint: Url,
    pub client_id: String,
    pub audience: String,
    pub proof: Proof,
}

pub enum Proof {
    Secret(String),
    Certificate(Arc<Certificate>),
}

#[derive(Clone)]
pub struct Token {
    pub authorization: HeaderValue,
    requested: Instant,
    usable_for: Duration,
}

impl Token {
    pub fn is_fresh(&self) -> bool {
        self.requested.elapsed() < self.usable_for
    }
}

pub fn endpoint(authority: Option<&str>, tenant: &str) -> Result<Url, Error> {
    let invalid = || Error::invalid_inputs("The 'authority' is not an absolute address.");
    let mut url = Url::parse(authority.unwrap_or(DEFAULT_AUTHORITY)).map_err(|_| invalid())?;
    url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend([tenant, "oauth2", "token"]);
    Ok(url)
}

impl Grant {
    /// Covers the proof too, so that a wrong secret never gets the token of the right one.
    pub fn fingerprint(&self) -> Fingerprint {
        let proof = match &self.proof {
            Proof::Secret(secret) => secret.as_bytes(),
            Proof::Certificate(certificate) => certificate.pem(),
        };
        Fingerprint::of(&[
            self.endpoint.as_str().as_bytes(),
            self.client_id.as_bytes(),
            self.audience.as_bytes(),
            proof,
        ])
    }

    pub async fn request_token(&self, channel: Channel<'_>) -> Result<Token, Error> {
        let form = HeaderValue::from_static("application/x-www-form-urlencoded");
        let headers = HeaderMap::from_iter([(CONTENT_TYPE, form)]);
        let (url, body) = (self.endpoint.clone(), self.form()?.into());
        let request = Request { method: Method::POST, url, headers, spellings: Default::default(), body };
        let requested = Instant::now();
        let response = channel.send(request, None).await.map_err(Error::in_preparation)?;

        let answer = Value::parse(&String::from_utf8_lossy(&response.body)).unwrap_or_default();
        let token = answer.get("access_token").and_then(Value::as_str).filter(|_| response.status.is_success());
        let token = token.ok_or_else(|| refusal(&response, &answer))?;
        let seconds = answer.get("expires_in").and_then(Value::to_whole_number).and_then(|count| count.try_into().ok());
        let lifetime = Duration::from_secs(seconds.unwrap_or(0));
        Ok(Token {
            authorization: header_value("Authorization", &format!("Bearer {token}"))?,
            requested,
            usable_for: lifetime - EXPIRY_MARGIN.min(lifetime / 2),
        })
    }

    fn form(&self) -> Result<String, Error> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials")
            .append_pair("client_id", &self.client_id)
            .append_pair("resource", &self.audience);
        match &self.proof {
            Proof::Secret(secret) => form.append_pair("client_secret", secret),
            Proof::Certificate(certificate) => form
                .append_pair("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
                .append_pair("client_assertion", &self.assertion(certificate)?),
        };
        Ok(form.finish())
    }

    fn assertion(&self, certificate: &Certificate) -> Result<String, Error> {
        let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        let now = Timestamp::now();
        let header = json!({"alg": "PS256", "typ": "JWT", "x5t#S256": encode(certificate.sha256_thumbprint())});
        let claims = json!({
            "aud": self.endpoint.as_str(),
            "iss": self.client_id,
            "sub": self.client_id,
            "jti": format!("{:032x}", fastrand::u128(..)),
            "nbf": now.as_second(),
            "exp": now.as_second() + ASSERTION_LIFETIME_SECONDS,
        });
        let signed = [header, claims].map(|part| encode(part.to_string().as_bytes())).join(".");
        Ok(format!("{signed}.{}", encode(&certificate.sign(signed.as_bytes())?)))
    }
}

/// Gives the server's codes and leaves out its description, which may quote the secret.
fn refusal(response: &Response, answer: &Value) -> Error {
    let is_code = |code: &&str| code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let code = answer.get("error").and_then(Value::as_str).filter(is_code).map(|code| format!(", {code}"));
    let numbers = answer.get("error_codes").and_then(Value::as_array).unwrap_or_default();
    let numbers = numbers.iter().filter_map(Value::as_integer).map(|number| format!(", AADSTS{number}"));
    let codes: String = code.into_iter().chain(numbers).collect();
    let status = response.status.as_u16();
    let message = format!("{} gave no access token (status {status}{codes}).", origin(&response.url));
    let error = if is_retryable(status) { Error::retryable } else { Error::fatal };
    error("TokenRequestFailed", message)
}
