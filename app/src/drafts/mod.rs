//! The user's drafts, which the server keeps as text. Only in the browser.
//!
//! A tab has one [`Keeper`] for each workflow that it has opened. It outlasts the designer's page, so leaving the page
//! stops no save.

mod draft;
mod keeper;
mod notices;
mod ownerless;
mod replica;
mod unsent;

use api::draft::DraftSummary;
use api::{List, Permission, path};
use leptos::prelude::*;
use leptos::task::spawn_local;

pub use self::draft::Draft;
pub use self::keeper::Keeper;
pub use self::notices::follow;
pub use self::ownerless::offers;
use crate::client::{Error, Query, Request};
use crate::role;

/// Who has a draft of what.
pub fn list() -> Query<List<DraftSummary>> {
    Query::deferred(|| path::DRAFTS.to_owned()).on_drafts()
}

/// Refused if the user has a draft of that workflow already.
pub fn creation(workflow: &str, content: String) -> Request {
    Request::put(path::draft(workflow)).text("text/plain", content).expecting(None)
}

/// The user's draft of a workflow. None also while its [`Keeper`] isn't open.
pub fn load(workflow: &str) -> Option<Draft> {
    serde_json::from_str(&Keeper::of(workflow)?.content()?).ok()
}

pub async fn discard(workflow: &str) -> Result<(), Error> {
    Keeper::open(workflow).await.map(|keeper| keeper.store(None))
}

/// Sends the changes that a tab was closed on before the server had them.
pub fn resume() {
    for workflow in unsent::workflows().into_iter().filter(|_| role::may(Permission::Develop)) {
        // They stay in the browser if this fails, and the designer tries again.
        spawn_local(async move { _ = Keeper::open(&workflow).await });
    }
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

/// The rest of the key, and the value, of each item in the browser's storage whose key starts with `prefix`.
fn stored_under(prefix: &str) -> Vec<(String, String)> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    keys.filter_map(|key| Some((key.strip_prefix(prefix)?.to_owned(), storage.get_item(&key).ok()??))).collect()
}
