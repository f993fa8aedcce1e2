//! The Http action and polling trigger, and the calls that subscribe a webhook.

mod authentication;
mod cache;
mod certificate;
mod chunks;
mod compression;
mod connection;
pub mod headers;
mod inputs;
mod limits;
mod oauth;
mod pages;
mod response;
mod room;
mod session;
mod spelling;
mod tls;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use engine::connector::{Call, Outcome, Purpose, Reply};
use expr::Value;
use hyper::header::RANGE;
use hyper::{Method, StatusCode};
use serde::Deserialize;
use url::Url;
use wdl::Status;
use wdl::plan::Kind;

use self::authentication::Authenticator;
pub use self::authentication::identity_settings;
use self::inputs::Inputs;
pub use self::inputs::given;
use self::session::Session;
use self::transport::Transport;
use crate::HostRule;
use crate::connector::{Connector, TimeLimit};
use crate::error::Error;
use crate::reach::Dialer;

/// The wait after a 202 that names none, and the least that one may name.
const DEFAULT_POLLING_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_POLLING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Http {
    transport: Transport,
    authenticator: Authenticator,
}

/// The type of a trigger or an action. Its request is read by [`Inputs`], which borrows where serde would copy.
#[derive(Deserialize)]
pub enum Type {
    Http,
    HttpWebhook,
}

impl Connector for Arc<Http> {
    type Config = ();
    type Client = ();
    type Action = Type;
    type Trigger = Type;

    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, (): (), _: Dialer) -> Result<(), Error> {
        Ok(())
    }

    async fn act(&self, _: Arc<()>, _: Type, call: Call) -> Result<Outcome, Error> {
        self.attempt(&call).await
    }

    async fn poll(&self, _: Arc<()>, _: Type, call: Call) -> Result<Outcome, Error> {
        self.attempt(&call).await
    }
}

impl Http {
    pub fn new(allowed_hosts: Vec<HostRule>) -> Self {
        Self { transport: Transport::new(allowed_hosts), authenticator: Authenticator::default() }
    }

    /// What few calls need is boxed, here and below, so that each call's future is small to move.
    pub async fn attempt(&self, call: &Call) -> Result<Outcome, Error> {
        let inputs = Inputs::read(&call.inputs)?;
        let session = Session::open(self, call, &inputs).await?;
        match call.purpose {
            Purpose::Action => act(&session, call, &inputs).await,
            Purpose::Poll | Purpose::Listen => Box::pin(poll(&session, call, &inputs)).await,
            Purpose::Subscribe | Purpose::Unsubscribe => Ok(session.send(session.first(&inputs)?).await?.outcome()),
        }
    }
}

async fn act(session: &Session<'_>, call: &Call, inputs: &Inputs<'_>) -> Result<Outcome, Error> {
    let stateful = call.origin.kind == Kind::Stateful;
    let polled = saved_address(call);
    let is_download = polled.is_some() || inputs.method == Method::GET;
    let mut response = match &polled {
        Some(address) => session.send(session.follow(Method::GET, address.clone())).await?,
        None => match session.first(inputs)? {
            request if chunks::is_upload(session, call, &request) => Box::pin(chunks::upload(session, request)).await?,
            request => session.send(request).await?,
        },
    };
    if response.status == StatusCode::ACCEPTED
        && stateful
        && !call.settings.has_option("DisableAsyncPattern")
        && let Some(address) = response.location()?.or(polled)
    {
        let after = response.retry_after().unwrap_or(DEFAULT_POLLING_INTERVAL).max(SHORTEST_POLLING_INTERVAL);
        return Ok(Outcome::Pending { state: address.as_str().into(), after });
    }
    if response.status == StatusCode::PARTIAL_CONTENT {
        let asked_for_a_part = inputs.headers.contains_key(RANGE);
        if is_download && (stateful || !asked_for_a_part) {
            response = Box::pin(chunks::download(session, response)).await?;
        }
        if !asked_for_a_part {
            chunks::check_whole(&response)?;
        }
    }
    let wanted = configured(call, "paginationPolicy", "minimumItemCount").and_then(|count| count.to_whole_number());
    let Some(wanted) = wanted.filter(|_| response.status.is_success()) else {
        return Ok(session.outcome(&response).await);
    };
    let joined = Box::pin(pages::join(session, response, usize::try_from(wanted).unwrap_or(0))).await;
    Ok(match joined.map_err(Error::in_doubt).unwrap_or_else(Outcome::from) {
        // A retry starts from the first request, which has had its effect.
        Outcome::Retryable { reply, .. } | Outcome::Done(reply) if !is_download => {
            Outcome::Done(Reply { in_doubt: reply.status == Status::Failed, ..reply })
        }
        outcome => outcome,
    })
}

async fn poll(session: &Session<'_>, call: &Call, inputs: &Inputs<'_>) -> Result<Outcome, Error> {
    let request = match saved_address(call) {
        Some(address) if address.origin() != inputs.url.origin() => session.follow(Method::GET, address),
        Some(url) => transport::Request { url, ..session.first(inputs)? },
        None => session.first(inputs)?,
    };
    let response = session.send(request).await?;
    let reply = match session.outcome(&response).await {
        // Only an answer that was read moves the trigger on, so that none of its news is passed over.
        Outcome::Done(reply) if reply.status == Status::Succeeded || !response.status.is_success() => reply,
        failure => return Ok(failure),
    };
    if !matches!(response.status.as_u16(), 200 | 202) {
        return Ok(Outcome::Polled { reply, fired: false, kept: Vec::new(), state: call.state.clone(), after: None });
    }
    let state = response.location()?.map(|address| address.as_str().into());
    let after = response.retry_after().map(|after| after.max(SHORTEST_POLLING_INTERVAL));
    Ok(Outcome::Polled { reply, fired: response.status == StatusCode::OK, kept: Vec::new(), state, after })
}

/// The `Location` that the last call asked to have back.
fn saved_address(call: &Call) -> Option<Url> {
    Url::parse(call.state.as_ref()?.as_str()?).ok()
}

/// A setting under `runtimeConfiguration`.
fn configured(call: &Call, group: &str, name: &str) -> Option<Value> {
    let configuration = Some(&call.settings.runtime_configuration).filter(|configuration| configuration.is_object())?;
    Value::from(configuration).get(group)?.get(name).cloned()
}
