use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wdl::Problem;

use super::{SETTINGS_FILES, workflow_file};

/// A project's files by their paths from its root, each with its text or why that can't be had.
pub type Contents = BTreeMap<String, Result<String, Problem>>;

/// Reads the files that Millrace uses. Hidden folders are passed over.
pub fn read_folder(root: &Path) -> Result<Contents> {
    let entries = fs::read_dir(root).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read the project folder {}", root.display()))?;
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let workflows =
        names.filter(|name| !name.starts_with('.') && root.join(name).is_dir()).map(|name| workflow_file(&name));
    let paths = SETTINGS_FILES.into_iter().map(String::from).chain(workflows);
    Ok(paths.filter_map(|path| read(&root.join(&path)).map(|text| (path, text))).collect())
}

fn read(file: &Path) -> Option<Result<String, Problem>> {
    match fs::read(file) {
        Ok(bytes) => Some(wdl::decode(&bytes)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
        Err(error) => Some(Err(Problem::error("UnreadableFile", "", format!("The file can't be read: {error}.")))),
    }
}
