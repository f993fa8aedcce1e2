//! The syntax of expressions, and of the strings that hold them.

mod parser;
mod print;
mod segments;
mod tokens;

use std::ops::Range;

pub use parser::{MAX_DEPTH, parse};
pub use print::quote;
pub use segments::{Segment, SegmentKind, expression_spans, segments};
pub use tokens::{Token, TokenKind, tokenize};

/// Two expressions are equal when their trees are, however they were spaced.
#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    /// Bytes of the text that was parsed.
    pub span: Range<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    String(String),
    Array(Vec<Expr>),
    Call {
        name: String,
        arguments: Vec<Expr>,
    },
    /// `target.name` or `target[key]`, after a `?` when `optional`.
    Access {
        target: Box<Expr>,
        key: Box<Expr>,
        optional: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    /// Bytes of the text that was parsed; empty where something is missing.
    pub span: Range<usize>,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl Expr {
    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::String(text) => Some(text),
            _ => None,
        }
    }

    /// The arguments, if this is a call of that function.
    pub fn arguments_to(&self, function: &str) -> Option<&[Self]> {
        match &self.kind {
            ExprKind::Call { name, arguments } if name.eq_ignore_ascii_case(function) => Some(arguments),
            _ => None,
        }
    }

    /// What a chain of accesses such as `a().b['c']` starts from, and its keys in order.
    pub fn access_chain(&self) -> (&Self, Vec<&Self>) {
        let ExprKind::Access { target, key, .. } = &self.kind else { return (self, Vec::new()) };
        let (start, mut keys) = target.access_chain();
        keys.push(key);
        (start, keys)
    }

    /// Visits this expression and then all those inside it, left to right.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            ExprKind::Array(items) | ExprKind::Call { arguments: items, .. } => {
                items.iter().for_each(|item| item.walk(visit));
            }
            ExprKind::Access { target, key, .. } => {
                target.walk(visit);
                key.walk(visit);
            }
            _ => {}
        }
    }
}
