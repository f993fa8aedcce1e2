use serde_json::Value;

use crate::pointer;
use crate::problem::excerpt;
use crate::syntax::{self, Expr, SegmentKind, SyntaxError};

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
    Call {
        name: String,
        arguments: Vec<Template>,
    },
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

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("The expression \"{}\" can't be read at character {}: {error}.", excerpt(.expression), self.character())]
pub struct TemplateError {
    /// Leads from the parsed value to the string at fault.
    pub pointer: String,
    /// The text that the error's span is in.
    pub expression: String,
    pub error: SyntaxError,
}

impl TemplateError {
    /// Counted from 1.
    fn character(&self) -> usize {
        self.expression.char_indices().take_while(|(offset, _)| *offset < self.error.span.start).count() + 1
    }
}

/// Told of each expression met, with the pointer to its string.
pub(crate) type Observer<'a> = dyn FnMut(&str, Result<&Source, TemplateError>) + 'a;

impl Template {
    pub const NULL: Self = Self::Literal(Value::Null);

    pub fn parse(value: &Value) -> Result<Self, TemplateError> {
        let mut first_error = None;
        let template = Self::observed(value, "", &mut |_, parsed| first_error = first_error.take().or(parsed.err()));
        first_error.map_or(Ok(template), Err)
    }

    /// Parses all of a value, leaving out the expressions that are at fault.
    pub(crate) fn observed(value: &Value, at: &str, observe: &mut Observer) -> Self {
        match value {
            Value::String(text) => Self::string(text, at, observe),
            Value::Array(items) => {
                let item = |(index, item): (usize, _)| Self::observed(item, &format!("{at}/{index}"), observe);
                Self::Array(items.iter().enumerate().map(item).collect())
            }
            Value::Object(members) => {
                let member = |(key, value): (&String, _)| {
                    let at = pointer::child(at, key);
                    (Self::string(key, &at, observe), Self::observed(value, &at, observe))
                };
                Self::Object(members.iter().map(member).collect())
            }
            scalar => Self::Literal(scalar.clone()),
        }
    }

    fn string(text: &str, at: &str, observe: &mut Observer) -> Self {
        if !text.contains('@') {
            return Self::Literal(text.into());
        }
        let mut parts = Vec::new();
        for segment in syntax::segments(text) {
            let piece = &text[segment.span];
            match (segment.kind, parts.last_mut()) {
                (SegmentKind::Text, Some(Part::Text(before))) => before.push_str(piece),
                (SegmentKind::Text, _) => parts.push(Part::Text(piece.to_owned())),
                (kind, _) => match Source::parse(piece, kind, at) {
                    Ok(source) => {
                        observe(at, Ok(&source));
                        if kind == SegmentKind::Whole {
                            return Self::Expression(source);
                        }
                        parts.push(Part::Expression(source));
                    }
                    Err(error) => observe(at, Err(error)),
                },
            }
        }
        match parts.as_slice() {
            [Part::Text(text)] => Self::Literal(text.as_str().into()),
            _ => Self::Interpolation(parts),
        }
    }

    /// The value, if there is no expression anywhere in it.
    pub fn constant(&self) -> Option<Value> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Array(items) => items.iter().map(Self::constant).collect(),
            Self::Object(members) => {
                members.iter().map(|(key, value)| Some((key.as_str()?, value.constant()?))).collect()
            }
            Self::Expression(_) | Self::Interpolation(_) | Self::Call { .. } => None,
        }
    }

    /// The expression of `@x` or `@{x}`, with no text around it.
    pub fn sole_expression(&self) -> Option<&Expr> {
        match self {
            Self::Expression(source) => Some(&source.expr),
            Self::Interpolation(parts) if let [Part::Expression(source)] = &parts[..] => Some(&source.expr),
            _ => None,
        }
    }

    /// The member of an object that has this literal key, in any letter case.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(key, _)| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name))).map(|m| &m.1)
    }

    /// A copy of an object without one member, whose key matches in any letter case.
    pub fn without(&self, name: &str) -> Self {
        let Self::Object(members) = self else { return self.clone() };
        let others = members.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name)));
        Self::Object(others.cloned().collect())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_str(),
            _ => None,
        }
    }
}

impl Source {
    fn parse(text: &str, kind: SegmentKind, at: &str) -> Result<Self, TemplateError> {
        let parsed = syntax::parse(text).and_then(|expr| match kind {
            SegmentKind::Unclosed => {
                Err(SyntaxError { message: "'@{' has no closing '}'".to_owned(), span: text.len()..text.len() })
            }
            _ => Ok(Self { text: text.to_owned(), expr }),
        });
        parsed.map_err(|error| TemplateError { pointer: at.to_owned(), expression: text.to_owned(), error })
    }
}
