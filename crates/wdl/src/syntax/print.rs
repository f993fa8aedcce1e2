use std::fmt;

use super::{Expr, ExprKind};

/// The string literal that stands for this text.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Null => out.write_str("null"),
            ExprKind::Bool(value) => write!(out, "{value}"),
            ExprKind::Integer(value) => write!(out, "{value}"),
            // Unlike `Display`, this always writes a point or an exponent, so the number stays a float.
            ExprKind::Float(value) => write!(out, "{value:?}"),
            ExprKind::String(text) => out.write_str(&quote(text)),
            ExprKind::Array(items) => write!(out, "[{}]", List(items)),
            ExprKind::Call { name, arguments } => write!(out, "{name}({})", List(arguments)),
            ExprKind::Access { target, key, optional: true } => write!(out, "{target}?[{key}]"),
            ExprKind::Access { target, key, optional: false } => write!(out, "{target}[{key}]"),
        }
    }
}

struct List<'a>(&'a [Expr]);

impl fmt::Display for List<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return Ok(()) };
        first.fmt(out)?;
        rest.iter().try_for_each(|item| write!(out, ", {item}"))
    }
}
