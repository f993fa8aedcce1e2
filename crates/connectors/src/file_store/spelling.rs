//! Paths ignore letter case, as on Azure's shares, though the folder's own file system may not.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::error::{Result, failure};
use super::path::FilePath;
use super::store::FileStore;

#[derive(Default)]
pub struct Spellings {
    /// The names in each folder that a call has had to search, by their [`folded`] form.
    listed: RefCell<HashMap<FilePath, HashMap<String, Vec<String>>>>,
    /// See [`Self::hold`].
    held: OnceCell<Option<Box<dyn Any>>>,
}

/// One letter at a time, so that no letter's form depends on its neighbours.
pub fn folded(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

impl Spellings {
    /// Lets `make` create a path as the store spells it, while no other call can create it in another case.
    pub fn make<T>(
        &self,
        store: &dyn FileStore,
        path: &FilePath,
        make: impl FnOnce(FilePath) -> Result<T>,
    ) -> Result<T> {
        if store.is_exact(path) {
            return make(path.clone());
        }
        let _lock = self.held.get().is_none().then(|| self.lock(store));
        let found = self.find(store, path)?;
        store.make_folder(&found.parent())?;
        make(found)
    }

    /// Keeps other calls from making names until this one ends, so that it can make many and list each folder once.
    pub fn hold(&self, store: &dyn FileStore) {
        self.held.get_or_init(|| self.lock(store));
    }

    fn lock(&self, store: &dyn FileStore) -> Option<Box<dyn Any>> {
        self.listed.borrow_mut().clear();
        store.lock_names()
    }

    /// The path as the store spells it. A name that is new is spelled as it was first given.
    pub fn find(&self, store: &dyn FileStore, path: &FilePath) -> Result<FilePath> {
        if path.is_root() || store.is_exact(path) {
            return Ok(path.clone());
        }
        let folder = self.find(store, &path.parent())?;
        let exact = folder.child(path.name());
        if folder != path.parent() && store.is_exact(&exact) {
            return Ok(exact);
        }
        let mut folders = self.listed.borrow_mut();
        let names = folders.entry(folder.clone()).or_insert_with(|| names_in(store, &folder));
        let fitting = names.entry(folded(path.name())).or_insert_with(|| vec![path.name().to_owned()]);
        if let [only] = &fitting[..] {
            return Ok(folder.child(only));
        }
        fitting.sort();
        let names = fitting.join("' and '");
        let message = format!("'{exact}' could be '{names}', which differ only in letter case. Give one's exact name.");
        Err(failure(409, "AmbiguousPath", message))
    }
}

fn names_in(store: &dyn FileStore, folder: &FilePath) -> HashMap<String, Vec<String>> {
    let mut names: HashMap<_, Vec<_>> = HashMap::new();
    store.names_in(folder).into_iter().for_each(|name| names.entry(folded(&name)).or_default().push(name));
    names
}
