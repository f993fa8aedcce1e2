//! Changing the files of a project that is served with `--editable`.
//!
//! An [`Edit`] gathers changes, tries the project as they would leave it, writes the files, and publishes the folder
//! as for any other change.

mod disk;
mod git;
mod journal;
mod rename;
mod resources;
mod secrets;
mod workflows;

use std::sync::Arc;

use engine::{Engine, Error, Published, Release, Result};
use serde::de::IgnoredAny;
use serde_json::json;
use store::PendingEntry;
use tokio::sync::{Mutex, OwnedMutexGuard};
use wdl::json::PointerError;
use wdl::plan::same_name;
use wdl::{Json, Problem};

use self::disk::{Content, FileChange};
use self::journal::{Journal, Move};
pub use self::workflows::check_new_name;
use super::watch::Loader;
use super::{Contents, HOST, LOCAL_SETTINGS, Project, workflow_file, workflow_name};

pub struct EditableFolder(pub(super) Arc<Mutex<Loader>>);

/// Holds off other edits and reloads for as long as it lasts.
pub struct Edit {
    loader: OwnedMutexGuard<Loader>,
    engine: Engine,
    /// The files as they were published before the edit began, which is all that its author can have seen.
    seen: Contents,
    /// The files as they are.
    current: Contents,
    changes: Vec<FileChange>,
    moved: Option<Move>,
    /// Workflows to enable or disable in the commit that publishes them.
    switches: Vec<(String, bool)>,
    /// Whether it gives the local settings a value that must stay out of git.
    has_secret: bool,
}

impl EditableFolder {
    /// Publishes what has changed on disk first, so that preconditions are checked against that.
    pub async fn edit(&self) -> Result<Edit> {
        let mut loader = self.0.clone().lock_owned().await;
        let seen = loader.published.clone();
        loader.reload().await.map_err(not_loaded)?;
        let (engine, current) = (loader.engine.clone(), loader.published.clone());
        Ok(Edit { loader, engine, seen, current, changes: vec![], moved: None, switches: vec![], has_secret: false })
    }
}

impl Loader {
    /// Undoes or finishes the edits that a crash has cut short.
    pub(super) async fn recover(&mut self) -> Result<()> {
        let root = self.folder.clone();
        for journal in blocking(move || Journal::recover(&root)).await? {
            if let Some(moved) = journal.moved() {
                self.publish_edit(Some(moved), Vec::new(), |_| {}).await?;
                rename::follow(&self.engine, &*self.store, moved).await?;
            }
            blocking(|| journal.close()).await?;
        }
        Ok(())
    }

    /// Publishes the folder as an edit has left it. A workflow that has moved keeps its switch.
    async fn publish_edit(
        &mut self,
        moved: Option<&Move>,
        mut switches: Vec<(String, bool)>,
        credit: impl FnOnce(&mut Release),
    ) -> Result<Vec<Published>> {
        let contents = self.read().await.map_err(not_loaded)?;
        if let Some(Move { from, to }) = moved.filter(|moved| !same_name(&moved.from, &moved.to)) {
            let rows = self.store.workflows().await?;
            let old = rows.iter().find(|row| row.version.is_some() && same_name(&row.identity.name, from));
            switches.extend(old.map(|old| (to.clone(), old.enabled)));
            self.reports.send_modify(|report| _ = report.former_names.insert(to.clone(), from.clone()));
        }
        let adjust = |release: &mut Release| {
            credit(release);
            for workflow in &mut release.workflows {
                let switch = switches.iter().find(|(name, _)| same_name(name, &workflow.name));
                workflow.enabled = switch.map(|(_, enabled)| *enabled).or(workflow.enabled);
            }
        };
        self.publish(contents, adjust).await
    }
}

impl Edit {
    /// Gives what became of each workflow. `author` and `comment` go on the new versions.
    pub async fn commit(self, author: &str, comment: Option<String>) -> Result<Vec<Published>> {
        // On a task of its own, since a caller that hangs up must not leave it half made.
        let work = PendingEntry::scope(PendingEntry::current(), self.write_and_publish(author.to_owned(), comment));
        tokio::spawn(work).await.map_err(|panic| not_loaded(panic.into()))?
    }

    async fn write_and_publish(mut self, author: String, comment: Option<String>) -> Result<Vec<Published>> {
        self.changes.retain(|change| change.old != change.new);
        self.check().await?;
        let journal = match self.write().await {
            Ok(journal) => journal,
            Err(refusal) => {
                // The author is about to read what changed on disk.
                _ = self.loader.reload().await;
                return Err(refusal);
            }
        };
        let credit = |release: &mut Release| (release.author, release.comment) = (author, comment);
        let published = self.loader.publish_edit(self.moved.as_ref(), self.switches, credit).await;
        let Some(journal) = journal else { return published };
        if published.is_err() {
            // The store may have taken it all the same.
            self.loader.is_stale = true;
            return blocking(|| journal.undo()).await.and(published);
        }
        if let Some(moved) = &self.moved {
            // If this fails, the journal stays, and the next start tries again.
            rename::follow(&self.engine, &*self.loader.store, moved).await?;
        }
        blocking(|| journal.close()).await.and(published)
    }

    async fn write(&mut self) -> Result<Option<Journal>> {
        let (root, moved) = (self.loader.folder.clone(), self.moved.clone());
        let mut changes = std::mem::take(&mut self.changes);
        // Git ignores a secret before it is in place, and it is in place before the file that refers to it.
        changes.sort_by_key(|change| change.file != LOCAL_SETTINGS);
        let has_secret = self.has_secret && changes.iter().any(|change| change.file == LOCAL_SETTINGS);
        let write = move || {
            if has_secret && let Some(ignored) = git::ignore_local_settings(&root)? {
                changes.insert(0, ignored);
            }
            disk::apply(&root, &changes, moved)
        };
        blocking(write).await?
    }

    /// Refuses changes that would leave one of their files with an error, or set a limit that a workflow is over.
    async fn check(&self) -> Result<()> {
        let (project, _) = self.try_out().await?;
        let moved = self.moved.as_ref().map(|moved| workflow_file(&moved.to));
        let broken = self.changes.iter().map(|change| &change.file).chain(&moved).find(|file| project.is_broken(file));
        if let Some(file) = broken {
            return Err(Error::Invalid(project.problems_in(file).to_vec()));
        }
        if self.changes.iter().any(|change| change.file == HOST) {
            let report = self.loader.reports.borrow();
            for found in project.problems.iter().filter(|found| super::unloaded(&report, &found.file).is_none()) {
                if let Some(error) = found.problems.iter().find(|problem| problem.is_error()) {
                    let message = format!("With this {HOST}, {} would no longer load. {error}", found.file);
                    return Err(Error::conflict("InUse", message));
                }
            }
        }
        Ok(())
    }

    /// The project as the changes would leave it, and what would become of each workflow.
    async fn try_out(&self) -> Result<(Project, Vec<Published>)> {
        let mut next = self.current.clone();
        for FileChange { file, new, .. } in &self.changes {
            next.texts.remove(file);
            next.artifacts.remove(file);
            match new.clone() {
                Some(Content::Text(text)) => _ = next.texts.insert(file.clone(), Ok(text)),
                Some(Content::Bytes(bytes)) => _ = next.artifacts.insert(file.clone(), Ok(bytes)),
                None => {}
            }
        }
        if let Some(Move { from, to }) = &self.moved {
            let text = next.texts.remove(&workflow_file(from));
            next.texts.extend(text.map(|text| (workflow_file(to), text)));
        }
        let mut project = Project::parse(&next, &self.engine.registry().settings.configuration);
        let outcomes = project.publish_as(&self.engine, |release| release.dry_run = true).await?;
        Ok((project, outcomes))
    }

    /// What a file holds so far in this edit. Fails if writing it would lose something that was never published.
    fn content(&self, file: &str) -> Result<Option<Content>> {
        if let Some(change) = self.changes.iter().find(|change| change.file == file) {
            return Ok(change.new.clone());
        }
        let current = content_in(&self.current, file);
        let serving = workflow_name(file).and_then(|name| self.engine.workflows.get(name));
        let is_serving = serving.is_some_and(|it| current == Some(Ok(Content::Text(it.version.source.clone()))));
        if let Some(reason) = super::unloaded(&self.loader.reports.borrow(), file).filter(|_| !is_serving) {
            return Err(Error::conflict("FileNotLoaded", reason));
        }
        if current != content_in(&self.seen, file) {
            return Err(disk::changed_on_disk(file));
        }
        current.transpose().map_err(|problem| Error::Invalid(vec![problem]))
    }

    fn set(&mut self, file: &str, new: Option<Content>) -> Result<()> {
        let old = self.content(file)?;
        match self.changes.iter_mut().find(|change| change.file == file) {
            Some(change) => change.new = new,
            None => self.changes.push(FileChange { file: file.to_owned(), old, new }),
        }
        Ok(())
    }

    fn text(&self, file: &str) -> Result<Option<String>> {
        Ok(if let Some(Content::Text(text)) = self.content(file)? { Some(text) } else { None })
    }

    /// The text gets the file's line ends, unless those are mixed.
    fn set_text(&mut self, file: &str, text: String) -> Result<()> {
        let old = self.text(file)?.unwrap_or_default();
        let text = match (old.matches('\n').count(), old.matches("\r\n").count()) {
            (0, _) => text,
            (_, 0) => text.replace("\r\n", "\n"),
            (all, crlf) if all == crlf => text.replace("\r\n", "\n").replace('\n', "\r\n"),
            _ => text,
        };
        self.set(file, Some(Content::Text(text)))
    }

    fn json(&self, file: &str) -> Result<Option<Json>> {
        self.text(file)?.as_deref().map(parse).transpose()
    }

    /// A file that is missing begins as an empty one of its kind.
    fn change_json(&mut self, file: &str, change: impl FnOnce(&mut Json) -> Result<(), PointerError>) -> Result<()> {
        let empty = || if file == LOCAL_SETTINGS { json!({"IsEncrypted": false, "Values": {}}) } else { json!({}) };
        let mut json = self.json(file)?.unwrap_or_else(|| Json::from(empty()).pretty());
        change(&mut json).map_err(|PointerError(place)| {
            Error::conflict("FromProject", format!("{file} has no object to hold '{place}'. Change it in an editor."))
        })?;
        self.set_text(file, json.to_string())
    }

    /// Gives a file the value that `text` has, in the file's own layout. Text that is `verbatim`, or that has comments,
    /// was laid out by a person, and is written as it is.
    fn replace_json(&mut self, file: &str, text: String, verbatim: bool) -> Result<()> {
        let wanted = parse(&text)?;
        match self.text(file)? {
            _ if verbatim || serde_json::from_str::<IgnoredAny>(&text).is_err() => self.set_text(file, text),
            Some(_) => self.change_json(file, |json| json.update("", &wanted)),
            None if text.trim().contains('\n') => self.set_text(file, text),
            None => self.set_text(file, wanted.compact().pretty().to_string()),
        }
    }
}

fn parse(text: &str) -> Result<Json> {
    Json::parse(text).map_err(|problem| Error::Invalid(vec![problem]))
}

fn content_in(contents: &Contents, file: &str) -> Option<Result<Content, Problem>> {
    let text = contents.texts.get(file).map(|text| text.clone().map(Content::Text));
    text.or_else(|| Some(contents.artifacts.get(file)?.clone().map(Content::Bytes)))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| not_loaded(panic.into()))
}

fn not_loaded(error: anyhow::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::conflict("ProjectNotLoaded", format!("{error:#}")))
}
