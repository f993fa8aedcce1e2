//! Numbers from their digits, none of which may be lost on the way through a run.

use std::io::Write;

use super::Value;

/// The longest that a float's shortest spelling gets.
const FLOAT_BYTES: usize = 24;

impl Value {
    /// The number with these decimal digits: an integer or a float if one holds them all, and otherwise a numeral.
    /// None for what is no number, or is beyond the range of a float.
    pub fn number(written: &str) -> Option<Self> {
        if let Ok(integer) = written.parse() {
            return Some(Self::Integer(integer));
        }
        let float = written.parse().ok().filter(|float: &f64| float.is_finite())?;
        let is_short = written.len() <= f64::DIGITS as usize + 1 && float.is_normal();
        Some(if is_short || !is_whole(written) && has_digits_of(float, written) {
            Self::Float(float)
        } else {
            Self::Numeral(as_json(written).into())
        })
    }

    pub(super) fn from_unsigned(number: u64) -> Self {
        i64::try_from(number).map_or_else(|_| Self::Numeral(number.to_string().into()), Self::Integer)
    }

    /// A numeral as the float that is nearest to it. Any other value stays as it is.
    pub fn rounded(self) -> Self {
        if let Self::Numeral(digits) = &self { Self::Float(digits.parse().unwrap_or_default()) } else { self }
    }
}

pub(crate) fn is_whole(digits: &str) -> bool {
    !digits.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

fn has_digits_of(float: f64, written: &str) -> bool {
    let mut shortest = [b'e'; FLOAT_BYTES];
    write!(&mut shortest[..], "{float:e}").is_ok() && significant(&shortest).eq(significant(written.as_bytes()))
}

/// The digits from the first to the last that is not zero, without the exponent.
fn significant(number: &[u8]) -> impl Iterator<Item = &u8> {
    let mantissa = number.split(|byte| matches!(byte, b'e' | b'E')).next().unwrap_or_default();
    let counts = |byte: &u8| matches!(byte, b'1'..=b'9');
    let (first, last) = (mantissa.iter().position(counts), mantissa.iter().rposition(counts));
    mantissa[first.unwrap_or(0)..last.map_or(0, |last| last + 1)].iter().filter(|byte| **byte != b'.')
}

/// Strict JSON has a digit on each side of a point, and no leading zero.
fn as_json(written: &str) -> String {
    let (mantissa, exponent) = written.split_at(written.find(['e', 'E']).unwrap_or(written.len()));
    let (whole, fraction) = mantissa.split_at(mantissa.find('.').unwrap_or(mantissa.len()));
    let sign = if whole.starts_with('-') { "-" } else { "" };
    let whole = Some(whole.trim_start_matches(['-', '+', '0'])).filter(|digits| !digits.is_empty()).unwrap_or("0");
    [sign, whole, if fraction == "." { ".0" } else { fraction }, exponent].concat()
}
