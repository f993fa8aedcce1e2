//! C libraries that change what the system does for a server.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{Millrace, eventually};

/// Builds `NAME.c` of this folder, and has the server load it.
pub fn preloading(server: Millrace, name: &str) -> Millrace {
    let source = format!("{}/tests/server/harness/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let (mut compiler, library) = (Command::new("cc"), server.path(&format!("{name}.so")));
    compiler.args(["-shared", "-fPIC", "-Wall", "-Werror", &source, "-o"]).arg(&library);
    assert!(compiler.status().unwrap().success());
    server.variable("LD_PRELOAD", library.to_str())
}

/// Holds up a server at a chosen point of its writing.
pub struct Pause(PathBuf);

impl Pause {
    pub fn of(server: Millrace) -> (Millrace, Self) {
        let file = server.path("pause");
        (preloading(server, "pause").variable("PAUSE_FILE", file.to_str()), Self(file))
    }

    /// The server will wait when it syncs a file or a folder whose path ends so. It goes on from an earlier pause.
    pub fn set(&self, end: &str) {
        let next = self.0.with_extension("next");
        fs::write(&next, end).and_then(|()| fs::rename(&next, &self.0)).unwrap();
    }

    pub async fn reached(&self) {
        eventually("the pause", async || fs::read_to_string(&self.0).unwrap().ends_with('\n').then_some(())).await;
    }

    pub fn release(&self) {
        fs::remove_file(&self.0).unwrap();
    }
}
