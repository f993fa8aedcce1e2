//! What `if`, `elsif` and `unless` test.

use std::cmp::Ordering;

use super::Value;
use super::expression::{Operand, split, words};
use super::render::Renderer;
use crate::{Result, fail};

/// `and` and `or` have no precedence: each applies to all that follows it.
#[derive(Debug)]
pub struct Condition(Vec<Test>);

#[derive(Debug)]
struct Test {
    left: Operand,
    comparison: Option<(Comparison, Operand)>,
    /// Whether `or` follows it, rather than `and` or nothing.
    is_sufficient: bool,
}

type Comparison = fn(&Value, &Value) -> Result<bool>;

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        let words: Vec<&str> = words(text).collect();
        let tests = words.split_inclusive(|word| matches!(*word, "and" | "or")).map(|words| match words {
            [test @ .., joint @ ("and" | "or")] => Test::parse(&test.join(" "), *joint == "or"),
            test => Test::parse(&test.join(" "), false),
        });
        if matches!(words.last(), None | Some(&"and" | &"or")) {
            fail!("a condition is missing");
        }
        tests.collect::<Result<_>>().map(Self)
    }

    pub fn holds(&self, renderer: &Renderer) -> Result<bool> {
        for test in &self.0 {
            let left = renderer.value(&test.left)?;
            let holds = match &test.comparison {
                Some((compare, right)) => compare(&left, &renderer.value(right)?)?,
                None => left.is_truthy(),
            };
            if holds == test.is_sufficient {
                return Ok(holds);
            }
        }
        Ok(true)
    }
}

impl Test {
    fn parse(text: &str, is_sufficient: bool) -> Result<Self> {
        let is_symbol = |character| matches!(character, '=' | '!' | '<' | '>');
        let left = split(text, |next| next.is_whitespace() || next == '|' || is_symbol(next)).next();
        let Some((left, rest)) = left.and_then(|left| Some((left, text.strip_prefix(left)?.trim_start()))) else {
            fail!("a condition must start with a value");
        };
        let is_part = |next: char| if rest.starts_with(is_symbol) { is_symbol(next) } else { next.is_alphabetic() };
        let (operator, right) = rest.split_at(rest.find(|next| !is_part(next)).unwrap_or(rest.len()));
        let right = Operand::parse(words(right).next().unwrap_or_default());
        let comparison = (!operator.is_empty()).then(|| comparison(operator)).transpose()?.map(|it| (it, right));
        Ok(Self { left: Operand::parse(left), comparison, is_sufficient })
    }
}

fn comparison(operator: &str) -> Result<Comparison> {
    Ok(match operator.to_ascii_lowercase().as_str() {
        "==" => |left, right| Ok(left.equals(right)),
        "!=" | "<>" => |left, right| Ok(!left.equals(right)),
        "<" => |left, right| Ok(left.compare(right)?.is_some_and(Ordering::is_lt)),
        "<=" => |left, right| Ok(left.compare(right)?.is_some_and(Ordering::is_le)),
        ">" => |left, right| Ok(left.compare(right)?.is_some_and(Ordering::is_gt)),
        ">=" => |left, right| Ok(left.compare(right)?.is_some_and(Ordering::is_ge)),
        "contains" => |left, right| match left {
            Value::Text(text) => Ok(*right != Value::Nil && text.contains(&*right.text()?)),
            _ => Ok(left.items().is_some_and(|items| items.iter().any(|item| item.equals(right)))),
        },
        "startswith" => |left, right| has_at_end(left, right, true),
        "endswith" => |left, right| has_at_end(left, right, false),
        "haskey" => |left, right| Ok(matches!(left, Value::Object(_)) && left.member(right).is_some()),
        "hasvalue" => |left, right| Ok(matches!(left, Value::Object(it) if it.values().any(|value| value == right))),
        _ => fail!("'{operator:.40}' is not an operator"),
    })
}

fn has_at_end(whole: &Value, part: &Value, is_first: bool) -> Result<bool> {
    Ok(match whole {
        _ if *part == Value::Nil => false,
        Value::Text(text) if is_first => text.starts_with(&*part.text()?),
        Value::Text(text) => text.ends_with(&*part.text()?),
        _ => whole.end(is_first).equals(part),
    })
}
