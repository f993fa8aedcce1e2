//! The syntax of expressions.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq)]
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
    Call { name: String, arguments: Vec<Expr> },
    /// `target.name` or `target[key]`, after a `?` when `optional`.
    Access { target: Box<Expr>, key: Box<Expr>, optional: bool },
}
