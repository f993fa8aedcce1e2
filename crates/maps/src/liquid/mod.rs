//! Liquid, in the dialect of DotLiquid 2.0 with C#'s naming, which is Azure's.

mod brackets;
mod condition;
mod expression;
mod filters;
mod loops;
mod parser;
mod render;
mod tokens;
mod value;

pub use rust_decimal::Decimal;

pub use self::brackets::leaves_json_open;
pub use self::value::Value;
use crate::{Limits, Result};

#[derive(Debug)]
pub struct Template {
    name: String,
    body: parser::Body,
}

/// The clock, and .NET's formats. An error is a clause that says what is wrong.
pub trait Formats {
    /// As a timestamp that [`Self::date`] reads.
    fn now(&self) -> String;
    /// `None` if the text is not a date.
    fn date(&self, text: &str, format: &str) -> std::result::Result<Option<String>, String>;
    fn currency(&self, amount: Decimal, locale: &str) -> std::result::Result<String, String>;
}

impl Template {
    /// `name` is for errors.
    pub fn compile(name: &str, text: &str) -> Result<Self> {
        Ok(Self { name: name.to_owned(), body: parser::parse(name, text.trim_start_matches('\u{feff}'))? })
    }

    pub fn render(&self, content: Value, formats: &dyn Formats, limits: Limits) -> Result<String> {
        render::render(self, content, formats, limits)
    }
}
