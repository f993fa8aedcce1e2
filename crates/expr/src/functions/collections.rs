use std::cmp::Ordering;
use std::ops::Range;

use foldhash::HashSet;

use super::strings::{self, check_pieces, integer};
use super::{Arguments, Function, building, plain, shallow};
use crate::error::{Result, fail};
use crate::number::Number;
use crate::value::{Equal, compare};
use crate::{Object, Value, access, equals};

const MAX_RANGE_COUNT: i64 = 100_000;
const SEQUENCE: &str = "a string or an array";
const COLLECTION: &str = "a string, an array or an object";

pub(super) const FUNCTIONS: &[Function] = &[
    shallow("length", |call| Ok(integer(length(call)?))),
    shallow("empty", empty),
    plain("contains", contains),
    shallow("first", |call| element(call, 0)),
    shallow("last", |call| element(call, length(call)?.saturating_sub(1))),
    shallow("take", |call| cut(call, 0..call.count(1)?)),
    shallow("skip", |call| cut(call, call.count(1)?..usize::MAX)),
    building("chunk", chunk),
    plain("join", |call| Value::join(call.array(0)?, call.string(1)?)),
    building("union", union),
    plain("intersection", intersection),
    plain("sort", sort),
    plain("reverse", |call| Ok(Value::array(call.array(0)?.iter().rev().cloned()))),
    building("array", |call| Ok(call.values.to_vec().into())),
    building("createArray", |call| Ok(call.values.to_vec().into())),
    plain("range", range),
];

fn length(call: &Arguments) -> Result<usize> {
    match call.value(0) {
        Value::String(text) => Ok(strings::length(text)),
        Value::Array(elements) => Ok(elements.len()),
        _ => Err(call.wrong(0, SEQUENCE)),
    }
}

fn empty(call: &Arguments) -> Result {
    match call.value(0) {
        Value::Null => Ok(true.into()),
        Value::String(text) => Ok(text.is_empty().into()),
        Value::Array(elements) => Ok(elements.is_empty().into()),
        Value::Object(object) => Ok(object.is_empty().into()),
        _ => Err(call.wrong(0, COLLECTION)),
    }
}

/// `contains()` on a message's headers. Their names have no case in HTTP, and a proxy may change it.
pub(crate) const CONTAINS_HEADER: Function = plain("contains", |call| match call.value(0) {
    Value::Object(headers) => Ok(headers.get(call.string(1)?).is_some().into()),
    _ => contains(call),
});

fn contains(call: &Arguments) -> Result {
    match call.value(0) {
        Value::String(text) => Ok(text.contains(call.string(1)?).into()),
        Value::Array(elements) => Ok(elements.iter().any(|element| equals(element, call.value(1))).into()),
        Value::Object(object) => Ok(object.get_exact(call.string(1)?).is_some().into()),
        _ => Err(call.wrong(0, COLLECTION)),
    }
}

fn element(call: &Arguments, index: usize) -> Result {
    match call.value(0) {
        Value::Array(elements) => Ok(elements.get(index).cloned().unwrap_or_default()),
        _ => cut(call, index..index + 1),
    }
}

fn cut(call: &Arguments, range: Range<usize>) -> Result {
    crate::effort::spend(call.value(0).as_array().map_or(0, <[_]>::len))?;
    match call.value(0) {
        Value::String(text) => Ok(strings::cut(text, range)),
        Value::Array(elements) => Ok(Value::array(elements.iter().take(range.end).skip(range.start).cloned())),
        _ => Err(call.wrong(0, SEQUENCE)),
    }
}

fn chunk(call: &Arguments) -> Result {
    let size = call.count(1)?;
    if size == 0 {
        fail!("a chunk must hold at least one element");
    }
    check_pieces(length(call)? / size)?;
    if let Some(elements) = call.value(0).as_array() {
        return Ok(Value::array(elements.chunks(size).map(|chunk| chunk.to_vec().into())));
    }
    let units: Vec<u16> = call.string(0)?.encode_utf16().collect();
    Ok(Value::array(units.chunks(size).map(|chunk| String::from_utf16_lossy(chunk).into())))
}

/// The arguments of a set operation, which are all of one kind.
enum Sets<'a> {
    Arrays(Vec<&'a [Value]>),
    Objects(Vec<&'a Object>),
}

fn sets<'a>(call: &Arguments<'a>) -> Result<Sets<'a>> {
    let indexes = 0..call.values.len();
    match call.value(0) {
        Value::Array(_) => indexes.map(|index| call.array(index)).collect::<Result<_>>().map(Sets::Arrays),
        Value::Object(_) => indexes.map(|index| call.object(index)).collect::<Result<_>>().map(Sets::Objects),
        _ => Err(call.wrong(0, "an array or an object")),
    }
}

fn distinct<'a>(values: impl Iterator<Item = &'a Value>) -> Value {
    #[expect(clippy::mutable_key_type, reason = "an object's remembered size is no part of its hash")]
    let mut seen = HashSet::default();
    Value::array(values.filter(|value| seen.insert(Equal(value))).cloned())
}

fn from_members<'a>(members: impl Iterator<Item = (&'a crate::Text, &'a Value)>) -> Value {
    Value::object(members.map(|(key, value)| (key.clone(), value.clone())))
}

fn union(call: &Arguments) -> Result {
    Ok(match sets(call)? {
        Sets::Arrays(arrays) => distinct(arrays.into_iter().flatten()),
        Sets::Objects(objects) => from_members(objects.into_iter().flat_map(Object::iter)),
    })
}

fn intersection(call: &Arguments) -> Result {
    Ok(match sets(call)? {
        Sets::Arrays(arrays) => {
            let others: Vec<HashSet<Equal>> =
                arrays[1..].iter().map(|array| array.iter().map(Equal).collect()).collect();
            distinct(arrays[0].iter().filter(|value| others.iter().all(|other| other.contains(&Equal(value)))))
        }
        Sets::Objects(objects) => from_members(objects[0].iter().filter(|(key, value)| {
            objects[1..].iter().all(|other| other.get_exact(key).is_some_and(|found| equals(found, value)))
        })),
    })
}

fn sort(call: &Arguments) -> Result {
    let by_property = call.optional(1, Arguments::string)?.is_some();
    let mut keyed = Vec::new();
    for element in call.array(0)? {
        keyed.push((if by_property { access::select(element, call.value(1), false)? } else { element }, element));
    }
    keyed.iter().try_for_each(|(key, _)| compare(keyed[0].0, key).map(drop))?;
    // Widening pair by pair is not a total order, so one float makes floats of all.
    if keyed.iter().any(|(key, _)| matches!(Number::of(key), Some(Number::Float(_)))) {
        let float = |key: &Value| Number::of(key).map_or(0.0, Number::to_float);
        keyed.sort_by(|left, right| float(left.0).total_cmp(&float(right.0)));
    } else {
        keyed.sort_by(|left, right| compare(left.0, right.0).unwrap_or(Ordering::Equal));
    }
    Ok(Value::array(keyed.into_iter().map(|(_, element)| element.clone())))
}

fn range(call: &Arguments) -> Result {
    let (start, count) = (call.integer(0)?, call.integer(1)?);
    if !(0..=MAX_RANGE_COUNT).contains(&count) {
        fail!("the count must be from 0 to {MAX_RANGE_COUNT}");
    }
    if start > i64::from(i32::MAX) - count {
        fail!("the start and the count may add up to {} at most", i32::MAX);
    }
    crate::effort::spend(count as usize * size_of::<i64>())?;
    Ok(Value::array((start..start + count).map(Value::Integer)))
}
