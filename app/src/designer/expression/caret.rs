//! What is being typed at the caret.

use std::ops::Range;

use wdl::catalogue::{self, Function};
use wdl::syntax::TokenKind::{Name, Property, Punctuation, UnclosedString};
use wdl::syntax::{self, Token};

use super::highlight::json_strings;

/// A stretch of a field's text that a suggestion would replace.
#[derive(Debug, Clone, PartialEq)]
pub struct Slot {
    pub range: Range<usize>,
    /// What is typed of it so far.
    pub prefix: String,
    pub wants: Wants,
    /// The function whose arguments the caret is in.
    pub call: Option<&'static Function>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Wants {
    /// A function or a value of the workflow.
    Value,
    /// The name that the call reads, with its quotes.
    Name,
    /// An access to a field of this expression.
    Field(String),
    Nothing,
}

/// None unless the caret is in an expression.
pub fn slot_at(text: &str, is_json: bool, caret: usize) -> Option<Slot> {
    let around = |ranges: Vec<Range<usize>>, offset: usize| {
        let mut ranges = ranges.into_iter().map(|range| range.start + offset..range.end + offset);
        ranges.find(|range| range.start <= caret && caret <= range.end)
    };
    let template = if is_json { around(json_strings(text), 0)? } else { 0..text.len() };
    let expression = match &text[template.clone()] {
        "@" if caret == template.end => caret..caret,
        inside => around(syntax::expression_spans(inside), template.start)?,
    };
    let (typed, rest) = (&text[expression.start..caret], &text[caret..expression.end]);
    let tokens = syntax::tokenize(typed);
    let called = open_bracket(&tokens).and_then(|open| tokens.get(open.checked_sub(1)?));
    let call = called.and_then(|name| catalogue::function(&typed[name.span.clone()]));

    let (start, prefix, wants, closing) = classify(typed, &tokens);
    let end = caret + if rest.starts_with(closing) { closing.len() } else { 0 };
    Some(Slot { range: expression.start + start..end, prefix: prefix.to_owned(), wants, call })
}

/// Where the slot starts, what is typed of it, what fits there, and the closing marks that belong to it.
fn classify<'a>(typed: &'a str, tokens: &[Token]) -> (usize, &'a str, Wants, &'static str) {
    let kinds: Vec<_> = tokens.iter().map(|token| token.kind).collect();
    let last = tokens.last().map_or(0, |token| token.span.start);
    let word = typed[last..].trim_start_matches('\'');
    let field = |length: usize, prefix: &'a str, closing| {
        let is_optional = kinds[..kinds.len() - length].last() == Some(&Punctuation('?'));
        let access = tokens.len() - length - usize::from(is_optional);
        let end = tokens.get(access).map_or(typed.len(), |token| token.span.start);
        let start = tokens.get(operand_start(&tokens[..access])).map_or(end, |token| token.span.start);
        (end, prefix, Wants::Field(typed[start..end].to_owned()), closing)
    };
    match kinds[..] {
        [.., Punctuation('['), UnclosedString] => field(2, word, "']"),
        [.., Punctuation('.'), Property] => field(2, word, ""),
        [.., Punctuation('.' | '[')] => field(1, "", ""),
        [.., Punctuation(')' | ']' | '?')] => field(0, "", ""),
        [.., Name, Punctuation('('), UnclosedString] => (last, word, Wants::Name, "'"),
        [.., Name] => (last, word, Wants::Value, ""),
        [] | [.., Punctuation('(' | ',')] => (typed.len(), "", Wants::Value, ""),
        _ => (typed.len(), "", Wants::Nothing, ""),
    }
}

/// Each token from the last, with how many more brackets close than open from there on.
fn backwards(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token, i32)> {
    tokens.iter().enumerate().rev().scan(0, |depth, (index, token)| {
        *depth += match token.kind {
            Punctuation(')' | ']') => 1,
            Punctuation('(' | '[') => -1,
            _ => 0,
        };
        Some((index, token, *depth))
    })
}

fn open_bracket(tokens: &[Token]) -> Option<usize> {
    let mut lowest = 0;
    for (index, token, depth) in backwards(tokens) {
        if depth < lowest && token.kind == Punctuation('(') {
            return Some(index);
        }
        lowest = lowest.min(depth);
    }
    None
}

/// The first token of the call, with its accesses, that the tokens end in.
fn operand_start(tokens: &[Token]) -> usize {
    backwards(tokens).find(|(_, token, depth)| *depth == 0 && token.kind == Name).map_or(tokens.len(), |found| found.0)
}
