//! The filters of DotLiquid 2.0.361, which is the version in Azure.

mod dotnet_regex;
mod lists;
mod numbers;
mod patterns;
mod text;

use std::borrow::Cow;

use self::patterns::Patterns;
use super::{Decimal, Formats, Value};
use crate::{Error, Limits, Result};

pub struct Filters<'a> {
    formats: &'a dyn Formats,
    limits: Limits<'a>,
    patterns: Patterns,
}

#[derive(Clone, Copy)]
struct Arguments<'a>(&'a [Value]);

impl<'a> Filters<'a> {
    pub fn new(formats: &'a dyn Formats, limits: Limits<'a>) -> Self {
        Self { formats, limits, patterns: Patterns::default() }
    }

    /// As in Azure, a filter that doesn't exist changes nothing. That includes `upcase` for `Upcase`, and those of
    /// later versions, such as `Concat` and `Where`.
    pub fn apply(&mut self, name: &str, input: Value, arguments: &[Value]) -> Result<Value> {
        self.limits.check_time()?;
        let output = self.known(name, &input, Arguments(arguments)).map_err(|error| match error {
            Error::Map(fault) => Error::new(format!("the filter {name} failed: {fault}")),
            other => other,
        })?;
        if let Some(Value::Text(text)) = &output {
            self.limits.check_size(text.len())?;
        }
        Ok(output.unwrap_or(input))
    }

    fn known(&mut self, name: &str, input: &Value, arguments: Arguments) -> Result<Option<Value>> {
        Ok(Some(match name {
            "Default" => match input {
                Value::List(_) | Value::Object(_) | Value::Element(_) => input.clone(),
                _ if !input.text()?.trim().is_empty() => Value::from(&*input.text()?),
                _ => match arguments.get(0)? {
                    scalar @ (Value::Bool(_) | Value::Integer(_) | Value::Decimal(_)) => Value::from(&*scalar.text()?),
                    other => other.clone(),
                },
            },
            "Size" => input.size().into(),
            "Round" if *input == Value::Nil => Value::Decimal(Decimal::ZERO),
            _ if *input == Value::Nil => return Ok(None),
            "Date" => self.date(&input.text()?, &arguments.text_or(0, "")?)?.into(),
            "Currency" => match input.decimal() {
                Some(amount) => {
                    self.formats.currency(amount, &arguments.text_or(0, "en-US")?).map_err(Error::new)?.into()
                }
                None => input.clone(),
            },
            "Replace" | "ReplaceFirst" | "RemoveFirst" => {
                let (text, pattern, replacement) = (input.text()?, arguments.text(0)?, arguments.text_or(1, "")?);
                self.patterns.replace(&text, &pattern, &replacement, name == "Replace", self.limits)?.into()
            }
            _ => {
                let families = [text::apply, numbers::apply, lists::apply];
                return families
                    .iter()
                    .find_map(|apply| apply(name, input, arguments, self.limits).transpose())
                    .transpose();
            }
        }))
    }

    /// What is not a date stays as it is.
    fn date(&self, text: &str, format: &str) -> Result<String> {
        let is_now = text.eq_ignore_ascii_case("now") || text.eq_ignore_ascii_case("today");
        let written = match (is_now, format.trim().is_empty()) {
            (true, is_blank) => self.formats.date(&self.formats.now(), if is_blank { "G" } else { format }),
            (false, false) => self.formats.date(text, format),
            (false, true) => Ok(None),
        };
        Ok(written.map_err(Error::new)?.unwrap_or_else(|| text.to_owned()))
    }
}

impl<'a> Arguments<'a> {
    fn get(self, index: usize) -> Result<&'a Value> {
        self.0.get(index).ok_or_else(|| Error::new("an argument is missing"))
    }

    fn text(self, index: usize) -> Result<Cow<'a, str>> {
        self.get(index)?.text()
    }

    fn text_or(self, index: usize, default: &'a str) -> Result<Cow<'a, str>> {
        self.0.get(index).map_or(Ok(default.into()), Value::text)
    }

    fn whole_or(self, index: usize, default: i64) -> Result<i64> {
        self.0.get(index).map_or(Ok(default), Value::whole_number)
    }
}
