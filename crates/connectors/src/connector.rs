//! The interface that every connector implements.

use std::sync::Arc;
use std::time::Duration;

use engine::connector::{Call, Outcome, Source, Tested};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::reach::Dialer;

pub type Result<T> = std::result::Result<T, Error>;

/// Finds the client of another of the provider's connections by its name.
pub type Clients<'a, Client> = &'a (dyn Fn(&str) -> Option<Arc<Client>> + Sync);

/// The code of one provider of the catalogue. Its [`crate::adapter`] reads the parameters, checks the host, keeps a client
/// for each connection and applies the time limit. Any of its futures may be dropped, which abandons the call.
pub trait Connector: Send + Sync + 'static {
    /// The values of a connection. They are read as [`crate::parameters`] says.
    type Config: DeserializeOwned;
    /// What the calls through one connection share, until that connection is changed.
    type Client: Send + Sync;
    /// An enum with a variant for each action, named as [`wdl::catalogue::Entry::name`] says, that holds its parameters.
    type Action: DeserializeOwned + Send;
    /// The same for triggers, or [`NoTrigger`].
    type Trigger: DeserializeOwned + Send;

    /// How long one call may take. None for a connector that has limits of its own.
    const TIME_LIMIT: Option<TimeLimit> = Some(TimeLimit { time: Duration::from_mins(2), code: "RequestTimedOut" });

    /// Makes a connection's client, or says why it can never work. It contacts nothing, so `millrace check` asks too.
    fn client(&self, config: Self::Config, dialer: Dialer) -> Result<Self::Client>;

    /// Makes one attempt at an action. After a crash, the same attempt may be made again.
    fn act(
        &self,
        client: Arc<Self::Client>,
        action: Self::Action,
        call: Call,
    ) -> impl Future<Output = Result<Outcome>> + Send;

    /// Tries a connection without changing anything behind it.
    fn test(&self, _client: Arc<Self::Client>) -> impl Future<Output = Result<Tested>> + Send {
        async { Err(Error::unsupported("test this kind of connection")) }
    }

    /// Asks for a polling trigger's news, and answers with [`Outcome::Polled`].
    fn poll(
        &self,
        _client: Arc<Self::Client>,
        _trigger: Self::Trigger,
        _call: Call,
    ) -> impl Future<Output = Result<Outcome>> + Send {
        async { Err(Error::unsupported("poll for this trigger")) }
    }

    /// Starts to take messages for a trigger that waits for them.
    fn listen(
        &self,
        _client: Arc<Self::Client>,
        _trigger: Self::Trigger,
        _call: Call,
    ) -> impl Future<Output = Result<Box<dyn Source>>> + Send {
        async { Err(Error::unsupported("wait for this trigger's messages")) }
    }

    /// Answers [`engine::connector::Handler::confirm`], for a connector whose trigger asks for that.
    fn confirm(&self, _clients: Clients<Self::Client>, _call: Call) -> impl Future<Output = Result<Outcome>> + Send {
        async { Err(Error::unsupported("confirm what this trigger fired with")) }
    }
}

/// The [`Connector::Trigger`] of a connector that has only actions.
#[derive(Deserialize)]
pub enum NoTrigger {}

#[derive(Clone, Copy)]
pub struct TimeLimit {
    pub time: Duration,
    /// The code of a call that has passed it. The retry policy applies.
    pub code: &'static str,
}

impl TimeLimit {
    /// Gives up work that passes the limit. If it `has_effect`, its failure is in doubt.
    pub async fn apply<T>(self, has_effect: bool, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(self.time, work).await.map_err(|_| {
            let late = Error::retryable(self.code, format!("There was no answer in {} s.", self.time.as_secs()));
            if has_effect { late.in_doubt() } else { late }
        })?
    }
}
