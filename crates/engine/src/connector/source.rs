//! Triggers that wait for messages.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use expr::secrecy::Secrecy;
use expr::{Failure, Value};

#[async_trait]
pub trait Source: Send {
    /// Waits for the next delivery, which has at most `room` messages. The engine asks only when it has room, and may
    /// drop the future, which must lose nothing. After a failure it drops the source, and listens again a little later.
    async fn receive(&mut self, room: usize) -> Result<Delivery, Failure>;
}

/// One firing of a trigger.
pub struct Delivery {
    pub outputs: Value,
    /// What the messages' senders have marked in the outputs.
    pub secrecy: Secrecy,
    /// For Millrace's own queues: what is done to the messages, in the commit that starts their runs.
    pub takes: Vec<store::Take>,
    /// Absent when the takes settle the message, or lock it for the workflow to settle.
    pub receipt: Option<Box<dyn Receipt>>,
}

/// Dropping it unaccepted gives the message back.
#[async_trait]
pub trait Receipt: Send {
    /// The run is on disk or, if it is stateless, has succeeded; or the trigger's conditions have passed the message over.
    async fn accept(self: Box<Self>);

    /// The trigger's expressions failed on the message, or its stateless run didn't succeed. So it must come again, though
    /// not without end.
    async fn abandon(self: Box<Self>);

    /// For a message that the workflow settles, and that only this worker can.
    fn lock(&self) -> Option<LocalLock> {
        None
    }
}

/// A lock on a message that lives in this worker's memory. It keeps the message's runs here for as long as it is held.
#[derive(Debug, Clone)]
pub struct LocalLock(Weak<()>);

impl LocalLock {
    /// It is held until `token` is dropped.
    pub fn held_by(token: &Arc<()>) -> Self {
        Self(Arc::downgrade(token))
    }

    pub fn is_held(&self) -> bool {
        self.0.strong_count() > 0
    }
}
