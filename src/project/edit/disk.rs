//! Writing a project's files: each one whole or not at all, and only if it still holds what was read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use engine::{Error, Result};
use tempfile::{NamedTempFile, TempDir};

use crate::project::{LOCAL_SETTINGS, file_in};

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

/// A folder's move, by paths from the project's root.
pub struct Move {
    pub from: String,
    pub to: String,
}

/// A file's next content, in a hidden folder beside it. Git ignores that, since a crash may leave secrets in it.
struct Replacement {
    file: NamedTempFile,
    _folder: TempDir,
}

/// Makes the changes in their order, and then the move. All are checked before the first, and each again in its turn.
pub fn apply(root: &Path, changes: &[FileChange], moved: Option<&Move>) -> Result<()> {
    let root = root.canonicalize().map_err(unwritable("The project folder"))?;
    let moved = moved.map(|moved| prepare_move(&root, moved).map(|paths| (&moved.from, paths))).transpose()?;
    let staged = changes.iter().map(|change| stage(&root, change)).collect::<Result<Vec<_>>>()?;
    for change in changes {
        read_unchanged(&root, change)?;
    }
    for (change, (path, replacement)) in changes.iter().zip(staged) {
        // Replacing those before it has taken a while.
        read_unchanged(&root, change)?;
        let done = match replacement {
            Some(new) if change.old.is_some() => new.file.persist(&path).map(drop).map_err(io::Error::from),
            Some(new) => new.file.persist_noclobber(&path).map(drop).map_err(io::Error::from),
            None => remove(&root, &path),
        };
        done.map_err(unwritable(&change.file))?;
        sync_folder_of(&path);
    }
    if let Some((folder, [from, to])) = moved {
        fs::rename(from, &to).map_err(unwritable(folder))?;
        sync_folder_of(&to);
    }
    Ok(())
}

pub fn changed_on_disk(file: &str) -> Error {
    store::Error::PreconditionFailed(format!("{file} has changed on disk since it was read.")).into()
}

fn prepare_move(root: &Path, Move { from, to }: &Move) -> Result<[PathBuf; 2]> {
    if root.join(to).symlink_metadata().is_ok() {
        return Err(Error::conflict("NameTaken", format!("The project folder already has something named '{to}'.")));
    }
    Ok([writable_entry(root, from)?, writable_entry(root, to)?])
}

/// Gives the path to change, and what it is to hold.
fn stage(root: &Path, change: &FileChange) -> Result<(PathBuf, Option<Replacement>)> {
    let FileChange { file, new, .. } = change;
    let found = file_in(root, file);
    let Some(new) = new else {
        return Ok((writable_entry(root, file)?.with_file_name(found.file_name().unwrap_or_default()), None));
    };
    let path = within(root, &found, file)?;
    check_writable(&path, file)?;
    let old = read_unchanged(root, change)?.unwrap_or_default();
    let bytes = match new {
        Content::Text(text) => encode_like(text, &old).into(),
        Content::Bytes(bytes) => bytes.clone(),
    };
    let replacement = write_beside(&path, &bytes, file == LOCAL_SETTINGS).map_err(unwritable(file))?;
    Ok((path, Some(replacement)))
}

fn read_unchanged(root: &Path, FileChange { file, old, .. }: &FileChange) -> Result<Option<Vec<u8>>> {
    let bytes = match fs::read(file_in(root, file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.map_err(unwritable(file))?),
    };
    let is_unchanged = match (old, &bytes) {
        (Some(Content::Text(text)), Some(bytes)) => wdl::decode(bytes).as_ref() == Ok(text),
        (Some(Content::Bytes(old)), Some(bytes)) => old == bytes,
        (old, bytes) => old.is_none() && bytes.is_none(),
    };
    if is_unchanged { Ok(bytes) } else { Err(changed_on_disk(file)) }
}

/// Where a path leads once its links are followed, which must be in the project. Its end need not exist.
fn within(root: &Path, path: &Path, file: &str) -> Result<PathBuf> {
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

/// The result has the mode and the owner of the file at `path`. With none there, a private one is only for its owner.
fn write_beside(path: &Path, bytes: &[u8], is_private: bool) -> io::Result<Replacement> {
    let (folder, old) = (path.parent().ok_or(ErrorKind::InvalidInput)?, path.metadata().ok());
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix(".millrace-").tempdir_in(folder)?;
    fs::write(folder.path().join(".gitignore"), "*\n")?;
    if old.is_none() && !is_private {
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut new = builder.tempfile_in(&folder)?;
    new.write_all(bytes)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and anyone else may still keep its group.
            _ = fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid())));
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    Ok(Replacement { file: new, _folder: folder })
}

/// Also removes the folders that this leaves empty, as git does.
fn remove(root: &Path, path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
    Ok(())
}

/// Makes a rename outlast a power cut, on the systems that can sync a folder.
fn sync_folder_of(path: &Path) {
    _ = path.parent().map(|folder| File::open(folder)?.sync_all());
}

fn unwritable(file: &str) -> impl Fn(io::Error) -> Error {
    move |error| Error::conflict("ProjectNotWritable", format!("{file} can't be written: {error}."))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn git_sees_nothing_of_a_replacement_that_a_crash_leaves() {
        let root = tempfile::tempdir().unwrap();
        let git = |arguments: &[&str]| Command::new("git").current_dir(&root).args(arguments).output().unwrap().stdout;
        git(&["init"]);
        let left = write_beside(&root.path().join(LOCAL_SETTINGS), b"a secret", true).unwrap();
        fs::write(root.path().join("host.json"), "{}").unwrap();
        assert_eq!(git(&["status", "--porcelain"]), b"?? host.json\n");
        assert_eq!(fs::read(left.file.path()).unwrap(), b"a secret");
    }
}
