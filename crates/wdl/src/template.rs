use serde_json::Value;

use crate::syntax::Expr;

/// A JSON value whose strings, object keys included, have been parsed for expressions.
#[derive(Debug, Clone, PartialEq)]
pub enum Template {
    /// Null, a boolean, a number, or a string with its `@@` escapes resolved.
    Literal(Value),
    /// `@expression`: the value keeps its type.
    Expression(Source),
    /// Text with `@{expression}` in it: the value is a string.
    Interpolation(Vec<Part>),
    Array(Vec<Template>),
    Object(Vec<(Template, Template)>),
    /// A condition in object form, such as `{"equals": [a, b]}`.
    Call { name: String, arguments: Vec<Template> },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Text(String),
    Expression(Source),
}

/// An expression with the text that it was parsed from, without the `@`, for error messages.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub text: String,
    pub expr: Expr,
}

impl Template {
    pub const NULL: Self = Self::Literal(Value::Null);

    /// The member of an object that has this literal key, in any letter case.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(key, _)| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name))).map(|m| &m.1)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_str(),
            _ => None,
        }
    }
}
