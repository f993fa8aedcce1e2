//! The text by which runs are found, whatever indexes it.

use crate::{Cause, RunId, RunWrite};

/// How much of each value can be searched.
const MOST_CHARACTERS: usize = 1000;
pub const TRIGRAM: usize = 3;

/// What a write adds to its run's text: each value between line breaks, so that no match spans two.
pub fn text_of(write: &RunWrite) -> Option<String> {
    let tracking_id = write.new_run().and_then(|new_run| new_run.tracking_id.as_ref());
    let cause = write.ending().and_then(|ending| ending.cause.as_ref());
    let names = cause.into_iter().flat_map(|cause| cause.action.iter().chain([&cause.code]));
    let values = tracking_id.into_iter().chain(&write.tracked).chain(names).map(|value| fold(value));
    let text = values.chain(cause.map(reason)).fold(String::new(), |text, value| text + "\n" + &value);
    (!text.is_empty()).then(|| text + "\n")
}

/// A failure as lists word it, where an action's name has spaces for its underscores.
fn reason(cause: &Cause) -> String {
    let action = cause.action.as_ref().map(|action| fold(action).replace('_', " ") + ": ");
    action.unwrap_or_default() + &fold(&cause.message)
}

fn fold(value: &str) -> String {
    let characters = value.trim().chars().take(MOST_CHARACTERS).flat_map(char::to_lowercase);
    characters.map(|character| if character.is_control() { ' ' } else { character }).collect()
}

pub struct Search {
    /// The runs whose name is the text, or ends in it.
    pub named: Vec<RunId>,
    /// What a run's text must contain.
    pub needle: String,
    /// A query of the text index that every ended match satisfies. Without one, each run that passes the filter is checked.
    pub candidates: Option<String>,
}

impl Search {
    /// None for a blank text.
    pub fn new(text: &str) -> Option<Self> {
        let folded = Some(fold(text)).filter(|folded| !folded.is_empty())?;
        // Less than a trigram can only be looked up as a whole value.
        let needle = if folded.chars().count() < TRIGRAM { format!("\n{folded}\n") } else { folded };
        Some(Self { named: Vec::new(), needle, candidates: None })
    }
}
