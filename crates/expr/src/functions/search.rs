//! The string searches that ignore letter case.

use super::strings::{integer, length};
use super::{Arguments, Function, plain};
use crate::error::{Result, fail};
use crate::value::uppercase;
use crate::{Value, effort};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("indexOf", |call| nth_index(call, 1)),
    plain("lastIndexOf", |call| nth_index(call, -1)),
    plain("nthIndexOf", |call| nth_index(call, call.integer(2)?)),
    plain("startsWith", |call| Ok(begins(call.string(0)?.chars(), call.string(1)?.chars()))),
    plain("endsWith", |call| Ok(begins(call.string(0)?.chars().rev(), call.string(1)?.chars().rev()))),
];

fn begins(mut text: impl Iterator<Item = char>, mut start: impl Iterator<Item = char>) -> Value {
    start.all(|wanted| text.next().map(uppercase) == Some(uppercase(wanted))).into()
}

/// Occurrences count from 1, or from the end when negative. They may overlap.
fn nth_index(call: &Arguments, occurrence: i64) -> Result {
    let folded = |index| call.string(index).map(|text| text.chars().map(uppercase).collect::<String>());
    let (text, wanted) = (folded(0)?, folded(1)?);
    let Some(skipped) = (occurrence.unsigned_abs() as usize).checked_sub(1) else {
        fail!("occurrences count from 1, or back from -1");
    };
    if wanted.is_empty() {
        let last = length(&text).saturating_sub(1);
        let found = (skipped <= last).then(|| if occurrence > 0 { skipped } else { last - skipped });
        return Ok(found.map_or(Value::Integer(-1), integer));
    }
    // Overlapping occurrences make the search quadratic.
    let find_after = |at: &usize| {
        effort::spend(wanted.len()).ok()?;
        let from = text.ceil_char_boundary(at + 1);
        Some(from + text[from..].find(&wanted)?)
    };
    let find_before = |at: &usize| {
        effort::spend(wanted.len()).ok()?;
        text[..text.floor_char_boundary(at + wanted.len() - 1)].rfind(&wanted)
    };
    let found = if occurrence > 0 {
        std::iter::successors(text.find(&wanted), find_after).nth(skipped)
    } else {
        std::iter::successors(text.rfind(&wanted), find_before).nth(skipped)
    };
    Ok(found.map_or(Value::Integer(-1), |at| integer(length(&text[..at]))))
}
