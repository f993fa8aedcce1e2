//! What the routes of connections, maps, schemas and settings share.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use engine::{Editor, Registry, Version};
use schemars::JsonSchema;
use serde::Deserialize;
use store::{Origin, Precondition};

use crate::http::{ApiError, ApiResult, Caller, Server, Shared, audit};
use crate::project::Edit;

#[derive(Deserialize, JsonSchema)]
pub struct LayoutQuery {
    /// With true, a project's file gets the body's own layout, and doesn't keep the one it has.
    #[serde(default)]
    pub verbatim: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteQuery {
    /// With true, even one that is in use.
    #[serde(default)]
    pub force: bool,
}

impl DeleteQuery {
    /// `what` is such as "map 'Order.xslt'".
    pub fn check_unused(&self, what: &str, used_by: &[String]) -> ApiResult<()> {
        if self.force || used_by.is_empty() {
            return Ok(());
        }
        let message =
            format!("The {what} is used by {}. Add ?force=true to delete it all the same.", used_by.join(", "));
        Err(ApiError::conflict("InUse", message))
    }
}

pub fn has_read_only_project(server: &Server) -> bool {
    server.project.borrow().folder.is_some() && server.editable.is_none()
}

/// None unless the server has `--editable`. Call it before reading the registry, which it brings up to date.
pub async fn begin_edit(server: &Server) -> ApiResult<Option<Edit>> {
    let Some(folder) = &server.editable else { return Ok(None) };
    audit::record_ahead(server).await?;
    Ok(Some(folder.edit().await?))
}

/// `what` is such as "map 'Order.xslt'", and `current` finds its etag.
pub fn editor(
    server: &Shared,
    caller: Caller,
    precondition: Precondition,
    what: String,
    current: impl Fn(&Server, &Registry) -> Option<String> + Send + Sync + 'static,
) -> Editor {
    let (serves_project, server) = (has_read_only_project(server), server.clone());
    let precondition =
        Box::new(move |registry: &Registry| precondition.check(&what, current(&server, registry).as_deref()));
    Editor { name: caller.name, serves_project, precondition }
}

/// For deleting the namesake in the store that a deleted file may have hidden.
pub fn unconditional(editor: Editor) -> Editor {
    Editor { precondition: Box::new(|_| Ok(())), ..editor }
}

/// Covers the workflows that use the resource, since a dialog warns of them. Keyed, since the content may be secret.
pub fn etag(server: &Server, id: &str, content: &[u8], used_by: &[String]) -> String {
    let digest = server.engine.keyring.digest(&format!("etag of {id}, used by {used_by:?}"), content);
    BASE64_URL_SAFE_NO_PAD.encode(&digest[..12])
}

pub fn used_by(registry: &Registry, uses: impl Fn(&Version) -> bool) -> Vec<String> {
    let users = registry.iter().filter(|workflow| workflow.origin != Origin::Removed && uses(&workflow.version));
    users.map(|workflow| workflow.name.to_string()).collect()
}
