//! The filters that take numbers.

use rust_decimal::Decimal;

use super::Arguments;
use crate::liquid::Value;
use crate::{Error, Limits, Result, fail};

pub(super) fn apply(name: &str, input: &Value, arguments: Arguments, limits: Limits) -> Result<Option<Value>> {
    Ok(Some(match (name, input, arguments.0.first()) {
        // Text stays text in DotLiquid: `Plus` joins it, and `Times` a whole number repeats it.
        ("Plus", Value::Text(text), _) => [&**text, &*arguments.text(0)?].concat().into(),
        ("Times", Value::Text(_), Some(&Value::Integer(count))) => {
            let count = count.max(0) as usize;
            limits.check_memory(count.saturating_mul(size_of::<Value>()))?;
            Value::list(std::iter::repeat_n(input.clone(), count))
        }
        ("Plus", ..) => calculate(input, arguments.get(0)?, i64::checked_add, Decimal::checked_add)?,
        ("Minus", ..) => calculate(input, arguments.get(0)?, i64::checked_sub, Decimal::checked_sub)?,
        ("Times", ..) => calculate(input, arguments.get(0)?, i64::checked_mul, Decimal::checked_mul)?,
        ("DividedBy" | "Modulo", _, Some(divisor)) if divisor.decimal() == Some(Decimal::ZERO) => {
            fail!("the divisor is zero")
        }
        ("DividedBy", ..) => calculate(input, arguments.get(0)?, i64::checked_div, Decimal::checked_div)?,
        ("Modulo", ..) => calculate(input, arguments.get(0)?, i64::checked_rem, Decimal::checked_rem)?,
        // A half goes to the even neighbour.
        ("Round", ..) => {
            let places = arguments.whole_or(0, 0)?.clamp(0, Decimal::MAX_SCALE.into()) as u32;
            input.decimal().map_or(Value::Nil, |number| Value::Decimal(number.round_dp(places)))
        }
        ("Abs", ..) => Value::Decimal(input.decimal().unwrap_or_default().abs().normalize()),
        ("AtLeast" | "AtMost", ..) => match (input.decimal(), arguments.get(0)?.decimal()) {
            (Some(number), Some(bound)) if name == "AtLeast" => Value::Decimal(number.max(bound).normalize()),
            (Some(number), Some(bound)) => Value::Decimal(number.min(bound).normalize()),
            _ => input.clone(),
        },
        _ => return Ok(None),
    }))
}

/// Two integers give an integer, and anything else a decimal.
fn calculate(
    left: &Value,
    right: &Value,
    of_integers: fn(i64, i64) -> Option<i64>,
    of_decimals: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result<Value> {
    let result = match (left, right) {
        (_, Value::Nil) => Some(Value::Nil),
        (Value::Integer(left), Value::Integer(right)) => of_integers(*left, *right).map(Value::Integer),
        _ => of_decimals(left.needed_decimal()?, right.needed_decimal()?).map(Value::Decimal),
    };
    result.ok_or_else(|| Error::new("the result is too large"))
}
