//! The filters that take lists. Any other value is a list of one.

use std::sync::Arc;

use foldhash::HashSet;
use rust_decimal::Decimal;

use super::{Arguments, text};
use crate::collation::SortKey;
use crate::liquid::Value;
use crate::{Limits, Result};

pub(super) fn apply(name: &str, input: &Value, arguments: Arguments, limits: Limits) -> Result<Option<Value>> {
    let items = || input.items().unwrap_or_else(|| Arc::new([input.clone()]));
    let member = |item: &Value, name: &Value| item.member(name).unwrap_or_default();
    Ok(Some(match name {
        "First" | "Last" => input.end(name == "First"),
        "Reverse" => Value::list(items().iter().rev().cloned()),
        "Slice" => Value::List(items()[text::slice(input.size(), arguments)?].into()),
        "Compact" => Value::list(items().iter().filter(|item| **item != Value::Nil).cloned()),
        "Concat" => {
            let (first, second) = (items(), arguments.get(0)?.items().unwrap_or_default());
            limits.check_memory(size_of_val(&*first) + size_of_val(&*second))?;
            Value::list(first.iter().chain(&*second).cloned())
        }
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
        "Where" => {
            let (name, wanted) = (arguments.get(0)?, arguments.0.get(1));
            let is_kept = |found: Value| wanted.map_or(found.is_truthy(), |wanted| found.equals(wanted));
            Value::list(items().iter().filter(|item| is_kept(member(item, name))).cloned())
        }
        "Uniq" => {
            let mut seen = HashSet::default();
            let is_new = |item: &&Value| {
                item.text().map_or(true, |text| seen.insert((std::mem::discriminant(*item), text.into_owned())))
            };
            Value::list(items().iter().filter(is_new).cloned())
        }
        "Sort" | "SortNatural" => {
            let mut keyed = Vec::new();
            let mut bytes = 0;
            for item in items().iter() {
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
            (_, Ok(text)) => Self::Text(SortKey::new(&text, false)),
        }
    }
}
