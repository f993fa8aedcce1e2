//! How a command finds a server that the same user runs on this machine.
//!
//! Each server leaves a private file with its address and a token that lasts as long as its process. It keeps the file
//! locked, so a file that outlives its server is never trusted.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::auth::private;

#[derive(Serialize, Deserialize)]
pub struct LocalServer {
    pub url: String,
    pub token: String,
}

/// Withdraws the announcement when dropped.
pub struct Announcement {
    path: PathBuf,
    _lock: File,
}

impl LocalServer {
    pub fn announce(&self) -> io::Result<Announcement> {
        let folder = folder()?;
        private::create_folder(&folder)?;
        let path = folder.join(format!("{}.json", std::process::id()));
        let file = private::create_file(&path)?;
        file.lock_shared()?;
        serde_json::to_writer(&file, self)?;
        Ok(Announcement { path, _lock: file })
    }

    pub fn all() -> Vec<Self> {
        let entries = folder().and_then(fs::read_dir).into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::read(&entry.path())).collect()
    }

    fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let server = serde_json::from_reader(io::BufReader::new(&file)).ok()?;
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Some(server);
        }
        _ = fs::remove_file(path);
        None
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

pub fn folder() -> io::Result<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir).ok_or_else(|| io::Error::other("no home folder"))?;
    Ok(state.join("millrace").join("servers"))
}
