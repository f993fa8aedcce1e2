//! Saving, deleting and renaming a project's workflows.

use engine::{Error, Result};
use store::{Origin, Precondition, RunFilter};
use wdl::Json;
use wdl::connection::name_in;
use wdl::edit::{Node, Outline, spelt};
use wdl::plan::same_name;

use super::{Edit, Move};
use crate::project::{LOCAL_SETTINGS, SETTINGS_FILES, bad_name, workflow_file, workflow_name};

const CALLED: &str = "/inputs/host/workflow/id";

impl Edit {
    pub fn workflow(&self, name: &str) -> Result<Option<Json>> {
        self.file_of(name).map_or(Ok(None), |file| self.json(&file))
    }

    pub fn save_workflow(&mut self, name: &str, source: String, verbatim: bool, enabled: Option<bool>) -> Result<()> {
        let file = self.file_of(name).map_or_else(|| self.new_file(name), Ok)?;
        self.switch = enabled.map(|enabled| (name.to_owned(), enabled));
        self.replace_json(&file, source, verbatim)
    }

    pub fn has_workflow(&self, name: &str) -> bool {
        self.file_of(name).is_some()
    }

    /// Other files in the workflow's folder stay.
    pub async fn delete_workflow(mut self, name: &str, author: &str) -> Result<()> {
        let file = self.file_of(name).ok_or_else(|| Error::NoWorkflow(name.to_owned()))?;
        self.set(&file, None)?;
        self.commit_without(name, author, None).await
    }

    /// Moves the workflow's folder. The workflows that call it and the app settings that name it follow.
    pub async fn rename_workflow(mut self, name: &str, new_name: &str, author: &str) -> Result<()> {
        let not_in_project = || Error::conflict("NotInProject", format!("'{name}' has no file in the project folder."));
        let (file, new_file) = (self.file_of(name).ok_or_else(not_in_project)?, self.new_file(new_name)?);
        self.content(&file)?;
        let registry = self.engine.registry();
        if self.has_workflow(new_name) || registry.get(new_name).is_some_and(|it| it.origin != Origin::Removed) {
            return Err(Error::conflict("NameTaken", format!("There is already a workflow named '{new_name}'.")));
        }
        let mut stored = registry.iter().filter(|workflow| workflow.origin == Origin::Api);
        if let Some(caller) = stored.find(|workflow| !calls(&workflow.version.source, name).is_empty()) {
            let message = format!("'{}' calls it, and is not in the project folder. Publish that first.", caller.name);
            return Err(Error::conflict("InUse", message));
        }

        self.rename_in_callers(name, new_name)?;
        self.rename_in_settings(name, new_name)?;
        let [from, to] = [file, new_file].map(|file| file.rsplit_once('/').unwrap_or_default().0.to_owned());
        self.moved = Some(Move { from, to });
        let is_switched_off = self
            .engine
            .store()
            .workflows()
            .await?
            .iter()
            .any(|row| same_name(&row.identity.name, name) && !row.enabled);
        self.switch = Some((new_name.to_owned(), !is_switched_off));
        self.commit_without(name, author, Some(format!("Renamed {name} to {new_name}"))).await
    }

    fn rename_in_callers(&mut self, name: &str, new_name: &str) -> Result<()> {
        let workflows = self.current.texts.iter().filter(|(file, _)| workflow_name(file).is_some());
        let callers = workflows.filter_map(|(file, text)| Some((file.clone(), calls(text.as_ref().ok()?, name))));
        for (file, calls) in callers.collect::<Vec<_>>() {
            for call in calls {
                let id = call.text(CALLED).unwrap_or_default();
                let id = format!("{}{new_name}", &id[..id.len() - name_in(id).len()]);
                self.change_json(&file, |json| json.set(&call.locate(CALLED), id.as_str()))?;
            }
        }
        Ok(())
    }

    /// Such as `Workflows.orders.FlowState`.
    fn rename_in_settings(&mut self, name: &str, new_name: &str) -> Result<()> {
        let (registry, prefix) = (self.engine.registry(), format!("Workflows.{name}."));
        for setting in registry.settings.configuration.app_settings.keys() {
            if let Some((_, rest)) = setting.split_at_checked(prefix.len()).filter(|(it, _)| same_name(it, &prefix)) {
                self.change_json(LOCAL_SETTINGS, |json| {
                    let place = wdl::pointer::child(&spelt(json, "", "/Values"), setting);
                    json.rename_key(&place, &format!("Workflows.{new_name}.{rest}"))
                })?;
            }
        }
        Ok(())
    }

    /// Commits changes that take a workflow's file away, and deletes the workflow.
    async fn commit_without(&mut self, name: &str, author: &str, comment: Option<String>) -> Result<()> {
        let open = RunFilter { workflow: Some(name.to_owned()), open: true, ..RunFilter::default() };
        if !self.engine.store().list_runs(&open, None, 1).await?.is_empty() {
            return Err(Error::open_runs());
        }
        self.commit(author, comment).await?;
        match self.engine.delete(name, &Precondition::NONE).await {
            // A run began meanwhile. The workflow stays disabled, as when its file is removed by hand.
            Err(Error::Conflict { .. }) => Ok(()),
            outcome => outcome,
        }
    }

    /// One that has just been removed counts, so that saving doesn't bring it back unasked.
    fn file_of(&self, name: &str) -> Option<String> {
        let mut files = self.current.texts.keys().chain(self.seen.texts.keys());
        files.find(|file| workflow_name(file).is_some_and(|found| same_name(found, name))).cloned()
    }

    fn new_file(&self, name: &str) -> Result<String> {
        if !wdl::is_workflow_name(name) {
            return Err(Error::Invalid(vec![bad_name(name)]));
        }
        if SETTINGS_FILES.iter().chain(&["Artifacts"]).any(|reserved| same_name(reserved, name)) {
            let message = format!("A project folder has another use for the name '{name}'.");
            return Err(Error::bad_request("InvalidWorkflowName", message));
        }
        Ok(workflow_file(name))
    }
}

/// The actions in a source that call the workflow `name`.
fn calls(source: &str, name: &str) -> Vec<Node> {
    let mut nodes = Json::parse(source).map(|file| Outline::of(&file).nodes).unwrap_or_default();
    nodes.retain(|node| node.is("Workflow") && node.text(CALLED).is_some_and(|id| same_name(name_in(id), name)));
    nodes
}
