use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use api::path;
use api::project::Export;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use engine::{Artifact, ArtifactKind};
use serde_json::json;

use super::client::ServerArgs;
use super::output::{self, counted};
use crate::project::{self, SETTINGS_FILES};

#[derive(clap::Args)]
#[command(after_help = "App settings, secure parameters and the secrets of connections are written as null.")]
pub struct Args {
    /// The folder to write; made if missing
    folder: PathBuf,

    /// Write into a folder that isn't empty. Its workflows, maps and schemas are replaced, and its settings files are kept
    #[arg(long)]
    force: bool,

    /// Print the files that were written as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    server: ServerArgs,
}

pub async fn run(args: Args) -> Result<()> {
    let folder = &args.folder;
    let is_empty = fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_none());
    ensure!(is_empty || args.force, "{} is not empty: choose another folder, or pass --force", folder.display());

    let Export { mut files, artifacts } = args.server.client()?.get(path::EXPORT).await?;
    for file in files.keys() {
        let is_known =
            project::workflow_name(file).map_or(SETTINGS_FILES.contains(&file.as_str()), wdl::is_workflow_name);
        ensure!(is_known, "the server sent '{file}', which is not a file of a project");
    }
    // The folder's own settings may hold the secrets that an export lacks.
    files.retain(|file, _| project::workflow_name(file).is_some() || !folder.join(file).exists());
    let mut files: BTreeMap<_, _> = files.into_iter().map(|(file, text)| (file, text.into_bytes())).collect();
    for (file, encoded) in artifacts {
        let artifact = decode(&file, &encoded);
        let artifact = artifact.with_context(|| format!("the server sent '{file}', which is not a map or a schema"))?;
        files.insert(file, artifact.bytes.into());
    }
    for (file, bytes) in &files {
        let path = folder.join(file);
        write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }

    let workflows = counted(files.keys().filter_map(|file| project::workflow_name(file)).count(), "workflow");
    output::print([match args.json {
        true => json!({"folder": folder.display().to_string(), "files": Vec::from_iter(files.keys())}).to_string(),
        false => format!("Wrote {workflows} to {}. Secrets are left out: fill in each null.", folder.display()),
    }])
}

fn decode(file: &str, encoded: &str) -> Option<Artifact> {
    let (kind, name) = ArtifactKind::of_path(file)?;
    Artifact::checked(kind, name, BASE64_STANDARD.decode(encoded).ok()?.into()).ok()
}

fn write(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
