//! Changes that the server doesn't have yet, in the browser's storage so that they outlast the tab.

use serde::{Deserialize, Serialize};
use wdl::plan::same_name;

use super::replica::Replica;
use super::{storage, stored_under};

const PREFIX: &str = "millrace.unsent.";

#[derive(Serialize, Deserialize)]
struct Item {
    user: String,
    workflow: String,
    replica: Replica,
}

/// One tab's place for one draft. No other tab writes to it.
pub struct Slot {
    key: String,
    pub user: String,
    pub workflow: String,
}

impl Slot {
    pub fn new(user: String, workflow: String) -> Self {
        Self { key: format!("{PREFIX}{:x}", js_sys::Math::random().to_bits()), user, workflow }
    }

    /// Takes out what an earlier tab of the same user has left.
    pub fn inherit(&self) -> Option<Replica> {
        let (key, item) =
            items().find(|(_, item)| item.user == self.user && same_name(&item.workflow, &self.workflow))?;
        storage()?.remove_item(&format!("{PREFIX}{key}")).ok().map(|()| item.replica)
    }

    /// False if there are unsent changes, and the browser's storage is full or switched off.
    pub fn keep(&self, replica: &Replica) -> bool {
        if !replica.is_unsent {
            _ = storage().map(|storage| storage.remove_item(&self.key));
            return true;
        }
        let item = Item { user: self.user.clone(), workflow: self.workflow.clone(), replica: replica.clone() };
        storage().zip(serde_json::to_string(&item).ok()).is_some_and(|(it, text)| it.set_item(&self.key, &text).is_ok())
    }
}

/// Those that anyone has unsent changes to.
pub fn workflows() -> Vec<String> {
    items().map(|(_, item)| item.workflow).collect()
}

fn items() -> impl Iterator<Item = (String, Item)> {
    stored_under(PREFIX).into_iter().filter_map(|(key, text)| Some((key, serde_json::from_str(&text).ok()?)))
}
