//! Triggers that wait for messages.

use async_trait::async_trait;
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
    /// As in [`super::Outcome::Polled`]. When the `body` is not an array, one value for all of it.
    pub kept: Vec<Value>,
    /// For Millrace's own queues: what is done to the messages, in the commit that starts their runs.
    pub takes: Vec<store::Take>,
    /// Absent when the workflow or the takes settle the message.
    pub receipt: Option<Box<dyn Receipt>>,
}

/// Dropping it unaccepted gives the message back.
#[async_trait]
pub trait Receipt: Send {
    /// The run is on disk or, if it is stateless, has succeeded; or the trigger's conditions have passed the message over.
    async fn accept(self: Box<Self>);

    /// A stateless run didn't succeed, and keeps no history to resubmit from. So the message must come again.
    async fn abandon(self: Box<Self>);
}
