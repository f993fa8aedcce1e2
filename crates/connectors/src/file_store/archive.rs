//! ZIP archives. The whole of one is checked before any of it is written.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, Cursor, Read};

use expr::{Failure, Value, content};
use serde::Deserialize;
use zip::ZipArchive;

use super::error::{Result, failure};
use super::path::FilePath;
use super::reading;
use super::store::Source;
use super::writing::{Existing, check_free, write};
use super::{Step, Task, number};
use crate::heavy;
use crate::parameters::Invalid;

const SIZE_SETTING: &str = "FILE_ARCHIVE_LIMIT_MB";
const DEFAULT_MEGABYTES: u32 = 1024;
const MOST_ENTRIES: usize = 10_000;

type Archive = ZipArchive<Box<dyn Source>>;

/// What is done about a file that exists.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Overwrite {
    Fail,
    Skip,
    #[serde(rename = "Overwrite")]
    Always,
}

/// Unpacks the archive at `path`, or else the one in `body`.
pub fn extract(
    task: &mut Task,
    folder: &str,
    path: Option<&str>,
    body: Option<&Value>,
    overwrite: Overwrite,
) -> Result<Step> {
    let is_checked = task.call.state.is_some();
    if is_checked {
        task.spellings.hold(task.store);
    }
    let folder = task.path(folder)?;
    let mut archive = open(task, path, body)?;
    let mut names = HashMap::new();
    let megabytes = heavy::limit(&task.call.app_settings, SIZE_SETTING, DEFAULT_MEGABYTES)?;
    let (mut room, mut extracted) = (u64::from(megabytes) << 20, Vec::new());
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(invalid)?;
        let (name, size) = (entry.name().to_owned(), entry.size());
        let (path, is_folder) =
            (task.spellings.find(task.store, &destination(&folder, &name)?)?, name.ends_with(['/', '\\']));
        if let Some(twin) = names.insert(path.clone(), name.clone()).filter(|_| !is_folder) {
            return Err(invalid(format!("'{twin}' and '{name}' would be the same file")));
        }
        if entry.is_symlink() {
            return Err(invalid(format!("'{name}' is a link")));
        }
        room = room
            .checked_sub(size)
            .ok_or_else(|| too_large(format!("The archive holds over {megabytes} MB (app setting {SIZE_SETTING}).")))?;
        extracted.push(path.described([
            ("isFolder", is_folder.into()),
            ("actualFileSize", number(size)),
            ("compressedFileSize", number(entry.compressed_size())),
            ("lastModifiedTime", entry.last_modified().map(time).unwrap_or_default()),
        ]));
        // One byte more than it claims shows a lie, and otherwise reaches the checksum.
        let mut bytes = (&mut entry).take(size + 1);
        match (is_checked, is_folder, overwrite) {
            (false, true, _) => {}
            (false, false, _) => {
                if io::copy(&mut bytes, &mut io::sink()).map_err(|error| invalid(format!("'{name}': {error}")))? != size
                {
                    return Err(invalid(format!("'{name}' is not of the size that it claims")));
                }
                match overwrite {
                    Overwrite::Fail => check_free(task, &path)?,
                    // A folder of that name would be in the way all the same.
                    _ => _ = task.store.find(&path)?,
                }
            }
            (true, true, _) => task.store.make_folder(&path)?,
            (true, false, Overwrite::Skip) if task.store.find(&path)?.is_some() => {}
            (true, false, Overwrite::Always) => _ = write(task, &path, &mut bytes, Existing::Replace)?,
            (true, false, _) => _ = write(task, &path, &mut bytes, Existing::AcceptEqual)?,
        }
    }
    Ok(if is_checked { Step::giving(extracted.into()) } else { Step::Record(true.into()) })
}

fn open(task: &mut Task, path: Option<&str>, body: Option<&Value>) -> Result<Archive> {
    let source: Box<dyn Source> = match (path, body) {
        (Some(path), _) => task.source_path(path).and_then(|path| reading::open(task, &path))?,
        (None, Some(body)) => Box::new(Cursor::new(content::encode_file(body)?.into_owned())),
        (None, None) => return Err(Invalid::new("filePath", "or 'body' is required").into()),
    };
    let archive = ZipArchive::new(source).map_err(invalid)?;
    if archive.len() > MOST_ENTRIES {
        return Err(too_large(format!("The archive holds over {MOST_ENTRIES} files and folders.")));
    }
    Ok(archive)
}

fn destination(folder: &FilePath, name: &str) -> Result<FilePath> {
    let within = FilePath::parse(name).map_err(|_| invalid(format!("'{name}' leads out of its folder")))?;
    folder.join(&within.as_ref().to_string_lossy())
}

/// ZIP has no time zone.
fn time(time: zip::DateTime) -> Value {
    let (year, month, day) = (time.year(), time.month(), time.day());
    format!("{year}-{month:02}-{day:02}T{:02}:{:02}:{:02}", time.hour(), time.minute(), time.second()).into()
}

fn invalid(reason: impl Display) -> Failure {
    failure(400, "InvalidArchive", format!("The archive can't be extracted: {reason}."))
}

fn too_large(message: String) -> Failure {
    failure(413, "ContentTooLarge", message)
}
