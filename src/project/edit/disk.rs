//! Writing a project's files: all of an edit's or none, and each only if it still holds what was read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use engine::{Error, Result};
use wdl::plan::same_name;

use super::journal::{Journal, Move, names_in, rename_synced};
use crate::project::{LOCAL_SETTINGS, file_in};

const FOLDER: &str = "The project folder";

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// Written in the encoding that the file has, with its byte order mark.
    Text(String),
    Bytes(Bytes),
}

pub struct FileChange {
    /// From the project's root.
    pub file: String,
    pub old: Option<Content>,
    /// Absent to remove the file.
    pub new: Option<Content>,
}

/// A change as the disk has it: at its real path, and in bytes.
struct Target<'a> {
    file: &'a str,
    path: PathBuf,
    old: Option<Bytes>,
    new: Option<Bytes>,
}

/// Makes the changes in their order, and then the move. Gives the journal, which the caller closes or undoes.
pub fn apply(root: &Path, changes: &[FileChange], moved: Option<Move>) -> Result<Option<Journal>> {
    let root = real_root(root)?;
    moved.iter().try_for_each(|moved| check_move(&root, moved))?;
    let targets = changes.iter().map(|change| locate(&root, change)).collect::<Result<Vec<_>>>()?;
    // One file's journal is beside it, so that it can be saved where the root is read-only or on another disk.
    let (subject, parent) = match (&targets[..], &moved) {
        ([], None) => return Ok(None),
        ([one], None) => (one.file, one.path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&root)),
        _ => (FOLDER, root.as_path()),
    };
    let mut journal = Journal::open(&root, parent, moved).map_err(unwritable(subject))?;
    match write(&root, &targets, &mut journal) {
        Ok(()) => Ok(Some(journal)),
        Err(refusal) => {
            journal.undo();
            Err(refusal)
        }
    }
}

/// Takes all the room that it needs before it changes the first file, so that undoing needs none.
fn write(root: &Path, targets: &[Target], journal: &mut Journal) -> Result<()> {
    for (step, target) in targets.iter().enumerate() {
        stage(target, journal.copies(step)).map_err(unwritable(target.file))?;
        journal.add(&target.path, target.new.as_deref());
    }
    journal.begin().map_err(unwritable(FOLDER))?;
    for (step, target) in targets.iter().enumerate() {
        let (Target { file, path, .. }, [old, new]) = (target, journal.copies(step));
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable(file))?;
        check_unchanged(root, target)?;
        let done = if target.new.is_some() { rename_synced(&new, path) } else { rename_synced(path, &old) };
        done.map_err(unwritable(file))?;
    }
    if let Some(Move { from, to }) = journal.moved() {
        rename_synced(&root.join(from), &root.join(to)).map_err(unwritable(from))?;
    }
    journal.commit().map_err(unwritable(FOLDER))
}

pub fn changed_on_disk(file: &str) -> Error {
    store::Error::PreconditionFailed(format!("{file} has changed on disk since it was read.")).into()
}

pub fn real_root(root: &Path) -> Result<PathBuf> {
    root.canonicalize().map_err(unwritable(FOLDER))
}

fn check_move(root: &Path, Move { from, to }: &Move) -> Result<()> {
    if names_in(root).map_err(unwritable(FOLDER))?.iter().any(|name| name != from && same_name(name, to)) {
        return Err(Error::conflict("NameTaken", format!("The project folder already has something named '{to}'.")));
    }
    writable_entry(root, from).map(drop)
}

fn locate<'a>(root: &Path, FileChange { file, old, new }: &'a FileChange) -> Result<Target<'a>> {
    let found = file_in(root, file);
    let path = match new {
        Some(_) => within(root, &found, file).and_then(|path| check_writable(&path, file).map(|()| path))?,
        None => writable_entry(root, file)?.with_file_name(found.file_name().unwrap_or_default()),
    };
    // If this fails, so does the check before the file is replaced.
    let mut mark = Vec::new();
    _ = File::open(&path).and_then(|file| file.take(3).read_to_end(&mut mark));
    let bytes = |content: &Content| match content {
        Content::Text(text) => Bytes::from(encode_like(text, &mark)),
        Content::Bytes(bytes) => bytes.clone(),
    };
    Ok(Target { file, path, old: old.as_ref().map(bytes), new: new.as_ref().map(bytes) })
}

/// Writes the journal's copies. A file that is removed needs none: it moves into the journal.
fn stage(target: &Target, [old, new]: [PathBuf; 2]) -> io::Result<()> {
    let Some(content) = &target.new else { return Ok(()) };
    target.old.iter().try_for_each(|content| write_like(target, &old, content))?;
    write_like(target, &new, content)
}

fn check_unchanged(root: &Path, Target { file, old, .. }: &Target) -> Result<()> {
    let found = match fs::read(file_in(root, file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.map_err(unwritable(file))?),
    };
    if found.as_deref() == old.as_deref() { Ok(()) } else { Err(changed_on_disk(file)) }
}

/// Where a path leads once its links are followed, which must be in the project. Its end need not exist.
pub fn within(root: &Path, path: &Path, file: &str) -> Result<PathBuf> {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(root);
    let mut real = existing.canonicalize().map_err(unwritable(file))?;
    real.extend(path.strip_prefix(existing).into_iter().flatten());
    if !real.starts_with(root) {
        return Err(unwritable(file)(io::Error::other("a link leads out of the project folder")));
    }
    Ok(real)
}

/// The path of something to remove or move. If it is a link, that is the link itself.
fn writable_entry(root: &Path, file: &str) -> Result<PathBuf> {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    let path = within(root, &root.join(folder), file)?.join(name);
    check_writable(&path, file).map(|()| path)
}

/// The system would let a rename replace a read-only file, and lets root write anywhere.
fn check_writable(path: &Path, file: &str) -> Result<()> {
    let folder = path.ancestors().skip(1).find_map(|folder| folder.metadata().ok());
    for (what, metadata) in [("it is read-only", path.metadata().ok()), ("its folder is read-only", folder)] {
        if metadata.is_some_and(|metadata| metadata.permissions().readonly()) {
            return Err(unwritable(file)(io::Error::other(what)));
        }
    }
    Ok(())
}

fn encode_like(text: &str, old: &[u8]) -> Vec<u8> {
    let Some((encoding, length)) = Encoding::for_bom(old) else { return text.into() };
    let mut bytes = old[..length].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.as_bytes());
    }
    bytes
}

/// The copy has the target's mode and owner. New local settings are only for their owner.
fn write_like(target: &Target, copy: &Path, bytes: &[u8]) -> io::Result<()> {
    let (mut options, old) = (File::options(), target.path.metadata().ok());
    if old.is_some() || target.file == LOCAL_SETTINGS {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut new = options.write(true).create_new(true).open(copy)?;
    new.write_all(bytes)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and anyone else may still keep its group.
            _ = fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid())));
        }
        new.set_permissions(old.permissions())?;
    }
    new.sync_all()
}

pub fn unwritable(file: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::conflict("ProjectNotWritable", format!("{file} can't be written: {error}."))
}
