//! The stored form of a draft.

use serde::{Deserialize, Serialize};
use wdl::Json;
use wdl::edit::{DraftState, Unparsed, WorkingCopy};

/// Unpublished work on one workflow. The server keeps its JSON as opaque text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The version that the work began from. None for a new workflow.
    pub base: Option<String>,
    pub source: String,
    /// What is in the code view, while that isn't JSON.
    pub unparsed: Option<String>,
    /// The source that `unparsed` was typed into, if `source` has moved on since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unparsed_from: Option<String>,
    /// The sources that were sent to be published, and got no answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered: Vec<String>,
}

impl Draft {
    pub fn state(&self) -> Option<DraftState> {
        let json = Json::parse(&self.source).ok()?;
        let from = self.unparsed_from.as_ref().and_then(|from| Json::parse(from).ok()).unwrap_or_else(|| json.clone());
        let unparsed = self.unparsed.clone().map(|text| Unparsed { text, from });
        Some(DraftState { json, base: self.base.clone(), unparsed })
    }

    pub fn unanswered(&self) -> Vec<Json> {
        self.unanswered.iter().filter_map(|source| Json::parse(source).ok()).collect()
    }

    pub fn content(&self) -> String {
        serde_json::to_string(self).expect("a draft is made of text")
    }

    /// What the code view would show of a draft's content.
    pub fn text_of(content: &str) -> String {
        serde_json::from_str::<Self>(content).map_or_else(|_| content.into(), |it| it.unparsed.unwrap_or(it.source))
    }
}

impl From<&WorkingCopy> for Draft {
    fn from(copy: &WorkingCopy) -> Self {
        let DraftState { json, base, unparsed } = copy.state();
        let from = unparsed.as_ref().map(|unparsed| &unparsed.from).filter(|from| *from != json);
        Self {
            base: base.clone(),
            source: json.to_string(),
            unparsed: unparsed.as_ref().map(|unparsed| unparsed.text.clone()),
            unparsed_from: from.map(Json::to_string),
            unanswered: copy.unanswered().iter().map(Json::to_string).collect(),
        }
    }
}
