use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::output;

/// Each file of `examples/` by its path, from build.rs.
static EXAMPLES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// The secrets of connections go into `local.settings.json`.
static GIT_IGNORE: (&str, &[u8]) = (".gitignore", b"local.settings.json\n");

#[derive(clap::Args)]
pub struct Args {
    /// Made if missing. No file in it is replaced
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<()> {
    for (name, _) in EXAMPLES {
        ensure!(!folder.join(name).exists(), "{} is there already: choose another folder", folder.join(name).display());
    }
    let ignored = Some(&GIT_IGNORE).filter(|(name, _)| !folder.join(name).exists());
    for (name, content) in EXAMPLES.iter().chain(ignored) {
        let file = folder.join(name);
        let made = file.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::write(&file, content)).with_context(|| format!("cannot write {}", file.display()))?;
    }
    output::print([format!(
        "Wrote the example project. Serve it with:\n\n    millrace serve --project {} --editable",
        folder.display()
    )])
}
