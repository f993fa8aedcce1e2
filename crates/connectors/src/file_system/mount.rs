//! A connection's folder. Every path is opened through its handle, which `cap-std` lets nothing leave.

use std::any::Any;
use std::collections::HashSet;
use std::fs::TryLockError;
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use cap_std::fs::{Dir, Metadata, OpenOptions};

use super::writers;
use crate::file_store::error::{At, Result};
use crate::file_store::path::FilePath;
use crate::file_store::store::{Entry, FileStore, Source, Stat};

pub struct Mount {
    pub dir: Dir,
    /// Absolute, with no links.
    pub root: PathBuf,
    /// It is among Millrace's own, where folders are made as they are needed.
    pub is_own: bool,
}

impl From<Metadata> for Stat {
    fn from(metadata: Metadata) -> Self {
        #[cfg(unix)]
        let (number, changed) = {
            use cap_std::fs::MetadataExt;
            (metadata.ino(), metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let (number, changed) = (0, 0);
        let modified = metadata.modified().map_or(UNIX_EPOCH, |time| time.into_std());
        let created = metadata.created().ok().map(|time| time.into_std());
        // An inode's number is used again at once, so it takes the time of birth too, which not every file system has.
        let tells_files_apart = cfg!(unix) && created.is_some_and(|time| time > UNIX_EPOCH);
        let (is_file, is_folder, size) = (metadata.is_file(), metadata.is_dir(), metadata.len());
        let created = created.unwrap_or(modified);
        Self { is_file, is_folder, size, created, modified, changed, number, tells_files_apart }
    }
}

impl FileStore for Mount {
    fn location(&self, path: &FilePath) -> String {
        self.root.join(path).to_string_lossy().into_owned()
    }

    fn list(&self, folder: &FilePath) -> Result<Vec<Entry>> {
        if self.is_own {
            self.make_folder(folder)?;
        }
        let mut entries = Vec::new();
        for entry in self.dir.read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            let path = folder.child(&entry.file_name().to_string_lossy());
            let Some(own) = entry.metadata().unless_absent().at(&path)? else { continue };
            let is_link = own.is_symlink();
            let stat = if is_link { self.stat(&path).ok() } else { Some(own.into()) };
            entries.extend(stat.map(|stat| Entry { path, stat, is_link }));
        }
        Ok(entries)
    }

    fn stat(&self, path: &FilePath) -> io::Result<Stat> {
        self.dir.metadata(path).map(Stat::from)
    }

    fn read(&self, path: &FilePath) -> io::Result<(Box<dyn Source>, Stat)> {
        let file = self.dir.open(path)?;
        file.metadata().map(|metadata| (Box::new(file.into_std()) as _, metadata.into()))
    }

    fn read_unless_locked(&self, path: &FilePath) -> io::Result<Box<dyn Source>> {
        let file = self.dir.open(path)?.into_std();
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => Err(ErrorKind::WouldBlock.into()),
            _ => Ok(Box::new(file)),
        }
    }

    fn open_for_writing(&self, names: &HashSet<&str>) -> HashSet<i64> {
        writers::open_for_writing(names)
    }

    fn write(&self, path: &FilePath, source: &mut dyn Read, replaces: &FilePath) -> io::Result<Stat> {
        let mut file = self.dir.open_with(path, OpenOptions::new().write(true).create_new(true))?;
        // Some network shares have no permissions to set.
        _ = self.dir.metadata(replaces).and_then(|former| file.set_permissions(former.permissions()));
        io::copy(source, &mut file)?;
        file.sync_all()?;
        file.metadata().map(Stat::from)
    }

    fn rename(&self, from: &FilePath, to: &FilePath) -> io::Result<()> {
        self.dir.rename(from, &self.dir, to)
    }

    fn delete(&self, path: &FilePath) -> io::Result<()> {
        self.dir.remove_file(path)
    }

    /// Paths ignore letter case, as on Azure's shares. One that can't be looked up is left for its action to refuse.
    fn is_exact(&self, path: &FilePath) -> bool {
        !self.dir.symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    /// None for a folder that is yet to be made, or a drop folder that is closed to reading.
    fn names_in(&self, folder: &FilePath) -> Vec<String> {
        let entries = self.dir.read_dir(folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// None where a folder can't be locked, as on Windows, which ignores case itself.
    fn lock_names(&self) -> Option<Box<dyn Any>> {
        let root = self.dir.open(FilePath::default()).ok()?.into_std();
        root.lock().ok().map(|()| Box::new(root) as _)
    }

    fn make_folder(&self, folder: &FilePath) -> Result<()> {
        if self.dir.open_dir(folder).unless_absent().at(folder)?.is_some() || folder.is_root() {
            return Ok(());
        }
        self.make_folder(&folder.parent())?;
        match self.dir.create_dir(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error).at(folder),
            _ => self.sync_name(folder),
        }
    }

    fn sync_name(&self, path: &FilePath) -> Result<()> {
        // Windows has no such call.
        if cfg!(windows) {
            return Ok(());
        }
        let folder = path.parent();
        match self.dir.open(&folder).and_then(|folder| folder.sync_all()) {
            // Nor have some network shares, and a drop folder may be closed to reading.
            Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::PermissionDenied) => Ok(()),
            synced => synced.at(&folder),
        }
    }

    fn rename_to_new(&self, from: &FilePath, to: &FilePath) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{RenameFlags, renameat_with};
            let (source, target) = (self.dir.open_dir(from.parent())?, self.dir.open_dir(to.parent())?);
            match renameat_with(&source, from.name(), &target, to.name(), RenameFlags::NOREPLACE) {
                // NFS can't check and rename in one step.
                Err(rustix::io::Errno::INVAL) => {}
                renamed => return Ok(renamed?),
            }
        }
        if self.dir.try_exists(to)? {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.dir.rename(from, &self.dir, to)
    }
}
