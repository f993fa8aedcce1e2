//! The `$filter` of Azure's lists: comparisons joined by `and`.

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp};
use wdl::Status;

/// Statuses that Azure has and Millrace never gives. A client may ask for them, and gets nothing.
const AZURE_ONLY: [&str; 6] = ["Paused", "Suspended", "Aborted", "Faulted", "Ignored", "NotSpecified"];
const INSTANT: SignedDuration = SignedDuration::from_nanos(1);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    /// The statuses that match, which may be none. Absent when status isn't compared.
    pub statuses: Option<Vec<Status>>,
    /// The earliest start time, inclusive.
    pub since: Option<Timestamp>,
    /// The latest start time, inclusive.
    pub until: Option<Timestamp>,
    pub client_tracking_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("The $filter is not valid: {0}.")]
pub struct FilterError(String);

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let mut filter = Self::default();
        let words = words(text)?;
        let mut rest = words.as_slice();
        while !rest.is_empty() {
            let [field, operator, value, after @ ..] = rest else {
                return Err(FilterError("a comparison is a field, an operator and a value".into()));
            };
            filter.narrow(&field.to_lowercase(), &operator.to_lowercase(), value)?;
            rest = match after {
                [] => after,
                [and, more @ ..] if and.eq_ignore_ascii_case("and") && !more.is_empty() => more,
                [other, ..] => return Err(FilterError(format!("expected 'and' and a comparison at '{other}'"))),
            };
        }
        Ok(filter)
    }
}

impl Filter {
    pub fn matches(&self, status: Status, start_time: Option<Timestamp>) -> bool {
        self.statuses.as_ref().is_none_or(|statuses| statuses.contains(&status))
            && self.since.is_none_or(|since| start_time.is_some_and(|start| start >= since))
            && self.until.is_none_or(|until| start_time.is_some_and(|start| start <= until))
    }

    fn narrow(&mut self, field: &str, operator: &str, value: &str) -> Result<(), FilterError> {
        match (field.strip_prefix("properties/").unwrap_or(field), operator) {
            ("status", "eq" | "ne") => {
                let named = status(value)?;
                let statuses = self.statuses.get_or_insert_with(|| Status::ALL.to_vec());
                statuses.retain(|status| (Some(*status) == named) == (operator == "eq"));
            }
            ("starttime", "ge" | "gt") => self.since = self.since.max(Some(bound(value, operator)?)),
            ("starttime", "le" | "lt") => {
                let until = bound(value, operator)?;
                self.until = Some(self.until.map_or(until, |earlier| earlier.min(until)));
            }
            ("clienttrackingid", "eq") if self.client_tracking_id.is_none() => {
                self.client_tracking_id = Some(value.to_owned());
            }
            _ => {
                return Err(FilterError(format!(
                    "'{field} {operator}' is not one of status eq or ne; startTime ge, gt, le or lt; \
                     and a single clientTrackingId eq"
                )));
            }
        }
        Ok(())
    }
}

fn status(name: &str) -> Result<Option<Status>, FilterError> {
    match Status::parse(name) {
        None if !AZURE_ONLY.iter().any(|known| known.eq_ignore_ascii_case(name)) => {
            Err(FilterError(format!("'{name}' is not a status")))
        }
        status => Ok(status),
    }
}

/// The inclusive bound that a comparison with this time gives.
fn bound(text: &str, operator: &str) -> Result<Timestamp, FilterError> {
    let step = match operator {
        "gt" => INSTANT,
        "lt" => -INSTANT,
        _ => SignedDuration::ZERO,
    };
    text.parse::<Timestamp>()
        .and_then(|time| time.checked_add(step))
        .map_err(|_| FilterError(format!("'{text}' is not a time such as 2025-01-01T00:00:00Z")))
}

/// Splits at spaces, but not between quotes, where a quote is written twice.
fn words(text: &str) -> Result<Vec<String>, FilterError> {
    let mut words = Vec::new();
    let mut letters = text.chars().peekable();
    while let Some(first) = letters.next() {
        if first == '\'' {
            let mut word = String::new();
            loop {
                match letters.next().ok_or_else(|| FilterError("a quote is not closed".into()))? {
                    '\'' if letters.next_if_eq(&'\'').is_none() => break,
                    letter => word.push(letter),
                }
            }
            words.push(word);
        } else if !first.is_whitespace() {
            let others = std::iter::from_fn(|| letters.next_if(|letter| !letter.is_whitespace()));
            words.push(std::iter::once(first).chain(others).collect());
        }
    }
    Ok(words)
}
