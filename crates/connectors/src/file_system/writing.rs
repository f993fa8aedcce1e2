//! Whole files. Each is written under a hidden name and then renamed, so nobody sees a part of one.

use std::io::{self, ErrorKind, Read};

use cap_std::fs::{Metadata, OpenOptions};
use expr::{Value, content};

use super::error::{At, Result, exists, not_found};
use super::memory::Use;
use super::mount::Mount;
use super::path::FilePath;
use super::stamp::Stamp;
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

pub fn create(task: &mut Task) -> Result<Step> {
    let path = task.path("filePath")?;
    let bytes = content::encode_file(task.parameters.get("body").unwrap_or(&Value::Null))?;
    let path = write(task, &path, &mut &*bytes, Existing::Replace)?;
    Ok(Step::giving(path.described([("size", number(bytes.len() as u64))])))
}

pub fn update(task: &mut Task) -> Result<Step> {
    let path = task.path("filePath")?;
    task.mount.find(&path)?.ok_or_else(|| not_found(&path))?;
    create(task)
}

pub fn copy(task: &mut Task) -> Result<Step> {
    let (from, to, overwrites) = (task.source_path("source")?, task.path("destination")?, task.flag("overwrite")?);
    let mut source = reading::open(task, &from)?;
    if !overwrites && task.call.state.is_none() {
        return check_free(task, &to).map(|()| Step::Record(true.into()));
    }
    write(task, &to, &mut source, if overwrites { Existing::Replace } else { Existing::AcceptEqual })?;
    Ok(Step::OK)
}

/// Once this is on record, a file of that name may be the call's own work from before a crash.
pub fn check_free(task: &Task, path: &FilePath) -> Result<()> {
    match task.mount.find(path)? {
        Some(_) if !task.memory.is_known_to_ancestor(path) => Err(exists(path)),
        _ => Ok(()),
    }
}

/// Gives the path as it is spelled in the end, since another call may have made it first.
pub fn write(task: &mut Task, path: &FilePath, source: &mut dyn Read, existing: Existing) -> Result<FilePath> {
    let (mount, spellings) = (task.mount, &task.spellings);
    let folder = spellings.make(mount, &path.parent(), |folder| mount.make_folder(&folder).map(|()| folder))?;
    let path = folder.child(path.name());
    let staged = path.scratch(task.key());
    let (path, stamp) = by_way_of(mount, &staged, &path, source, |stamp| {
        spellings.make(mount, &path, |path| place(mount, &staged, stamp, &path, existing).map(|stamp| (path, stamp)))
    })?;
    task.memory.remember(&path, stamp, Use::Written);
    growth::note_settled(task, &path);
    Ok(path)
}

/// Writes `staged` for `place` to rename. It must be the same on every try, so that each clears up after the one before.
pub fn by_way_of<T>(
    mount: &Mount,
    staged: &FilePath,
    path: &FilePath,
    source: &mut dyn Read,
    place: impl FnOnce(Stamp) -> Result<T>,
) -> Result<T> {
    let former = mount.find(path)?;
    let placed = stage(mount, staged, source, former.as_ref()).at(path).and_then(place);
    let placed = placed.inspect_err(|_| _ = mount.dir.remove_file(staged))?;
    mount.sync_name(path).map(|()| placed)
}

fn stage(mount: &Mount, staged: &FilePath, source: &mut dyn Read, former: Option<&Metadata>) -> io::Result<Stamp> {
    mount.dir.remove_file(staged).unless_absent()?;
    let mut file = mount.dir.open_with(staged, OpenOptions::new().write(true).create_new(true))?;
    if let Some(former) = former {
        // Some network shares have no permissions to set.
        _ = file.set_permissions(former.permissions());
    }
    io::copy(source, &mut file)?;
    file.sync_all()?;
    Ok(Stamp::of(&file.metadata()?))
}

/// Renames the file with this stamp, and gives the stamp of what is then at `to`. The name is yet to be synced.
pub fn place(mount: &Mount, from: &FilePath, mut stamp: Stamp, to: &FilePath, existing: Existing) -> Result<Stamp> {
    let renamed = match existing {
        Existing::Replace => mount.dir.rename(from, &mount.dir, to),
        Existing::Refuse | Existing::AcceptEqual => mount.rename_to_new(from, to),
    };
    match renamed {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && existing == Existing::AcceptEqual => {
            let ((own, _), (other, metadata)) = (mount.open(from)?, mount.open(to)?);
            // Two names for one file would be equal too.
            if Stamp::of(&metadata) == stamp || !are_equal(own, other).at(to)? {
                return Err(exists(to));
            }
            mount.dir.remove_file(from).at(from)?;
            stamp = Stamp::of(&metadata);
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
