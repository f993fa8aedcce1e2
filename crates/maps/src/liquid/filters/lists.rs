//! The filters that take lists. Any other value is a list of one.

use std::sync::Arc;

use foldhash::HashSet;
use rust_decimal::Decimal;

use super::{Arguments, text};
use crate::collation::{Collator, SortKey};
use crate::liquid::Value;
use crate::{Limits, Result};

pub(super) fn apply(name: &str, input: &Value, arguments: Arguments, limits: Limits) -> Result<Option<Value>> {
    let items = || input.items().unwrap_or_else(|| Arc::new([input.clone()]));
    let member = |item: &Value, name: &Value| item.member(name).unwrap_or_default();
    Ok(Some(match name {
        "First" | "Last" => input.end(name == "First"),
        "Slice" => Value::List(items()[text::slice(input.size(), arguments)?].into()),
        "Compact" => Value::list(flattened(input).into_iter().filter(|item| *item != Value::Nil)),
        "Join" => {
            let (glue, mut joined) = (arguments.text_or(0, " ")?, String::new());
            for (position, item) in items().iter().enumerate() {
                joined.extend([if position > 0 { &*glue } else { "" }, &*item.text()?]);
                limits.check_size(joined.len())?;
            }
            joined.into()
        }
        "Map" => {
            let name = arguments.get(0)?;
            Value::list(items().iter().map(|item| member(item, name)))
        }
        "Uniq" => {
            let mut seen = HashSet::default();
            let is_new = |item: &&Value| {
                item.text().map_or(true, |text| seen.insert((std::mem::discriminant(*item), text.into_owned())))
            };
            Value::list(flattened(input).iter().filter(is_new).cloned())
        }
        "Sort" => {
            let mut keyed = Vec::new();
            let mut bytes = 0;
            let items = if arguments.0.is_empty() { flattened(input).into() } else { items() };
            for item in items.iter() {
                let value = arguments.0.first().map_or_else(|| item.clone(), |name| member(item, name));
                bytes += SortKey::BYTES_PER_CHARACTER * value.size();
                limits.check_memory(bytes)?;
                keyed.push((Key::of(&value), item.clone()));
            }
            keyed.sort_by(|one, other| one.0.cmp(&other.0));
            Value::list(keyed.into_iter().map(|(_, item)| item))
        }
        _ => return Ok(None),
    }))
}

/// The values in a list or an XML element, with those of the ones inside it in their place.
fn flattened(value: &Value) -> Vec<Value> {
    value.items().map_or_else(|| vec![value.clone()], |items| items.iter().flat_map(flattened).collect())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    None,
    Number(Decimal),
    Text(SortKey),
}

impl Key {
    fn of(value: &Value) -> Self {
        match (value, value.text()) {
            (Value::Integer(number), _) => Self::Number((*number).into()),
            (Value::Decimal(number), _) => Self::Number(*number),
            (Value::Nil, _) | (_, Err(_)) => Self::None,
            (_, Ok(text)) => Self::Text(Collator::default().key(&text)),
        }
    }
}
