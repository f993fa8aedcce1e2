//! Changing the files of a project that is served with `--editable`.
//!
//! An [`Edit`] gathers changes, tries the project as they would leave it, writes the files, and publishes the folder
//! as for any other change.

mod disk;
mod resources;
mod secrets;
mod workflows;

use std::sync::Arc;

use engine::{Engine, Error, Published, Release, Result};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};
use wdl::json::PointerError;
use wdl::plan::same_name;
use wdl::{Json, Problem};

use self::disk::{Content, FileChange, Move};
use super::watch::Loader;
use super::{Contents, LOCAL_SETTINGS, Project, workflow_name};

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
    /// A workflow to enable or disable in the commit that publishes it.
    switch: Option<(String, bool)>,
}

impl EditableFolder {
    /// Publishes what has changed on disk first, so that preconditions are checked against that.
    pub async fn edit(&self) -> Result<Edit> {
        let mut loader = self.0.clone().lock_owned().await;
        let seen = loader.published.clone().unwrap_or_default();
        loader.reload().await.map_err(not_loaded)?;
        let (engine, current) = (loader.engine.clone(), loader.published.clone().unwrap_or_default());
        Ok(Edit { loader, engine, seen, current, changes: Vec::new(), moved: None, switch: None })
    }
}

impl Edit {
    /// Gives what became of each workflow. `author` and `comment` go on the new versions.
    pub async fn commit(&mut self, author: &str, comment: Option<String>) -> Result<Vec<Published>> {
        let switch = self.switch.take();
        let credit = |release: &mut Release| {
            (release.author, release.comment) = (author.to_owned(), comment.clone());
            if let Some((name, enabled)) = &switch {
                let named = release.workflows.iter_mut().filter(|workflow| same_name(&workflow.name, name));
                named.for_each(|workflow| workflow.enabled = Some(*enabled));
            }
        };
        self.changes.retain(|change| change.old != change.new);
        // A secret is in place before the file that refers to it.
        self.changes.sort_by_key(|change| change.file != LOCAL_SETTINGS);
        self.try_out().await?;

        let (root, changes, moved) = (self.loader.folder.clone(), std::mem::take(&mut self.changes), self.moved.take());
        let written = tokio::task::spawn_blocking(move || disk::apply(&root, &changes, moved.as_ref())).await;
        if let Err(refusal) = written.map_err(|panic| not_loaded(panic.into()))? {
            // The author is about to read what changed on disk.
            _ = self.loader.reload().await;
            return Err(refusal);
        }
        let contents = self.loader.read().await.map_err(not_loaded)?;
        self.loader.publish(contents, credit).await
    }

    /// Refuses changes that would leave one of their files with an error.
    async fn try_out(&self) -> Result<()> {
        let (mut next, mut written) = (self.current.clone(), Vec::new());
        for FileChange { file, new, .. } in &self.changes {
            next.texts.remove(file);
            next.artifacts.remove(file);
            match new.clone() {
                Some(Content::Text(text)) => _ = next.texts.insert(file.clone(), Ok(text)),
                Some(Content::Bytes(bytes)) => _ = next.artifacts.insert(file.clone(), Ok(bytes)),
                None => {}
            }
            written.push(file.clone());
        }
        if let Some(Move { from, to }) = &self.moved {
            let [from, to] = [from, to].map(|folder| format!("{folder}/{}", super::WORKFLOW));
            let text = next.texts.remove(&from);
            next.texts.extend(text.map(|text| (to.clone(), text)));
            written.push(to);
        }
        let mut project = Project::parse(&next, &self.engine.registry().settings.configuration);
        project.publish_as(&self.engine, |release| release.dry_run = true).await?;
        let broken = written.iter().find(|file| project.is_broken(file));
        broken.map_or(Ok(()), |file| Err(Error::Invalid(project.problems_in(file).to_vec())))
    }

    /// What a file holds so far in this edit. Fails if writing it would lose something that was never published.
    fn content(&self, file: &str) -> Result<Option<Content>> {
        if let Some(change) = self.changes.iter().find(|change| change.file == file) {
            return Ok(change.new.clone());
        }
        let current = content_in(&self.current, file);
        let serving = workflow_name(file).and_then(|name| self.engine.workflow(name));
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

fn not_loaded(error: anyhow::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::conflict("ProjectNotLoaded", format!("{error:#}")))
}
