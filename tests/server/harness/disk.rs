use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::Millrace;

/// A small file system for one of a server's folders. It is mounted in a namespace of its own, which takes no privilege.
pub struct Disk {
    holder: Child,
    /// As seen from outside the namespace.
    pub folder: PathBuf,
}

impl Disk {
    /// For the data folder.
    pub fn under(server: Millrace, mebibytes: u32) -> (Millrace, Self) {
        Self::at(server, "data", mebibytes)
    }

    /// Gives the server too, which now runs in that namespace.
    pub fn at(server: Millrace, folder: &str, mebibytes: u32) -> (Millrace, Self) {
        let data = server.path(folder);
        fs::create_dir(&data).unwrap();
        let script = format!(r#"mount -t tmpfs -o size={mebibytes}m disk "$0" && echo && cat"#);
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(&data);
        let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mounted = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(mounted.is_some(), "this test needs user namespaces");
        let (id, home) = (holder.id(), server.path(""));
        let enter = format!(
            r#"exec nsenter --target {id} --user --mount --preserve-credentials env --chdir '{}' "$0" "$@""#,
            home.display()
        );
        (server.capped().after(&enter), Self { holder, folder: format!("/proc/{id}/root{}", data.display()).into() })
    }

    /// As another program would, to the last byte.
    pub fn fill(&self) {
        let mut file = File::options().create(true).append(true).open(self.folder.join("filler")).unwrap();
        assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    pub fn remove_filler(&self) {
        fs::remove_file(self.folder.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // This closes its input first.
        _ = self.holder.wait();
    }
}
