//! One tab's copy of a draft, and how it follows the server's without either overwriting the other unseen.

use std::hash::{DefaultHasher, Hash, Hasher};

use api::draft::SavedDraft;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Replica {
    /// None when there is to be no draft.
    pub content: Option<String>,
    /// That of the server's draft which `content` was made from.
    pub etag: Option<String>,
    pub is_unsent: bool,
    /// Hashes of the earlier contents that the server may have, since a save can arrive though its reply doesn't.
    ancestors: Vec<u64>,
    /// The server's draft, while it has changes that `content` lacks and the user has yet to choose.
    #[serde(skip)]
    pub conflict: Option<SavedDraft>,
}

impl Replica {
    pub fn edit(&mut self, content: Option<String>) {
        // With no draft here, the other has nothing to conflict with.
        self.conflict.take_if(|_| content.is_none());
        (self.content, self.is_unsent) = (content, true);
    }

    pub fn is_due(&self) -> bool {
        self.is_unsent && self.conflict.is_none()
    }

    pub fn note_sending(&mut self) {
        let sent = hash(&self.content);
        self.ancestors.retain(|known| *known != sent);
        self.ancestors.push(sent);
    }

    pub fn note_saved(&mut self, sent: &Option<String>, etag: Option<String>) {
        (self.etag, self.is_unsent, self.ancestors) = (etag, self.content != *sent, vec![hash(sent)]);
    }

    /// Takes note of what the server has. True if that has replaced the content.
    pub fn learn(&mut self, saved: Option<SavedDraft>) -> bool {
        let (theirs, etag) = saved.clone().map(|saved| (saved.content, saved.etag)).unzip();
        self.conflict = None;
        if self.is_unsent && self.content != theirs {
            if theirs.is_none() || etag == self.etag || self.ancestors.contains(&hash(&theirs)) {
                self.etag = etag;
                return false;
            } else if self.content.is_some() {
                self.conflict = saved;
                return false;
            }
        }
        let is_news = self.content != theirs;
        self.content.clone_from(&theirs);
        self.note_saved(&theirs, etag);
        is_news
    }

    /// Ends a conflict. True if the content was replaced.
    pub fn settle(&mut self, keeps_own: bool) -> bool {
        let Some(theirs) = self.conflict.take() else { return false };
        if keeps_own {
            self.etag = Some(theirs.etag);
            return false;
        }
        self.is_unsent = false;
        self.learn(Some(theirs))
    }
}

fn hash(content: &Option<String>) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}
