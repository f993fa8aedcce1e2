//! What the routes of connections, maps and schemas share.

use engine::{Editor, Registry, Version};
use serde::Deserialize;
use store::Origin;

use crate::http::{ApiError, ApiResult, Caller, Server};

#[derive(Deserialize)]
pub struct DeleteQuery {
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

pub fn serves_project(server: &Server) -> bool {
    server.project.borrow().folder.is_some()
}

pub fn editor(server: &Server, caller: Caller) -> Editor {
    Editor { name: caller.name, serves_project: serves_project(server) }
}

pub fn used_by(registry: &Registry, uses: impl Fn(&Version) -> bool) -> Vec<String> {
    let users = registry.iter().filter(|workflow| workflow.origin != Origin::Removed && uses(&workflow.version));
    users.map(|workflow| workflow.name.to_string()).collect()
}
