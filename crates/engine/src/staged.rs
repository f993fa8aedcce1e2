//! Writes that an action prepares, and that land in the commit of the action's own record.

use store::QueueChange;

/// A send or a settlement on Millrace's own queues, not yet made. Connectors and the sequencer pass it on unread.
#[derive(Debug, Clone)]
pub struct StagedWrite(QueueChange);

impl StagedWrite {
    pub(crate) fn new(change: QueueChange) -> Self {
        Self(change)
    }

    /// Marks a message as secured data if the inputs that it was made from are.
    pub(crate) fn hidden_if(mut self, is_hidden: bool) -> Self {
        if let QueueChange::Send(message) = &mut self.0 {
            message.is_hidden = is_hidden;
        }
        self
    }

    /// The change as a commit takes it.
    pub(crate) fn into_change(self) -> QueueChange {
        self.0
    }
}
