//! Sends messages and declares queues, over one lasting connection for each of `connections.json`.

use std::collections::HashMap;
use std::sync::Arc;

use engine::connector::{Parameters, RunOrigin};
use expr::{Failure, Value, content};
use lapin::options::{BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ErrorKind, ExchangeKind};
use tokio::sync::Mutex;

use super::Error;
use super::broker::{Broker, short};

pub const PERSISTENT: u8 = 2;

#[derive(Default)]
pub struct Publishers(std::sync::Mutex<HashMap<String, Arc<Publisher>>>);

pub struct Publisher {
    broker: Broker,
    connection: Mutex<Option<Arc<Connection>>>,
    /// A call has a channel to itself, since a refusal closes the channel under all who use it.
    idle: Mutex<Vec<Channel>>,
}

impl Publishers {
    /// A connection that has been edited gets a new publisher, and the old one closes.
    pub fn of(&self, name: &str, broker: Broker) -> Arc<Publisher> {
        let (mut publishers, name) = (self.0.lock().unwrap(), name.to_lowercase());
        if let Some(publisher) = publishers.get(&name).filter(|publisher| publisher.broker == broker) {
            return publisher.clone();
        }
        let publisher = Arc::new(Publisher { broker, connection: Mutex::default(), idle: Mutex::default() });
        publishers.insert(name, publisher.clone());
        publisher
    }
}

impl Publisher {
    pub async fn send(&self, parameters: Parameters<'_>, run: Option<&RunOrigin>) -> Result<Value, Error> {
        let message = parameters.required("message")?;
        let (exchange, routing_key) = route(parameters)?;
        let encoded = content::encode_message(message, None).map_err(Failure::from)?;
        let mut properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
        if let Some(encoded) = &encoded {
            properties = properties.with_content_type(ShortString::truncated(&*encoded.content_type));
        }
        if let Some(run) = run {
            properties = properties.with_message_id(run.idempotency_key.as_str().into());
        }
        let bytes = encoded.map(|encoded| encoded.bytes).unwrap_or_default();
        let channel = self.channel().await?;
        let sent = publish(&channel, exchange, routing_key, &bytes, properties).await;
        self.idle.lock().await.push(channel);
        sent.map(|()| message.clone())
    }

    pub async fn create_queue(&self, parameters: Parameters<'_>) -> Result<Value, Error> {
        let (name, exchange) = (short(parameters, "queueName")?, short(parameters, "exchangeName")?);
        let (key, durable) = (short(parameters, "bindingKey")?, parameters.flag("durable")?.unwrap_or_default());
        let kind = match parameters.required_text("exchangeType")?.to_ascii_lowercase().as_str() {
            "direct" => ExchangeKind::Direct,
            "topic" => ExchangeKind::Topic,
            _ => return Err(Error::invalid_inputs("'exchangeType' must be Direct or Topic.")),
        };
        let channel = self.channel().await?;
        // The broker's own exchanges can't be declared.
        let passive = exchange.as_str().starts_with("amq.");
        let options = ExchangeDeclareOptions { durable, passive, ..Default::default() };
        channel.exchange_declare(exchange.clone(), kind, options, FieldTable::default()).await?;
        let options = QueueDeclareOptions { durable, ..Default::default() };
        let queue = channel.queue_declare(name.clone(), options, FieldTable::default()).await?;
        channel.queue_bind(name, exchange, key, Default::default(), FieldTable::default()).await?;
        self.idle.lock().await.push(channel);
        Ok(Value::object([
            ("queueName", queue.name().as_str().into()),
            ("messageCount", Value::Integer(queue.message_count().into())),
            ("consumerCount", Value::Integer(queue.consumer_count().into())),
        ]))
    }

    /// With publisher confirms on.
    async fn channel(&self) -> Result<Channel, Error> {
        let mut idle = self.idle.lock().await;
        idle.retain(|channel| channel.status().connected());
        if let Some(channel) = idle.pop() {
            return Ok(channel);
        }
        drop(idle);
        confirming_channel(&*self.connection().await?).await
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        let mut current = self.connection.lock().await;
        match current.clone().filter(|connection| connection.status().connected()) {
            Some(connection) => Ok(connection),
            None => Ok(current.insert(Arc::new(self.broker.connect("Millrace: sending").await?)).clone()),
        }
    }
}

pub async fn confirming_channel(connection: &Connection) -> Result<Channel, Error> {
    let channel = connection.create_channel().await?;
    channel.confirm_select(Default::default()).await?;
    Ok(channel)
}

/// Succeeds once a queue has the message. `channel` is a [`confirming_channel`].
pub async fn publish(
    channel: &Channel,
    exchange: ShortString,
    routing_key: ShortString,
    body: &[u8],
    properties: BasicProperties,
) -> Result<(), Error> {
    let options = BasicPublishOptions { mandatory: true, ..Default::default() };
    let confirmed =
        async { channel.basic_publish(exchange, routing_key.clone(), options, body, properties).await?.await };
    let confirmation = confirmed.await.map_err(|error| match error.kind() {
        ErrorKind::ProtocolError(_) => Error::from(error),
        _ => Error::from(error).in_doubt(),
    })?;
    match confirmation {
        Confirmation::Ack(None) => Ok(()),
        Confirmation::Ack(Some(_)) => {
            Err(Error::fatal("MessageNotRouted", format!("No queue takes messages for '{routing_key}'.")))
        }
        _ => Err(Error::retryable("MessageRefused", "The broker didn't take the message. Its queue may be full.")),
    }
}

/// The exchange and the routing key. The nameless exchange leads straight to the queue that the key names.
fn route(parameters: Parameters) -> Result<(ShortString, ShortString), Failure> {
    let given = |name| parameters.text(name).map(|_| short(parameters, name)).transpose();
    Ok(match (given("exchangeName")?, given("routingKey")?) {
        (Some(exchange), Some(key)) => (exchange, key),
        (exchange, _) => (exchange.unwrap_or_default(), short(parameters, "queueName")?),
    })
}
