//! The visitor's role, which the server writes on the page's root element.
//!
//! The server alone enforces it. So that a page offers only what will be allowed, an element with the class
//! `for-operator`, `for-developer` or `for-admin` is hidden from lower roles, and `for-viewer` from higher ones.

use api::access::Me;
use api::{Permission, Role, path};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::client;

fn current() -> Option<Role> {
    Role::parse(&document().document_element()?.get_attribute("data-role")?)
}

/// Only in the browser.
pub fn may(permission: Permission) -> bool {
    current().is_some_and(|role| role.may(permission))
}

/// Loads the page anew if the role has changed, since much of it was built for the old one.
pub fn recheck() {
    spawn_local(async {
        if client::get::<Me>(path::ME).await.is_ok_and(|me| Some(me.role) != current()) {
            _ = window().location().reload();
        }
    });
}
