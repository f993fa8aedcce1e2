//! Which folders a file connection may name.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use connectors::Folders;

use super::data::default_folder;
use super::local_servers;

#[derive(clap::Args)]
pub struct FolderArgs {
    /// Let a file connection's absolute mountPath be only this folder or one within it; may be repeated [default: any]
    #[arg(long, env = "MILLRACE_ALLOW_FOLDER", value_name = "DIR", value_delimiter = ',')]
    allow_folder: Vec<PathBuf>,
}

impl FolderArgs {
    pub fn beside(&self, data: Option<PathBuf>) -> Result<Folders> {
        for folder in &self.allow_folder {
            ensure!(folder.is_dir(), "--allow-folder {} is not a folder", folder.display());
        }
        // Each holds credentials: /proc has this process's environment.
        let protected = [data.clone(), default_folder(), local_servers::folder().ok(), Some("/proc".into())];
        Ok(Folders {
            own: data.map(|data| data.join("files")),
            allowed: self.allow_folder.clone(),
            protected: protected.into_iter().flatten().collect(),
        })
    }
}
