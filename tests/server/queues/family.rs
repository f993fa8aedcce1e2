//! Millrace's own queues as a member of the brokers.

use serde_json::{Value, json};

use super::LOCK_TOKEN;
use crate::families::brokers::{Member, suite};
use crate::families::operation;

struct BuiltIn(&'static str);

suite!(BuiltIn);

impl BuiltIn {
    fn on_each(&self, id: &str) -> Value {
        let mut trigger = operation(Self::PROVIDER, id, json!({"queueName": self.0}));
        trigger["splitOn"] = "@triggerOutputs()?['body']".into();
        trigger
    }

    fn settle(&self, id: &str) -> Value {
        operation(Self::PROVIDER, id, json!({"queueName": self.0, "lockToken": LOCK_TOKEN}))
    }
}

impl Member for BuiltIn {
    const PROVIDER: &str = "serviceBus";
    const CONTENT: &str = "triggerBody().contentData";

    async fn start(queue: &'static str) -> Self {
        Self(queue)
    }

    fn connection(&self) -> Value {
        json!({"connectionString": "builtin"})
    }

    fn send(&self, content: &str) -> Value {
        operation(Self::PROVIDER, "sendMessage", json!({"entityName": self.0, "message": {"contentData": content}}))
    }

    fn receive(&self) -> Value {
        self.on_each("receiveQueueMessages")
    }

    fn peek_lock(&self) -> Value {
        self.on_each("peekLockQueueMessagesV2")
    }

    fn complete(&self) -> Value {
        self.settle("completeQueueMessageV2")
    }

    fn abandon(&self) -> Value {
        self.settle("abandonQueueMessageV2")
    }
}
