//! Finds a writer that has paused, as a stalled upload has, by the file that it still has open.

use std::collections::HashSet;

/// The identities of the files with these names that a process has open for writing. Only this user's processes can
/// be seen, or all for root.
#[cfg(target_os = "linux")]
pub fn open_for_writing(names: &HashSet<&str>) -> HashSet<i64> {
    use std::fs::{self, DirEntry};
    use std::path::PathBuf;

    use cap_std::fs::Metadata;

    use crate::file_store::stamp::Stamp;

    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let identity = |descriptor: DirEntry| {
        // The name comes first, because asking about a file on a share that has gone would hang.
        let target = fs::read_link(descriptor.path()).ok()?;
        // The link's own permissions say how the file was opened.
        let is_written =
            names.contains(target.file_name()?.to_str()?) && !descriptor.metadata().ok()?.permissions().readonly();
        let metadata = is_written.then(|| fs::metadata(descriptor.path()))?.ok()?;
        Some(Stamp::of(&Metadata::from_just_metadata(metadata).into()).identity)
    };
    entries("/proc".into()).flat_map(|process| entries(process.path().join("fd"))).filter_map(identity).collect()
}

#[cfg(not(target_os = "linux"))]
pub fn open_for_writing(_: &HashSet<&str>) -> HashSet<i64> {
    HashSet::new()
}
