//! Saving and deleting what a project's workflows share: connections, maps, schemas and settings.

use engine::{Artifact, ArtifactKind, Result, credentials};
use serde_json::Value;
use wdl::edit::spelt;
use wdl::lenient::{entry, member};
use wdl::{Json, pointer};

use super::secrets::{Owner, is_same_account, read_by_other_accounts};
use super::{Content, Edit, blocking, git};
use crate::project::settings::{Change, check_host};
use crate::project::transfer::is_secure;
use crate::project::{CONNECTIONS, HOST, LOCAL_SETTINGS, PARAMETERS};

impl Edit {
    /// `entry` has its secrets. Those that the file doesn't hold already become app settings.
    pub async fn save_connection(&mut self, section: &str, name: &str, mut entry: Value) -> Result<()> {
        let old = self.member(CONNECTIONS, &[section, name])?;
        let mut shown = entry.clone();
        credentials::withhold(&mut shown);
        let root = self.loader.folder.clone();
        // If git can't tell, no secret is replaced. Writing a new one then gives the reason.
        let branches = blocking(move || git::on_branches(&root, CONNECTIONS).ok()).await?;
        let kept = read_by_other_accounts(branches.as_deref().unwrap_or_default(), &entry, &shown);
        let replaces_secrets = branches.is_some() && is_same_account(&entry, &shown, &old);
        let owner = Owner { name, replaces_secrets, kept: &kept };
        self.move_secrets(owner, None, &mut entry, &shown, &old)?;
        keep_nulls(&mut entry, &old);
        self.set_member(CONNECTIONS, &[section, name], Some(entry))
    }

    /// Its app settings stay, since git can bring back the connection but not them.
    pub fn delete_connection(&mut self, section: &str, name: &str) -> Result<()> {
        self.set_member(CONNECTIONS, &[section, name], None)
    }

    pub fn save_artifact(&mut self, artifact: &Artifact) -> Result<()> {
        self.set(&self.artifact_file(artifact.kind, &artifact.name), Some(Content::Bytes(artifact.bytes.clone())))
    }

    pub fn delete_artifact(&mut self, kind: ArtifactKind, name: &str) -> Result<()> {
        self.set(&self.artifact_file(kind, name), None)
    }

    pub fn change_setting(&mut self, change: Change) -> Result<()> {
        match change {
            Change::AppSetting { name, value } => self.set_app_setting(&name, value),
            Change::Parameter { name, given: None } => self.set_member(PARAMETERS, &[&name], None),
            Change::Parameter { name, given: Some(given) } => {
                let old = self.member(PARAMETERS, &[&name])?;
                let mut new = crate::project::settings::parameter_entry(&name, given, &old)?;
                if let Some(key) = entry(&new, "value").filter(|_| is_secure(&new)).map(|(key, _)| key.clone()) {
                    let old = member(&old, "value").filter(|_| is_secure(&old)).unwrap_or(&Value::Null);
                    let owner = Owner { name: &name, replaces_secrets: true, kept: &[] };
                    self.move_secrets(owner, None, &mut new[&key], &Value::Null, old)?;
                }
                self.set_member(PARAMETERS, &[&name], Some(new))
            }
            Change::Host { text, verbatim } => check_host(&text).and_then(|()| self.replace_json(HOST, text, verbatim)),
        }
    }

    pub(super) fn set_app_setting(&mut self, name: &str, value: Option<String>) -> Result<()> {
        // Any value may be a secret, but for the options of workflows.
        self.has_secret |= value.is_some() && !name.to_ascii_lowercase().starts_with("workflows.");
        self.set_member(LOCAL_SETTINGS, &["Values", name], value.map(Value::from))
    }

    /// Null if there is none.
    pub(super) fn member(&self, file: &str, keys: &[&str]) -> Result<Value> {
        Ok(self.json(file)?.and_then(|json| Some(json.get(&place(&json, keys))?.to_value())).unwrap_or_default())
    }

    fn set_member(&mut self, file: &str, keys: &[&str], value: Option<Value>) -> Result<()> {
        if value.is_none() && self.text(file)?.is_none() {
            return Ok(());
        }
        self.change_json(file, |json| {
            let place = place(json, keys);
            match value {
                Some(value) => json.update(&place, &value.into())?,
                None => _ = json.remove(&place),
            }
            Ok(())
        })
    }

    /// In the letter case that the file has, or else that the folder of its kind has.
    fn artifact_file(&self, kind: ArtifactKind, name: &str) -> String {
        let files = self.current.artifacts.keys().chain(self.seen.artifacts.keys());
        let of_kind = files.filter_map(|file| {
            let (_, known) = ArtifactKind::of_path(file).filter(|(found, _)| *found == kind)?;
            Some((&file[..kind.folder().len()], known))
        });
        let of_kind: Vec<_> = of_kind.collect();
        let namesake = of_kind.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).copied();
        let (folder, name) = namesake.unwrap_or((of_kind.first().map_or(kind.folder(), |(folder, _)| *folder), name));
        format!("{folder}{name}")
    }
}

/// The pointer along these keys, each as the file spells it.
fn place(file: &Json, keys: &[&str]) -> String {
    spelt(file, "", &keys.iter().fold(String::new(), |parent, key| pointer::child(&parent, key)))
}

/// A request's null stands for a saved secret, so the file's own nulls don't come through one.
fn keep_nulls(new: &mut Value, old: &Value) {
    let (Some(new), Some(old)) = (new.as_object_mut(), old.as_object()) else { return };
    for (key, old) in old {
        match new.get_mut(key) {
            Some(new) => keep_nulls(new, old),
            None if old.is_null() => _ = new.insert(key.clone(), Value::Null),
            None => {}
        }
    }
}
