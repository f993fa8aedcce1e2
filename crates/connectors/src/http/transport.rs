//! One request and its reply. Every byte that leaves goes through [`Channel::send`], and so past `--allow-host`.

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::{Bytes, BytesMut};
use engine::Room;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, ACCEPT_RANGES, AUTHORIZATION, CONTENT_LENGTH, HeaderMap, HeaderValue, PROXY_AUTHORIZATION,
    RANGE, USER_AGENT,
};
use hyper::http::Extensions;
use hyper::http::uri::Scheme;
use hyper::{Method, StatusCode, Uri};
use hyper_util::client::legacy::{self, connect::capture_connection};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::percent_decode_str;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use url::{Host, Position, Url};

use super::cache::{Cache, Fingerprint, blocking};
use super::certificate::Certificate;
use super::connection::{Connector, Resolver, Unresolved, has_answered};
use super::inputs::header_value;
use super::limits::Limits;
use super::response::Response;
use super::room::BodyRoom;
use super::spelling::Spellings;
use super::{Error, compression, tls};
use crate::HostRule;
use crate::reach::{check_host, origin};

const MOST_REPLY_HEADERS: usize = 1000;
/// A server that hangs up after a shorter wait had another reason.
const PATIENCE_OF_ANY_SERVER: Duration = Duration::from_secs(1);
const AGENT: HeaderValue = HeaderValue::from_static(concat!("millrace/", env!("CARGO_PKG_VERSION")));

type Client = legacy::Client<Connector, Full<Bytes>>;

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    /// How the headers' names are spelled. Any that it leaves out is sent with a capital for each word.
    pub spellings: Extensions,
    pub body: Bytes,
}

/// What holds for every request of one call.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub transport: &'a Transport,
    pub limits: Limits,
    pub room: &'a Room,
    pub trusted_certificates: &'a str,
}

pub struct Transport {
    allowed_hosts: Vec<HostRule>,
    proxies: Arc<Matcher>,
    /// Those with no certificates of their own, by `proxied` and `tls`. Most calls find theirs here, with no lock.
    plain_clients: [[OnceCell<Arc<Client>>; 2]; 2],
    clients: Cache<Arc<Client>>,
}

/// What sets one client, with its pool of connections, apart from another.
struct Route<'a> {
    proxied: bool,
    /// Loading the system's roots is slow, so a client that will never need them goes without.
    tls: bool,
    trusted_certificates: &'a str,
    identity: Option<&'a Arc<Certificate>>,
}

impl Transport {
    pub fn new(allowed_hosts: Vec<HostRule>) -> Self {
        let proxies = Arc::new(Matcher::from_env());
        Self { allowed_hosts, proxies, plain_clients: Default::default(), clients: Cache::default() }
    }

    pub fn check(&self, url: &Url) -> Result<(), Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::invalid_inputs("An address must start with http:// or https://."));
        }
        Ok(check_host(&self.allowed_hosts, url)?)
    }

    async fn client(&self, route: Route<'_>) -> Result<Arc<Client>, Error> {
        let Route { proxied, tls, trusted_certificates, identity } = route;
        if !tls || trusted_certificates.is_empty() && identity.is_none() {
            let client = &self.plain_clients[usize::from(proxied)][usize::from(tls)];
            return client.get_or_try_init(|| Box::pin(self.build(&route))).await.cloned();
        }
        let key = Fingerprint::of(&[
            &[proxied.into()],
            trusted_certificates.as_bytes(),
            identity.map_or(&[], |identity| identity.pem()),
        ]);
        Box::pin(self.clients.get(key, self.build(&route))).await
    }

    async fn build(&self, route: &Route<'_>) -> Result<Arc<Client>, Error> {
        let (trusted, identity) = (route.trusted_certificates.to_owned(), route.identity.cloned());
        let tls = match route.tls {
            true => blocking(move || tls::config(&trusted, identity.as_deref())).await?,
            false => tls::trusting_nobody()?,
        };
        let resolver = Resolver { allows_link_local: !self.allowed_hosts.is_empty() };
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .http1_title_case_headers(true)
            .http1_preserve_header_case(true)
            .http1_max_headers(MOST_REPLY_HEADERS)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .build(Connector::new(resolver, tls, route.proxied.then(|| self.proxies.clone())));
        Ok(Arc::new(client))
    }
}

impl Channel<'_> {
    /// Redirects are never followed: the reply is that of the address given. Once the server has begun to answer, no
    /// error is retryable, because it has acted on the request.
    pub async fn send(&self, request: Request, identity: Option<&Arc<Certificate>>) -> Result<Response, Error> {
        let Request { method, url, mut headers, spellings, body } = request;
        self.transport.check(&url)?;
        self.limits.check_size("request's body", body.len())?;
        let uri = uri_of(&url)?;
        let proxy = if is_loopback(&url) { None } else { self.transport.proxies.intercept(&uri) };
        let tls = is_https(&uri) || proxy.as_ref().is_some_and(|proxy| is_https(proxy.uri()));
        let route = Route { proxied: proxy.is_some(), tls, trusted_certificates: self.trusted_certificates, identity };
        let client = self.transport.client(route).await?;

        if body.is_empty() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        self.complete(&mut headers, &url, proxy.filter(|_| !is_https(&uri)))?;
        let is_get = method == Method::GET;
        let mut request = hyper::Request::new(Full::new(body));
        (*request.method_mut(), *request.uri_mut()) = (method, uri);
        (*request.headers_mut(), *request.extensions_mut()) = (headers, spellings);

        let (connection, deadline) = (capture_connection(&mut request), Instant::now() + self.limits.timeout);
        let (head, body) = match timeout_at(deadline, client.request(request)).await {
            Ok(reply) => reply.map_err(|error| explain(&url, &error))?.into_parts(),
            Err(_) => {
                let timed_out = |error| self.limits.timed_out(&origin(&url), error);
                return Err(match connection.connection_metadata().as_ref().map(has_answered) {
                    None => timed_out(Error::retryable),
                    Some(false) => timed_out(Error::retryable).in_doubt(),
                    Some(true) => timed_out(Error::fatal).in_doubt(),
                });
            }
        };
        let spellings = Spellings::of(&head.headers, head.extensions);
        let response = Response { url, status: head.status, headers: head.headers, spellings, body: Bytes::new() };
        self.receive(response, body, is_get, deadline).await
    }

    /// Adds the headers that the request lacks. `proxy` is one that reads the request, and not a tunnel.
    fn complete(&self, headers: &mut HeaderMap, url: &Url, proxy: Option<Intercept>) -> Result<(), Error> {
        headers.entry(USER_AGENT).or_insert(AGENT);
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        // A part of a compressed body can't be decompressed.
        let is_plain = headers.contains_key(RANGE) || !self.limits.decompresses;
        let encodings = if is_plain { HeaderValue::from_static("identity") } else { compression::ACCEPTED };
        headers.entry(ACCEPT_ENCODING).or_insert(encodings);
        if !url.username().is_empty() || url.password().is_some() {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let basic = format!("Basic {}", BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()));
            headers.entry(AUTHORIZATION).or_insert(header_value("Authorization", &basic)?);
        }
        if let Some(credentials) = proxy.as_ref().and_then(Intercept::basic_auth) {
            headers.entry(PROXY_AUTHORIZATION).or_insert(credentials.clone());
        }
        Ok(())
    }

    async fn receive(
        &self,
        mut response: Response,
        mut incoming: Incoming,
        is_get: bool,
        deadline: Instant,
    ) -> Result<Response, Error> {
        let is_part = response.status == StatusCode::PARTIAL_CONTENT;
        let is_download = is_get && (is_part || response.header(ACCEPT_RANGES) == Some("bytes"));
        let limits = if is_download { self.limits.of_transfer() } else { self.limits };
        let announced = incoming.size_hint().lower().try_into().unwrap_or(usize::MAX);
        limits.check_size("reply", announced).map_err(Error::in_doubt)?;
        let mut room = BodyRoom::new(self.room);
        room.make_for_length(announced).await?;
        let mut body = BytesMut::with_capacity(announced);
        let failure = loop {
            // A wait for room is not the server's delay.
            match timeout_at(deadline + room.waited(), incoming.frame()).await {
                Ok(None) => break None,
                Ok(Some(Ok(frame))) => {
                    let piece = frame.into_data().unwrap_or_default();
                    limits.check_size("reply", body.len() + piece.len()).map_err(Error::in_doubt)?;
                    room.make_for_length(body.len() + piece.len()).await?;
                    body.extend_from_slice(&piece);
                }
                Ok(Some(Err(_))) if is_get && room.waited() >= PATIENCE_OF_ANY_SERVER => {
                    let message = "hung up while its reply waited for room in the memory budget (--memory-budget)";
                    return Err(Error::retryable("ConnectionFailed", format!("{} {message}.", origin(&response.url))));
                }
                Ok(Some(Err(error))) => {
                    break Some(response.invalid(&format!("answered, but its body broke off: {}", cause(&error))));
                }
                Err(_) => break Some(limits.timed_out(&origin(&response.url), Error::fatal).in_doubt()),
            }
        };
        if let Some(failure) = failure {
            return response.with_unreadable_body(failure);
        }
        response.body = body.freeze();
        if !is_part && compression::is_compressed(&response.headers) {
            response = Box::pin(compression::decompress(response, &limits, self.room)).await?;
        }
        room.make_for_value(&response).await?;
        Ok(response)
    }
}

/// Why a request got no reply that could be read.
fn explain(url: &Url, error: &legacy::Error) -> Error {
    let (origin, mut cause) = (origin(url), cause(error));
    let is_unparsable = causes(error).any(|error| error.downcast_ref().is_some_and(hyper::Error::is_parse));
    if is_unparsable || error.connect_info().is_some_and(has_answered) {
        let message = format!("{origin} answered, but not with a reply that can be read: {cause}.");
        return Error::fatal("InvalidProtocolResponse", message).in_doubt();
    }
    if causes(error).any(|error| error.is::<Unresolved>()) {
        return Error::retryable("UnresolvableHostName", format!("The name of {origin} was not found: {cause}."));
    }
    let refusal = rustls::Error::AlertReceived(rustls::AlertDescription::HandshakeFailure);
    if causes(error).any(|error| error.downcast_ref() == Some(&refusal)) {
        cause += ". The server must offer TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM or ChaCha20, and may want a \
                  client certificate";
    }
    if causes(error).any(|error| matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))) {
        cause += ". To trust a private authority or a self-signed certificate, put it in the app setting \
                  HTTP_TRUSTED_CERTIFICATES";
    }
    let failed = Error::retryable("ConnectionFailed", format!("The call to {origin} failed: {cause}."));
    if error.is_connect() { failed } else { failed.in_doubt() }
}

/// The address without its user, password and fragment.
fn uri_of(url: &Url) -> Result<Uri, Error> {
    let text = [url.scheme(), "://", &url[Position::BeforeHost..Position::AfterQuery]].concat();
    text.try_into()
        .map_err(|error| Error::invalid_inputs(format!("No request can be made to {}: {error}.", origin(url))))
}

fn is_https(uri: &Uri) -> bool {
    uri.scheme() == Some(&Scheme::HTTPS)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// An error and those inside it. `source` alone would pass over what an `io::Error` wraps.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<std::io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

/// The innermost error, which is the one that says what happened.
fn cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
