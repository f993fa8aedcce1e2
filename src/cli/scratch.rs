//! A hidden folder for a file that is being written, which is removed however the process ends.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Child;

use tempfile::TempDir;

const PREFIX: &str = ".millrace-unfinished-";
const LOCK_FILE: &str = "lock";

pub struct Scratch {
    // The lock is closed first, since Windows removes no open file.
    _lock: File,
    folder: TempDir,
    _janitor: Option<Child>,
}

impl Scratch {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        remove_abandoned(parent);
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let janitor = janitor_of(folder.path());
        let lock = File::create(folder.path().join(LOCK_FILE))?;
        // Where locks don't work, nobody takes it for abandoned either.
        _ = lock.try_lock();
        Ok(Self { _lock: lock, folder, _janitor: janitor })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// What a power cut left, or a kill that took the janitor too.
fn remove_abandoned(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for folder in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let lock = File::options().write(true).open(folder.path().join(LOCK_FILE));
        if lock.is_ok_and(|lock| lock.try_lock().is_ok()) {
            _ = fs::remove_dir_all(folder.path());
        }
    }
}

/// A process that removes the folder when its input closes, which even SIGKILL of this one brings about.
/// A file without a name would need none, but SQLite can't write to one.
#[cfg(unix)]
fn janitor_of(folder: &Path) -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$0""#]).arg(folder).process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn janitor_of(_: &Path) -> Option<Child> {
    None
}
