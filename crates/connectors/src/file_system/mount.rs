//! A connection's folder. Every path is opened through its handle, which `cap-std` lets nothing leave.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, Metadata};
use engine::connector::Parameters;
use expr::Failure;

use super::error::{At, Result, failure, not_found};
use super::path::{FilePath, SCRATCH};

const NOT_ABSOLUTE: &str = "is not an absolute path on this machine. A share must be mounted first";

/// What a connection's `mountPath` may name.
#[derive(Debug, Clone, Default)]
pub struct Folders {
    /// Where a relative one is. Folders are made there as they are needed.
    pub own: Option<PathBuf>,
    /// An absolute one must be within one of these. Empty allows any.
    pub allowed: Vec<PathBuf>,
    /// It must neither hold one of these nor be within one.
    pub protected: Vec<PathBuf>,
}

pub struct Mount {
    pub dir: Dir,
    /// Absolute, with no links.
    pub root: PathBuf,
    is_own: bool,
}

pub struct Entry {
    pub path: FilePath,
    /// Of what it leads to, if it is a link.
    pub metadata: Metadata,
    pub is_link: bool,
}

impl Folders {
    pub fn open(&self, connection: Parameters) -> Result<Mount> {
        let text = connection.required_text("mountPath")?;
        check_mount_path(connection)?;
        let refused = |why: String| not_allowed(&text, &why);
        let unusable = |error: io::Error| {
            failure(400, "InvalidMountPath", format!("The mountPath '{text}' can't be opened: {error}."))
        };
        let is_own = !Path::new(&text).is_absolute();
        let folder = match &self.own {
            _ if !is_own => PathBuf::from(&text),
            Some(own) => {
                let folder = own.join(FilePath::default().join(&text)?);
                std::fs::create_dir_all(&folder).map(|()| folder).map_err(unusable)?
            }
            None => return Err(not_allowed(&text, NOT_ABSOLUTE)),
        };
        let root = folder.canonicalize().map_err(unusable)?;
        if !self.own.as_deref().is_some_and(|own| root.starts_with(resolved(own))) {
            let overlaps = |other: &PathBuf| root.starts_with(other) || other.starts_with(&root);
            if let Some(protected) = self.protected.iter().map(|folder| resolved(folder)).find(overlaps) {
                return Err(refused(format!("overlaps {}, where Millrace has its own secrets", protected.display())));
            }
            if !self.allowed.is_empty() && !self.allowed.iter().any(|allowed| root.starts_with(resolved(allowed))) {
                return Err(refused("is not within a folder that --allow-folder names".into()));
            }
        }
        Ok(Mount { dir: Dir::open_ambient_dir(&root, ambient_authority()).map_err(unusable)?, root, is_own })
    }
}

/// `\\server\share` or `C:\in` must not quietly become a local folder.
pub fn check_mount_path(connection: Parameters) -> Result<()> {
    let text = connection.required_text("mountPath")?;
    let is_foreign = !Path::new(&text).is_absolute() && text.contains(['\\', ':', '~']);
    if is_foreign { Err(not_allowed(&text, NOT_ABSOLUTE)) } else { Ok(()) }
}

fn not_allowed(mount_path: &str, why: &str) -> Failure {
    failure(403, "FolderNotAllowed", format!("The mountPath '{mount_path}' {why}."))
}

fn resolved(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}

impl Mount {
    /// Names a file whichever connection leads to it.
    pub fn location(&self, path: &FilePath) -> String {
        self.root.join(path).to_string_lossy().into_owned()
    }

    /// None if there is nothing of that name. Whatever isn't a plain file is refused: opening a pipe could hang.
    pub fn find(&self, path: &FilePath) -> Result<Option<Metadata>> {
        match self.dir.metadata(path).unless_absent().at(path)? {
            Some(other) if !other.is_file() => Err(failure(400, "InvalidPath", format!("'{path}' is not a file."))),
            found => Ok(found),
        }
    }

    pub fn open(&self, path: &FilePath) -> Result<(File, Metadata)> {
        self.find(path)?.ok_or_else(|| not_found(path))?;
        let file = self.dir.open(path).at(path)?;
        let metadata = file.metadata().at(path)?;
        Ok((file, metadata))
    }

    /// In order of name, without the links that lead nowhere or outside.
    pub fn entries(&self, folder: &FilePath) -> Result<Vec<Entry>> {
        if self.is_own {
            self.make_folder(folder)?;
        }
        let mut entries = Vec::new();
        for entry in self.dir.read_dir(folder).at(folder)? {
            let entry = entry.at(folder)?;
            let path = folder.child(&entry.file_name().to_string_lossy());
            let Some(own) = entry.metadata().unless_absent().at(&path)? else { continue };
            let is_link = own.is_symlink();
            let metadata = if is_link { self.dir.metadata(&path).ok() } else { Some(own) };
            if let Some(metadata) = metadata.filter(|_| !path.name().starts_with(SCRATCH)) {
                entries.push(Entry { path, metadata, is_link });
            }
        }
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(entries)
    }

    pub fn make_folder(&self, folder: &FilePath) -> Result<()> {
        if self.dir.open_dir(folder).unless_absent().at(folder)?.is_some() || folder.is_root() {
            return Ok(());
        }
        self.make_folder(&folder.parent())?;
        match self.dir.create_dir(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error).at(folder),
            _ => self.sync_name(folder),
        }
    }

    /// Makes it last through a power cut that `path` has appeared or gone.
    pub fn sync_name(&self, path: &FilePath) -> Result<()> {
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

    /// Fails if `to` exists.
    pub fn rename_to_new(&self, from: &FilePath, to: &FilePath) -> io::Result<()> {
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
