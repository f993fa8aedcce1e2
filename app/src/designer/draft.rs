//! Unpublished work, kept in the browser's local storage under the workflow's name.

use leptos::prelude::window;
use serde::{Deserialize, Serialize};
use web_sys::Storage;

const PREFIX: &str = "millrace.draft.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The version that the work began from. None for a new workflow.
    pub base: Option<String>,
    pub source: String,
    /// What is in the code view, while that isn't JSON.
    pub unparsed: Option<String>,
}

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

pub fn key(workflow: &str) -> String {
    format!("{PREFIX}{workflow}")
}

pub fn load(workflow: &str) -> Option<Draft> {
    serde_json::from_str(&storage()?.get_item(&key(workflow)).ok()??).ok()
}

/// Removes the draft when given none. False if the browser's storage is full or switched off.
#[must_use]
pub fn store(workflow: &str, draft: Option<&Draft>) -> bool {
    let text = draft.and_then(|draft| serde_json::to_string(draft).ok());
    storage().is_some_and(|storage| match &text {
        Some(text) => storage.set_item(&key(workflow), text).is_ok(),
        None => storage.remove_item(&key(workflow)).is_ok(),
    })
}

/// The workflows that have a draft.
pub fn names() -> Vec<String> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    keys.filter_map(|key| key.strip_prefix(PREFIX).map(str::to_owned)).collect()
}
