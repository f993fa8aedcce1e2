use super::{Arguments, Function, building, plain};
use crate::content::{self, ContentError, Envelope};
use crate::culture::Culture;
use crate::error::{Result, fail, quoted};
use crate::number::{Number, normalize};
use crate::value::Decimal;
use crate::{Error, Object, Value, xml};

pub(super) const FUNCTIONS: &[Function] = &[
    plain("string", |call| match call.value(0) {
        text @ Value::String(_) => Ok(text.clone()),
        other => Ok((*other.to_bounded_text()?).into()),
    }),
    plain("int", |call| convert(call, "an integer", parse_integer, to_integer)),
    plain("float", float),
    plain("decimal", |call| match call.value(0) {
        Value::Numeral(digits) if let Some(exact) = parse_decimal(digits) => Ok(exact.into()),
        _ => convert(call, "a decimal", parse_decimal, Number::to_decimal),
    }),
    plain("bool", boolean),
    plain("isInt", |call| Ok(parse_integer(call.string(0)?).is_some().into())),
    plain("isFloat", |call| Ok(parse_float(call.string(0)?, call.culture(1)?).is_some().into())),
    building("json", json),
    plain("xml", |call| xml::from_value(call.value(0))),
    plain("xpath", xpath),
];

/// Converts the first argument, which is a string or a number.
fn convert<T: Into<Value>>(
    call: &Arguments,
    target: &str,
    from_text: impl Fn(&str) -> Option<T>,
    from_number: fn(Number) -> Option<T>,
) -> Result {
    let value = call.value(0);
    let converted = match (value.as_str(), Number::of(value)) {
        (Some(text), _) => from_text(text),
        (_, Some(number)) => from_number(number),
        _ => return Err(call.wrong(0, "a string or a number")),
    };
    converted.map(T::into).ok_or_else(|| Error::new(format!("{} is not {target}", quoted(&value.to_text()))))
}

fn float(call: &Arguments) -> Result {
    let culture = call.culture(1)?;
    convert(call, "a number", |text| parse_float(text, culture), |number| Some(number.to_float()))
}

fn to_integer(number: Number) -> Option<i64> {
    match number {
        Number::Integer(integer) => Some(integer),
        Number::Float(float) => i64::try_from(float as i128).ok().filter(|_| float.fract() == 0.0),
        Number::Decimal(decimal) => i64::try_from(decimal).ok().filter(|_| decimal.is_integer()),
    }
}

/// Goes by way of a decimal where it can, so that no digit is lost above 2^53.
fn parse_integer(text: &str) -> Option<i64> {
    let number = || {
        parse_decimal(text).map(Number::Decimal).or_else(|| parse_float(text, Culture::invariant()).map(Number::Float))
    };
    text.parse().ok().or_else(|| to_integer(number()?))
}

fn parse_float(text: &str, culture: &Culture) -> Option<f64> {
    normalize(text, culture)?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn parse_decimal(text: &str) -> Option<Decimal> {
    let text = normalize(text, Culture::invariant()).filter(|text| !text.contains('e'))?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with('-')));
    // The decimal parser recurses for each digit, and these are more than it can keep.
    let significant: String = digits.trim_start_matches('0').chars().take(64).collect();
    format!("{sign}0{significant}").parse().ok()
}

fn boolean(call: &Arguments) -> Result {
    match (call.value(0), Number::of(call.value(0))) {
        (Value::Bool(flag), _) => Ok((*flag).into()),
        (_, Some(number)) => Ok((number.to_float() != 0.0).into()),
        (Value::String(text), _) => match text.trim().to_ascii_lowercase().parse::<bool>() {
            Ok(flag) => Ok(flag.into()),
            Err(_) => fail!("{} is neither true nor false", quoted(text)),
        },
        _ => Err(call.wrong(0, "a string, a number or a boolean")),
    }
}

fn json(call: &Arguments) -> Result {
    match (call.value(0), Envelope::of(call.value(0))) {
        (Value::Null, _) => Ok(Object::default().into()),
        (Value::String(text), _) => parse_json(text),
        (_, Some(envelope)) if xml::is_xml(envelope.content_type) => xml::to_json(call.value(0)),
        (_, Some(envelope)) => parse_json(&content::decode_text(envelope.content_type, &envelope.bytes()?)?),
        _ => Err(call.wrong(0, "a string, XML or binary content")),
    }
}

pub(super) fn parse_json(text: &str) -> Result {
    Ok(Value::parse(text).map_err(ContentError::Json)?)
}

fn xpath(call: &Arguments) -> Result {
    Envelope::of(call.value(0)).ok_or_else(|| call.wrong(0, "XML, as xml() gives it"))?;
    xml::xpath(call.value(0), call.string(1)?)
}
