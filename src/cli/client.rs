//! The management API, for commands that talk to a server. Paths are those of [`api::path`].

use anyhow::{Context, Result, bail};
use api::{ErrorBody, path};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::local_servers::LocalServer;

pub const TOKEN: &str = "MILLRACE_TOKEN";

#[derive(clap::Args)]
pub struct ServerArgs {
    /// The server's address, with its token in MILLRACE_TOKEN [default: the server on this machine]
    #[arg(long, env = "MILLRACE_SERVER", value_name = "URL", global = true)]
    server: Option<Url>,
}

impl ServerArgs {
    pub fn client(&self) -> Result<Client> {
        let local = LocalServer::all();
        let url = match (&self.server, local.as_slice()) {
            (Some(url), _) => url.as_str().trim_end_matches('/').to_owned(),
            (None, [only]) => only.url.clone(),
            (None, []) => bail!("no server is running here: start `millrace serve`, or name one with --server"),
            (None, several) => {
                let urls: Vec<_> = several.iter().map(|server| server.url.as_str()).collect();
                bail!("several servers are running here: choose one with --server ({})", urls.join(", "))
            }
        };
        let announced = local.into_iter().find(|server| server.url == url.replace("//localhost:", "//127.0.0.1:"));
        let http = reqwest::Client::builder();
        Ok(Client {
            http: if announced.is_some() { http.no_proxy() } else { http }.build()?,
            token: std::env::var(TOKEN).ok().or(announced.map(|server| server.token)),
            url,
        })
    }
}

pub struct Client {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

/// The server's answer of 400 or above. Find it in a [`Client`]'s error with `downcast_ref`.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Refusal(pub api::Error);

impl Client {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.send(self.request(Method::GET, path)).await?.json().await?)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        Ok(self.send(self.request(Method::POST, path).json(body)).await?.json().await?)
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{}{path}", self.url, path::BASE));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.with_context(|| format!("cannot reach {}", self.url))?;
        match response.status().as_u16() {
            ..=399 => Ok(response),
            401 => bail!(
                "{} refused the credential: set MILLRACE_TOKEN to an API token that is in force, or its admin token",
                self.url
            ),
            status => {
                let body = response.json::<ErrorBody>().await;
                Err(Refusal(body.ok().with_context(|| format!("{} answered {status}", self.url))?.error).into())
            }
        }
    }
}
