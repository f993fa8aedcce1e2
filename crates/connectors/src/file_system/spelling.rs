//! Paths ignore letter case, as on Azure's shares, though the folder's own file system may not.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;

use super::error::{Result, failure};
use super::mount::Mount;
use super::path::FilePath;

/// The names in each folder that a call has had to search, by their [`folded`] form.
#[derive(Default)]
pub struct Spellings(RefCell<HashMap<FilePath, HashMap<String, Vec<String>>>>);

/// One letter at a time, so that no letter's form depends on its neighbours.
pub fn folded(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// Whether a path is spelled exactly so. One that can't be looked up is left for its action to refuse.
pub fn is_exact(mount: &Mount, path: &FilePath) -> bool {
    !mount.dir.symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

impl Spellings {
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
        let mut folders = self.0.borrow_mut();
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
