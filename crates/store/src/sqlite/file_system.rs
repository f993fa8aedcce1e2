//! Tells a network file system, on which SQLite's locks and its log's shared memory don't hold.

use std::io;
use std::path::Path;

/// The kind of the file system that a folder is on, if that is a network's.
#[cfg(target_os = "linux")]
pub fn network_kind(folder: &Path) -> io::Result<Option<String>> {
    use std::os::unix::fs::MetadataExt;

    /// As the kernel names them, and after `fuse.` as their drivers do.
    const KINDS: &str = "nfs nfs4 cifs smb3 smbfs afs ceph lustre beegfs gpfs gfs2 ocfs2 glusterfs ceph-fuse sshfs s3fs \
                         rclone gcsfuse blobfuse blobfuse2 juicefs";

    let device = folder.metadata()?.dev();
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    // A chroot may have no /proc.
    let mounts = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
    let mounts = String::from_utf8_lossy(&mounts);
    let mount = mounts.lines().find(|mount| mount.split(' ').nth(2) == Some(&device));
    let kind = mount.and_then(|mount| mount.split_once(" - ")?.1.split(' ').next());
    let kind = kind.map(|kind| kind.trim_start_matches("fuse."));
    Ok(kind.filter(|kind| KINDS.split(' ').any(|known| known == *kind)).map(str::to_owned))
}

#[cfg(target_os = "macos")]
pub fn network_kind(folder: &Path) -> io::Result<Option<String>> {
    const MNT_LOCAL: u32 = 0x1000;

    let mount = rustix::fs::statfs(folder)?;
    let kind = mount.f_fstypename.iter().take_while(|byte| **byte != 0).map(|byte| char::from(*byte as u8));
    Ok((mount.f_flags & MNT_LOCAL == 0).then(|| kind.collect()))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn network_kind(folder: &Path) -> io::Result<Option<String>> {
    Ok(folder.canonicalize()?.to_string_lossy().starts_with(r"\\?\UNC\").then(|| "a share".to_owned()))
}
