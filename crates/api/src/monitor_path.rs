//! The monitor's addresses, which [`path`](crate::path) exports with the rest.

use jiff::Timestamp;

use crate::bulk::{Kind, Outcome};
use crate::filter::Filter;
use crate::path::{escape, run, with_query};

pub const ATTENTION: &str = "/runs/attention";
pub const OPERATIONS: &str = "/operations";
pub const EVENTS: &str = "/events";

/// A page of the runs that match, newest first. `after` names the last run of the page before.
pub fn search(filter: &Filter, after: Option<&str>, top: usize) -> String {
    let page = [("$top", top.to_string())].into_iter().chain(after.map(|run| ("$skiptoken", run.to_owned())));
    with_query("/runs".into(), filter.pairs().into_iter().chain(page))
}

/// Without `since`, it starts at the oldest stored run.
pub fn histogram(filter: &Filter) -> String {
    with_query("/runs/histogram".into(), filter.pairs())
}

/// From `since` until now, or the last 24 hours; of one workflow, or all.
pub fn overview(workflow: Option<&str>, since: Option<Timestamp>) -> String {
    let filter = Filter { workflow: workflow.map(Into::into), since, ..Filter::default() };
    with_query("/overview".into(), filter.pairs())
}

pub fn lineage(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/lineage"
}

pub fn process(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/process"
}

pub fn dismiss(name: &str, run_name: &str) -> String {
    run(name, run_name) + "/dismiss"
}

pub fn bulk(kind: Kind) -> &'static str {
    match kind {
        Kind::Resubmit => "/runs/resubmit",
        Kind::Cancel => "/runs/cancel",
        Kind::Dismiss => "/runs/dismiss",
    }
}

pub fn operation(name: &str) -> String {
    format!("{OPERATIONS}/{}", escape(name))
}

/// An operation with a page of its outcomes, of one kind or all. `after` names the last run of the page before.
pub fn outcomes(name: &str, outcome: Option<Outcome>, after: Option<&str>, top: usize) -> String {
    let outcome = outcome.map(|outcome| ("outcome", format!("{outcome:?}")));
    let after = after.map(|run| ("$skiptoken", run.to_owned()));
    with_query(operation(name), [("$top", top.to_string())].into_iter().chain(outcome).chain(after))
}

pub fn stop(name: &str) -> String {
    operation(name) + "/stop"
}
