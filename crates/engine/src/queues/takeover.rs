//! A resubmit takes over the messages that its trigger locked, under the tokens that the trigger's outputs hold.

use jiff::Timestamp;
use store::{LockKey, Message, MessageId, SubQueue, Take};

use super::Queues;
use crate::kept::{Kept, LockedMessage};
use crate::record::Start;
use crate::time::after;
use crate::{Error, Result};

/// The messages that a trigger locked for a run.
pub fn held_in(start: &Start) -> impl Iterator<Item = LockedMessage> {
    Kept::all(start.kept.as_ref()).filter_map(|kept| kept.message)
}

/// What a trigger keeps with a run, so that the run and its resubmits hold the message's lock.
pub fn kept_for(take: &Take) -> Kept {
    let (token, is_dead_letter) = (take.token.as_str().into(), take.sub_queue == SubQueue::Dead);
    Kept { message: Some(LockedMessage { id: take.message.0, token, is_dead_letter }), ..Kept::default() }
}

impl Queues {
    /// What a resubmit of `parent` must lock. The takes have no holder yet.
    pub(crate) async fn prepare_takeover(&self, parent: &store::Run, start: &Start) -> Result<Vec<Take>> {
        let mut takes = Vec::new();
        for LockedMessage { id, token, is_dead_letter } in held_in(start) {
            let (message, token) = (MessageId(id), &*token);
            let sub_queue = if is_dead_letter { SubQueue::Dead } else { SubQueue::Active };
            if self.store.settled_by(parent.id, &LockKey::Token(token.to_owned())).await?.is_some() {
                continue;
            }
            let gone = "The run's message has left its queue: another run has taken it, or it was deleted.";
            let message = self.store.message(message).await?.ok_or_else(|| taken(gone.to_owned()))?;
            self.check_free(&message, parent).await?;
            let queue = self.store.queues().await?.into_iter().find(|queue| queue.id == message.queue);
            let until = after(Timestamp::now(), queue.map(|queue| queue.settings).unwrap_or_default().lock_duration);
            let (message, revision, token) = (message.id, message.revision, token.to_owned());
            takes.push(Take {
                message,
                revision,
                token,
                until,
                sub_queue,
                holder: None,
                unrecorded_on: None,
                consumes: false,
            });
        }
        Ok(takes)
    }

    /// A lock that has outlived its run is no hindrance once its time is up, or if that run is of the same lineage.
    async fn check_free(&self, message: &Message, parent: &store::Run) -> Result<()> {
        let Some(locked_until) = message.locked_until else { return Ok(()) };
        let holder = match message.holder {
            Some(holder) => self.store.run(holder).await?,
            None => None,
        };
        let has_lapsed = locked_until <= Timestamp::now();
        match holder {
            Some(holder) if holder.status.is_final() && (has_lapsed || holder.root() == parent.root()) => Ok(()),
            Some(holder) => Err(taken(format!("Another run, {}, has taken this run's message.", holder.id))),
            None if has_lapsed => Ok(()),
            None => Err(taken("Another run has taken this run's message.".to_owned())),
        }
    }
}

fn taken(message: String) -> Error {
    Error::conflict("MessageTaken", message)
}
