//! Values, paths and filters as they are written. DotLiquid skips what it doesn't understand, and maps rely on that.

use std::sync::Arc;

use super::Value;

#[derive(Debug)]
pub enum Operand {
    Literal(Value),
    Range(Box<[Operand; 2]>),
    Path(Vec<Part>),
}

#[derive(Debug)]
pub enum Part {
    Name(Arc<str>),
    /// In square brackets.
    Index(Operand),
}

#[derive(Debug)]
pub struct Pipeline {
    pub input: Operand,
    /// Each by its name, with its arguments.
    pub filters: Vec<(String, Vec<Operand>)>,
}

/// The pieces between the separators that are not in quotes or square brackets.
pub fn split(text: &str, is_separator: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_in_brackets) = (None, false);
    let separates = move |character| {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (None, '[' | ']') => is_in_brackets = character == '[',
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        quote.is_none() && !is_in_brackets && is_separator(character)
    };
    text.split(separates).map(str::trim).filter(|piece| !piece.is_empty())
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    split(text, |character| character.is_whitespace() || character == ',')
}

pub fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Pipeline {
    pub fn parse(text: &str) -> Self {
        let first_word = |text| Operand::parse(words(text).next().unwrap_or_default());
        let mut stages = split(text, |character| character == '|');
        let input = first_word(stages.next().unwrap_or_default());
        let filters = stages.map(|stage| {
            let (name, arguments) = stage.split_at(stage.find(|next| !is_word_part(next)).unwrap_or(stage.len()));
            let arguments = arguments.trim_start().trim_start_matches(':');
            (name.to_owned(), split(arguments, |character| character == ',').map(first_word).collect())
        });
        Self { input, filters: filters.collect() }
    }
}

impl Operand {
    pub fn parse(word: &str) -> Self {
        match word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')?.split_once("..")) {
            Some((first, last)) => Self::Range(Box::new([Self::single(first), Self::single(last)])),
            None => Self::single(word),
        }
    }

    fn single(word: &str) -> Self {
        let quoted = ['"', '\''].into_iter().find_map(|quote| word.strip_prefix(quote)?.strip_suffix(quote));
        let digits = word.trim_start_matches(['+', '-']);
        let is_number = digits.starts_with(|first: char| first.is_ascii_digit())
            && digits.chars().all(|next| next.is_ascii_digit() || next == '.');
        Self::Literal(match (word, quoted) {
            (_, Some(text)) => text.into(),
            ("" | "nil" | "null", _) => Value::Nil,
            ("true" | "false", _) => Value::Bool(word == "true"),
            ("empty" | "blank", _) => Value::Empty,
            _ if is_number => word.parse().map_or_else(|_| Value::number(word), Value::Integer),
            _ => return Self::Path(parts(word)),
        })
    }
}

fn parts(mut rest: &str) -> Vec<Part> {
    let is_name_part = |character| is_word_part(character) || character == '-';
    let mut parts = Vec::new();
    while let Some(start) = rest.find(|next| is_name_part(next) || next == '[') {
        rest = &rest[start..];
        if let Some(inner) = rest.strip_prefix('[') {
            let bracketed = inner.split_once(']');
            parts.extend(bracketed.map(|(index, _)| Part::Index(Operand::single(index.trim()))));
            rest = bracketed.map_or("", |(_, after)| after);
        } else {
            let (name, after) = rest.split_at(rest.find(|next| !is_name_part(next)).unwrap_or(rest.len()));
            parts.push(Part::Name(name.into()));
            rest = after;
        }
    }
    parts
}
