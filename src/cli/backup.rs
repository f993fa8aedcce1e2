//! `backup`, `restore` and `verify`, which open the store themselves and need no server.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use store::Location;
use tempfile::NamedTempFile;

use super::data::DataArgs;
use super::output;
use super::scratch::Scratch;

#[derive(clap::Args)]
#[command(after_help = "A backup doesn't hold the secret key, and is of no use without it. Keep the two apart.")]
pub struct Args {
    /// The backup
    file: PathBuf,

    #[command(flatten)]
    data: DataArgs,
}

pub async fn back_up(Args { file, data }: Args) -> Result<()> {
    ensure!(!file.exists(), "{} is there already: choose another name", file.display());
    let cannot_write = || format!("cannot write {}", file.display());
    // It gets its name only once it is whole.
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = Scratch::new_in(folder).with_context(cannot_write)?;
    let unfinished = NamedTempFile::new_in(scratch.path()).with_context(cannot_write)?;
    data.location()?.back_up(unfinished.path()).await?;
    unfinished.as_file().sync_all().with_context(cannot_write)?;
    unfinished.persist_noclobber(&file).with_context(cannot_write)?;
    output::print([format!("Wrote {}. It doesn't hold the secret key: keep a copy of that elsewhere.", file.display())])
}

pub async fn restore(Args { file, data }: Args) -> Result<()> {
    let location = data.location()?;
    if let Location::Folder(_) = location {
        data.make_folder()?;
    }
    location.restore(&file).await?;
    output::print([format!(
        "Restored {}. Serve it with its secret key, in {} or MILLRACE_SECRET_KEY.\n\
         Runs that were open at the backup will go on from there, and repeat the calls that they have made since.",
        file.display(),
        data.key_file()?.display()
    )])
}

pub async fn verify(data: DataArgs) -> Result<ExitCode> {
    let mut faults = data.location()?.faults().await?;
    faults.extend(data.secret_key().await.err().map(|error| format!("{error:#}")));
    let is_sound = faults.is_empty();
    faults.extend(is_sound.then(|| "The store is sound, and the secret key opens it.".to_owned()));
    output::print(faults)?;
    Ok(output::exit_code(is_sound))
}
