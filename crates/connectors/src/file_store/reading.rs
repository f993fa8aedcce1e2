//! The actions that change nothing.

use std::io::{Cursor, Read, Seek};
use std::time::SystemTime;

use expr::time::format_timestamp;
use expr::{Value, content};
use jiff::Timestamp;

use super::error::{At, Result, failure, not_found};
use super::memory::Seen;
use super::path::FilePath;
use super::stamp::Stamp;
use super::store::{Entry, Source, Stat};
use super::{SIZE_SETTING, Step, Task, growth, number};

const MOST_ENTRIES: usize = 100_000;

/// The bytes that the trigger kept if it is that file, and otherwise those in the store.
pub fn open(task: &mut Task, path: &FilePath) -> Result<Box<dyn Source>> {
    growth::check(task, path)?;
    let kept = task.memory.kept(path);
    if let Some(Seen { content: Some(content), .. }) = &kept {
        return Ok(Box::new(Cursor::new(content::bytes_of(content)?.into_owned())));
    }
    let (file, stat) = task.store.open(path)?;
    let stamp = Stamp::of(&stat);
    if kept.is_some_and(|kept| kept.stamp != stamp) {
        let message = format!("'{path}' has changed since it started the run, and its content could not be kept.");
        return Err(failure(409, "FileChanged", message));
    }
    task.memory.remember_reading(path, stamp);
    Ok(file)
}

/// None if there are more than `limit`.
pub fn read_within(mut source: impl Source, limit: u64) -> std::io::Result<Option<Vec<u8>>> {
    let size = source.seek(std::io::SeekFrom::End(0))?;
    if size > limit {
        return Ok(None);
    }
    source.rewind()?;
    let mut bytes = Vec::with_capacity(size as usize);
    source.take(size).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

pub fn content(task: &mut Task, path: &str, infers: bool) -> Result<Step> {
    let (path, limit) = (task.source_path(path)?, task.size_limit()?);
    let mut source = open(task, &path)?;
    let size = source.seek(std::io::SeekFrom::End(0)).at(&path)?;
    let room = content::least_footprint(size as usize);
    if size <= limit && !task.call.room.holds(room) {
        return Ok(Step::MakeRoom(room));
    }
    let bytes = read_within(source, limit).at(&path)?.ok_or_else(|| {
        let message = format!("'{path}' is over the limit of {} MB (app setting {SIZE_SETTING}).", limit >> 20);
        failure(413, "ContentTooLarge", message)
    })?;
    let content_type = if infers { path.content_type() } else { content::BINARY };
    let room = content::footprint(content_type, &bytes);
    if !task.call.room.holds(room) {
        return Ok(Step::MakeRoom(room));
    }
    Ok(Step::giving(content::decode_file(content_type, bytes)))
}

pub fn metadata(task: &mut Task, path: &str) -> Result<Step> {
    let path = task.source_path(path)?;
    if let Some(kept) = task.memory.kept(&path) {
        let member = |name| kept.description.get(name).cloned().unwrap_or_default();
        return Ok(Step::giving(description(&path, ["size", "createdTime", "lastUpdatedTime"].map(member))));
    }
    Ok(Step::giving(describe(&path, &task.store.find(&path)?.ok_or_else(|| not_found(&path))?)))
}

pub fn describe(path: &FilePath, stat: &Stat) -> Value {
    description(path, [number(stat.size), time(stat.created), time(stat.modified)])
}

fn description(path: &FilePath, [size, created, updated]: [Value; 3]) -> Value {
    let content_type = path.content_type().into();
    path.described([
        ("size", size),
        ("contentType", content_type),
        ("createdTime", created),
        ("lastUpdatedTime", updated),
    ])
}

fn time(time: SystemTime) -> Value {
    format_timestamp(Timestamp::try_from(time).unwrap_or_default()).into()
}

pub fn list(task: &mut Task, folder: &str, is_recursive: bool) -> Result<Step> {
    let top = task.path(folder)?;
    let (mut unlisted, mut listed) = (task.store.entries(&top)?, Vec::new());
    unlisted.reverse();
    while let Some(Entry { path, stat, is_link }) = unlisted.pop() {
        if listed.len() + unlisted.len() >= MOST_ENTRIES {
            return Err(failure(413, "TooManyFiles", format!("'{top}' holds over {MOST_ENTRIES} files and folders.")));
        }
        // A link could lead in a circle.
        if is_recursive && stat.is_folder && !is_link {
            unlisted.extend(task.store.entries(&path)?.into_iter().rev());
        }
        listed.push(path.described([
            ("isFolder", stat.is_folder.into()),
            ("createdTime", time(stat.created)),
            ("lastUpdatedTime", time(stat.modified)),
        ]));
    }
    Ok(Step::giving(listed.into()))
}
