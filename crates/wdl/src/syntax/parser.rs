use std::iter::Peekable;
use std::ops::Range;
use std::vec;

use super::{Expr, ExprKind, SyntaxError, Token, TokenKind, tokenize};
use crate::problem::excerpt;

/// No parsed tree is taller than this, chains of accesses included, so code may recurse over one freely.
pub const MAX_DEPTH: usize = 200;

/// Parses one expression, given without its `@`.
pub fn parse(text: &str) -> Result<Expr, SyntaxError> {
    let mut parser = Parser { text, tokens: tokenize(text).into_iter().peekable(), end: 0 };
    let (expr, _) = parser.expression(1)?;
    match parser.tokens.peek() {
        None => Ok(expr),
        Some(_) => Err(parser.expected("the end of the expression")),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Peekable<vec::IntoIter<Token>>,
    /// Of the last token taken.
    end: usize,
}

/// What was parsed, and the height of its tree.
type Parsed<T> = Result<(T, usize), SyntaxError>;

impl Parser<'_> {
    fn expression(&mut self, depth: usize) -> Parsed<Expr> {
        let is_value = |kind| !matches!(kind, TokenKind::Punctuation(mark) if mark != '[');
        let Some(token) = self.take(is_value) else { return Err(self.expected("a value or a function call")) };
        check_depth(depth, &token.span)?;
        let (kind, height) = match token.kind {
            TokenKind::Punctuation(_) => {
                let (items, height) = self.list(']', depth)?;
                (ExprKind::Array(items), height)
            }
            TokenKind::Name if self.take_mark('(') => {
                let (arguments, height) = self.list(')', depth)?;
                (ExprKind::Call { name: self.text[token.span.clone()].to_owned(), arguments }, height)
            }
            _ => {
                let kind = literal(token.kind, &self.text[token.span.clone()]);
                let kind = kind.map_err(|message| SyntaxError { message, span: token.span.clone() })?;
                return Ok((Expr { kind, span: token.span }, 1));
            }
        };
        self.accesses(Expr { kind, span: token.span.start..self.end }, height + 1, depth)
    }

    fn list(&mut self, close: char, depth: usize) -> Parsed<Vec<Expr>> {
        let (mut items, mut tallest) = (Vec::new(), 0);
        while !self.take_mark(close) {
            if !items.is_empty() && !self.take_mark(',') {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
            let (item, height) = self.expression(depth + 1)?;
            tallest = tallest.max(height);
            items.push(item);
        }
        Ok((items, tallest))
    }

    fn accesses(&mut self, mut target: Expr, mut height: usize, depth: usize) -> Parsed<Expr> {
        loop {
            check_depth(height, &target.span)?;
            let optional = self.take_mark('?');
            let (key, key_height) = if self.take_mark('.') {
                (self.property()?, 1)
            } else if self.take_mark('[') {
                let key = self.expression(depth + 1)?;
                if !self.take_mark(']') {
                    return Err(self.expected("']'"));
                }
                key
            } else if optional {
                return Err(self.expected("'.' or '[' after '?'"));
            } else {
                return Ok((target, height));
            };
            let span = target.span.start..self.end;
            target = Expr { kind: ExprKind::Access { target: Box::new(target), key: Box::new(key), optional }, span };
            height = height.max(key_height) + 1;
        }
    }

    fn property(&mut self) -> Result<Expr, SyntaxError> {
        let Token { span, .. } =
            self.take(|kind| kind == TokenKind::Property).ok_or_else(|| self.expected("a property name after '.'"))?;
        Ok(Expr { kind: ExprKind::String(self.text[span.clone()].to_owned()), span })
    }

    fn take(&mut self, wanted: impl Fn(TokenKind) -> bool) -> Option<Token> {
        self.tokens.next_if(|token| wanted(token.kind)).inspect(|token| self.end = token.span.end)
    }

    fn take_mark(&mut self, mark: char) -> bool {
        self.take(|kind| kind == TokenKind::Punctuation(mark)).is_some()
    }

    fn expected(&mut self, what: &str) -> SyntaxError {
        let (found, span) = match self.tokens.peek() {
            Some(Token { span, .. }) => (format!("found \"{}\"", excerpt(&self.text[span.clone()])), span.clone()),
            None => ("the expression ends".to_owned(), self.text.len()..self.text.len()),
        };
        SyntaxError { message: format!("expected {what}, but {found}"), span }
    }
}

fn check_depth(depth: usize, span: &Range<usize>) -> Result<(), SyntaxError> {
    if depth <= MAX_DEPTH {
        return Ok(());
    }
    Err(SyntaxError { message: format!("the expression is nested more than {MAX_DEPTH} deep"), span: span.clone() })
}

fn literal(kind: TokenKind, text: &str) -> Result<ExprKind, String> {
    match kind {
        TokenKind::String => Ok(ExprKind::String(text[1..text.len() - 1].replace("''", "'"))),
        TokenKind::Keyword if text.eq_ignore_ascii_case("null") => Ok(ExprKind::Null),
        TokenKind::Keyword => Ok(ExprKind::Bool(text.eq_ignore_ascii_case("true"))),
        TokenKind::Number => number(text),
        TokenKind::UnclosedString => Err("a string has no closing quote".to_owned()),
        _ if text.starts_with('"') => Err("strings are written in single quotes".to_owned()),
        _ => Err(format!("expected '(' after \"{}\"; if it is text, put it in single quotes", excerpt(text))),
    }
}

fn number(text: &str) -> Result<ExprKind, String> {
    if text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit()) {
        let too_large = |_| format!("{} doesn't fit in a 64-bit integer", excerpt(text));
        return text.parse().map(ExprKind::Integer).map_err(too_large);
    }
    let float = text.parse().ok().filter(|float: &f64| float.is_finite());
    float.map(ExprKind::Float).ok_or_else(|| format!("\"{}\" is not a number", excerpt(text)))
}
