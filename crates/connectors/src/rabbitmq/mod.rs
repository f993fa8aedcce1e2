//! The `rabbitmq` service provider.

mod consumer;
mod dead_letters;
mod error;
mod message;
mod publisher;
mod server;
mod unsettled;

use std::sync::Arc;
use std::time::Duration;

use engine::connector::{Call, Outcome, Reply, Source, Tested};
use expr::Value;
use serde::Deserialize;

use self::consumer::{SELF_SETTLING, Subscription, lock_token};
use self::publisher::{NewQueue, Publisher, Sending};
use self::server::{Config, Name, Server};
use self::unsettled::Unacked;
use crate::broker::{Failures, Locks, Unsettled, nothing_to_settle};
use crate::connector::{Connector, TimeLimit};
use crate::error::Error;
use crate::reach::Dialer;

/// A broker that is short of memory or disk stops reading from publishers, and says nothing more.
const PATIENCE: TimeLimit = TimeLimit { time: Duration::from_secs(30), code: "BrokerTimedOut" };

#[derive(Default)]
pub struct RabbitMq {
    locks: Arc<Locks<Unacked>>,
    failures: Arc<Failures>,
}

#[derive(Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Trigger {
    ReceiveRabbitMqMessages { queue_name: Name },
    PeekLockRabbitMqMessages { queue_name: Name },
}

#[derive(Deserialize)]
pub enum Action {
    SendRabbitMqMessage(Sending),
    CreateQueue(NewQueue),
    CompleteMessage(Settling),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settling {
    delivery_tag: u64,
    consumer_tag: String,
    acknowledgement: Acknowledgement,
    #[serde(default)]
    requeue_on_reject: bool,
}

#[derive(Deserialize)]
enum Acknowledgement {
    Complete,
    Reject,
}

impl Connector for RabbitMq {
    type Config = Config;
    type Client = Publisher;
    type Action = Action;
    type Trigger = Trigger;

    const TIME_LIMIT: Option<TimeLimit> = Some(PATIENCE);

    fn client(&self, config: Config, dialer: Dialer) -> Result<Publisher, Error> {
        Server::new(config, dialer).map(Publisher::new)
    }

    async fn test(&self, publisher: Arc<Publisher>) -> Result<Tested, Error> {
        publisher.server.connect("Millrace: test").await?;
        Ok(Tested::Works(format!("Signed in to the broker at {}.", publisher.server.dialer.origin)))
    }

    async fn listen(&self, publisher: Arc<Publisher>, trigger: Trigger, call: Call) -> Result<Box<dyn Source>, Error> {
        let (queue, locks) = match trigger {
            Trigger::ReceiveRabbitMqMessages { queue_name } => (queue_name.0, None),
            Trigger::PeekLockRabbitMqMessages { queue_name } => (queue_name.0, Some(self.locks.clone())),
        };
        let (server, failures) = (publisher.server.clone(), self.failures.clone());
        Ok(Box::new(Subscription::open(server, call.origin.workflow, queue, locks, failures).await?))
    }

    async fn act(&self, publisher: Arc<Publisher>, action: Action, call: Call) -> Result<Outcome, Error> {
        let body = match action {
            Action::SendRabbitMqMessage(sending) => publisher.send(sending, call.origin.run.as_ref()).await?,
            Action::CreateQueue(queue) => publisher.create_queue(queue).await?,
            Action::CompleteMessage(settling) => return self.settle(settling).await,
        };
        Ok(Outcome::Done(Reply::succeeded(Value::object([("body", body)]))))
    }
}

impl RabbitMq {
    async fn settle(&self, settling: Settling) -> Result<Outcome, Error> {
        let token = lock_token(&settling.consumer_tag, settling.delivery_tag);
        let done = Reply::succeeded(Value::Object(Arc::default()));
        match settling.acknowledgement {
            _ if settling.consumer_tag.starts_with(SELF_SETTLING) => Ok(nothing_to_settle(done)),
            Acknowledgement::Complete => self.locks.settle(token, done, Unacked::complete).await,
            Acknowledgement::Reject => self.locks.settle(token, done, |it| it.reject(settling.requeue_on_reject)).await,
        }
    }
}
