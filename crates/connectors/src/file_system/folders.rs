//! Which folders a connection may name.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use expr::Failure;

use super::mount::Mount;
use crate::file_store::error::{Result, failure};
use crate::file_store::path::FilePath;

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

impl Folders {
    pub(super) fn open(&self, text: &str) -> Result<Mount> {
        let refused = |why: String| not_allowed(text, &why);
        let unusable = |error: io::Error| {
            failure(400, "InvalidMountPath", format!("The mountPath '{text}' can't be opened: {error}."))
        };
        let is_own = !Path::new(text).is_absolute();
        let folder = match &self.own {
            _ if !is_own => PathBuf::from(text),
            Some(own) => {
                let folder = own.join(FilePath::parse(text)?);
                std::fs::create_dir_all(&folder).map(|()| folder).map_err(unusable)?
            }
            None => return Err(not_allowed(text, NOT_ABSOLUTE)),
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

/// Refuses `\\server\share` and `C:\in`, which must not quietly become local folders.
pub fn check_is_local(text: &str) -> Result<()> {
    let is_foreign = !Path::new(text).is_absolute() && text.contains(['\\', ':', '~']);
    // `millrace check` prints this, so it doesn't quote a value that may come from an app setting.
    if is_foreign { Err(failure(403, "FolderNotAllowed", format!("The 'mountPath' {NOT_ABSOLUTE}."))) } else { Ok(()) }
}

fn not_allowed(mount_path: &str, why: &str) -> Failure {
    failure(403, "FolderNotAllowed", format!("The mountPath '{mount_path}' {why}."))
}

fn resolved(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.to_owned())
}
