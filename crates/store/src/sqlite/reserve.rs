//! Room that is set aside on the disk, and given up when that is full: starting and pruning both need to write.
//!
//! While any of it is spent, runs can't write, so that they don't take that room too.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use fs4::FileExt;

const FILE: &str = "millrace.reserve";
const BYTES: u64 = 32 << 20;
/// A disk with less than this free counts as full.
const LEAST_FREE: u64 = 4 << 20;
/// A running server leaves this much, or a program that keeps filling the disk would get it all.
const KEPT_FOR_STARTING: u64 = 4 << 20;

pub struct Reserve {
    folder: PathBuf,
    is_whole: AtomicBool,
}

impl Reserve {
    /// It counts as spent until the first [`Self::refill`].
    pub fn of(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), is_whole: AtomicBool::new(false) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Ordering::Relaxed)
    }

    /// Whether the disk can take this much more without being full.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        !fs4::available_space(&self.folder).is_ok_and(|free| free < bytes + LEAST_FREE)
    }

    pub fn make_room_to_open(&self) {
        if !self.has_room_for(0) {
            self.halve(0);
        }
    }

    pub fn spend_if_full(&self) {
        if !self.has_room_for(0) {
            self.spend();
        }
    }

    pub fn spend(&self) {
        self.halve(KEPT_FOR_STARTING);
    }

    /// Only half goes at a time, since another program may take that room first.
    fn halve(&self, kept: u64) {
        self.is_whole.store(false, Ordering::Relaxed);
        let file = File::options().write(true).open(self.folder.join(FILE));
        // With nothing to give up, the write that needs the room reports the fault.
        _ = file.and_then(|file| {
            let held = file.metadata()?.len();
            file.set_len((held / 2).max(kept.min(held)))
        });
    }

    /// False if there isn't room for it yet, with some to spare.
    pub fn refill(&self) -> bool {
        let is_whole = self.allocate().is_ok();
        self.is_whole.store(is_whole, Ordering::Relaxed);
        is_whole
    }

    fn allocate(&self) -> io::Result<()> {
        let file = File::options().write(true).create(true).truncate(false).open(self.folder.join(FILE))?;
        let held = file.metadata()?.len();
        if !self.has_room_for(BYTES.saturating_sub(held) + LEAST_FREE) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        match file.allocate(BYTES) {
            // Such a file system keeps no room, but the rest works on it.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(()),
            // A quota may have let it take a part.
            Err(error) => file.set_len(held).and(Err(error)),
            Ok(()) => Ok(()),
        }
    }
}
