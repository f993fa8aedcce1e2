//! Who gets in, and what each role may see and do.

mod admin;
mod audit;
mod commands;
mod drafts;
mod masking;
mod routes;
mod tokens;
mod users;

use api::path;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{Millrace, Reply, Sendable, TOKEN};

const PASSWORD: &str = "correct horse battery";

/// A credential, as the header that carries it.
#[derive(Clone)]
pub struct Visitor(&'static str, String);

impl Visitor {
    fn with_token(token: &str) -> Self {
        Self("authorization", format!("Bearer {token}"))
    }

    pub fn admin() -> Self {
        Self::with_token(TOKEN)
    }

    /// Adds the user, and signs in.
    pub async fn user(server: &Millrace, name: &str, role: &str) -> Self {
        server.post(path::USERS, &json!({"name": name, "role": role, "password": PASSWORD})).await.expect(201);
        Self::signed_in(server, name, PASSWORD).await
    }

    async fn signed_in(server: &Millrace, name: &str, password: &str) -> Self {
        Self("cookie", cookie(&try_password(server, name, password).await).to_owned())
    }

    /// A new API token of this visitor's, and its path.
    pub async fn token(&self, server: &Millrace, role: &str) -> (Self, String) {
        let token = json!({"label": "ci", "role": role});
        let token = self.send(server, Method::POST, path::TOKENS, &token).await.expect(201).json();
        (Self::with_token(token["properties"]["secret"].as_str().unwrap()), token["id"].as_str().unwrap().to_owned())
    }

    pub fn open(&self, server: &Millrace, method: Method, address: &str) -> RequestBuilder {
        server.anonymous(method, address).header(self.0, &self.1)
    }

    fn manage(&self, server: &Millrace, method: Method, path: &str) -> RequestBuilder {
        self.open(server, method, &format!("{}{path}", path::BASE))
    }

    pub async fn get(&self, server: &Millrace, path: &str) -> Reply {
        self.manage(server, Method::GET, path).reply().await
    }

    pub async fn send(&self, server: &Millrace, method: Method, path: &str, body: &Value) -> Reply {
        self.manage(server, method, path).json(body).reply().await
    }

    /// None once the credential is refused.
    async fn role(&self, server: &Millrace) -> Option<String> {
        let me = self.get(server, path::ME).await;
        (me.status != 401).then(|| me.expect(200).json()["role"].as_str().unwrap().to_owned())
    }
}

fn sign_in_form(server: &Millrace, fields: &[(&str, &str)]) -> RequestBuilder {
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    server.anonymous(Method::POST, path::SIGN_IN).header("content-type", "application/x-www-form-urlencoded").body(form)
}

async fn try_password(server: &Millrace, name: &str, password: &str) -> Reply {
    sign_in_form(server, &[("user", name), ("password", password)]).reply().await.expect(303)
}

fn cookie(signed_in: &Reply) -> &str {
    signed_in.header("set-cookie").split(';').next().unwrap()
}

async fn status_with(server: &Millrace, name: &str, value: &str) -> u16 {
    server.anonymous(Method::GET, "/manage/workflows").header(name, value).reply().await.status
}
