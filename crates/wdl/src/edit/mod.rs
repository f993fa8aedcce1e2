//! The designer's edits: pure functions from one definition to the next.
//!
//! They work on the lossless [`Json`], so whatever an edit doesn't concern keeps its bytes. They take half-finished
//! definitions, and refuse only what would lose something or close a cycle. The rest is for the validator to report.

mod changes;
mod clipboard;
mod formula;
mod graph;
mod history;
mod identity;
mod links;
mod merge;
mod places;
mod references;
mod structure;
mod timing;
mod working_copy;

pub use changes::{Change, Difference, differences, renames};
pub use clipboard::{copy, duplicate, paste};
pub use history::History;
pub use links::{connect, disconnect, set_statuses};
pub use merge::{Choices, Clash, Merged, Side, merge, merge_workflows};
pub use places::InsertionPoint;
pub use references::{may_be_missed, mentions, rename, rename_parameter, rename_variable, with_action_names};
pub use structure::{add_trigger, delete, insert, move_to, wrap};
pub use timing::{Shift, describe, shifts};
pub use working_copy::{DraftState, Publication, Published, Unparsed, WorkingCopy};

use crate::json::PointerError;
pub use crate::outline::{Branch, Node, Outline, spelt};
use crate::plan::same_name;
use crate::{Json, Problem, Severity};

/// A definition after an edit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edited {
    pub json: Json,
    /// What the edit added, moved or renamed, by its name from now on.
    pub subject: Option<String>,
}

impl Edited {
    fn of(json: Json, subject: &str) -> Self {
        Self { json, subject: Some(subject.to_owned()) }
    }
}

impl From<Json> for Edited {
    fn from(json: Json) -> Self {
        Self { json, subject: None }
    }
}

/// Something that a person should know before accepting a change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The actions that it is about.
    pub actions: Vec<String>,
    pub text: String,
}

/// Why an edit was not made.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("There is no action named '{0}'.")]
    Unknown(String),
    #[error("That place is no longer in the workflow.")]
    NoSuchPlace,
    #[error("The name '{0}' is taken.")]
    NameTaken(String),
    #[error("A name can't be empty.")]
    EmptyName,
    #[error("'{0}' and '{1}' are not in the same scope or branch.")]
    NotSiblings(String, String),
    #[error("'{0}' would have to run after itself.")]
    Cycle(String),
    #[error("'{0}' can't go inside itself.")]
    InsideItself(String),
    #[error("'{0}' runs between the selected actions. Select it too.")]
    Between(String),
    #[error(
        "'{handler}' handles a failure of '{action}', and without it would run every time. \
         Delete '{handler}' too, or connect it to another action first."
    )]
    StrandsHandler { handler: String, action: String },
    #[error("There are no actions in that.")]
    NoActions,
    #[error(transparent)]
    Malformed(#[from] PointerError),
}

/// The errors that an edit has caused, given the problems before and after it.
pub fn newly_broken(before: &[Problem], after: &[Problem]) -> Vec<Problem> {
    let is_old = |new: &Problem| before.iter().any(|old| (&old.action, &old.message) == (&new.action, &new.message));
    after.iter().filter(|problem| problem.severity == Severity::Error && !is_old(problem)).cloned().collect()
}

/// `wanted`, or that with the first number that makes it free.
pub fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    if !is_taken(wanted) {
        return wanted.to_owned();
    }
    let stem = wanted.rsplit_once('_').filter(|(_, count)| count.parse::<u8>().is_ok()).map_or(wanted, |parts| parts.0);
    (2_u64..).map(|count| format!("{stem}_{count}")).find(|name| !is_taken(name)).unwrap_or_default()
}

/// Ignores layout, comments and the order of keys.
fn same_value(one: Option<&Json>, other: Option<&Json>) -> bool {
    one == other || one.map(Json::to_value) == other.map(Json::to_value)
}

/// Names as a sentence lists them. Of many, only the first few are given.
pub fn listed(names: &[String]) -> String {
    const MOST: usize = 6;
    let mut parts: Vec<String> = names.iter().take(MOST).map(|name| format!("'{name}'")).collect();
    parts.extend((names.len() > MOST).then(|| format!("{} more", names.len() - MOST)));
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}
