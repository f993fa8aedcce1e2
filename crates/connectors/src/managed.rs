//! Managed connectors, functions and API Management. Each call becomes an Http call to its connection's address.
//!
//! The connection's keys are added here, after the engine has recorded the inputs, so they never reach history.

use std::sync::Arc;

use engine::connector::{Call, Outcome, Purpose, Reply, Tested};
use expr::{Object, Value};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use crate::connector::{Connector, TimeLimit};
use crate::error::Error;
use crate::http::{Http, given};
use crate::parameters::Content;
use crate::reach::Dialer;

const SUBSCRIPTION_KEY: &str = "Ocp-Apim-Subscription-Key";

pub struct Managed(pub Arc<Http>);

/// The type of a trigger or an action.
#[derive(Clone, Copy, Deserialize)]
pub enum Type {
    #[serde(alias = "ApiConnectionWebhook")]
    ApiConnection,
    Function,
    ApiManagement,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    authentication: Option<Content>,
    subscription_key: Option<Content>,
}

pub struct Endpoint {
    config: Config,
    /// It may hold a key, so no message shows more than its origin.
    address: Url,
    dialer: Dialer,
}

impl Connector for Managed {
    type Config = Config;
    type Client = Endpoint;
    type Action = Type;
    type Trigger = Type;

    const TIME_LIMIT: Option<TimeLimit> = None;

    fn client(&self, config: Config, dialer: Dialer) -> Result<Endpoint, Error> {
        let address = dialer.url.clone().ok_or_else(|| Error::unsupported("call a connection that has no address"))?;
        Ok(Endpoint { config, address, dialer })
    }

    /// Sends nothing, since any request to the address might run the function behind it.
    async fn test(&self, endpoint: Arc<Endpoint>) -> Result<Tested, Error> {
        endpoint.dialer.connect().await?;
        let origin = &endpoint.dialer.origin;
        Ok(Tested::Reached(format!(
            "{origin} takes connections. No request was sent, so its path and key are untried."
        )))
    }

    async fn poll(&self, endpoint: Arc<Endpoint>, trigger: Type, call: Call) -> Result<Outcome, Error> {
        self.act(endpoint, trigger, call).await
    }

    async fn act(&self, endpoint: Arc<Endpoint>, kind: Type, call: Call) -> Result<Outcome, Error> {
        // A subscription with no `Location` has nothing to delete.
        if call.purpose == Purpose::Unsubscribe && given(&call.inputs, "uri").is_none() {
            return Ok(Outcome::Done(Reply::succeeded(Value::Null)));
        }
        let keys = secret_query(&endpoint);
        let inputs = request(&endpoint, kind, &call, &keys)?.into();
        let state = call.state.as_ref().map(|state| with_keys(state, &endpoint.address, &keys));
        let mut outcome = self.0.attempt(&Call { inputs, state, ..call }).await.unwrap_or_else(Outcome::from);
        // The address that is polled next is stored, so it gets its keys back only when it is called.
        if let Outcome::Pending { state, .. } | Outcome::Polled { state: Some(state), .. } = &mut outcome
            && at_home(state, &endpoint.address).is_some()
        {
            *state = without_keys(&state.to_text(), &keys).into();
        }
        if let Outcome::Done(reply) | Outcome::Retryable { reply, .. } | Outcome::Polled { reply, .. } = &mut outcome {
            reply.outputs.iter_mut().for_each(|outputs| drop_from_headers(outputs, &keys));
        }
        Ok(outcome)
    }
}

/// The inputs of an Http action.
fn request(endpoint: &Endpoint, kind: Type, call: &Call, keys: &[String]) -> Result<Object, Error> {
    let Endpoint { config, address, .. } = endpoint;
    let mut request = call.inputs.as_object().cloned().unwrap_or_default();
    let mut url = below(address, &path(kind, &call.inputs)?)?;
    if call.purpose == Purpose::Unsubscribe {
        let location = given(&call.inputs, "uri").map(Value::to_text).unwrap_or_default();
        url =
            url.join(&location).map_err(|_| Error::invalid_inputs("The subscription's Location is not an address."))?;
    }
    // A `Location` may lead elsewhere, where the keys must not go.
    if url.origin() == address.origin() {
        let query: Vec<&str> = url.query().into_iter().chain(keys.iter().map(String::as_str)).collect();
        let query = query.join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        if let Some(authentication) = config.authentication.as_ref().map(|it| &it.0).filter(|it| !is_in_query(it)) {
            request.set("authentication", authentication.clone());
        }
        if let Some(key) = given(&call.inputs, "subscriptionKey").or(config.subscription_key.as_ref().map(|it| &it.0)) {
            let mut headers = given(&call.inputs, "headers").cloned().unwrap_or_else(|| Object::default().into());
            if let Value::Object(headers) = &mut headers {
                Arc::make_mut(headers).set(SUBSCRIPTION_KEY, key.clone());
            }
            request.set("headers", headers);
        }
    }
    request.set("uri", url.as_str().into());
    if given(&call.inputs, "method").is_none() {
        request.set("method", "POST".into());
    }
    Ok(request)
}

fn path(kind: Type, inputs: &Value) -> Result<String, Error> {
    let text = |object: &Value, name| given(object, name).map(|text| text.to_text().into_owned()).unwrap_or_default();
    let template = match kind {
        Type::Function => return Ok(String::new()),
        Type::ApiConnection => return Ok(text(inputs, "path")),
        Type::ApiManagement => inputs.get("pathTemplate").unwrap_or(&Value::Null),
    };
    let written = text(template, "template");
    let mut pieces = written.split('{');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        let value = template.get("parameters").and_then(|values| values.get(name.trim_start_matches('*')));
        let value = value.ok_or_else(|| Error::invalid_inputs(format!("'pathTemplate' has no value for '{name}'.")))?;
        path.extend([&*value.to_text(), rest]);
    }
    Ok(path)
}

/// `path` may end in a query, which replaces the address's own.
fn below(address: &Url, path: &str) -> Result<Url, Error> {
    let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
    let (mut url, base) = (address.clone(), format!("{}/", address.path().trim_end_matches('/')));
    url.set_query(query);
    if !path.is_empty() {
        url.set_path(&format!("{base}{}", path.trim_start_matches('/')));
        if !url.path().starts_with(&base) {
            return Err(Error::invalid_inputs("The path leads out of the connection's address."));
        }
    }
    Ok(url)
}

fn is_in_query(authentication: &Value) -> bool {
    given(authentication, "type").is_some_and(|kind| kind.to_text().eq_ignore_ascii_case("QueryString"))
}

/// The encoded `name=value` pairs that the connection adds to each address.
fn secret_query(endpoint: &Endpoint) -> Vec<String> {
    let authentication = endpoint.config.authentication.as_ref().map(|it| &it.0).filter(|it| is_in_query(it));
    let key = authentication.and_then(|it| Some((given(it, "name")?.to_text(), given(it, "value")?.to_text())));
    let key =
        key.map(|(name, value)| form_urlencoded::Serializer::new(String::new()).append_pair(&name, &value).finish());
    let own = endpoint.address.query().into_iter().flat_map(|query| query.split('&'));
    own.filter(|pair| !pair.is_empty()).map(str::to_owned).chain(key).collect()
}

fn at_home(address: &Value, home: &Url) -> Option<Url> {
    Url::parse(address.as_str()?).ok().filter(|url| url.origin() == home.origin())
}

/// Adds to an address on the connection's origin those keys for which it has no value of its own.
fn with_keys(address: &Value, home: &Url, keys: &[String]) -> Value {
    let Some(mut url) = at_home(address, home) else { return address.clone() };
    for (name, value) in keys.iter().flat_map(|key| form_urlencoded::parse(key.as_bytes())) {
        if !url.query_pairs().any(|(own, _)| own.eq_ignore_ascii_case(&name)) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
    }
    url.as_str().into()
}

/// A link often repeats the query that it was asked with, perhaps encoded another way.
fn without_keys(link: &str, keys: &[String]) -> String {
    let Some((address, query)) = link.split_once('?') else { return link.to_owned() };
    let is_key = |pair: &str| {
        keys.iter().any(|key| form_urlencoded::parse(key.as_bytes()).eq(form_urlencoded::parse(pair.as_bytes())))
    };
    let kept: Vec<&str> = query.split('&').filter(|pair| !is_key(pair)).collect();
    if kept.is_empty() { address.to_owned() } else { format!("{address}?{}", kept.join("&")) }
}

fn drop_from_headers(outputs: &mut Value, keys: &[String]) {
    let Some(headers) = outputs.get("headers").and_then(Value::as_object).filter(|_| !keys.is_empty()) else { return };
    // Each address in a `Link` header ends at a `>`.
    let cleaned = |text: &str| text.split('>').map(|link| without_keys(link, keys)).collect::<Vec<_>>().join(">");
    let headers = Value::object(headers.iter().map(|(name, value)| (name.clone(), cleaned(&value.to_text()).into())));
    if let Value::Object(outputs) = outputs {
        Arc::make_mut(outputs).set("headers", headers);
    }
}
