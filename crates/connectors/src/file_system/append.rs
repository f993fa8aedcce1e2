//! Appends each call's bytes once, though many runs share the file and any of them may crash.
//!
//! An appender locks the file and first writes an *intent* beside it: its key, the offset and the bytes. Whoever holds
//! the lock next finishes an intent that it finds, and renames it to that key's *receipt*. So a call that is repeated
//! either finds its receipt or has written nothing. The receipt goes once the run has recorded that it was there.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use cap_std::fs::{Metadata, OpenOptions};
use expr::{Value, content};

use super::mount::Mount;
use crate::file_store::error::{At, Result, failure, not_found};
use crate::file_store::memory::Use;
use crate::file_store::path::FilePath;
use crate::file_store::stamp::{Stamp, digest};
use crate::file_store::store::FileStore;
use crate::file_store::writing::{Existing, by_way_of, place};
use crate::file_store::{Step, Task, growth};

/// A file whose lock is held until this is dropped.
struct Locked<'a> {
    mount: &'a Mount,
    path: &'a FilePath,
    file: File,
    intent: FilePath,
}

pub fn append(task: &mut Task, mount: &Mount, path: &str, body: &Value, creates: bool) -> Result<Step> {
    let (path, key) = (task.path(path)?, digest(&[task.key().as_bytes()]));
    if let Some(stamp) = task.call.state.as_ref().and_then(Stamp::from_value) {
        mount.delete(&receipt_of(&path, key)).unless_absent().at(&path)?;
        task.memory.remember(&path, stamp, Use::Written);
        growth::note_settled(task, &path);
        return Ok(Step::OK);
    }
    let path = if creates { task.spellings.make(mount, &path, |path| created(mount, path))? } else { path };
    let mut locked = Locked::open(mount, &path, creates)?;
    locked.finish_intent()?;
    if mount.find(&receipt_of(&path, key))?.is_none() {
        let bytes = content::encode_appended(body, &locked.head().at(&path)?)?;
        locked.append(key, &bytes)?;
    }
    Ok(Step::Record(Stamp::of(&Metadata::from_file(&locked.file).at(&path)?.into()).to_value()))
}

fn created(mount: &Mount, path: FilePath) -> Result<FilePath> {
    if mount.find(&path)?.is_none() {
        mount.dir.open_with(&path, OpenOptions::new().append(true).create(true)).at(&path)?;
    }
    Ok(path)
}

fn receipt_of(path: &FilePath, key: i64) -> FilePath {
    path.scratch(&format!("appended {key}"))
}

impl<'a> Locked<'a> {
    fn open(mount: &'a Mount, path: &'a FilePath, creates: bool) -> Result<Self> {
        if mount.find(path)?.is_none() && !creates {
            return Err(not_found(path));
        }
        loop {
            let file = mount.dir.open_with(path, OpenOptions::new().read(true).append(true).create(creates));
            let file = file.at(path)?.into_std();
            file.lock().at(path)?;
            // It may have been moved away or replaced while this waited.
            let own = Stamp::of(&Metadata::from_file(&file).at(path)?.into());
            if mount.find(path)?.is_some_and(|found| Stamp::of(&found).identity == own.identity) {
                return Ok(Self { mount, path, file, intent: path.scratch("appending") });
            }
        }
    }

    /// Enough of the file to hold a byte order mark.
    fn head(&mut self) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.file.rewind()?;
        (&self.file).take(3).read_to_end(&mut head).map(|_| head)
    }

    fn append(&mut self, key: i64, bytes: &[u8]) -> Result<()> {
        let offset = self.file.metadata().at(self.path)?.len();
        let head = [key.to_le_bytes(), offset.to_le_bytes()].concat();
        let (staged, mut intent) = (self.path.scratch("intending"), head.as_slice().chain(bytes));
        let rename = |stamp| place(self.mount, &staged, stamp, &self.intent, Existing::Replace);
        by_way_of(self.mount, &staged, &self.intent, &mut intent, rename)?;
        self.carry_out(key, offset, bytes).inspect_err(|_| {
            // As on a full disk: the action fails, so nobody may finish it.
            _ = self.file.set_len(offset).and_then(|()| self.mount.delete(&self.intent));
        })
    }

    fn finish_intent(&mut self) -> Result<()> {
        if self.mount.find(&self.intent)?.is_none() {
            return Ok(());
        }
        let intent = self.mount.dir.read(&self.intent).at(&self.intent)?;
        let parts = intent.split_first_chunk().and_then(|(key, rest)| Some((key, rest.split_first_chunk()?)));
        let damaged = || failure(409, "FileChanged", format!("'{}' is damaged. Remove it.", self.intent));
        let (key, (offset, bytes)) = parts.ok_or_else(damaged)?;
        self.carry_out(i64::from_le_bytes(*key), u64::from_le_bytes(*offset), bytes)
    }

    fn carry_out(&mut self, key: i64, offset: u64, bytes: &[u8]) -> Result<()> {
        self.write_the_rest(offset, bytes).at(self.path)?;
        self.mount.rename(&self.intent, &receipt_of(self.path, key)).at(self.path)
    }

    fn write_the_rest(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut written = Vec::new();
        self.file.seek(SeekFrom::Start(offset))?;
        (&self.file).take(bytes.len() as u64).read_to_end(&mut written)?;
        // Other bytes there are another program's.
        self.file.write_all(bytes.strip_prefix(written.as_slice()).unwrap_or(bytes))?;
        self.file.sync_data()
    }
}
