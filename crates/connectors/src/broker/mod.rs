//! What the connectors of message brokers share.
//!
//! The engine decides when a trigger takes a message and when its run is safe, through [`engine::connector::Source`]. A
//! broker whose messages can only be settled over the connection that got them implements [`Unsettled`], and gets from
//! here their [`locks`], their counts of [`failures`] and their pause before another delivery.

mod failures;
mod locks;

use std::time::Duration;

use async_trait::async_trait;
use engine::connector::{Outcome, Receipt, Reply};

pub use self::failures::{Count, Failures};
pub use self::locks::Locks;

/// The error code for settling a message that the run doesn't hold.
pub const LOCK_LOST: &str = "MessageLockLost";
/// How often a message is delivered before it becomes a dead letter, as in Service Bus.
pub const MOST_DELIVERIES: u32 = 10;
/// Without it, a short outage of a back end would use up a message's deliveries.
const PAUSE_BEFORE_REQUEUE: Duration = Duration::from_secs(3);

/// The outcome of settling a message whose run, or an ancestor of that, has no need to any more.
pub fn nothing_to_settle(done: Reply) -> Outcome {
    Outcome::Done(Reply { code: "NothingToSettle".into(), ..done })
}

/// A delivered message that has yet to be settled. It must go back to its queue when dropped.
pub trait Unsettled: Send + Sized + 'static {
    /// False if the connection was lost, in which case the broker delivers the message again.
    fn complete(self) -> impl Future<Output = bool> + Send;

    /// Counts as a failure of the message. False as for [`Self::complete`].
    fn reject(self, requeue: bool) -> impl Future<Output = bool> + Send;

    /// Gives the message back after a pause, on a task of its own so that it holds up no other message.
    fn requeue_later(self) {
        tokio::spawn(async move {
            tokio::time::sleep(PAUSE_BEFORE_REQUEUE).await;
            self.reject(true).await;
        });
    }
}

/// The engine's receipt for a message that its trigger settles.
pub struct SelfSettling<M>(pub M);

#[async_trait]
impl<M: Unsettled> Receipt for SelfSettling<M> {
    async fn accept(self: Box<Self>) {
        self.0.complete().await;
    }

    async fn abandon(self: Box<Self>) {
        self.0.requeue_later();
    }
}
