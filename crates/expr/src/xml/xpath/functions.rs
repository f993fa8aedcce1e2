//! XPath's core function library.

use super::evaluate::{Evaluator, Focus, Object};
use super::syntax::{Axis, Expr};
use crate::error::{Result, fail, quoted};
use crate::value::check_text_size;

impl Evaluator<'_> {
    pub fn call(&self, name: &str, arguments: &[Expr], focus: Focus) -> Result<Object> {
        // An argument that is left out stands for the context node.
        let value = |index: usize| self.evaluate(arguments.get(index).unwrap_or(&Expr::Context), focus);
        let text = |index| self.text(value(index)?);
        let number = |index| self.number(value(index)?);
        Ok(match (name, arguments.len()) {
            ("last", 0) => Object::Number(focus.size as f64),
            ("position", 0) => Object::Number(focus.position as f64),
            ("count", 1) => Object::Number(value(0)?.nodes()?.len() as f64),
            // Only a DTD can make an attribute an ID, and none is read.
            ("id", 1) => Object::Nodes(Vec::new()),
            ("name" | "local-name" | "namespace-uri", 0 | 1) => Object::Text(self.name(name, &value(0)?.nodes()?)),
            ("string", 0 | 1) => Object::Text(text(0)?),
            ("concat", count @ 2..) => Object::Text((0..count).try_fold(String::new(), |all, index| {
                check_text_size(all.len()).and_then(|()| Ok(all + &text(index)?))
            })?),
            ("starts-with", 2) => Object::Boolean(text(0)?.starts_with(&text(1)?)),
            ("contains", 2) => Object::Boolean(text(0)?.contains(&text(1)?)),
            ("substring-before", 2) => Object::Text(text(0)?.split_once(&text(1)?).unwrap_or_default().0.to_owned()),
            ("substring-after", 2) => Object::Text(text(0)?.split_once(&text(1)?).unwrap_or_default().1.to_owned()),
            ("substring", 2) => Object::Text(substring(&text(0)?, round(number(1)?)..f64::INFINITY)),
            ("substring", 3) => {
                let start = round(number(1)?);
                Object::Text(substring(&text(0)?, start..start + round(number(2)?)))
            }
            ("string-length", 0 | 1) => Object::Number(text(0)?.encode_utf16().count() as f64),
            ("normalize-space", 0 | 1) => Object::Text(text(0)?.split_ascii_whitespace().collect::<Vec<_>>().join(" ")),
            ("translate", 3) => Object::Text(translate(&text(0)?, &text(1)?, &text(2)?)),
            ("boolean", 1) => Object::Boolean(value(0)?.boolean()),
            ("not", 1) => Object::Boolean(!value(0)?.boolean()),
            ("true" | "false", 0) => Object::Boolean(name == "true"),
            ("lang", 1) => Object::Boolean(self.is_in_language(focus.node, &text(0)?)),
            ("number", 0 | 1) => Object::Number(number(0)?),
            ("sum", 1) => Object::Number(self.sum(value(0)?.nodes()?)?),
            ("floor", 1) => Object::Number(number(0)?.floor()),
            ("ceiling", 1) => Object::Number(number(0)?.ceil()),
            ("round", 1) => Object::Number(round(number(0)?)),
            (_, count) => fail!("XPath 1.0 has no function {} with {count} arguments", quoted(name)),
        })
    }

    fn name(&self, function: &str, nodes: &[usize]) -> String {
        match (function, nodes.first().map(|&node| &self.tree[node])) {
            (_, None) => String::new(),
            ("namespace-uri", Some(node)) => node.namespace.to_owned(),
            ("name", Some(node)) if !node.prefix.is_empty() => format!("{}:{}", node.prefix, node.local_name),
            (_, Some(node)) => node.local_name.to_owned(),
        }
    }

    fn is_in_language(&self, node: usize, language: &str) -> bool {
        let tree = self.tree;
        let attributes = tree.along(Axis::AncestorOrSelf, node).flat_map(|holder| tree.along(Axis::Attribute, holder));
        let declared = attributes.map(|it| &tree[it]).find(|it| it.prefix == "xml" && it.local_name == "lang");
        let closed = |tag: &str| format!("{}-", tag.to_ascii_lowercase());
        declared.is_some_and(|declared| closed(&declared.text).starts_with(&closed(language)))
    }

    fn sum(&self, nodes: Vec<usize>) -> Result<f64> {
        nodes.into_iter().try_fold(0.0, |sum, node| Ok(sum + self.number(Object::Text(self.text_of(node)?))?))
    }
}

/// Halves go up, so -2.5 gives -2.
fn round(number: f64) -> f64 {
    (number + 0.5).floor()
}

/// Positions count from 1.
fn substring(text: &str, positions: std::ops::Range<f64>) -> String {
    let numbered = text.chars().zip(1u32..);
    numbered.filter(|(_, position)| positions.contains(&f64::from(*position))).map(|(character, _)| character).collect()
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let mut replacements = foldhash::HashMap::default();
    let mut to = to.chars();
    from.chars().for_each(|character| _ = replacements.entry(character).or_insert(to.next()));
    text.chars().filter_map(|character| replacements.get(&character).copied().unwrap_or(Some(character))).collect()
}
