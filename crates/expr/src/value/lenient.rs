//! The JSON that Json.NET reads beyond the standard, which workflows that build JSON with `concat()` rely on.

use jsonc_parser::{CollectOptions, ParseOptions, ast};

use super::Value;
use super::limits::MAX_DOCUMENT_DEPTH;

const JSON_NET: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: true,
    allow_single_quoted_strings: true,
    allow_missing_commas: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Value {
    /// As [`Self::parse`], but also takes single quotes, bare keys, comments, trailing commas and line breaks in strings.
    pub fn parse_leniently(text: &str) -> serde_json::Result<Self> {
        Self::parse(text).or_else(|error| {
            let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSON_NET);
            parsed.ok().and_then(|parsed| convert(&parsed.value?, MAX_DOCUMENT_DEPTH)).ok_or(error)
        })
    }
}

fn convert(node: &ast::Value, levels: usize) -> Option<Value> {
    match node {
        ast::Value::NullKeyword(_) => Some(Value::Null),
        ast::Value::BooleanLit(flag) => Some(flag.value.into()),
        ast::Value::NumberLit(number) => Value::parse(number.value).ok(),
        ast::Value::StringLit(text) => Some((*text.value).into()),
        ast::Value::Array(array) => {
            let levels = levels.checked_sub(1)?;
            array.elements.iter().map(|element| convert(element, levels)).collect::<Option<Vec<_>>>().map(Value::from)
        }
        ast::Value::Object(object) => {
            let levels = levels.checked_sub(1)?;
            let member =
                |member: &ast::ObjectProp| Some((member.name.as_str().into(), convert(&member.value, levels)?));
            object.properties.iter().map(member).collect::<Option<super::Object>>().map(Value::from)
        }
    }
}
