//! Whole files. Each is written under a hidden name and then renamed, so nobody sees a part of one.

use std::io::{self, ErrorKind, Read};

use expr::{Value, content};

use super::error::{At, Result, exists, not_found};
use super::memory::Use;
use super::path::FilePath;
use super::stamp::Stamp;
use super::store::FileStore;
use super::{Step, Task, growth, number, reading};

const COMPARED_AT_ONCE: u64 = 64 * 1024;

/// What is done about a file that has the name already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Replace,
    Refuse,
    /// An earlier try may have put it there, so one with the same bytes will do.
    AcceptEqual,
}

pub fn create(task: &mut Task, path: &str, body: &Value) -> Result<Step> {
    let (path, bytes) = (task.path(path)?, content::encode_file(body)?);
    let path = write(task, &path, &mut &*bytes, Existing::Replace)?;
    Ok(Step::giving(path.described([("size", number(bytes.len() as u64))])))
}

pub fn update(task: &mut Task, path: &str, body: &Value) -> Result<Step> {
    let found = task.path(path)?;
    task.store.find(&found)?.ok_or_else(|| not_found(&found))?;
    create(task, path, body)
}

pub fn copy(task: &mut Task, from: &str, to: &str, overwrites: bool) -> Result<Step> {
    let (from, to) = (task.source_path(from)?, task.path(to)?);
    let mut source = reading::open(task, &from)?;
    if !overwrites && task.call.state.is_none() {
        return check_free(task, &to).map(|()| Step::Record(true.into()));
    }
    write(task, &to, &mut source, if overwrites { Existing::Replace } else { Existing::AcceptEqual })?;
    Ok(Step::OK)
}

/// Once this is on record, a file of that name may be the call's own work from before a crash.
pub fn check_free(task: &Task, path: &FilePath) -> Result<()> {
    match task.store.find(path)? {
        Some(_) if !task.memory.is_known_to_ancestor(path) => Err(exists(path)),
        _ => Ok(()),
    }
}

/// Gives the path as it is spelled in the end, since another call may have made it first.
pub fn write(task: &mut Task, path: &FilePath, source: &mut dyn Read, existing: Existing) -> Result<FilePath> {
    let (store, spellings) = (task.store, &task.spellings);
    let folder = spellings.make(store, &path.parent(), |folder| store.make_folder(&folder).map(|()| folder))?;
    let path = folder.child(path.name());
    let staged = path.scratch(task.key());
    let (path, stamp) = by_way_of(store, &staged, &path, source, |stamp| {
        spellings.make(store, &path, |path| place(store, &staged, stamp, &path, existing).map(|stamp| (path, stamp)))
    })?;
    task.memory.remember(&path, stamp, Use::Written);
    growth::note_settled(task, &path);
    Ok(path)
}

/// Writes `staged` for `place` to rename. It must be the same on every try, so that each clears up after the one before.
pub fn by_way_of<T>(
    store: &dyn FileStore,
    staged: &FilePath,
    path: &FilePath,
    source: &mut dyn Read,
    place: impl FnOnce(Stamp) -> Result<T>,
) -> Result<T> {
    store.find(path)?;
    let written = store.delete(staged).unless_absent().and_then(|_| store.write(staged, source, path));
    let placed = written.at(path).and_then(|stat| place(Stamp::of(&stat)));
    let placed = placed.inspect_err(|_| _ = store.delete(staged))?;
    store.sync_name(path).map(|()| placed)
}

/// Renames the file with this stamp, and gives the stamp of what is then at `to`. The name is yet to be synced.
pub fn place(
    store: &dyn FileStore,
    from: &FilePath,
    mut stamp: Stamp,
    to: &FilePath,
    existing: Existing,
) -> Result<Stamp> {
    let renamed = match existing {
        Existing::Replace => store.rename(from, to),
        Existing::Refuse | Existing::AcceptEqual => store.rename_to_new(from, to),
    };
    match renamed {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && existing == Existing::AcceptEqual => {
            let ((own, _), (other, stat)) = (store.open(from)?, store.open(to)?);
            // Two names for one file would be equal too.
            if Stamp::of(&stat) == stamp || !are_equal(own, other).at(to)? {
                return Err(exists(to));
            }
            store.delete(from).at(from)?;
            stamp = Stamp::of(&stat);
        }
        renamed => renamed.at(to)?,
    }
    Ok(stamp)
}

fn are_equal(mut left: impl Read, mut right: impl Read) -> io::Result<bool> {
    let next = |file: &mut dyn Read| {
        let mut chunk = Vec::new();
        file.take(COMPARED_AT_ONCE).read_to_end(&mut chunk).map(|_| chunk)
    };
    loop {
        let (left, right) = (next(&mut left)?, next(&mut right)?);
        if left != right || left.is_empty() {
            return Ok(left == right);
        }
    }
}
