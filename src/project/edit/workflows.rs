//! Saving, deploying and deleting a project's workflows.

use engine::{Change, Engine, Error, Published, Release, Result, Submission};
use store::{Precondition, RunFilter};
use wdl::Json;
use wdl::plan::same_name;

use super::{Content, Edit, FileChange};
use crate::project::{SETTINGS_FILES, bad_name, is_passed_over, workflow_file, workflow_name};

/// The folders that a Logic Apps project has for other things than workflows.
const RESERVED_FOLDERS: [&str; 3] = ["Artifacts", "lib", "workflow-designtime"];

impl Edit {
    pub fn workflow(&self, name: &str) -> Result<Option<Json>> {
        self.file_of(name).map_or(Ok(None), |file| self.json(&file))
    }

    pub fn save_workflow(&mut self, name: &str, source: String, verbatim: bool, enabled: Option<bool>) -> Result<()> {
        let file = self.file_to_save(name, enabled)?;
        self.replace_json(&file, source, verbatim)
    }

    /// Writes all the release's workflows as they are, or none if one is refused. Gives what became of each.
    pub async fn deploy(mut self, release: Release) -> Result<Vec<Published>> {
        let mut names: Vec<String> = Vec::new();
        for Submission { name, source, enabled, .. } in release.workflows {
            if names.iter().any(|earlier| same_name(earlier, &name)) {
                return Err(Error::Invalid(vec![bad_name(&name)]));
            }
            let file = self.file_to_save(&name, enabled)?;
            self.set_text(&file, source)?;
            names.push(name);
        }
        let deployed = |all: Vec<Published>| {
            let own = all.into_iter().filter_map(|published| {
                let name = names.iter().find(|name| same_name(name, &published.name))?.clone();
                Some(Published { name, ..published })
            });
            Vec::from_iter(own)
        };
        let tried = deployed(self.try_out().await?.1);
        if release.dry_run || tried.iter().any(|published| matches!(published.change, Change::Refused(_))) {
            return Ok(tried);
        }
        self.commit(&release.author, release.comment).await.map(deployed)
    }

    /// Gives the text of a workflow's file as it is on disk. This edit may then replace it, even if it doesn't load.
    pub fn open_workflow_file(&mut self, name: &str) -> Result<String> {
        let found = self.file_of(name).and_then(|file| Some((self.current.texts.get(&file)?.clone(), file)));
        let (text, file) = found.ok_or_else(|| Error::NoWorkflow(name.to_owned()))?;
        let text = text.map_err(|problem| Error::Invalid(vec![problem]))?;
        let content = Some(Content::Text(text.clone()));
        self.changes.push(FileChange { file, old: content.clone(), new: content });
        Ok(text)
    }

    pub fn has_workflow(&self, name: &str) -> bool {
        self.file_of(name).is_some()
    }

    /// Other files in the workflow's folder stay.
    pub async fn delete_workflow(mut self, name: &str, author: &str) -> Result<()> {
        let file = self.file_of(name).ok_or_else(|| Error::NoWorkflow(name.to_owned()))?;
        self.set(&file, None)?;
        self.check_no_open_runs(name).await?;
        let engine = self.engine.clone();
        self.commit(author, None).await?;
        forget(&engine, name).await
    }

    pub(super) async fn check_no_open_runs(&self, name: &str) -> Result<()> {
        let open = RunFilter { workflow: Some(name.to_owned()), open: true, ..RunFilter::default() };
        if self.loader.store.list_runs(&open, None, 1).await?.is_empty() { Ok(()) } else { Err(Error::open_runs()) }
    }

    /// Also notes the workflow's switch. A new one is enabled, even if a deleted namesake was not.
    fn file_to_save(&mut self, name: &str, enabled: Option<bool>) -> Result<String> {
        let enabled = enabled.or(self.engine.workflows.get(name).is_none().then_some(true));
        self.switches.extend(enabled.map(|enabled| (name.to_owned(), enabled)));
        self.file_of(name).map_or_else(|| check_new_name(name).map(|()| workflow_file(name)), Ok)
    }

    /// One that has just been removed counts, so that saving doesn't bring it back unasked.
    pub(super) fn file_of(&self, name: &str) -> Option<String> {
        let mut files = self.current.texts.keys().chain(self.seen.texts.keys());
        files.find(|file| workflow_name(file).is_some_and(|found| same_name(found, name))).cloned()
    }
}

/// Refuses a name that a new workflow's folder can't have.
pub fn check_new_name(name: &str) -> Result<()> {
    if !wdl::is_workflow_name(name) {
        return Err(Error::Invalid(vec![bad_name(name)]));
    }
    let mut reserved = SETTINGS_FILES.iter().chain(&RESERVED_FOLDERS);
    if reserved.any(|reserved| same_name(reserved, name)) || is_passed_over(&name.to_lowercase()) {
        let message = format!("A project folder has another use for the name '{name}'.");
        return Err(Error::bad_request("InvalidWorkflowName", message));
    }
    Ok(())
}

/// Deletes a workflow whose file has gone.
pub(super) async fn forget(engine: &Engine, name: &str) -> Result<()> {
    match engine.publisher.delete(name, &Precondition::NONE).await {
        // A run began meanwhile. The workflow stays disabled, as when its file is removed by hand.
        Err(Error::Conflict { .. }) => Ok(()),
        // Its file never loaded.
        Err(Error::NoWorkflow(_)) => Ok(()),
        outcome => outcome,
    }
}
