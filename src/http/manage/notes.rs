//! The note that goes with a resubmit, a cancellation or a dismissal.

use crate::http::{ApiError, ApiResult};

/// In characters. A bulk operation copies its note to each run.
const LONGEST_NOTE: usize = 2000;

pub fn note(note: Option<String>) -> ApiResult<Option<String>> {
    match note {
        Some(note) if note.chars().count() > LONGEST_NOTE => {
            Err(ApiError::invalid_content(format!("'note' is longer than {LONGEST_NOTE} characters.")))
        }
        note => Ok(note.filter(|note| !note.trim().is_empty())),
    }
}
