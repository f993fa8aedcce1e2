//! The address of each resource, with names escaped. A path is the resource's `id`; to call it, put [`BASE`] first.

use std::fmt::Display;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use wdl::Status;

pub use crate::access_path::*;
use crate::action::RepetitionIndex;
pub use crate::monitor_path::*;

pub const BASE: &str = "/manage";
/// The same API is served here, where Azure's clients look for it.
pub const AZURE_BASE: &str = "/runtime/webhooks/workflow/api/management";

pub const WORKFLOWS: &str = "/workflows";
pub const DRAFTS: &str = "/drafts";
pub const ENVIRONMENT: &str = "/environment";
pub const OCCURRENCES: &str = "/occurrences";
pub const PROJECT: &str = "/project";
pub const SETTINGS: &str = "/settings";
pub const HOST: &str = "/host";
pub const DEPLOYMENTS: &str = "/deployments";
pub const EXPORT: &str = "/export";
pub const CONNECTIONS: &str = "/connections";
pub const ARTIFACTS: &str = "/artifacts";
pub const INVENTORY: &str = "/inventory";
pub const GATES: &str = "/gates";
pub const WORKERS: &str = "/workers";
pub const OPENAPI: &str = "/openapi.json";
pub const SIGN_IN_LINKS: &str = "/signInLinks";

/// A page, so not under [`BASE`].
pub const SIGN_IN: &str = "/sign-in";
/// The page that shows [`OPENAPI`].
pub const API_REFERENCE: &str = "/api-reference";
/// Takes a form's POST, and is not under [`BASE`].
pub const SIGN_OUT: &str = "/sign-out";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Makes text safe as a path segment or a query value.
pub fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

/// Adds query parameters to a path, which may already have some.
pub fn with_query<V: AsRef<str>>(path: String, parameters: impl IntoIterator<Item = (&'static str, V)>) -> String {
    parameters.into_iter().fold(path, |path, (name, value)| {
        let separator = if path.contains('?') { '&' } else { '?' };
        format!("{path}{separator}{name}={}", escape(value.as_ref()))
    })
}

/// One page of a list of runs, histories, actions or repetitions. For the last two, `skip` counts items.
pub fn page(list: String, status: Option<Status>, skip: usize, top: usize) -> String {
    let filter = status.map(|status| ("$filter", format!("status eq '{status}'")));
    let token = (skip > 0).then(|| ("$skiptoken", skip.to_string()));
    with_query(list, [("$top", top.to_string())].into_iter().chain(filter).chain(token))
}

pub fn workflow(name: &str) -> String {
    format!("{WORKFLOWS}/{}", escape(name))
}

/// Where to PUT a workflow's text as a person has laid it out, with a comment on the new version.
pub fn publish(name: &str, comment: &str) -> String {
    verbatim(with_query(workflow(name), (!comment.is_empty()).then_some(("comment", comment))))
}

/// Where to PUT text that a project's file is to hold as it is.
pub fn verbatim(path: String) -> String {
    with_query(path, [("verbatim", "true")])
}

pub fn workflow_file(name: &str) -> String {
    workflow(name) + "/file"
}

pub fn rename(name: &str) -> String {
    workflow(name) + "/rename"
}

/// The caller's own.
pub fn draft(workflow: &str) -> String {
    format!("{DRAFTS}/{}", escape(workflow))
}

pub fn validate(name: &str) -> String {
    workflow(name) + "/validate"
}

/// The workflows that have some text in them, or all.
pub fn inventory(search: Option<&str>) -> String {
    with_query(INVENTORY.into(), search.map(|text| ("q", text)))
}

pub fn test(name: &str) -> String {
    workflow(name) + "/test"
}

pub fn versions(name: &str) -> String {
    workflow(name) + "/versions"
}

pub fn version(name: &str, version: &str) -> String {
    format!("{}/{}", versions(name), escape(version))
}

pub fn triggers(name: &str) -> String {
    workflow(name) + "/triggers"
}

pub fn trigger(name: &str, trigger: &str) -> String {
    format!("{}/{}", triggers(name), escape(trigger))
}

pub fn callback_url(name: &str, trigger_name: &str) -> String {
    trigger(name, trigger_name) + "/listCallbackUrl"
}

pub fn histories(name: &str, trigger_name: &str) -> String {
    trigger(name, trigger_name) + "/histories"
}

pub fn runs(name: &str) -> String {
    workflow(name) + "/runs"
}

pub fn run(name: &str, run: &str) -> String {
    format!("{}/{}", runs(name), escape(run))
}

/// A run with the version that it began with, source included.
pub fn run_with_version(name: &str, run_name: &str) -> String {
    with_query(run(name, run_name), [("$expand", "workflow/properties")])
}

pub fn cancel(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/cancel"
}

pub fn correctable(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/correctable"
}

pub fn resubmit(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/resubmit"
}

pub fn evaluate(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/evaluate"
}

/// Every action's record at these iterations.
pub fn records(name: &str, run_name: &str, at: &[RepetitionIndex]) -> String {
    let indexes = at.iter().map(|index| ("at", format!("{}:{}", index.scope_name, index.item_index)));
    with_query(run(name, run_name) + "/records", indexes)
}

pub fn actions(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/actions"
}

pub fn action(name: &str, run_name: &str, action: &str) -> String {
    format!("{}/{}", actions(name, run_name), escape(action))
}

pub fn repetitions(name: &str, run_name: &str, action_name: &str) -> String {
    action(name, run_name, action_name) + "/repetitions"
}

/// The iterations of a loop. `within` keeps those inside one iteration of each outer loop, outermost first.
pub fn iterations(name: &str, run_name: &str, loop_name: &str, within: &[u32]) -> String {
    let within = (!within.is_empty()).then(|| ("within", repetition_name(within)));
    with_query(action(name, run_name, loop_name) + "/scopeRepetitions", within)
}

/// A list of [`iterations`] that starts at the one with these indexes.
pub fn iterations_from(list: String, indexes: &[u32]) -> String {
    with_query(list, [("from", repetition_name(indexes))])
}

/// Loop indexes as Azure names a repetition: `000002-000000`.
pub fn repetition_name(indexes: &[u32]) -> String {
    indexes.iter().map(|index| format!("{index:06}")).collect::<Vec<_>>().join("-")
}

/// `section` is the key of a [`wdl::connection::Section`].
pub fn connection(section: &str, name: &str) -> String {
    format!("/{section}/{}", escape(name))
}

pub fn test_connection(connection: &str) -> String {
    format!("{connection}/test")
}

pub fn app_setting(name: &str) -> String {
    format!("/appSettings/{}", escape(name))
}

pub fn parameter(name: &str) -> String {
    format!("/parameters/{}", escape(name))
}

pub fn setting_value(setting: &str) -> String {
    format!("{setting}/value")
}

/// `kind` is `maps` or `schemas`.
pub fn artifact(kind: &str, name: &str) -> String {
    format!("/{kind}/{}", escape(name))
}

pub fn artifact_content(artifact: &str) -> String {
    format!("{artifact}/content")
}

pub fn artifact_text(artifact: &str) -> String {
    format!("{artifact}/text")
}

pub fn test_artifact(artifact: &str) -> String {
    format!("{artifact}/test")
}

pub fn gate(name: &str) -> String {
    format!("{GATES}/{}", escape(name))
}

/// Where to DELETE a gate, unless more than this many calls wait at it.
pub fn delete_gate(name: &str, waiting: u64) -> String {
    with_query(gate(name), [("waiting", waiting.to_string())])
}

pub fn pause_gate(name: &str) -> String {
    gate(name) + "/pause"
}

pub fn resume_gate(name: &str) -> String {
    gate(name) + "/resume"
}

/// Where to DELETE something whether or not it is in use.
pub fn forced(path: String, force: bool) -> String {
    with_query(path, force.then_some(("force", "true")))
}

/// A gate's holders and queue, and its use in the last `hours`.
pub fn gate_activity(name: &str, hours: i64) -> String {
    with_query(gate(name) + "/activity", [("hours", hours.to_string())])
}

pub fn worker(name: &str) -> String {
    format!("{WORKERS}/{}", escape(name))
}

pub fn drain(name: &str) -> String {
    worker(name) + "/drain"
}

pub fn activate(name: &str) -> String {
    worker(name) + "/activate"
}
