//! Sets aside a message that keeps failing, in a queue beside its own.
//!
//! Rejecting it won't do: the broker drops it unless its queue has a dead-letter exchange, which no consumer can see.

use std::sync::Arc;
use std::time::Duration;

use expr::Text;
use lapin::message::Delivery;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Connection};

use super::publisher::{PERSISTENT, confirming_channel, publish};
use super::unsettled::{DELIVERY_COUNT, Unacked};
use super::{Error, PATIENCE, Server};
use crate::broker::{MOST_DELIVERIES, Unsettled};

const SUFFIX: &str = ".dead-letter";
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(1);
/// The broker would act on these again: `CC` and `BCC` route copies to other queues.
const DROPPED_HEADERS: [&str; 3] = [DELIVERY_COUNT, "CC", "BCC"];

pub struct DeadLetters {
    workflow: Text,
    server: Server,
    queue: ShortString,
    /// Apart from the consumer's, since the broker may block one that publishes.
    connection: tokio::sync::Mutex<Option<Connection>>,
}

impl DeadLetters {
    pub fn of(workflow: Text, server: Server, queue: &ShortString) -> Self {
        let name = queue.as_str();
        let name = &name[..name.floor_char_boundary(usize::from(u8::MAX) - SUFFIX.len())];
        Self { workflow, server, queue: format!("{name}{SUFFIX}").into(), connection: Default::default() }
    }

    /// The message leaves its queue only once the broker has confirmed the copy.
    pub async fn add(self: Arc<Self>, delivery: Delivery, original: Unacked) {
        // The queue's name may come from an app setting, and so stays out of the log.
        let workflow = &*self.workflow;
        match PATIENCE.apply(false, self.copy(&delivery)).await {
            Ok(()) => {
                original.complete().await;
                tracing::warn!(workflow, "a message failed {MOST_DELIVERIES} times, and is now a dead letter");
            }
            Err(error) => {
                let error = expr::Failure::from(error).message;
                tracing::error!(workflow, error, "cannot set a failing message aside; it stays in its queue");
                drop(delivery);
                tokio::time::sleep(PAUSE_AFTER_REFUSAL).await;
                drop(original);
            }
        }
    }

    async fn copy(&self, delivery: &Delivery) -> Result<(), Error> {
        let mut kept = self.connection.lock().await;
        let connection = match kept.take().filter(|connection| connection.status().connected()) {
            Some(connection) => kept.insert(connection),
            None => kept.insert(self.server.connect("Millrace: dead letters").await?),
        };
        // One that is there may be of any type, and declaring it anew would be refused.
        let mut channel = confirming_channel(connection).await?;
        let options = QueueDeclareOptions::durable();
        if channel.queue_declare(self.queue.clone(), options.passive(), FieldTable::default()).await.is_err() {
            channel = confirming_channel(connection).await?;
            channel.queue_declare(self.queue.clone(), options, FieldTable::default()).await?;
        }
        publish(&channel, ShortString::default(), self.queue.clone(), &delivery.data, properties(delivery)).await
    }
}

/// The message's own, less `expiration`, by which the copy would be lost, and `userId`, which only its sender may give.
fn properties(delivery: &Delivery) -> BasicProperties {
    let own = &delivery.properties;
    let mut headers = own.headers().as_ref().map(|headers| headers.inner().clone()).unwrap_or_default();
    headers.retain(|name, _| !DROPPED_HEADERS.contains(&name.as_str()));
    for (name, value) in
        [("x-original-exchange", &delivery.exchange), ("x-original-routing-key", &delivery.routing_key)]
    {
        headers.insert(name.into(), AMQPValue::LongString(value.as_str().into()));
    }
    let mut copy = BasicProperties::default().with_delivery_mode(PERSISTENT).with_headers(headers.into());
    macro_rules! keep {
        ($($property:ident $setter:ident),*) => {$(
            if let Some(value) = own.$property() {
                copy = copy.$setter(value.to_owned());
            }
        )*};
    }
    keep!(
        content_type with_content_type, content_encoding with_content_encoding, priority with_priority,
        correlation_id with_correlation_id, reply_to with_reply_to, message_id with_message_id,
        timestamp with_timestamp, kind with_type, app_id with_app_id
    );
    copy
}
