//! XPath's core function library.

use std::ops::{Range, RangeInclusive};

use crate::object::parse_number;
use crate::{Evaluator, Expr, Focus, Host, Node, Object};

/// Each with the number of arguments that it takes.
const FUNCTIONS: [(&str, RangeInclusive<usize>); 27] = [
    ("boolean", 1..=1),
    ("ceiling", 1..=1),
    ("concat", 2..=usize::MAX),
    ("contains", 2..=2),
    ("count", 1..=1),
    ("false", 0..=0),
    ("floor", 1..=1),
    ("id", 1..=1),
    ("lang", 1..=1),
    ("last", 0..=0),
    ("local-name", 0..=1),
    ("name", 0..=1),
    ("namespace-uri", 0..=1),
    ("normalize-space", 0..=1),
    ("not", 1..=1),
    ("number", 0..=1),
    ("position", 0..=0),
    ("round", 1..=1),
    ("starts-with", 2..=2),
    ("string", 0..=1),
    ("string-length", 0..=1),
    ("substring", 2..=3),
    ("substring-after", 2..=2),
    ("substring-before", 2..=2),
    ("sum", 1..=1),
    ("translate", 3..=3),
    ("true", 0..=0),
];

pub fn is_core_function(name: &str) -> bool {
    FUNCTIONS.iter().any(|(known, _)| *known == name)
}

pub(crate) fn core(name: &str, arguments: usize) -> Option<&'static str> {
    FUNCTIONS.iter().find(|(known, counts)| *known == name && counts.contains(&arguments)).map(|(known, _)| *known)
}

pub(crate) fn gives_number(name: &str) -> bool {
    matches!(name, "ceiling" | "count" | "floor" | "last" | "number" | "position" | "round" | "string-length" | "sum")
}

impl<H: Host> Evaluator<H> {
    pub(crate) fn call(&self, name: &str, arguments: &[Expr], focus: Focus) -> Result<Object, H::Error> {
        // An argument that is left out stands for the context node.
        let argument = |index: usize| arguments.get(index).unwrap_or(&Expr::Context);
        let value = |index| self.evaluate(argument(index), focus);
        let text = |index| self.text(argument(index), focus);
        let number = |index| value(index).map(|value| value.number());
        Ok(match name {
            "last" => Object::Number(focus.size as f64),
            "position" => Object::Number(focus.position as f64),
            "count" => Object::Number(value(0)?.nodes()?.len() as f64),
            "id" => {
                let lists = value(0)?.into_texts();
                let ids = lists.iter().flat_map(|list| list.split_ascii_whitespace());
                Object::set(ids.filter_map(|id| focus.node.element_with_id(id)).collect())
            }
            "name" | "local-name" | "namespace-uri" => name_of(name, value(0)?.nodes()?.first()).into(),
            "string" => Object::Text(text(0)?),
            "concat" => {
                let mut all = String::new();
                for index in 0..arguments.len() {
                    let piece = text(index)?;
                    self.0.check_text(all.len() + piece.len())?;
                    all.push_str(&piece);
                }
                all.into()
            }
            "starts-with" => Object::Boolean(text(0)?.starts_with(text(1)?.as_str())),
            "contains" => Object::Boolean(text(0)?.contains(text(1)?.as_str())),
            "substring-before" | "substring-after" => {
                let (whole, part) = (text(0)?, text(1)?);
                Object::Text(match whole.find(part.as_str()) {
                    Some(start) if name == "substring-before" => whole.substr(..start),
                    Some(start) => whole.substr(start + part.len()..),
                    None => Default::default(),
                })
            }
            "substring" => {
                let (whole, start) = (text(0)?, round(number(1)?));
                let end = if arguments.len() == 3 { start + round(number(2)?) } else { f64::INFINITY };
                Object::Text(whole.substr(bytes_between(&whole, start, end)))
            }
            "string-length" => Object::Number(self.0.length(&text(0)?) as f64),
            "normalize-space" => text(0)?.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into(),
            "translate" => translate(&text(0)?, &text(1)?, &text(2)?).into(),
            "boolean" => Object::Boolean(value(0)?.boolean()),
            "not" => Object::Boolean(!value(0)?.boolean()),
            "lang" => Object::Boolean(is_in_language(focus.node, &text(0)?)),
            "number" => Object::Number(number(0)?),
            "sum" => Object::Number(value(0)?.nodes()?.iter().fold(0.0, |sum, it| sum + parse_number(it.as_str()))),
            "floor" => Object::Number(number(0)?.floor()),
            "ceiling" => Object::Number(number(0)?.ceil()),
            "round" => Object::Number(round(number(0)?)),
            _ => Object::Boolean(name == "true"),
        })
    }
}

fn name_of(function: &str, node: Option<&Node>) -> String {
    match (function, node.map(Node::name)) {
        (_, None) => String::new(),
        ("namespace-uri", Some(name)) => name.namespace.clone(),
        ("name", Some(name)) => name.to_string(),
        (_, Some(name)) => name.local.clone(),
    }
}

fn is_in_language(node: &Node, language: &str) -> bool {
    let closed = |tag: &str| format!("{}-", tag.to_ascii_lowercase());
    node.inherited("lang").is_some_and(|declared| closed(declared.as_str()).starts_with(&closed(language)))
}

/// Halves go up, so -2.5 gives -2.
pub fn round(number: f64) -> f64 {
    if number - number.floor() >= 0.5 { number.ceil() } else { number.floor() }
}

/// Of the characters from `start` to just before `end`, counted from 1.
fn bytes_between(text: &str, start: f64, end: f64) -> Range<usize> {
    let offset = |position: f64| match (position - 1.0) as usize {
        count if count >= text.len() => text.len(),
        count => text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset),
    };
    if start < end { offset(start)..offset(end) } else { 0..0 }
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let mut replacements = foldhash::HashMap::default();
    let mut to = to.chars();
    from.chars().for_each(|character| _ = replacements.entry(character).or_insert(to.next()));
    text.chars().filter_map(|character| replacements.get(&character).copied().unwrap_or(Some(character))).collect()
}
