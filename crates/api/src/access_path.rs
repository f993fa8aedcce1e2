//! The addresses of users, tokens and the audit log, which [`path`](crate::path) exports with the rest.

use crate::path::{escape, with_query};

pub const ME: &str = "/me";
pub const OWN_PASSWORD: &str = "/me/password";
pub const USERS: &str = "/users";
pub const TOKENS: &str = "/tokens";
pub const AUDIT: &str = "/audit";

pub fn user(name: &str) -> String {
    format!("{USERS}/{}", escape(name))
}

pub fn token(name: &str) -> String {
    format!("{TOKENS}/{}", escape(name))
}

/// A page of the audit log, newest first. `after` names the last entry of the page before.
pub fn audit(actor: Option<&str>, search: Option<&str>, after: Option<&str>, top: usize) -> String {
    let top = top.to_string();
    let parameters = [("actor", actor), ("q", search), ("$skiptoken", after), ("$top", Some(&top))];
    with_query(AUDIT.into(), parameters.into_iter().filter_map(|(name, value)| Some((name, value?))))
}
