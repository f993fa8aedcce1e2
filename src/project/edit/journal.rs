//! The record of an edit that is being written, by which a failure or the next start undoes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::project::is_passed_over;

/// Begins the name of a journal's folder, and of each of its files but [`GIT_IGNORE`].
const PREFIX: &str = ".millrace-";
pub const GIT_IGNORE: &str = ".gitignore";
/// The names of the plan's file before and after its last step.
const BEGUN: &str = ".millrace-begun";
const MADE: &str = ".millrace-made";

/// A move of a workflow's folder, by the workflow's names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Move {
    pub from: String,
    pub to: String,
}

#[derive(Serialize, Deserialize)]
struct Step {
    /// From the project's root, with no link on the way.
    path: PathBuf,
    /// The digest of the new content. Absent if the file is removed.
    digest: Option<Vec<u8>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Plan {
    steps: Vec<Step>,
    moved: Option<Move>,
}

/// A hidden folder with an edit's plan, and the old and the new content of its files. Git ignores it, since it may hold
/// secrets. It stays until it is closed or undone.
pub struct Journal {
    root: PathBuf,
    folder: PathBuf,
    plan: Plan,
}

impl Journal {
    /// `root` is the project's real path, and `parent` a folder in it.
    pub fn open(root: &Path, parent: &Path, moved: Option<Move>) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        write_synced(&folder.path().join(GIT_IGNORE), b"*\n")?;
        Ok(Self { root: root.to_owned(), folder: folder.keep(), plan: Plan { steps: Vec::new(), moved } })
    }

    /// Adds a step that gives `path` this content, or with none removes it.
    pub fn add(&mut self, path: &Path, content: Option<&[u8]>) {
        let path = path.strip_prefix(&self.root).unwrap_or(path).to_owned();
        self.plan.steps.push(Step { path, digest: content.map(digest_of) });
    }

    /// Where a step's old content waits for an undo, and its new content for its turn.
    pub fn copies(&self, step: usize) -> [PathBuf; 2] {
        ["old", "new"].map(|age| self.folder.join(format!("{PREFIX}{step}-{age}")))
    }

    pub fn moved(&self) -> Option<&Move> {
        self.plan.moved.as_ref()
    }

    /// Saves the plan, so that a start undoes its steps. One step alone can't be left half made, and needs none.
    pub fn begin(&self) -> io::Result<()> {
        if self.plan.steps.len() > 1 || self.plan.moved.is_some() {
            write_synced(&self.folder.join(BEGUN), &serde_json::to_vec(&self.plan)?)?;
            sync_folder_of(&self.folder.join(BEGUN));
            sync_folder_of(&self.folder);
        }
        Ok(())
    }

    /// Records that every step is made, so that a start keeps them.
    pub fn commit(&self) -> io::Result<()> {
        self.rename_plan(BEGUN, MADE)
    }

    /// Takes back the steps that were made. If that fails, the journal stays for the next start.
    pub fn undo(self) {
        match self.take_back() {
            Ok(()) => self.close(),
            Err(error) => tracing::error!("the edit in {} can't be undone: {error}", self.folder.display()),
        }
    }

    /// Also removes the folders that the edit has left empty, as git does.
    pub fn close(self) {
        // The plan goes first: without the copies, it would undo a replacement by removing the file.
        _ = [BEGUN, MADE].map(|plan| fs::remove_file(self.folder.join(plan)));
        _ = fs::remove_dir_all(&self.folder);
        for path in self.plan.steps.iter().map(|step| self.root.join(&step.path)).chain([self.folder.clone()]) {
            _ = path.ancestors().skip(1).take_while(|folder| *folder != self.root).try_for_each(fs::remove_dir);
        }
    }

    /// Undoes the edits that a crash has cut short, and removes their journals. Gives those whose steps were all made.
    pub fn recover(root: &Path) -> Vec<Self> {
        let Ok(root) = root.canonicalize() else { return Vec::new() };
        let mut made = Vec::new();
        for folder in journals_in(&root) {
            let read = |name| serde_json::from_slice::<Plan>(&fs::read(folder.join(name)).ok()?).ok();
            let [begun, whole] = [BEGUN, MADE].map(|name| read(name).filter(|plan| plan.stays_in(&root)));
            let journal = |plan| Self { root: root.clone(), folder: folder.clone(), plan };
            match (begun, whole) {
                (Some(plan), _) => {
                    tracing::warn!("an edit of the project was cut short, and is undone");
                    journal(plan).undo();
                }
                (None, whole) => made.push(journal(whole.unwrap_or_default())),
            }
        }
        made
    }

    fn take_back(&self) -> io::Result<()> {
        self.rename_plan(MADE, BEGUN)?;
        if let Some(Move { from, to }) = &self.plan.moved {
            // By the folder's own list, since some systems find a name in any letter case.
            let names = names_in(&self.root)?;
            if names.contains(to) && !names.contains(from) {
                rename_synced(&self.root.join(to), &self.root.join(from))?;
            }
        }
        for (index, step) in self.plan.steps.iter().enumerate().rev() {
            let (path, [old, new]) = (self.root.join(&step.path), self.copies(index));
            if new.exists() {
                continue;
            }
            if fs::read(&path).ok().as_deref().map(digest_of) != step.digest {
                tracing::warn!("{} is not as the edit left it, and stays as it is", step.path.display());
            } else if old.symlink_metadata().is_ok() {
                rename_synced(&old, &path)?;
            } else if step.digest.is_some() {
                fs::remove_file(&path)?;
            }
        }
        Ok(())
    }

    fn rename_plan(&self, from: &str, to: &str) -> io::Result<()> {
        let from = self.folder.join(from);
        if from.exists() { rename_synced(&from, &self.folder.join(to)) } else { Ok(()) }
    }
}

impl Plan {
    /// Whether it names only what is in the project. A journal may have come with a copy of someone else's folder.
    fn stays_in(&self, root: &Path) -> bool {
        let is_inside = |step: &Step| {
            let path = root.join(&step.path);
            path.ancestors()
                .skip(1)
                .find_map(|folder| folder.canonicalize().ok())
                .is_some_and(|it| it.starts_with(root))
        };
        self.steps.iter().all(is_inside)
            && self.moved.iter().flat_map(|moved| [&moved.from, &moved.to]).all(|name| wdl::is_workflow_name(name))
    }
}

/// A folder that has a journal's name but other files, such as `--data .millrace-data`, is none.
fn journals_in(root: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_dir() && (name.starts_with(PREFIX) || !is_passed_over(&name))
    });
    let named = entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let is_own = |name: &String| name.starts_with(PREFIX) || name == GIT_IGNORE;
    let folders = named.map(walkdir::DirEntry::into_path);
    folders.filter(|folder| names_in(folder).is_ok_and(|names| names.iter().all(is_own))).collect()
}

pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

fn digest_of(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA256, bytes).as_ref().to_vec()
}

fn write_synced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

pub fn rename_synced(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).map(|()| sync_folder_of(to))
}

/// Makes a file's name outlast a power cut, on the systems that can sync a folder.
fn sync_folder_of(path: &Path) {
    _ = path.parent().map(|folder| File::open(folder)?.sync_all());
}
