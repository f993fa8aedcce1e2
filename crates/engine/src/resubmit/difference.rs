//! How a corrected value differs from the one that a run had, in a few lines that lineage keeps.

use expr::Value;
use serde::{Deserialize, Serialize};
use wdl::pointer;

use super::corrections::text_of;

const MOST_DIFFERENCES: usize = 20;
/// In characters: how much of a value is kept, and how much of that comes before the first character that differs.
const LONGEST_EXCERPT: usize = 200;
const CONTEXT: usize = 30;

/// Stored with a resubmit as JSON, so its names are part of the store's format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Correction {
    /// The action that was given a result. Absent for the trigger's body.
    pub action: Option<String>,
    pub repetitions: usize,
    /// Then no difference is kept.
    pub is_secured: bool,
    pub differences: Vec<Difference>,
    /// How many more differences there are.
    pub omitted: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub pointer: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Correction {
    pub(super) fn new(
        action: Option<&str>,
        repetitions: usize,
        before: &Value,
        after: &Value,
        is_secured: bool,
    ) -> Self {
        let action = action.map(str::to_owned);
        let mut correction = Self { action, repetitions, is_secured, differences: Vec::new(), omitted: 0 };
        if !is_secured {
            correction.compare(String::new(), Some(before), Some(after));
        }
        correction
    }

    /// Those of a resubmit.
    pub fn stored_with(resubmission: &store::Resubmission) -> Vec<Self> {
        resubmission.corrections.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    fn compare(&mut self, at: String, before: Option<&Value>, after: Option<&Value>) {
        if before == after {
            return;
        }
        match (before, after, before.and_then(text_of).zip(after.and_then(text_of))) {
            (_, _, Some((before, after))) => {
                let alike = before.chars().zip(after.chars()).take_while(|(old, new)| old == new).count();
                let [before, after] = [before, after].map(|text| Some(excerpt(&text, alike.saturating_sub(CONTEXT))));
                self.add(Difference { pointer: at, before, after });
            }
            (Some(Value::Object(before)), Some(Value::Object(after)), _) => {
                let added = after.iter().filter(|(key, _)| before.get_exact(key).is_none());
                for (key, _) in before.iter().chain(added) {
                    self.compare(pointer::child(&at, key), before.get_exact(key), after.get_exact(key));
                }
            }
            (Some(Value::Array(before)), Some(Value::Array(after)), _) => {
                for index in 0..before.len().max(after.len()) {
                    self.compare(format!("{at}/{index}"), before.get(index), after.get(index));
                }
            }
            _ => {
                let [before, after] = [before, after].map(|value| value.map(|value| excerpt(&value.to_json(), 0)));
                self.add(Difference { pointer: at, before, after });
            }
        }
    }

    fn add(&mut self, difference: Difference) {
        if self.differences.len() < MOST_DIFFERENCES {
            self.differences.push(Difference { pointer: excerpt(&difference.pointer, 0), ..difference });
        } else {
            self.omitted += 1;
        }
    }
}

fn excerpt(text: &str, skipped: usize) -> String {
    let mut rest = text.chars().skip(skipped);
    let part: String = rest.by_ref().take(LONGEST_EXCERPT).collect();
    format!("{}{part}{}", if skipped > 0 { "…" } else { "" }, if rest.next().is_some() { "…" } else { "" })
}
