//! A connection's mail server, and opening a session with it.

use expr::Failure;
use lettre::transport::smtp::authentication::Credentials;
use serde::Deserialize;

use super::session::{Session, broken};
use super::stream::{Secured, with_twin};
use crate::connector::Result;
use crate::reach::Dialer;

const IMPLICIT_TLS_PORT: u16 = 465;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    username: Option<String>,
    password: Option<String>,
    enable_ssl: Option<bool>,
    implicit_tls: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Security {
    ImplicitTls,
    StartTls,
    ClearText,
}

pub struct Server {
    pub dialer: Dialer,
    security: Security,
    credentials: Option<Credentials>,
}

impl Server {
    pub fn new(config: Config, dialer: Dialer) -> Result<Self> {
        let credentials = match (config.username, config.password) {
            (Some(username), Some(password)) => Some(Credentials::new(username, password)),
            (None, None) => None,
            _ => {
                let message = "It must have both a 'username' and a 'password', or neither.";
                return Err(Failure::bad_request("InvalidConnection", message).into());
            }
        };
        let security = match config.enable_ssl {
            _ if config.implicit_tls.unwrap_or(dialer.port == IMPLICIT_TLS_PORT) => Security::ImplicitTls,
            Some(false) => Security::ClearText,
            _ => Security::StartTls,
        };
        Ok(Self { dialer, security, credentials })
    }

    pub fn uses_tls(&self) -> bool {
        self.security != Security::ClearText
    }

    pub fn signs_in(&self) -> bool {
        self.credentials.is_some()
    }

    /// Connects, starts TLS and signs in.
    pub async fn open(&self) -> Result<Session> {
        let (stream, origin) = (self.dialer.connect().await?, &self.dialer.origin);
        let own = stream.local_addr().map_err(|error| broken(origin, error))?.ip();
        let mut session = match self.security {
            Security::ClearText => Session::greet(stream, own, origin).await?,
            Security::ImplicitTls => {
                Session::greet(Secured::new(self.dialer.secure(stream).await?), own, origin).await?
            }
            Security::StartTls => {
                // lettre never gives a stream back, so the part in clear text goes over a second handle on the socket.
                let [clear, stream] = with_twin(stream).map_err(|error| broken(origin, error))?;
                Session::greet(clear, own, origin).await?.ask_for_tls().await?;
                Session::greet(Secured::after_greeting(self.dialer.secure(stream).await?), own, origin).await?
            }
        };
        if let Some(credentials) = &self.credentials {
            session.sign_in(credentials).await?;
        }
        Ok(session)
    }
}
