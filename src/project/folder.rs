use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use engine::{Artifact, ArtifactKind};
use walkdir::WalkDir;
use wdl::Problem;

use super::{SETTINGS_FILES, WORKFLOW, workflow_file};

/// How far below the root a misplaced workflow is looked for. The search is repeated at every reload.
const DEEPEST_SEARCH: usize = 8;

/// A project's files by their paths from its root, each with what it holds or why that can't be had.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    pub texts: BTreeMap<String, Result<String, Problem>>,
    /// The maps and schemas, as they were saved.
    pub artifacts: BTreeMap<String, Result<Bytes, Problem>>,
    /// The paths of the workflow files that are too deep to be published.
    pub nested: Vec<String>,
}

/// Reads the files that Millrace uses. What is hidden is passed over.
pub fn read_folder(root: &Path) -> Result<Contents> {
    let folders = folders_in(root).with_context(|| format!("cannot read the project folder {}", root.display()))?;
    let paths = SETTINGS_FILES.into_iter().map(String::from).chain(folders.iter().map(|name| workflow_file(name)));
    let texts = paths.filter_map(|path| read_text(&file_in(root, &path)).map(|text| (path, text))).collect();

    let mut artifacts = BTreeMap::new();
    for outer in folders.iter().filter(|name| name.eq_ignore_ascii_case("Artifacts")) {
        let inner = folders_in(&root.join(outer)).with_context(|| format!("cannot read the project's {outer}"))?;
        for folder in inner.iter().map(|inner| format!("{outer}/{inner}/")) {
            if ArtifactKind::of_path(&folder).is_some() {
                artifacts.extend(read_artifacts(root, &folder));
            }
        }
    }
    Ok(Contents { texts, artifacts, nested: nested_workflows(root) })
}

/// A project's file, with its name in any letter case, as Windows would find it.
pub fn file_in(folder: &Path, path: &str) -> PathBuf {
    let exact = folder.join(path);
    let namesake = || {
        let (name, entries) = (exact.file_name()?, fs::read_dir(exact.parent()?).ok()?);
        entries.flatten().filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()).min()
    };
    (!exact.exists()).then(namesake).flatten().unwrap_or(exact)
}

/// The folders of tools, and of build output, which holds copies of the workflows.
pub fn is_passed_over(folder: &str) -> bool {
    folder.starts_with('.') || ["node_modules", "bin", "obj"].contains(&folder)
}

pub fn nested_workflows(root: &Path) -> Vec<String> {
    let entries = WalkDir::new(root).max_depth(DEEPEST_SEARCH).into_iter();
    let searched = entries.filter_entry(|it| it.depth() == 0 || !is_passed_over(&it.file_name().to_string_lossy()));
    let nested =
        searched.flatten().filter(|entry| entry.depth() > 2 && entry.file_name().eq_ignore_ascii_case(WORKFLOW));
    let mut paths: Vec<_> = nested.map(|entry| path_from(root, entry.path())).collect();
    paths.sort();
    paths
}

fn path_from(root: &Path, file: &Path) -> String {
    let parts = file.strip_prefix(root).unwrap_or(file).iter().map(|part| part.to_string_lossy());
    parts.collect::<Vec<_>>().join("/")
}

fn folders_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    Ok(names.filter(|name| !name.starts_with('.') && folder.join(name).is_dir()).collect())
}

fn read_text(file: &Path) -> Option<Result<String, Problem>> {
    match fs::read(file) {
        Ok(bytes) => Some(wdl::decode(&bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => Some(Err(unreadable(error))),
    }
}

fn read_artifacts(root: &Path, folder: &str) -> impl Iterator<Item = (String, Result<Bytes, Problem>)> {
    let path_of = move |file: &Path| path_from(root, file);
    let entries = WalkDir::new(root.join(folder)).follow_links(true).into_iter();
    let visible = entries.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    visible.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_file() => Some((path_of(entry.path()), read_artifact(entry.path()))),
        Ok(_) => None,
        // Such as an editor's lock file, which is a link to nothing.
        Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) => None,
        Err(error) => Some((path_of(error.path()?), Err(unreadable(error)))),
    })
}

/// Of a file that is too large, just enough to show that it is.
fn read_artifact(file: &Path) -> Result<Bytes, Problem> {
    let mut bytes = Vec::new();
    let read = fs::File::open(file).and_then(|file| file.take(Artifact::LARGEST as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes.into()).map_err(unreadable)
}

fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::error("UnreadableFile", "", format!("The file can't be read: {error}."))
}
