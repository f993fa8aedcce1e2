//! Renaming a workflow: its folder, what names it in other files, and then what the store has under its name.

use engine::{Engine, Error, Keyring, Result, Workflow};
use serde_json::Value;
use store::{DraftKey, DraftQuota, Etags, Origin, Precondition, Store, UserId};
use wdl::Json;
use wdl::catalogue::Role;
use wdl::connection::name_in;
use wdl::edit::{Node, Outline};
use wdl::plan::same_name;

use super::workflows::forget;
use super::{Edit, Move, git};
use crate::project::{LOCAL_SETTINGS, workflow_name};

const CALLED: &str = "/inputs/host/workflow/id";
/// A draft that moves takes no more room than it did.
const NO_QUOTA: DraftQuota = DraftQuota { count: usize::MAX, bytes: usize::MAX };

impl Edit {
    /// Moves the workflow's folder. The workflows that call it, the app settings that name it and its drafts follow.
    pub async fn rename_workflow(mut self, name: &str, new_name: &str, author: &str) -> Result<()> {
        let not_in_project = || Error::conflict("NotInProject", format!("'{name}' has no file in the project folder."));
        let file = self.file_of(name).ok_or_else(not_in_project)?;
        let name = workflow_name(&file).unwrap_or(name);
        super::check_new_name(new_name)?;
        self.content(&file)?;
        // Names ignore letter case, so a change of that alone leaves it the same workflow.
        if name == new_name || !same_name(name, new_name) {
            self.check_name_is_free(name, new_name).await?;
            self.check_callers_can_follow(name)?;
            self.check_no_open_runs(name).await?;
            self.rename_in_settings(name, new_name)?;
        }
        self.rename_in_callers(name, new_name)?;
        self.moved = Some(Move { from: name.to_owned(), to: new_name.to_owned() });
        self.commit(author, Some(format!("Renamed {name} to {new_name}"))).await.map(drop)
    }

    async fn check_name_is_free(&self, name: &str, new_name: &str) -> Result<()> {
        if self.has_workflow(new_name)
            || self.engine.workflows.get(new_name).is_some_and(|it| it.origin != Origin::Removed)
        {
            return Err(Error::conflict("NameTaken", format!("There is already a workflow named '{new_name}'.")));
        }
        let (owners, others) =
            (draft_owners(&*self.loader.store, name).await?, draft_owners(&*self.loader.store, new_name).await?);
        if owners.iter().any(|owner| others.contains(owner)) {
            let message = format!(
                "Someone has drafts of both '{name}' and '{new_name}', and would lose one. The Workflows page shows who."
            );
            return Err(Error::conflict("NameTaken", message));
        }
        Ok(())
    }

    /// Refuses if the workflow has a caller with no file, or may have one in a file that is not JSON.
    fn check_callers_can_follow(&self, name: &str) -> Result<()> {
        let registry = self.engine.registry();
        let is_caller = |workflow: &Workflow| !calls(&workflow.version.source, name).is_empty();
        if let Some(caller) = registry.iter().find(|workflow| workflow.origin == Origin::Api && is_caller(workflow)) {
            let message = format!("'{}' calls it, and is not in the project folder. Publish that first.", caller.name);
            return Err(Error::conflict("InUse", message));
        }
        let ids = ['"', '/'].map(|start| format!("{start}{}\"", name.to_lowercase()));
        for (file, text) in &self.current.texts {
            let Some(other) = workflow_name(file) else { continue };
            let may_call = |text: &String| {
                ids.iter().any(|id| text.to_lowercase().contains(id))
                    || registry.get(other).is_some_and(|it| is_caller(it))
            };
            if text.as_ref().map_or(true, |text| Json::parse(text).is_err() && may_call(text)) {
                let message = format!("{file} doesn't load, and may call '{name}'. Mend it in an editor first.");
                return Err(Error::conflict("FileNotLoaded", message));
            }
        }
        Ok(())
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

    /// Gives the new name the old one's settings, such as `Workflows.orders.FlowState`, and no others. Under git the old
    /// name keeps them too, since a checkout can bring back the workflow and not them.
    fn rename_in_settings(&mut self, name: &str, new_name: &str) -> Result<()> {
        let registry = self.engine.registry();
        let keeps_old = git::is_in_repository(&self.loader.folder);
        let settings = &registry.settings.configuration.app_settings;
        let option_of = |setting: &str, workflow: &str| {
            let prefix = format!("Workflows.{workflow}.");
            let (_, option) = setting.split_at_checked(prefix.len()).filter(|(start, _)| same_name(start, &prefix))?;
            // Any other dot is part of a longer workflow's name.
            let group = option.rsplit_once('.').map(|(group, _)| group);
            group.is_none_or(|group| same_name(group, "RuntimeConfiguration")).then(|| option.to_owned())
        };
        for stale in settings.keys().filter(|setting| option_of(setting, new_name).is_some()) {
            self.set_app_setting(stale, None)?;
        }
        for (setting, value) in settings {
            let Some(option) = option_of(setting, name) else { continue };
            let renamed = format!("Workflows.{new_name}.{option}");
            match keeps_old {
                true => self.set_app_setting(&renamed, Some(value.clone()))?,
                false => self.change_json(LOCAL_SETTINGS, |json| {
                    let place = wdl::pointer::child(&wdl::edit::spelt(json, "", "/Values"), setting);
                    json.rename_key(&place, &renamed)
                })?,
            }
        }
        Ok(())
    }
}

/// Moves the drafts of a workflow whose folder has moved and been published, and deletes it. It may be done again.
pub(super) async fn follow(engine: &Engine, store: &dyn Store, Move { from, to }: &Move) -> Result<()> {
    let old = engine.workflows.get(from).filter(|old| old.origin == Origin::Removed);
    let Some((old, new)) = old.zip(engine.workflows.get(to)) else { return Ok(()) };
    for user in draft_owners(store, from).await? {
        match move_draft(store, &engine.keyring, user, &old, &new).await {
            // Its owner has just saved it again, and that stays where it is.
            Err(Error::Store(store::Error::PreconditionFailed(_))) => {}
            outcome => outcome?,
        }
    }
    forget(engine, from).await
}

async fn draft_owners(store: &dyn Store, workflow: &str) -> Result<Vec<Option<UserId>>> {
    let drafts = store.drafts().await?.into_iter();
    Ok(drafts.filter(|draft| same_name(&draft.workflow, workflow)).map(|draft| draft.user).collect())
}

async fn move_draft(
    store: &dyn Store,
    keyring: &Keyring,
    user: Option<UserId>,
    old: &Workflow,
    new: &Workflow,
) -> Result<()> {
    let (from, to) = (DraftKey { user, workflow: &old.name }, DraftKey { user, workflow: &new.name });
    let Some((draft, sealed)) = store.draft(from).await? else { return Ok(()) };
    let content = rebased(keyring.unseal(&sealed)?, old, new);
    match store.draft(to).await? {
        Some((_, there)) if keyring.unseal(&there)? != content => return Ok(()),
        Some(_) => {}
        None => {
            let absent = Precondition { if_none_match: Some(Etags::Any), ..Precondition::NONE };
            store.put_draft(to, &keyring.seal(&content), &absent, NO_QUOTA).await?;
        }
    }
    let unchanged = Precondition { if_match: Some(Etags::OneOf(vec![draft.etag])), ..Precondition::NONE };
    Ok(store.remove_draft(from, &unchanged).await?)
}

/// A draft's `base` is a version's number, which under the new name would mean another version.
fn rebased(content: Vec<u8>, old: &Workflow, new: &Workflow) -> Vec<u8> {
    let Ok(mut draft) = serde_json::from_slice::<Value>(&content) else { return content };
    let Some(Value::String(base)) = draft.get_mut("base") else { return content };
    *base = match *base == old.version.name() && old.version.source == new.version.source {
        true => new.version.name(),
        false => api::draft::base_under(&old.name, base),
    };
    draft.to_string().into_bytes()
}

/// The actions in a source that call the workflow `name`.
fn calls(source: &str, name: &str) -> Vec<Node> {
    let mut nodes = Json::parse(source).map(|file| Outline::of(&file).nodes).unwrap_or_default();
    nodes.retain(|node| node.is(Role::Workflow) && node.text(CALLED).is_some_and(|id| same_name(name_in(id), name)));
    nodes
}
