//! Sends messages and declares queues, over one lasting connection for each of `connections.json`.

use std::sync::Arc;

use engine::connector::RunOrigin;
use expr::{Failure, Value, content};
use lapin::options::{BasicPublishOptions, ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::types::{FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ErrorKind, ExchangeKind};
use serde::Deserialize;
use tokio::sync::Mutex;

use super::Error;
use super::server::{Name, Server};
use crate::parameters::{Content, Invalid};

pub const PERSISTENT: u8 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sending {
    queue_name: Option<Name>,
    message: Content,
    exchange_name: Option<Name>,
    routing_key: Option<Name>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewQueue {
    queue_name: Name,
    #[serde(default)]
    durable: bool,
    exchange_name: Name,
    exchange_type: ExchangeType,
    binding_key: Name,
}

#[derive(Deserialize)]
enum ExchangeType {
    Direct,
    Topic,
}

pub struct Publisher {
    pub server: Server,
    connection: Mutex<Option<Arc<Connection>>>,
    /// A call has a channel to itself, since a refusal closes the channel under all who use it.
    idle: Mutex<Vec<Channel>>,
}

impl Publisher {
    pub fn new(server: Server) -> Self {
        Self { server, connection: Mutex::default(), idle: Mutex::default() }
    }

    pub async fn send(&self, sending: Sending, run: Option<&RunOrigin>) -> Result<Value, Error> {
        let Sending { queue_name, message: Content(message), exchange_name, routing_key } = sending;
        // The nameless exchange leads straight to the queue that the key names.
        let routing_key = routing_key.filter(|_| exchange_name.is_some()).or(queue_name);
        let routing_key = routing_key.ok_or_else(|| Invalid::missing("queueName"))?.0;
        let exchange = exchange_name.map(|name| name.0).unwrap_or_default();
        let encoded = content::encode_message(&message, None).map_err(Failure::from)?;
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
        sent.map(|()| message)
    }

    pub async fn create_queue(&self, queue: NewQueue) -> Result<Value, Error> {
        let NewQueue { queue_name: Name(name), exchange_name: Name(exchange), binding_key: Name(key), durable, .. } =
            queue;
        let kind = match queue.exchange_type {
            ExchangeType::Direct => ExchangeKind::Direct,
            ExchangeType::Topic => ExchangeKind::Topic,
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
            None => Ok(current.insert(Arc::new(self.server.connect("Millrace: sending").await?)).clone()),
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
