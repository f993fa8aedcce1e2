//! Turns an `authentication` object into what a request carries.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use expr::{Failure, Value};
use hyper::header::HeaderValue;

use super::Error;
use super::cache::{Cache, Fingerprint, blocking};
use super::certificate::Certificate;
use super::inputs::{given, header_value, required};
use super::oauth::{self, Grant, Proof, Token};
use super::transport::Channel;

const IDENTITY_PREFIX: &str = "MANAGED_IDENTITY";
const NO_IDENTITY: &str = "ManagedIdentityNotConfigured";
const DEFAULT_IDENTITY_AUDIENCE: &str = "https://management.azure.com/";
/// The endings of a managed identity's app settings, each with the `ActiveDirectoryOAuth` field that it fills.
const IDENTITY_SETTINGS: [(&str, &str); 6] = [
    ("AUTHORITY", "authority"),
    ("TENANT", "tenant"),
    ("CLIENT_ID", "clientId"),
    ("SECRET", "secret"),
    ("PFX", "pfx"),
    ("PASSWORD", "password"),
];

pub enum Credentials {
    None,
    Header(HeaderValue),
    Token { authorization: HeaderValue, grant: Fingerprint },
    Certificate(Arc<Certificate>),
}

impl Credentials {
    fn header(text: &str) -> Result<Self, Error> {
        header_value("Authorization", text).map(Self::Header)
    }

    pub fn authorization(&self) -> Option<&HeaderValue> {
        match self {
            Self::Header(authorization) | Self::Token { authorization, .. } => Some(authorization),
            Self::None | Self::Certificate(_) => None,
        }
    }

    pub fn certificate(&self) -> Option<&Arc<Certificate>> {
        if let Self::Certificate(certificate) = self { Some(certificate) } else { None }
    }
}

#[derive(Default)]
pub struct Authenticator {
    certificates: Cache<Arc<Certificate>>,
    tokens: Cache<Token>,
}

impl Authenticator {
    pub async fn credentials(
        &self,
        fields: &Value,
        app_settings: &HashMap<String, String>,
        channel: Channel<'_>,
    ) -> Result<Credentials, Error> {
        let kind = given(fields, "type").map(|kind| kind.to_text().to_ascii_lowercase());
        match kind.as_deref() {
            Some("none") => Ok(Credentials::None),
            Some("basic") => {
                let pair = format!("{}:{}", text(fields, "username"), text(fields, "password"));
                Credentials::header(&format!("Basic {}", BASE64_STANDARD.encode(pair)))
            }
            Some("raw") => match given(fields, "scheme") {
                Some(scheme) => {
                    Credentials::header(&format!("{} {}", scheme.to_text(), required(fields, "parameter")?))
                }
                None => Credentials::header(&required(fields, "value")?),
            },
            Some("clientcertificate") => self.certificate(fields).await.map(Credentials::Certificate),
            Some("activedirectoryoauth") => self.token(fields, channel).await,
            Some("managedserviceidentity") => self.managed_identity(fields, app_settings, channel).await,
            _ => Err(Error::invalid_inputs(
                "'authentication' must be an object whose 'type' is None, Basic, Raw, ClientCertificate, \
                 ActiveDirectoryOAuth or ManagedServiceIdentity.",
            )),
        }
    }

    /// After a 401, so that a token which was revoked isn't sent again until it expires.
    pub fn refused(&self, credentials: &Credentials) {
        if let Credentials::Token { grant, .. } = credentials {
            self.tokens.forget(*grant);
        }
    }

    async fn certificate(&self, fields: &Value) -> Result<Arc<Certificate>, Error> {
        let (pfx, password) = (required(fields, "pfx")?.into_owned(), text(fields, "password"));
        let key = Fingerprint::of(&[pfx.as_bytes(), password.as_bytes()]);
        self.certificates.get(key, blocking(move || Certificate::from_pfx(&pfx, &password).map(Arc::new))).await
    }

    async fn token(&self, fields: &Value, channel: Channel<'_>) -> Result<Credentials, Error> {
        let authority = given(fields, "authority").and_then(Value::as_str);
        let grant = Grant {
            endpoint: oauth::endpoint(authority, &required(fields, "tenant")?)?,
            client_id: required(fields, "clientId")?.into_owned(),
            audience: required(fields, "audience")?.into_owned(),
            proof: match given(fields, "pfx") {
                Some(_) => Proof::Certificate(self.certificate(fields).await?),
                None => Proof::Secret(required(fields, "secret")?.into_owned()),
            },
        };
        let key = grant.fingerprint();
        let token = self.tokens.get_fresh(key, Token::is_fresh, grant.request_token(channel)).await?;
        Ok(Credentials::Token { authorization: token.authorization, grant: key })
    }

    /// Off Azure no host vouches for the process, so the app settings give a token or a client to stand in.
    async fn managed_identity(
        &self,
        fields: &Value,
        app_settings: &HashMap<String, String>,
        channel: Channel<'_>,
    ) -> Result<Credentials, Error> {
        let prefix = identity_settings(fields, app_settings).map_err(|it| Error::fatal(NO_IDENTITY, it.message))?;
        let setting = |ending: &str| identity_setting(app_settings, &prefix, ending);
        if let Some(token) = setting("TOKEN") {
            return Credentials::header(&format!("Bearer {token}"));
        }
        let audience = given(fields, "audience").cloned().unwrap_or_else(|| DEFAULT_IDENTITY_AUDIENCE.into());
        let client = IDENTITY_SETTINGS.map(|(ending, field)| Some((field, setting(ending)?.into())));
        let client = Value::object(client.into_iter().flatten().chain([("audience", audience)]));
        self.token(&client, channel).await
    }
}

/// How the names begin of the app settings that stand in for the managed identity of an `authentication` object.
pub fn identity_settings(fields: &Value, app_settings: &HashMap<String, String>) -> Result<String, Failure> {
    let own = given(fields, "identity").map(|identity| identity_prefix(&identity.to_text()));
    let is_set_up = |prefix: &&str| {
        let has = |ending| identity_setting(app_settings, prefix, ending).is_some();
        has("TOKEN") || (has("TENANT") && has("CLIENT_ID") && (has("SECRET") || has("PFX")))
    };
    own.as_deref().into_iter().chain([IDENTITY_PREFIX]).find(is_set_up).map(str::to_owned).ok_or_else(|| {
        let prefix = own.as_deref().unwrap_or(IDENTITY_PREFIX);
        let message = format!(
            "No managed identity is set up. Give the app setting {prefix}_TOKEN, or {prefix}_TENANT, \
             {prefix}_CLIENT_ID and {prefix}_SECRET."
        );
        Failure::new(NO_IDENTITY, message)
    })
}

fn identity_setting<'a>(app_settings: &'a HashMap<String, String>, prefix: &str, ending: &str) -> Option<&'a str> {
    app_settings.get(&format!("{prefix}_{ending}")).map(String::as_str).filter(|text| !text.is_empty())
}

/// A user-assigned identity is named by its resource id, of which the last part is its own name.
fn identity_prefix(identity: &str) -> String {
    let name = identity.rsplit('/').next().unwrap_or(identity).to_ascii_uppercase();
    format!("{IDENTITY_PREFIX}_{}", name.replace(|character: char| !character.is_ascii_alphanumeric(), "_"))
}

/// A field that may be empty, as a password may.
fn text(fields: &Value, name: &str) -> String {
    fields.get(name).map(|value| value.to_text().into_owned()).unwrap_or_default()
}
