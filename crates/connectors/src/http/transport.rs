//! One request and its reply. Every byte that leaves goes through [`Channel::send`], and so past `--allow-host`.

use std::error::Error as _;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderValue, RANGE};
use reqwest::{Client, Method, redirect, retry};
use tokio::sync::OnceCell;
use url::{Host, Url};

use super::Error;
use super::cache::{Cache, Fingerprint, blocking};
use super::certificate::Certificate;
use super::limits::Limits;
use super::response::Response;
use crate::HostRule;
use crate::reach::{WaryResolver, check_host};

/// The app setting with PEM certificates to trust besides the system's.
pub const TRUSTED_CERTIFICATES: &str = "HTTP_TRUSTED_CERTIFICATES";

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// What holds for every request of one call.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub transport: &'a Transport,
    pub limits: Limits,
    pub trusted_certificates: &'a str,
}

pub struct Transport {
    allowed_hosts: Vec<HostRule>,
    /// Those with no certificates of their own, by `loopback` and `tls`. Most calls find theirs here, with no lock.
    plain_clients: [[OnceCell<Client>; 2]; 2],
    clients: Cache<Client>,
}

/// What sets one client, with its pool of connections, apart from another.
struct Route<'a> {
    /// To this machine, and so never through a proxy.
    loopback: bool,
    /// Loading the system's roots is slow, so a client that will never need them goes without.
    tls: bool,
    trusted_certificates: &'a str,
    identity: Option<&'a Arc<Certificate>>,
}

impl Transport {
    pub fn new(allowed_hosts: Vec<HostRule>) -> Self {
        Self { allowed_hosts, plain_clients: Default::default(), clients: Cache::default() }
    }

    pub fn check(&self, url: &Url) -> Result<(), Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::invalid_inputs("An address must start with http:// or https://."));
        }
        Ok(check_host(&self.allowed_hosts, url)?)
    }

    async fn client(&self, route: Route<'_>) -> Result<Client, Error> {
        let Route { loopback, tls, trusted_certificates, identity } = route;
        let has_rules = !self.allowed_hosts.is_empty();
        let build = async {
            let (trusted_certificates, identity) = (trusted_certificates.to_owned(), identity.cloned());
            blocking(move || {
                Route { loopback, tls, trusted_certificates: &trusted_certificates, identity: identity.as_ref() }
                    .build(has_rules)
            })
            .await
        };
        if trusted_certificates.is_empty() && identity.is_none() {
            return self.plain_clients[usize::from(loopback)][usize::from(tls)]
                .get_or_try_init(|| build)
                .await
                .cloned();
        }
        let key = Fingerprint::of(&[
            &[loopback.into(), tls.into()],
            trusted_certificates.as_bytes(),
            identity.map_or(&[], |identity| identity.pem()),
        ]);
        self.clients.get(key, build).await
    }
}

impl Route<'_> {
    fn build(&self, has_rules: bool) -> Result<Client, Error> {
        let unusable = |what: &str, error| Error::fatal("TlsSetupFailed", format!("{what}: {}.", cause(&error)));
        let mut builder = Client::builder()
            .user_agent(concat!("millrace/", env!("CARGO_PKG_VERSION")))
            .http1_title_case_headers()
            // Retrying is the engine's job, and a client that might retry copies every request.
            .retry(retry::never().max_retries_per_request(0))
            .redirect(redirect::Policy::none());
        if !has_rules {
            builder = builder.dns_resolver(Arc::new(WaryResolver));
        }
        if self.loopback {
            builder = builder.no_proxy();
        }
        if let Some(identity) = self.identity {
            let identity = reqwest::Identity::from_pem(identity.pem());
            builder =
                builder.identity(identity.map_err(|error| unusable("The client certificate is unusable", error))?);
        }
        builder = if self.tls {
            let roots = reqwest::Certificate::from_pem_bundle(self.trusted_certificates.as_bytes());
            builder.tls_certs_merge(roots.map_err(|error| unusable(TRUSTED_CERTIFICATES, error))?)
        } else {
            builder.tls_certs_only([])
        };
        builder.build().map_err(|error| unusable("TLS can't be set up", error))
    }
}

impl Channel<'_> {
    /// Redirects are never followed: the reply is that of the address given.
    pub async fn send(&self, request: Request, identity: Option<&Arc<Certificate>>) -> Result<Response, Error> {
        let Request { method, url, mut headers, body } = request;
        self.transport.check(&url)?;
        self.limits.check_size("request's body", body.len())?;
        let loopback = is_loopback(&url);
        let tls = url.scheme() == "https" || !loopback;
        let route = Route { loopback, tls, trusted_certificates: self.trusted_certificates, identity };
        let client = self.transport.client(route).await?;

        if body.is_empty() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        if headers.contains_key(RANGE) {
            // A part of a compressed body can't be decompressed.
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let sent = client.request(method, url.clone()).headers(headers).body(body).timeout(self.limits.timeout).send();
        let mut reply = sent.await.map_err(|error| self.explain(&url, error))?;

        let mut body = BytesMut::new();
        while let Some(piece) = reply.chunk().await.map_err(|error| self.explain(&url, error))? {
            self.limits.check_size("reply", body.len() + piece.len())?;
            body.extend_from_slice(&piece);
        }
        Ok(Response { status: reply.status(), headers: std::mem::take(reply.headers_mut()), body: body.freeze(), url })
    }

    fn explain(&self, url: &Url, error: reqwest::Error) -> Error {
        let (origin, error) = (origin(url), error.without_url());
        if error.is_timeout() {
            self.limits.timed_out(&origin)
        } else if error.is_builder() {
            Error::invalid_inputs(format!("No request can be made to {origin}: {}.", cause(&error)))
        } else if error.is_dns() {
            Error::retryable("UnresolvableHostName", format!("The name of {origin} was not found: {}.", cause(&error)))
        } else {
            Error::retryable("ConnectionFailed", format!("The call to {origin} failed: {}.", cause(&error)))
        }
    }
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// The innermost error, which is the one that says what happened.
fn cause(error: &reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}
