//! XPath's four types, and how they convert and compare.

use std::rc::Rc;

use crate::syntax::Operator;
use crate::{Error, Node, fail};

/// Reading this much text counts as one visit.
pub(crate) const BYTES_PER_VISIT: usize = 64;

/// A shared slice, so that reading a node's text or cutting a string copies nothing.
pub type Text = arcstr::Substr;

#[derive(Clone)]
pub enum Object {
    /// In document order, each once.
    Nodes(Rc<Vec<Node>>),
    Boolean(bool),
    Number(f64),
    Text(Text),
}

impl From<Node> for Object {
    fn from(node: Node) -> Self {
        Self::Nodes(Rc::new(vec![node]))
    }
}

impl From<String> for Object {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl Object {
    /// From nodes in any order.
    pub fn set(mut nodes: Vec<Node>) -> Self {
        in_document_order(&mut nodes);
        Self::Nodes(Rc::new(nodes))
    }

    pub fn boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Boolean(flag) => *flag,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or(f64::NAN, |node| parse_number(node.as_str())),
            Self::Boolean(flag) => (*flag).into(),
            Self::Number(number) => *number,
            Self::Text(text) => parse_number(text),
        }
    }

    pub fn text(self) -> Text {
        match self {
            Self::Nodes(nodes) => nodes.first().map(Node::text).unwrap_or_default(),
            Self::Boolean(flag) => flag.to_string().into(),
            // Adding zero takes the sign from a negative one.
            Self::Number(number) => (number + 0.0).to_string().replace("inf", "Infinity").into(),
            Self::Text(text) => text,
        }
    }

    /// The text of each node, or of a simple value.
    pub fn into_texts(self) -> Vec<Text> {
        match self {
            Self::Nodes(nodes) => nodes.iter().map(Node::text).collect(),
            simple => vec![simple.text()],
        }
    }

    pub fn nodes(self) -> Result<Rc<Vec<Node>>, Error> {
        let Self::Nodes(nodes) = self else { fail!("the path uses a simple value where nodes are needed") };
        Ok(nodes)
    }

    /// A comparison with a node-set holds if it does for any of its nodes. It takes one pass over each side.
    pub(crate) fn compare(&self, operator: Operator, other: &Self) -> bool {
        use Operator::*;
        let is_either = |test: fn(&Self) -> bool| test(self) || test(other);
        let has_boolean = is_either(|side| matches!(side, Self::Boolean(_)));
        let wants_equal = operator == Equal;
        if !matches!(operator, Equal | NotEqual) {
            let extreme = |side: &Self, pick: fn(f64, f64) -> f64| match side {
                Self::Nodes(_) if has_boolean => side.boolean().into(),
                _ => side.numbers().fold(f64::NAN, pick),
            };
            let (low, high) = if matches!(operator, Less | LessOrEqual) { (self, other) } else { (other, self) };
            let (low, high) = (extreme(low, f64::min), extreme(high, f64::max));
            return if matches!(operator, Less | Greater) { low < high } else { low <= high };
        }
        if has_boolean {
            return (self.boolean() == other.boolean()) == wants_equal;
        }
        if is_either(|side| matches!(side, Self::Number(_))) {
            return self.numbers().any(|left| other.numbers().any(|right| (left == right) == wants_equal));
        }
        if wants_equal && self.count().min(other.count()) > 1 {
            let texts: foldhash::HashSet<&str> = self.texts().collect();
            return other.texts().any(|text| texts.contains(text));
        }
        let holds_for_first = |one: &Self, all: &Self| {
            one.texts().next().is_some_and(|first| all.texts().any(|text| (first == text) == wants_equal))
        };
        holds_for_first(self, other) || holds_for_first(other, self)
    }

    /// The visits that it takes to read.
    pub(crate) fn weight(&self) -> usize {
        self.count() + self.texts().map(str::len).sum::<usize>() / BYTES_PER_VISIT
    }

    /// How many nodes it has, or 1.
    pub(crate) fn count(&self) -> usize {
        if let Self::Nodes(nodes) = self { nodes.len() } else { 1 }
    }

    fn members(&self) -> &[Node] {
        if let Self::Nodes(nodes) = self { nodes } else { &[] }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let own = if let Self::Text(text) = self { Some(text.as_str()) } else { None };
        self.members().iter().map(Node::as_str).chain(own)
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        let own = (!matches!(self, Self::Nodes(_))).then(|| self.number());
        self.members().iter().map(|node| parse_number(node.as_str())).chain(own)
    }
}

pub(crate) fn in_document_order(nodes: &mut Vec<Node>) {
    nodes.sort();
    nodes.dedup();
}

pub(crate) fn parse_number(text: &str) -> f64 {
    let text = text.trim_ascii();
    let is_plain = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'));
    text.parse().ok().filter(|_| is_plain).unwrap_or(f64::NAN)
}
