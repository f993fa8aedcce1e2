//! What the editor keeps in the browser, so that neither a reload nor leaving the page loses it.

use std::cell::RefCell;
use std::collections::HashMap;

use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;
use web_sys::Storage;

thread_local! {
    /// What the browser's storage had no room for. It lasts until a reload.
    static OVERFLOW: RefCell<HashMap<String, String>> = RefCell::default();
}

/// One user's place for one thing about one file.
#[derive(Clone)]
pub struct Slot {
    key: String,
    outlasts_the_tab: bool,
}

impl Slot {
    /// For unsaved changes. `file` is its path in the API.
    pub fn changes(user: &str, file: &str) -> Self {
        Self { key: format!("millrace.artifact.{user}:{}", file.to_lowercase()), outlasts_the_tab: true }
    }

    /// For a sample, which may be real data and so goes with the tab.
    pub fn sample(&self) -> Self {
        Self { key: format!("{}:sample", self.key), outlasts_the_tab: false }
    }

    fn storage(&self) -> Option<Storage> {
        if self.outlasts_the_tab { window().local_storage() } else { window().session_storage() }.ok()?
    }

    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let text = OVERFLOW.with_borrow(|overflow| overflow.get(&self.key).cloned());
        serde_json::from_str(&text.or_else(|| self.storage()?.get_item(&self.key).ok()?)?).ok()
    }

    /// False if it won't outlast a reload.
    pub fn store(&self, value: &impl Serialize) -> bool {
        let text = serde_json::to_string(value).expect("what is kept has only string keys");
        let is_stored = self.storage().is_some_and(|storage| storage.set_item(&self.key, &text).is_ok());
        OVERFLOW
            .with_borrow_mut(|all| if is_stored { all.remove(&self.key) } else { all.insert(self.key.clone(), text) });
        is_stored
    }

    pub fn clear(&self) {
        OVERFLOW.with_borrow_mut(|overflow| overflow.remove(&self.key));
        self.storage().map(|storage| storage.remove_item(&self.key));
    }
}
