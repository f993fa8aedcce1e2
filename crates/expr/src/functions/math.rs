use std::cmp::Ordering;

use super::{Arguments, Function, plain};
use crate::error::{Result, fail};
use crate::number::{Number, Pair, finite};
use crate::value::Decimal;
use crate::{Error, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("add", |call| compute(call, i64::checked_add, |a, b| a + b, Decimal::checked_add)),
    plain("sub", |call| compute(call, i64::checked_sub, |a, b| a - b, Decimal::checked_sub)),
    plain("mul", |call| compute(call, i64::checked_mul, |a, b| a * b, Decimal::checked_mul)),
    plain("div", |call| compute(dividing(call)?, i64::checked_div, |a, b| a / b, Decimal::checked_div)),
    plain("mod", |call| compute(dividing(call)?, i64::checked_rem, |a, b| a % b, Decimal::checked_rem)),
    plain("pow", |call| finite(call.number(0)?.to_float().powf(call.number(1)?.to_float()))),
    plain("min", |call| extreme(call, Ordering::Less)),
    plain("max", |call| extreme(call, Ordering::Greater)),
    plain("rand", random),
];

fn compute(
    call: &Arguments,
    integers: fn(i64, i64) -> Option<i64>,
    floats: fn(f64, f64) -> f64,
    decimals: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result {
    let overflow = |kind| Error::new(format!("the result is too large for {kind}"));
    match call.number(0)?.widen(call.number(1)?) {
        Pair::Integers(left, right) => integers(left, right).map(Value::from).ok_or_else(|| overflow("an integer")),
        Pair::Floats(left, right) => finite(floats(left, right)),
        Pair::Decimals(left, right) => decimals(left, right).map(Value::from).ok_or_else(|| overflow("a decimal")),
    }
}

fn dividing<'c, 'a>(call: &'c Arguments<'a>) -> Result<&'c Arguments<'a>> {
    if call.number(1)?.to_float() == 0.0 {
        fail!("the divisor is zero");
    }
    Ok(call)
}

fn extreme(call: &Arguments, wanted: Ordering) -> Result {
    let values = if let [Value::Array(elements)] = call.values { elements } else { call.values };
    let mut best: Option<(Number, &Value)> = None;
    for value in values {
        let Some(number) = Number::of(value) else { fail!("only numbers can be compared, not {}", value.type_name()) };
        if best.is_none_or(|(best, _)| number.compare(best) == wanted) {
            best = Some((number, value));
        }
    }
    best.map(|(_, value)| value.clone()).ok_or_else(|| Error::new("the array is empty"))
}

fn random(call: &Arguments) -> Result {
    let range = call.integer(0)?..call.integer(1)?;
    if range.is_empty() {
        fail!("the minimum must be less than the maximum");
    }
    Ok(fastrand::i64(range).into())
}
