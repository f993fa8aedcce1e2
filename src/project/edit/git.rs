//! What an edit asks git: whether it would commit `local.settings.json`, and what the branches hold.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output};

use engine::{Error, Result};

use super::disk::{Content, FileChange, real_root, unwritable, within};
use super::journal::GIT_IGNORE;
use crate::project::{LOCAL_SETTINGS, file_in};

pub fn is_in_repository(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.ancestors().any(|folder| folder.join(".git").exists()))
}

/// The change that makes git ignore the local settings, if one is needed. Fails if git tracks them.
pub fn ignore_local_settings(root: &Path) -> Result<Option<FileChange>> {
    let root = real_root(root)?;
    let path = within(&root, &file_in(&root, LOCAL_SETTINGS), LOCAL_SETTINGS)?;
    let (folder, name) = (path.parent().unwrap_or(&root), path.file_name().unwrap_or_default().to_string_lossy());
    if !is_in_repository(folder) || ask(folder, &["check-ignore", "--quiet", "--", &name])?.status.success() {
        return Ok(None);
    }
    let from_root = |path: &Path| path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned();
    if !ask(folder, &["--literal-pathspecs", "ls-files", "--", &name])?.stdout.is_empty() {
        let file = from_root(&path);
        let message = format!(
            "Git tracks {file}, so this value would be committed. Run 'git rm --cached {file}' in the project folder, \
             which keeps the file, and save again."
        );
        return Err(Error::conflict("SettingsInGit", message));
    }

    // The last line of the nearest file overrules every other.
    let file = from_root(&folder.join(GIT_IGNORE));
    let old = match fs::read(root.join(&file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.map_err(unwritable(&file))?),
    };
    let new = with_line(old.as_deref().unwrap_or_default(), &pattern_for(&name));
    let content = |bytes: Vec<u8>| Content::Bytes(bytes.into());
    Ok(Some(FileChange { file, old: old.map(content), new: Some(content(new)) }))
}

/// The different texts that the local branches have for a file in the project's root.
pub fn on_branches(root: &Path, file: &str) -> Result<Vec<String>> {
    if !is_in_repository(root) {
        return Ok(Vec::new());
    }
    let lines =
        |arguments: &[&str]| ask(root, arguments).map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    let path = file_in(root, file);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut blobs = BTreeSet::new();
    for commit in lines(&["rev-parse", "--branches"])?.lines() {
        // An entry is the file's mode, type, id and name.
        blobs.extend(lines(&["ls-tree", commit, "--", &name])?.split_whitespace().nth(2).map(str::to_owned));
    }
    let text = |blob: &String| {
        ask(root, &["cat-file", "-p", blob]).map(|output| wdl::decode(&output.stdout).unwrap_or_default())
    };
    blobs.iter().map(text).collect()
}

/// Runs a command that only reads. Its status is 1 for a plain no.
fn ask(folder: &Path, arguments: &[&str]) -> Result<Output> {
    // A repository's configuration may name a program for git to run as its monitor.
    let output = Command::new("git").current_dir(folder).args(["-c", "core.fsmonitor="]).args(arguments).output();
    let reason = match output {
        Ok(output) if matches!(output.status.code(), Some(0 | 1)) => return Ok(output),
        Ok(output) => format!("It says: {}", String::from_utf8_lossy(&output.stderr).trim()),
        Err(error) => format!("It can't be run: {error}. Install it where the server runs."),
    };
    let message = format!("Git must tell whether it would commit {LOCAL_SETTINGS} before a value goes there. {reason}");
    Err(Error::conflict("GitUnavailable", message))
}

fn pattern_for(name: &str) -> String {
    let escaped = |letter: char| r"\*?[!# ".contains(letter).then_some('\\').into_iter().chain([letter]);
    name.chars().flat_map(escaped).collect()
}

fn with_line(file: &[u8], line: &str) -> Vec<u8> {
    let end: &[u8] = if file.windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let gap: &[u8] = if file.is_empty() || file.ends_with(b"\n") { b"" } else { end };
    [file, gap, line.as_bytes(), end].concat()
}
