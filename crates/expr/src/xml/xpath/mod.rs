//! XPath 1.0.
//!
//! The XML library has an evaluator of its own, but it misreads filters such as `(//a)[1]` and compares node-sets by
//! their first node alone. This one follows the specification, and bounds the work that a path may cause.

mod evaluate;
mod functions;
mod syntax;
mod tree;

use evaluate::{Evaluator, Focus, Object};
use tree::{Kind, ROOT, Tree};
use uppsala::Document;

use super::{envelope, read, write};
use crate::error::Result;
use crate::value::check_result_size;

/// A node-set gives an array: elements as XML envelopes, other nodes as their text.
pub(super) fn select(document: &Document, path: &str) -> Result {
    let tree = Tree::of(document);
    let evaluator = Evaluator::new(&tree);
    let nodes = match evaluator.evaluate(&syntax::parse(path)?, Focus { node: ROOT, position: 1, size: 1 })? {
        Object::Nodes(nodes) => nodes,
        Object::Boolean(flag) => return Ok(flag.into()),
        Object::Number(number) if number.is_finite() => return Ok(number.into()),
        // As in Json.NET, a number that JSON lacks is written as a string: "NaN".
        other => return Ok(evaluator.text(other)?.into()),
    };
    let mut values = Vec::with_capacity(nodes.len());
    let mut bytes = 0;
    for node in nodes {
        let value = match tree[node].kind {
            Kind::Root => envelope(&write::to_text(&read::nodes(document))),
            Kind::Element(id) => envelope(&write::to_text(read::node(document, id).as_slice())),
            _ => (*tree[node].text).into(),
        };
        bytes += value.size();
        check_result_size(bytes)?;
        values.push(value);
    }
    Ok(values.into())
}
