//! Paths ignore letter case, as on Azure's shares, though the folder's own file system may not.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::io::ErrorKind;

use super::error::{Result, failure};
use super::mount::Mount;
use super::path::FilePath;

#[derive(Default)]
pub struct Spellings {
    /// The names in each folder that a call has had to search, by their [`folded`] form.
    listed: RefCell<HashMap<FilePath, HashMap<String, Vec<String>>>>,
    /// See [`Self::hold`].
    held: OnceCell<Option<File>>,
}

/// One letter at a time, so that no letter's form depends on its neighbours.
pub fn folded(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// Whether a path is spelled exactly so. One that can't be looked up is left for its action to refuse.
pub fn is_exact(mount: &Mount, path: &FilePath) -> bool {
    !mount.dir.symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

impl Spellings {
    /// Lets `make` create a path as the disk spells it, while no other call can create it in another case.
    pub fn make<T>(&self, mount: &Mount, path: &FilePath, make: impl FnOnce(FilePath) -> Result<T>) -> Result<T> {
        if is_exact(mount, path) {
            return make(path.clone());
        }
        let _lock = self.held.get().is_none().then(|| self.lock(mount));
        let found = self.find(mount, path)?;
        mount.make_folder(&found.parent())?;
        make(found)
    }

    /// Keeps other calls from making names until this one ends, so that it can make many and list each folder once.
    pub fn hold(&self, mount: &Mount) {
        self.held.get_or_init(|| self.lock(mount));
    }

    /// None where a folder can't be locked, as on Windows, which ignores case itself.
    fn lock(&self, mount: &Mount) -> Option<File> {
        self.listed.borrow_mut().clear();
        let root = mount.dir.open(FilePath::default()).ok()?.into_std();
        root.lock().ok().map(|()| root)
    }

    /// The path as the disk spells it. A name that is new is spelled as it was first given.
    pub fn find(&self, mount: &Mount, path: &FilePath) -> Result<FilePath> {
        if path.is_root() || is_exact(mount, path) {
            return Ok(path.clone());
        }
        let folder = self.find(mount, &path.parent())?;
        let exact = folder.child(path.name());
        if folder != path.parent() && is_exact(mount, &exact) {
            return Ok(exact);
        }
        let mut folders = self.listed.borrow_mut();
        let names = folders.entry(folder.clone()).or_insert_with(|| names_in(mount, &folder));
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

/// None for a folder that is yet to be made, or a drop folder that is closed to reading.
fn names_in(mount: &Mount, folder: &FilePath) -> HashMap<String, Vec<String>> {
    let mut names: HashMap<_, Vec<_>> = HashMap::new();
    for entry in mount.dir.read_dir(folder).into_iter().flatten().flatten() {
        if let Ok(name) = entry.file_name().into_string() {
            names.entry(folded(&name)).or_default().push(name);
        }
    }
    names
}
