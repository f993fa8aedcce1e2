//! What a member of the family provides.

use std::any::Any;
use std::collections::HashSet;
use std::io::{self, Read, Seek};
use std::time::SystemTime;

use super::error::{At, Result, failure, not_found};
use super::path::{FilePath, SCRATCH};

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// What a store says of a file or a folder.
#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub is_file: bool,
    pub is_folder: bool,
    pub size: u64,
    pub created: SystemTime,
    pub modified: SystemTime,
    /// Moves at every write, and no program can set it back. 0 in a store that has nothing of the kind.
    pub changed: i64,
    /// Lasts through a rename, as an inode's number does. 0 in a store that has nothing of the kind.
    pub number: u64,
    /// `number` and `created` together are never used again for another file.
    pub tells_files_apart: bool,
}

pub struct Entry {
    pub path: FilePath,
    /// Of what it leads to, if it is a link.
    pub stat: Stat,
    pub is_link: bool,
}

/// The files below a connection's folder, which no path may leave. Every method may block.
pub trait FileStore {
    /// Names a file whichever connection leads to it.
    fn location(&self, path: &FilePath) -> String;

    /// A folder's entries, without the links that lead nowhere or outside.
    fn list(&self, folder: &FilePath) -> Result<Vec<Entry>>;

    fn stat(&self, path: &FilePath) -> io::Result<Stat>;

    fn read(&self, path: &FilePath) -> io::Result<(Box<dyn Source>, Stat)>;

    /// Writes a new file, durably. It is going to take the place of `replaces`, whose permissions it should have.
    fn write(&self, path: &FilePath, source: &mut dyn Read, replaces: &FilePath) -> io::Result<Stat>;

    /// Renames a file, in place of any at `to`.
    fn rename(&self, from: &FilePath, to: &FilePath) -> io::Result<()>;

    /// Renames a file, and fails if `to` exists.
    fn rename_to_new(&self, from: &FilePath, to: &FilePath) -> io::Result<()>;

    fn delete(&self, path: &FilePath) -> io::Result<()>;

    /// Makes a folder and those above it, unless they exist.
    fn make_folder(&self, folder: &FilePath) -> Result<()>;

    /// Makes it last through a power cut that `path` has appeared or gone.
    fn sync_name(&self, _path: &FilePath) -> Result<()> {
        Ok(())
    }

    /// As [`Self::read`], but fails with `WouldBlock` while a writer has the file locked.
    fn read_unless_locked(&self, path: &FilePath) -> io::Result<Box<dyn Source>> {
        self.read(path).map(|(source, _)| source)
    }

    /// The [`super::stamp::Stamp::identity`] of each file with one of these names that is known to be open for writing.
    fn open_for_writing(&self, _names: &HashSet<&str>) -> HashSet<i64> {
        HashSet::new()
    }

    /// False if nothing has this very spelling, and one in another letter case should be looked for.
    fn is_exact(&self, _path: &FilePath) -> bool {
        true
    }

    /// The names in a folder, among which to look for another spelling.
    fn names_in(&self, _folder: &FilePath) -> Vec<String> {
        Vec::new()
    }

    /// Keeps all other calls from making names until the result is dropped, in a store that can.
    fn lock_names(&self) -> Option<Box<dyn Any>> {
        None
    }

    /// None if there is nothing of that name. Whatever isn't a plain file is refused: opening a pipe could hang.
    fn find(&self, path: &FilePath) -> Result<Option<Stat>> {
        match self.stat(path).unless_absent().at(path)? {
            Some(other) if !other.is_file => Err(failure(400, "InvalidPath", format!("'{path}' is not a file."))),
            found => Ok(found),
        }
    }

    /// Reads what [`Self::find`] finds.
    fn open(&self, path: &FilePath) -> Result<(Box<dyn Source>, Stat)> {
        self.find(path)?.ok_or_else(|| not_found(path))?;
        self.read(path).at(path)
    }

    /// What [`Self::list`] gives, in order of name and without Millrace's own short-lived files.
    fn entries(&self, folder: &FilePath) -> Result<Vec<Entry>> {
        let mut entries = self.list(folder)?;
        entries.retain(|entry| !entry.path.name().starts_with(SCRATCH));
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(entries)
    }
}
