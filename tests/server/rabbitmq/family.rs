//! RabbitMQ as a member of the brokers.

use serde_json::{Value, json};
use tokio::sync::RwLockReadGuard;

use super::{PEEK_LOCK, RECEIVE};
use crate::families::brokers::{Member, suite};
use crate::families::operation;
use crate::harness::Rabbit;

struct RabbitMq {
    rabbit: RwLockReadGuard<'static, Rabbit>,
    queue: &'static str,
}

suite!(RabbitMq);

fn settle(acknowledgement: &str) -> Value {
    let mut parameters = super::settle(acknowledgement)["inputs"]["parameters"].take();
    parameters["requeueOnReject"] = true.into();
    operation(RabbitMq::PROVIDER, "completeMessage", parameters)
}

impl Member for RabbitMq {
    const PROVIDER: &str = "rabbitmq";
    const CONTENT: &str = "triggerBody().contentData";

    async fn start(queue: &'static str) -> Self {
        let rabbit = Rabbit::shared().await;
        rabbit.queue(queue).await;
        Self { rabbit, queue }
    }

    fn connection(&self) -> Value {
        json!({"connectionString": self.rabbit.uri()})
    }

    fn send(&self, content: &str) -> Value {
        operation(Self::PROVIDER, "sendRabbitMQMessage", json!({"queueName": self.queue, "message": content}))
    }

    fn receive(&self) -> Value {
        operation(Self::PROVIDER, RECEIVE, json!({"queueName": self.queue}))
    }

    fn peek_lock(&self) -> Value {
        operation(Self::PROVIDER, PEEK_LOCK, json!({"queueName": self.queue}))
    }

    fn complete(&self) -> Value {
        settle("Complete")
    }

    fn abandon(&self) -> Value {
        settle("Reject")
    }
}
