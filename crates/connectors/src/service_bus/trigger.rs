//! The triggers: peek-lock, and those that settle their messages themselves.

use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{Call, Delivery, Receipt, Source};
use engine::queues::{Hold, Inbox, Queues, Received};
use expr::secrecy::Payload;
use expr::{Failure, Text};
use serde::Deserialize;
use store::{Changes, Settlement};
use wdl::plan::Kind;

use super::{Receiving, batch_size, message};
use crate::error::Error;

const BATCH_BY_DEFAULT: u64 = 100;

#[derive(Deserialize)]
pub enum Trigger {
    #[serde(alias = "peekLockTopicMessages", alias = "peekLockQueueMessagesV2", alias = "peekLockTopicMessagesV2")]
    PeekLockQueueMessages(Receiving),
    #[serde(alias = "receiveTopicMessages")]
    ReceiveQueueMessages(Receiving),
}

pub struct Receiver {
    workflow: Text,
    queues: Queues,
    inbox: Inbox,
    batch_size: u32,
    hold: Hold,
    changes: Changes,
    /// Nothing announces that a scheduled message has become due.
    pulse: Duration,
}

/// The locks on the messages of a stateless run.
struct Locks {
    queues: Queues,
    tokens: Vec<String>,
}

impl Receiver {
    pub fn new(queues: Queues, trigger: Trigger, call: &Call) -> Result<Self, Error> {
        let (from, hold) = match (trigger, call.origin.kind) {
            (Trigger::PeekLockQueueMessages(from), kind) => (from, Hold::Lock(kind)),
            (Trigger::ReceiveQueueMessages(from), Kind::Stateful) => (from, Hold::Consume),
            (Trigger::ReceiveQueueMessages(from), kind) => (from, Hold::WhileRunning(call.host.run_timeout.of(kind))),
        };
        if from.is_sessions_enabled {
            return Err(Error::fatal("NotSupported", "Millrace's queues have no sessions yet."));
        }
        Ok(Self {
            workflow: call.origin.workflow.clone(),
            inbox: from.inbox()?,
            batch_size: batch_size(from.max_message_batch_size, BATCH_BY_DEFAULT),
            hold,
            changes: queues.changes(),
            pulse: call.host.dispatcher.pulse,
            queues,
        })
    }

    async fn delivery(&self, received: Vec<Received>) -> Delivery {
        let receipt = matches!(self.hold, Hold::WhileRunning(_)).then(|| {
            let tokens = received.iter().map(|received| received.take.token.clone()).collect();
            Box::new(Locks { queues: self.queues.clone(), tokens }) as Box<dyn Receipt>
        });
        let outputs = Payload::object([("body", message::present_all(&self.workflow, &received).await)]);
        Delivery {
            outputs: outputs.value,
            secrecy: outputs.secrecy,
            takes: received.into_iter().map(|received| received.take).collect(),
            receipt,
        }
    }
}

#[async_trait]
impl Source for Receiver {
    async fn receive(&mut self, room: usize) -> Result<Delivery, Failure> {
        let limit = room.min(self.batch_size as usize) as u32;
        loop {
            let received = self.queues.prepare_delivery(&self.inbox, limit, self.hold).await.map_err(Error::from)?;
            if !received.is_empty() {
                return Ok(self.delivery(received).await);
            }
            // Either a change or the pulse is a reason to look again.
            let _ = tokio::time::timeout(self.pulse, self.changes.next()).await;
        }
    }
}

impl Locks {
    async fn settle(self, how: Settlement) {
        if let Err(error) = self.queues.settle_all(self.tokens, how).await {
            tracing::error!(%error, "cannot settle a run's messages, which will be delivered again");
        }
    }
}

#[async_trait]
impl Receipt for Locks {
    async fn accept(self: Box<Self>) {
        self.settle(Settlement::Complete).await;
    }

    async fn abandon(self: Box<Self>) {
        self.settle(Settlement::Abandon).await;
    }
}
