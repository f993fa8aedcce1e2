//! What all connectors share: it turns the engine's untyped calls into those of a [`Connector`].

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};

use async_trait::async_trait;
use engine::connector::{self, Call, Handler, Outcome, Purpose, Source, Tested};
use engine::sync::locked;
use expr::{Failure, Value};
use serde::de::DeserializeOwned;
use wdl::catalogue::{Holds, Provider};

use crate::connector::{Connector, Result};
use crate::error::Error;
use crate::reach::{Dialer, check_host};
use crate::{HostRule, parameters};

pub struct Registry {
    allowed_hosts: Vec<HostRule>,
    pub handlers: HashMap<&'static str, Arc<dyn Handler>>,
}

impl Registry {
    pub fn new(allowed_hosts: Vec<HostRule>) -> Self {
        Self { allowed_hosts, handlers: HashMap::new() }
    }

    pub fn add(&mut self, id: &str, connector: impl Connector) {
        let provider = Provider::named(id).expect("a connector's provider is in the catalogue");
        let (allowed_hosts, clients) = (self.allowed_hosts.clone(), Mutex::default());
        let adapter = Adapter { provider, connector, allowed_hosts, clients, only_client: OnceLock::new() };
        self.handlers.insert(provider.id, Arc::new(adapter));
    }
}

/// Each connection's client by its name in lower case, with the entry that it was made from.
type Clients<Client> = HashMap<String, (Value, Arc<Client>)>;

struct Adapter<C: Connector> {
    provider: &'static Provider,
    connector: C,
    allowed_hosts: Vec<HostRule>,
    clients: Mutex<Clients<C::Client>>,
    /// That of a provider which needs no connection.
    only_client: OnceLock<Arc<C::Client>>,
}

#[async_trait]
impl<C: Connector> Handler for Adapter<C> {
    async fn call(&self, call: Call) -> Outcome {
        let is_poll = call.purpose == Purpose::Poll;
        let has_effect = !is_poll && call.settings.entry.is_some_and(|entry| entry.effect && !entry.repeatable);
        // Pinned here, so that the limit's future holds a reference and not a second copy.
        let attempt = pin!(async move {
            if is_poll {
                let trigger = self.operation(&call)?;
                Box::pin(self.connector.poll(self.client_for(&call)?, trigger, call)).await
            } else {
                let action = self.operation(&call)?;
                self.connector.act(self.client_for(&call)?, action, call).await
            }
        });
        Self::limited(has_effect, attempt).await.unwrap_or_else(Outcome::from)
    }

    async fn listen(&self, call: Call) -> std::result::Result<Box<dyn Source>, Failure> {
        let trigger = self.operation(&call)?;
        Ok(Self::limited(false, self.connector.listen(self.client_for(&call)?, trigger, call)).await?)
    }

    async fn confirm(&self, call: Call) -> Outcome {
        let connections = call.connections.clone();
        let clients = |name: &str| self.client(name, connections.referred_to(self.provider.section?, name).ok()?).ok();
        self.connector.confirm(&clients, call).await.unwrap_or_else(Outcome::from)
    }

    async fn test(&self, connection: &Value) -> std::result::Result<Tested, Failure> {
        Ok(Self::limited(false, self.connector.test(self.allowed_client(connection)?)).await?)
    }

    fn check(&self, connection: &Value) -> std::result::Result<(), Failure> {
        Ok(self.new_client(connection, connector::address_in(self.provider, connection)?).map(drop)?)
    }
}

impl<C: Connector> Adapter<C> {
    async fn limited<T>(has_effect: bool, work: impl Future<Output = Result<T>>) -> Result<T> {
        match C::TIME_LIMIT {
            Some(limit) => limit.apply(has_effect, work).await,
            None => work.await,
        }
    }

    /// Reads a call as the connector's action or trigger.
    fn operation<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        let name = call.settings.entry.map_or("", |entry| entry.name());
        let (given, code) = match self.provider.is_service() {
            true => (call.inputs.get("parameters").unwrap_or(&Value::Null), parameters::INVALID),
            false => (&call.inputs, "InvalidRequestInputs"),
        };
        parameters::read_operation(name, given).map_err(|invalid| match invalid {
            Some(invalid) => Failure::bad_request(code, invalid.to_string()).into(),
            None => Error::unsupported(&format!("run the {} operation '{name}'", self.provider.title)),
        })
    }

    fn client_for(&self, call: &Call) -> Result<Arc<C::Client>> {
        if let Some(section) = self.provider.section {
            let reference = call.connection_name();
            return self.client(section.name_in(reference), call.connections.referred_to(section, reference)?);
        }
        if let Some(client) = self.only_client.get() {
            return Ok(client.clone());
        }
        let client = self.allowed_client(&Value::Null)?;
        Ok(self.only_client.get_or_init(|| client).clone())
    }

    /// A connection that has been edited gets a new client, and the old one is dropped after its last call.
    fn client(&self, name: &str, connection: &Value) -> Result<Arc<C::Client>> {
        let (key, mut clients) = (name.to_lowercase(), locked(&self.clients));
        if let Some((_, client)) = clients.get(&key).filter(|(made_from, _)| made_from == connection) {
            return Ok(client.clone());
        }
        let client = self.allowed_client(connection).map_err(|error| error.about_connection(name))?;
        clients.insert(key, (connection.clone(), client.clone()));
        Ok(client)
    }

    fn allowed_client(&self, connection: &Value) -> Result<Arc<C::Client>> {
        let address = connector::address_in(self.provider, connection)?;
        address.iter().try_for_each(|address| check_host(&self.allowed_hosts, address))?;
        self.new_client(connection, address).map(Arc::new)
    }

    fn new_client(&self, connection: &Value, address: Option<url::Url>) -> Result<C::Client> {
        let values = if self.provider.is_service() { connection.get("parameterValues") } else { Some(connection) };
        let values = values.unwrap_or(&Value::Null);
        let trusted = self.provider.connection.iter().find(|field| field.holds == Holds::Certificates);
        let trusted = trusted.and_then(|field| values.get(field.key())).map(Value::to_text).unwrap_or_default();
        self.connector.client(parameters::read(values)?, Dialer::new(address, &self.allowed_hosts).trusting(&trusted)?)
    }
}
