//! Connections, maps and schemas that are changed one at a time, through the API.

use serde_json::Value;
use store::Origin;

use super::{Publisher, Release};
use crate::registry::Registry;
use crate::settings::configuration::{put, take};
use crate::settings::credentials::keep_secrets;
use crate::settings::{Artifact, ArtifactKind, Configuration};
use crate::{Error, Result};

type Check = Box<dyn Fn(&Registry) -> store::Result<()> + Send + Sync>;

/// Who makes a change.
pub struct Editor {
    pub name: String,
    /// The files are those of a folder that is being served, which would undo any change to them.
    pub serves_project: bool,
    /// Fails if what they change is not as they saw it. It is asked of the registry that the change is saved onto.
    pub precondition: Check,
}

impl Editor {
    fn release(&self, comment: Option<String>) -> Release {
        let (workflows, author) = (Vec::new(), self.name.clone());
        Release { workflows, origin: Origin::Api, configuration: None, author, comment, dry_run: false }
    }

    fn check_may_change(&self, is_from_files: bool, what: &str, file: &str) -> Result<()> {
        let message = format!("The {what} comes from the project folder. Change {file} there instead.");
        if self.serves_project && is_from_files { Err(Error::conflict("FromProject", message)) } else { Ok(()) }
    }

    fn take_connection(&self, from: &mut Configuration, section: &str, name: &str) -> Result<Option<Value>> {
        let from_files = take(&mut from.connections, section, name);
        self.check_may_change(from_files.is_some(), &format!("connection '{name}'"), "connections.json")?;
        let managed = take(&mut from.managed.connections, section, name);
        Ok(from_files.or(managed))
    }

    fn remove_artifact(&self, from: &mut Configuration, kind: ArtifactKind, name: &str) -> Result<()> {
        let (what, file) = (format!("{} '{name}'", kind.word()), format!("{}{name}", kind.folder()));
        self.check_may_change(from.artifacts.get(kind, name).is_some(), &what, &file)?;
        from.artifacts.remove(kind, name);
        from.managed.artifacts.remove(kind, name);
        Ok(())
    }
}

impl Publisher {
    pub async fn save_connection(&self, editor: Editor, section: &'static str, name: &str, entry: Value) -> Result<()> {
        let name = name.to_owned();
        self.edit(editor, None, move |editor, configuration| {
            let saved = editor.take_connection(configuration, section, &name)?.unwrap_or_default();
            put(&mut configuration.managed.connections, section, &name, keep_secrets(&name, &entry, &saved)?);
            Ok(())
        })
        .await
    }

    pub async fn delete_connection(&self, editor: Editor, section: &'static str, name: &str) -> Result<()> {
        let name = name.to_owned();
        self.edit(editor, None, move |editor, from| editor.take_connection(from, section, &name).map(drop)).await
    }

    /// Each workflow that uses it gets a new version.
    pub async fn save_artifact(&self, editor: Editor, artifact: Artifact) -> Result<()> {
        let comment = artifact.kind.comment(&artifact.name, "saved");
        self.edit(editor, Some(comment), move |editor, configuration| {
            editor.remove_artifact(configuration, artifact.kind, &artifact.name)?;
            configuration.managed.artifacts.insert(artifact.clone());
            Ok(())
        })
        .await
    }

    pub async fn delete_artifact(&self, editor: Editor, kind: ArtifactKind, name: &str) -> Result<()> {
        let (comment, name) = (kind.comment(name, "deleted"), name.to_owned());
        self.edit(editor, Some(comment), move |editor, from| editor.remove_artifact(from, kind, &name)).await
    }

    /// Changes the app settings, the parameters or `host.json`, whose gates and queues are then declared.
    pub async fn configure(
        &self,
        editor: Editor,
        comment: Option<String>,
        change: impl Fn(&mut Configuration) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let configuration = Some(self.workflows.settings().configuration.clone());
        let release = Release { configuration, ..editor.release(comment) };
        self.edit_in(release, editor, move |_, configuration| change(configuration)).await
    }

    async fn edit(
        &self,
        editor: Editor,
        comment: Option<String>,
        change: impl Fn(&Editor, &mut Configuration) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.edit_in(editor.release(comment), editor, change).await
    }

    /// `change` is made anew if another worker gets in first.
    async fn edit_in(
        &self,
        release: Release,
        editor: Editor,
        change: impl Fn(&Editor, &mut Configuration) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let publisher = self.clone();
        let configure = move |current: &Configuration| {
            (editor.precondition)(&publisher.workflows.registry())?;
            let mut next = current.clone();
            change(&editor, &mut next).map(|()| Some(next))
        };
        self.publish_by(release, configure).await.map(drop)
    }
}
