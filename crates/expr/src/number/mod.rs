//! Numbers: the three kinds and how they mix, and .NET's ways of reading and writing them.

mod custom;
mod digits;
mod format;
mod parse;

use std::cmp::Ordering;

pub(crate) use format::{float_text, format, has_no_exponent};
pub(crate) use parse::normalize;

use crate::Value;
use crate::error::{Result, fail};
use crate::value::{Decimal, is_whole};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Number {
    Integer(i64),
    Float(f64),
    Decimal(Decimal),
}

/// Two numbers, brought to the wider of their kinds.
pub(crate) enum Pair {
    Integers(i64, i64),
    Floats(f64, f64),
    Decimals(Decimal, Decimal),
}

impl Number {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Integer(number) => Some(Self::Integer(*number)),
            Value::Float(number) => Some(Self::Float(*number)),
            Value::Decimal(number) => Some(Self::Decimal(*number)),
            Value::Numeral(digits) => {
                // The decimal parser recurses for each digit, and these are more than it can keep.
                let exact = (digits.len() < 32 && is_whole(digits)).then(|| digits.parse().ok()).flatten();
                exact.map(Self::Decimal).or_else(|| digits.parse().ok().map(Self::Float))
            }
            _ => None,
        }
    }

    pub fn to_float(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
            // By way of text, which gives the nearest float.
            Self::Decimal(number) => number.to_string().parse().unwrap_or_default(),
        }
    }

    /// Absent for a float that is too large.
    pub fn to_decimal(self) -> Option<Decimal> {
        match self {
            Self::Integer(number) => Some(number.into()),
            // .NET keeps 15 digits of a float, so that 0.1 becomes 0.1.
            Self::Float(number) => {
                let rounded: f64 = format!("{number:.14e}").parse().ok()?;
                rounded.to_string().parse().ok()
            }
            Self::Decimal(number) => Some(number),
        }
    }

    pub fn widen(self, other: Self) -> Pair {
        if let (Self::Integer(left), Self::Integer(right)) = (self, other) {
            return Pair::Integers(left, right);
        }
        if (matches!(self, Self::Decimal(_)) || matches!(other, Self::Decimal(_)))
            && let (Some(left), Some(right)) = (self.to_decimal(), other.to_decimal())
        {
            return Pair::Decimals(left, right);
        }
        Pair::Floats(self.to_float(), other.to_float())
    }

    pub fn compare(self, other: Self) -> Ordering {
        match self.widen(other) {
            Pair::Integers(left, right) => left.cmp(&right),
            Pair::Floats(left, right) => left.partial_cmp(&right).unwrap_or(Ordering::Equal),
            Pair::Decimals(left, right) => left.cmp(&right),
        }
    }
}

/// What `formatNumber()` gives.
pub fn format_number(number: Decimal, pattern: &str, locale: &str) -> Result<String> {
    format(Number::Decimal(number), pattern, crate::culture::Culture::named(locale)?)
}

/// JSON has no infinity and no NaN, so neither may become a value.
pub(crate) fn finite(number: f64) -> Result {
    if !number.is_finite() {
        fail!("the result is not a finite number");
    }
    Ok(number.into())
}
