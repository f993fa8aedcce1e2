//! What a message says, and how that is stored: a line of JSON and then the body, sealed together.

use bytes::Bytes;
use expr::Value;
use expr::secrecy::{Secrecy, Secrets};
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
    /// Those that its sender may have put in it.
    #[serde(default, skip_serializing_if = "Secrets::is_empty")]
    pub secrets: Secrets,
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

impl Opened {
    /// What is secret in `presented`, which is this message as a workflow gets it.
    pub fn secrecy(&self, presented: &Value) -> Secrecy {
        let mut secrecy = self.letter.secrets.search(presented);
        // Secured data may be too short to be found.
        secrecy.add_to_member("contentData", Secrecy::Clear.hidden_if(self.message.is_hidden));
        secrecy
    }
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
