//! What a message says, and how that is stored: a line of JSON and then the body, sealed together.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use store::Message;

use super::Queues;
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Letter {
    /// The sender's id for it, which need not be unique.
    pub id: String,
    pub content_type: Option<String>,
    /// Such as `correlationId` and `userProperties`, which the queue passes on unread.
    pub properties: serde_json::Map<String, serde_json::Value>,
    #[serde(skip)]
    pub body: Bytes,
}

/// Why a message was dead-lettered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadNote {
    pub reason: Option<String>,
    pub description: Option<String>,
}

/// A stored message, unsealed.
#[derive(Debug, Clone)]
pub struct Opened {
    pub message: Message,
    pub letter: Letter,
    pub dead_note: DeadNote,
}

impl Queues {
    pub(super) fn seal(&self, letter: &Letter) -> Vec<u8> {
        self.keyring.seal(&[&to_json(letter), &b"\n"[..], &letter.body].concat())
    }

    pub(super) fn seal_note(&self, note: &DeadNote) -> Vec<u8> {
        self.keyring.seal(&to_json(note))
    }

    pub fn open(&self, mut message: Message) -> Result<Opened> {
        let content = Bytes::from(self.keyring.unseal(&std::mem::take(&mut message.content))?);
        let line_end = content.iter().position(|byte| *byte == b'\n');
        let line_end = line_end.ok_or_else(|| Error::damaged("a message has no heading"))?;
        let heading: Letter = serde_json::from_slice(&content[..line_end]).map_err(Error::damaged)?;
        let dead_note = match (&message.dead_reason, &message.dead_note) {
            (None, Some(note)) => serde_json::from_slice(&self.keyring.unseal(note)?).map_err(Error::damaged)?,
            (reason, _) => DeadNote { reason: reason.clone(), description: None },
        };
        Ok(Opened { message, letter: Letter { body: content.slice(line_end + 1..), ..heading }, dead_note })
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("text and maps with text keys can always be written")
}
